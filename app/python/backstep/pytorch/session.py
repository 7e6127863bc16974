"""Puts the recorder into a running program, and takes it out again."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path
from types import FrameType
from typing import Any

import torch
from torch import Tensor, nn

from ..archive import Json
from ..step import warn
from .backward import Backward
from .functions import Functions
from .patches import patched
from .recorder import Recorder
from .tape import Tape


def path_for_rank(path: str | os.PathLike[str]) -> Path:
    """In a job of several processes, `step.backstep` becomes `step.rank0.backstep`."""
    path = Path(path)
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        rank, ranks = str(torch.distributed.get_rank()), torch.distributed.get_world_size()
    else:
        rank, ranks = os.environ.get("RANK", ""), int(os.environ.get("WORLD_SIZE") or 1)
    return path.with_name(f"{path.stem}.rank{rank}{path.suffix}") if rank and ranks > 1 else path


class Session:
    """Records any number of steps, one at a time, between `open` and `close`."""

    _opened: Session | None = None

    def __init__(self) -> None:
        self.recorder = Recorder()
        self._backward = Backward(self.recorder)
        self._functions = Functions(self._backward)
        self._installed = contextlib.ExitStack()

    def open(self) -> bool:
        if Session._opened:
            warn("a recording is running already, so this one is not made")
            return False
        try:
            self._install(self._installed)
        except Exception as error:
            self._installed.close()
            warn(f"PyTorch {torch.__version__} cannot be recorded: {type(error).__name__}: {error}")
            return False
        Session._opened = self
        return True

    def _install(self, stack: contextlib.ExitStack) -> None:
        recorder, call_module, scale = self.recorder, nn.Module._call_impl, torch.amp.GradScaler.scale

        def call(module: nn.Module, *args: Any, **kwargs: Any) -> Any:
            if recorder.is_resting and torch.is_grad_enabled() and recorder.is_active:
                recorder.wake()
            return call_module(module, *args, **kwargs)

        def scaled(scaler: Any, outputs: Any) -> Any:
            result = scale(scaler, outputs)
            if scaler.is_enabled() and recorder.is_active:
                recorder.guarded(lambda tape: tape.header.update(loss_scale=scaler.get_scale()))
            return result

        stack.enter_context(torch.compiler.set_stance("force_eager"))
        self._backward.install(stack)
        self._functions.install(stack)
        stack.enter_context(patched(nn.Module, "_call_impl", call))
        stack.enter_context(patched(torch.amp.GradScaler, "scale", scaled))
        for name in ("tolist", "numpy"):
            stack.enter_context(patched(Tensor, name, self._recorded_read(name)))
        stack.enter_context(recorder)

    def _recorded_read(self, name: str) -> Any:
        """These hand a tensor's elements to Python without passing the dispatcher."""
        recorder, method = self.recorder, getattr(Tensor, name)

        def note(tape: Tape, tensor: Tensor) -> None:
            if value := tape.values.find(tensor):
                event = tape.event("read") | {"how": name, "value": value.number, "data": tape.values.store(tensor)}
                tape.events.append(event)

        def read(tensor: Tensor, *args: Any, **kwargs: Any) -> Any:
            if recorder.is_active and not recorder.is_resting:
                recorder.guarded(note, tensor)
            return method(tensor, *args, **kwargs)

        return read

    def close(self) -> None:
        self.discard()
        self._installed.close()
        Session._opened = None

    def begin(self, root: FrameType, is_resting: bool = False) -> Tape:
        self.discard()
        tape = Tape(root, self._backward.on_outside)
        self.recorder.begin(tape, is_resting)
        return tape

    def discard(self) -> None:
        if self.recorder.tape:
            self.recorder.tape.stacks.stop()
        self.recorder.tape = None
        self._backward.reset()
        self._functions.reset()

    def write(self, path: Path, facts: Json, error: BaseException | None = None) -> bool:
        """Ends the step. False, after a warning, if there is no file."""

        def finish(tape: Tape) -> bool:
            tape.stacks.counter.stop()
            if not self.recorder.is_resting:
                tape.stacks.locate()
            tape.header.update(facts)
            if error is not None:
                tape.header["exception"] = self._describe(error)
            with torch.no_grad(), self._backward.mode(False):
                tape.write(path)
            return True

        is_written = self.recorder.guarded(finish)
        self.discard()
        return bool(is_written)

    def _describe(self, error: BaseException) -> Json:
        raised = self.recorder.raised
        # The exception that a call raised may reach the program as another object, after passing through C++.
        is_same = raised is not None and (raised[0] is error or str(raised[0]) in str(error))
        return {"type": type(error).__name__, "message": str(error), "event": raised[1] if raised and is_same else None}
