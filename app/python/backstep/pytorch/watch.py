"""`backstep.watch`."""

from __future__ import annotations

import contextlib
import functools
import math
import os
import random
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ParamSpec, TypeVar

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_map_only

from ..step import BadStep, Step, warn
from .capture import Capture
from .health import Judge, Meter, before_updates
from .session import path_for_rank

Arguments = ParamSpec("Arguments")
Loss = TypeVar("Loss")


class _Stop(BaseException):
    """Ends a step before its update. A handler of the user's for `Exception` must not catch it."""


class _State:
    """The generators and the buffers, which a forward pass changes."""

    def __init__(self, modules: list[nn.Module]) -> None:
        self._python, self._torch = random.getstate(), torch.get_rng_state()
        self._numpy = sys.modules["numpy.random"].get_state() if "numpy.random" in sys.modules else None
        devices = {tensor.device for module in modules for tensor in module._parameters.values() if tensor is not None}
        self._devices = {d: torch.get_device_module(d).get_rng_state(d) for d in devices if d.type != "cpu"}
        self._buffers = [
            (module, name, buffer, buffer.detach().clone())
            for module in modules
            for name, buffer in module._buffers.items()
            if buffer is not None
        ]

    def restore(self) -> None:
        random.setstate(self._python)
        torch.set_rng_state(self._torch)
        if self._numpy is not None:
            sys.modules["numpy.random"].set_state(self._numpy)
        for device, state in self._devices.items():
            torch.get_device_module(device).set_rng_state(state, device)
        for module, name, buffer, contents in self._buffers:
            module._buffers[name] = buffer
            buffer.data.copy_(contents)


def _copy(tensor: Tensor) -> Tensor:
    return tensor if tensor.requires_grad else tensor.clone()


def _loss_in(result: Any) -> float:
    """The loss may come alone, first in a tuple, or as a member called `loss`."""
    if isinstance(result, Mapping):
        result = result.get("loss")
    elif isinstance(result, (tuple, list)) and result:
        result = result[0]
    result = getattr(result, "loss", result)
    if isinstance(result, Tensor):
        return float(result.item() if result.numel() == 1 else result.detach().float().mean().item())
    return float(result) if isinstance(result, (int, float)) else 0.0


class Watcher:
    def __init__(self, model: Any, path: str | os.PathLike[str], spike: float | None) -> None:
        self._models = list(model) if isinstance(model, (list, tuple)) else [model]
        if not all(isinstance(item, nn.Module) for item in self._models):
            raise TypeError("watch takes the model first, as in @backstep.watch(model)")
        self._path, self._judge, self._meter = path, Judge(spike), Meter()
        self._steps = 0
        self._length = math.nan

    def decorate(self, function: Callable[Arguments, Loss]) -> Callable[Arguments, Loss]:
        @functools.wraps(function)
        def watched(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Loss:
            number, self._steps = self._steps, self._steps + 1
            try:
                modules = [module for model in self._models for module in model.modules()]
                before, kept = _State(modules), tree_map_only(Tensor, _copy, (args, kwargs))
            except Exception as error:
                warn(f"this step cannot be watched: {type(error).__name__}: {error}")
                return function(*args, **kwargs)
            parameters = list({id(p): p for m in modules for p in m._parameters.values() if p is not None}.values())
            result: Loss
            result, fault = self._run(lambda: function(*args, **kwargs), parameters, may_update=True)
            if fault is None:
                self._judge.remember(self._length)
                return result
            with self._rewound(before, modules, parameters):
                raise self._record(lambda: function(*kept[0], **kept[1]), parameters, number, fault)

        return watched

    def _run(self, step: Callable[[], Any], parameters: list[Tensor], may_update: bool) -> tuple[Any, str | None]:
        """The step's result and its fault. If the step itself updates, its gradients are judged before that."""
        is_measured = False

        def before_update(optimizer: Any, is_repeat: bool) -> None:
            nonlocal is_measured
            is_measured = True
            fault = self._fault(None, parameters)
            if fault or not may_update:
                raise _Stop(fault)

        try:
            with before_updates(before_update), self._meter.installed():
                result = step()
        except _Stop as stop:
            return None, stop.args[0]
        return result, self._fault(result, None if is_measured else parameters)

    def _fault(self, result: Any, parameters: list[Tensor] | None) -> str | None:
        try:
            if parameters is None:
                return self._judge.fault(_loss_in(result), 0.0, None)
            with torch._C._DisableTorchDispatch():
                self._length = math.hypot(*self._meter.take(parameters).values())
                return self._judge.fault(_loss_in(result), self._length, self._meter.scale())
        except Exception as error:
            warn(f"this step cannot be judged: {type(error).__name__}: {error}")
            return None

    @contextlib.contextmanager
    def _rewound(self, before: _State, modules: list[nn.Module], parameters: list[Tensor]) -> Iterator[None]:
        """Afterwards all is as the first run left it, so a program that catches `BadStep` can go on."""
        after, gradients = _State(modules), [parameter.grad for parameter in parameters]
        scaler = self._meter.scaler
        before.restore()
        for parameter in parameters:
            parameter.grad = None
        if scaler:
            scaler._per_optimizer_states.clear()
        try:
            with contextlib.ExitStack() as stack:
                for model in self._models:
                    if isinstance(model, nn.parallel.DistributedDataParallel):
                        # Other ranks may not be running the step again.
                        stack.enter_context(model.no_sync())
                        model.require_forward_param_sync = False
                        stack.callback(setattr, model, "require_forward_param_sync", True)
                yield
        finally:
            after.restore()
            for parameter, gradient in zip(parameters, gradients, strict=True):
                parameter.grad = gradient
            if scaler:
                scaler._per_optimizer_states.clear()

    def _record(self, again: Callable[[], Any], parameters: list[Tensor], number: int, fault: str) -> BadStep:
        capture, step = (
            Capture(self._path, self._models, {"step": number, "reason": fault}),
            Step(path_for_rank(self._path)),
        )
        try:
            with capture as step:
                is_reproduced = self._run(again, parameters, may_update=False)[1] is not None
            remark = "" if is_reproduced else " Run again, the step was healthy, so the fault is not in the recording."
        except Exception as error:
            is_reproduced, remark = False, f" Run again, the step raised {type(error).__name__}: {error}."
        where = f"It is recorded in {step.shown_path}." if step.written else "It could not be recorded."
        return BadStep(f"step {number} is bad: {fault}. {where}{remark}", step, number, is_reproduced)
