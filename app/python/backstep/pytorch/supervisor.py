"""Records each step of a script that the launcher runs, and stops it at the first bad one."""

from __future__ import annotations

import contextlib
import gc
import math
import sys
from dataclasses import dataclass
from pathlib import Path
from types import FrameType
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader

from ..diagnosis import DiagnosisError
from ..step import Step, warn
from .health import Judge, Meter, before_updates, norms
from .log import Log
from .names import key_paths_of
from .patches import patched
from .session import Session, path_for_rank


@dataclass(frozen=True)
class Options:
    out: Path
    from_step: int
    step: int | None
    log: Path | None
    spike: float | None


class Supervisor:
    def __init__(self, options: Options) -> None:
        self.has_stopped = False
        self.steps = 0
        self._options, self._judge, self._meter = options, Judge(options.spike), Meter()
        self._first = options.from_step if options.step is None else options.step
        self._session, self._is_open = Session(), False
        self._log: Log | None = Log(path_for_rank(options.log)) if options.log else None
        self._losses: list[Tensor] = []
        self._depth = 0
        self._epoch = self._epoch_start = self._training_data = 0
        self._root: FrameType | None = None

    def run(self, code: Any, namespace: dict[str, Any]) -> None:
        self._root = sys._getframe()
        with contextlib.ExitStack() as stack:
            stack.enter_context(before_updates(self._end_step))
            stack.enter_context(self._meter.installed())
            self._notice_losses_and_epochs(stack)
            stack.callback(self._close)
            self._session.recorder.on_update = lambda: self._end_step(None, False)
            self._begin_step()
            try:
                exec(code, namespace)
            except Exception as error:
                self._keep_failed_step(error)
                raise
            self._end_step(None, False)

    def _notice_losses_and_epochs(self, stack: contextlib.ExitStack) -> None:
        run, iterate = torch.autograd._engine_run_backward, DataLoader.__iter__

        def run_backward(outputs: Any, *args: Any, **kwargs: Any) -> Any:
            if kwargs.get("accumulate_grad") and not self._depth:
                with torch._C._DisableTorchDispatch():
                    self._losses += [loss.detach().sum() for loss in outputs if isinstance(loss, Tensor)]
            self._depth += 1
            try:
                return run(outputs, *args, **kwargs)
            finally:
                self._depth -= 1

        def begin_pass(loader: Any) -> Any:
            # The training data is what was last iterated before the first step.
            if not self.steps:
                self._training_data = id(loader.dataset)
            elif id(loader.dataset) == self._training_data and self._epoch_start < self.steps:
                self._epoch, self._epoch_start = self._epoch + 1, self.steps
            return iterate(loader)

        stack.enter_context(patched(torch.autograd, "_engine_run_backward", run_backward))
        stack.enter_context(patched(DataLoader, "__iter__", begin_pass))

    def _begin_step(self) -> None:
        if self.steps >= self._first and self._root and not self.has_stopped:
            self._is_open = self._is_open or self._session.open()
            if self._is_open:
                self._session.begin(self._root, is_resting=True)

    def _close(self) -> None:
        if self._is_open:
            self._session.close()
        if self._log:
            try:
                self._log.close()
            except Exception as error:
                warn(f"the log cannot be written: {type(error).__name__}: {error}")

    def _end_step(self, optimizer: Any, is_repeat: bool) -> None:
        # A second optimiser that steps on the same gradients ends no step, nor does one inside a backward pass.
        if not self._losses or self._depth or self.has_stopped or not self._session.recorder.is_here:
            return
        number, fault = self.steps - is_repeat, None
        try:
            with self._session.recorder.suspended(), torch.no_grad():
                fault = self._examine(optimizer, number, is_repeat)
        except Exception as error:
            warn(f"this step cannot be judged: {type(error).__name__}: {error}")
        self._losses.clear()
        if number == self._options.step or (fault and self._options.step is None and number >= self._first):
            self._keep(number, f"is bad: {fault}" if fault else "was asked for", {"reason": fault})
            raise SystemExit(1)
        self.steps = number + 1
        self._begin_step()

    def _examine(self, optimizer: Any, number: int, is_repeat: bool) -> str | None:
        tape, scale = self._session.recorder.tape, self._meter.scale()
        loss = sum(float(part) for part in self._losses) / (scale or 1.0)
        parameters = [p for group in optimizer.param_groups for p in group["params"]] if optimizer else []
        lengths = self._meter.take(parameters)
        is_finite = all(map(math.isfinite, lengths.values()))
        if tape and tape.gradients:
            # These are this rank's own, for every optimiser. `.grad` still tells of a fault on another rank.
            leaves = {item.value.number: item.tensor for item in tape.values.outside}
            own = zip(tape.gradients, norms(list(tape.gradients.values())), strict=True)
            lengths = {id(leaves[value]): length / (scale or 1.0) for value, length in own}
            parameters = parameters or [leaves[value] for value in tape.gradients]
        length = math.hypot(*lengths.values()) if is_finite else math.nan
        fault = self._judge.fault(loss, length, scale)
        self._judge.remember(length)
        if self._log and not is_repeat:
            try:
                if not self._log.has_columns:
                    modules = [item for item in gc.get_objects() if issubclass(type(item), nn.Module)]
                    self._log.open(key_paths_of([p for p in parameters if p.requires_grad], modules))
                self._log.add(number, self._epoch, loss, length, lengths)
            except Exception as error:
                self._log = None
                warn(f"the log cannot be written: {type(error).__name__}: {error}")
        return fault

    def _keep_failed_step(self, error: Exception) -> None:
        tape = self._session.recorder.tape
        if tape and tape.calls:
            self._keep(self.steps, f"raised {type(error).__name__}", {}, error)

    def _keep(self, number: int, what: str, facts: dict[str, Any], error: Exception | None = None) -> None:
        self.has_stopped = True
        step = Step(path_for_rank(self._options.out))
        step.written = self._session.write(step.path, {"step": number, **facts}, error)
        where = f"It is recorded in {step.shown_path}." if step.written else "It could not be recorded."
        print(f"backstep: step {number} {what}. {where}", file=sys.stderr, flush=True)
        if step.written:
            try:
                print(step.diagnose(), file=sys.stderr)
            except DiagnosisError as problem:
                print(f"backstep: {problem}", file=sys.stderr)
