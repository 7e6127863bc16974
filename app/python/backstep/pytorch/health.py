"""Says when a step ends, and whether it was bad."""

from __future__ import annotations

import collections
import contextlib
import math
import statistics
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils import clip_grad
from torch.optim.optimizer import register_optimizer_step_pre_hook

from .patches import patched
from .tape import norm

_WINDOW, _FEWEST_NORMS = 100, 5


def norms(tensors: Sequence[Tensor]) -> list[float]:
    """With one wait for the device. A norm is not finite only if an element is not."""
    if not tensors:
        return []
    with torch.no_grad():
        is_plain = all(tensor.dtype is torch.float32 and not tensor.is_sparse for tensor in tensors)
        parts = torch._foreach_norm(list(tensors)) if is_plain else [norm(tensor) for tensor in tensors]
        device = parts[0].device
        lengths: list[float] = torch.stack(
            [part if part.device == device else part.to(device) for part in parts]
        ).tolist()
        return [
            float(norm(tensor.to_dense().cpu().abs().double())) if math.isinf(length) else length
            for length, tensor in zip(lengths, tensors, strict=True)
        ]


class Judge:
    """Remembers the gradient's norm on recent steps."""

    def __init__(self, spike: float | None) -> None:
        if spike is not None and not spike > 1:
            raise ValueError(f"spike must be more than 1, and is {spike}")
        self._spike = spike
        self._recent: collections.deque[float] = collections.deque(maxlen=_WINDOW)

    def fault(self, loss: float, length: float, scale: float | None) -> str | None:
        """`length` is the unscaled norm of the gradient, and `scale` a GradScaler's factor."""
        if not math.isfinite(loss):
            return f"the loss is {loss}"
        if not math.isfinite(length):
            # A scaler overflows on purpose while it looks for its factor.
            return "a gradient is not finite" if scale is None or scale < 1 else None
        if self._spike and len(self._recent) >= _FEWEST_NORMS:
            median = statistics.median(self._recent)
            if length >= self._spike * median > 0:
                return f"the gradient's norm is {length:.4g}, {length / median:.3g} times its running median"
        return None

    def remember(self, length: float) -> None:
        if math.isfinite(length):
            self._recent.append(length)


@contextlib.contextmanager
def before_updates(callback: Callable[[Any, bool], None]) -> Iterator[None]:
    """Calls `callback(optimizer, is_repeat)` when the gradients are there and the update is not yet made.

    An optimiser that is given a closure may call it again, which is a repeat.
    """
    scaler_step = torch.amp.GradScaler.step
    is_in_scaler = False

    def on_scaler_step(scaler: Any, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        nonlocal is_in_scaler
        if not scaler.is_enabled():
            return scaler_step(scaler, optimizer, *args, **kwargs)
        callback(optimizer, False)
        is_in_scaler = True
        try:
            return scaler_step(scaler, optimizer, *args, **kwargs)
        finally:
            is_in_scaler = False

    def on_step(optimizer: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        closure = args[1] if len(args) > 1 else kwargs.get("closure")
        if is_in_scaler:
            return None
        if not callable(closure):
            return callback(optimizer, False)
        is_repeat = False

        def checked() -> Any:
            nonlocal is_repeat
            loss = closure()
            callback(optimizer, is_repeat)
            is_repeat = True
            return loss

        return ((args[0], checked, *args[2:]), kwargs) if len(args) > 1 else (args, kwargs | {"closure": checked})

    with register_optimizer_step_pre_hook(on_step), patched(torch.amp.GradScaler, "step", on_scaler_step):
        yield


class Meter:
    """Measures gradients as they were before any clipping, and without a GradScaler's factor."""

    def __init__(self) -> None:
        self.scaler: Any = None
        self._unclipped: dict[int, float] = {}

    @contextlib.contextmanager
    def installed(self) -> Iterator[None]:
        scale, clip = torch.amp.GradScaler.scale, clip_grad._clip_grads_with_norm_
        self._unclipped = {}

        def on_scale(scaler: Any, outputs: Any) -> Any:
            self.scaler = scaler if scaler.is_enabled() else None
            return scale(scaler, outputs)

        def on_clip(parameters: Any, *args: Any, **kwargs: Any) -> Any:
            # What cannot be measured now fails again in `take`, where that is reported.
            with contextlib.suppress(Exception):
                self._unclipped |= self._measure(parameters)
            return clip(parameters, *args, **kwargs)

        with patched(torch.amp.GradScaler, "scale", on_scale), patched(clip_grad, "_clip_grads_with_norm_", on_clip):
            yield

    def scale(self) -> float | None:
        return None if self.scaler is None else float(self.scaler.get_scale())

    def take(self, parameters: Iterable[Tensor]) -> dict[int, float]:
        """The norm of each gradient of the step that ends, by the id of its parameter."""
        unclipped, self._unclipped = self._unclipped, {}
        return self._measure([p for p in parameters if id(p) not in unclipped]) | unclipped

    def _measure(self, parameters: list[Tensor]) -> dict[int, float]:
        states = self.scaler._per_optimizer_states.values() if self.scaler else ()
        is_unscaled = any(state["stage"].name != "READY" for state in states)
        factor = 1.0 if is_unscaled else self.scale() or 1.0
        gradients = {id(p): gradient for p in parameters if (gradient := p.grad) is not None}
        with torch._C._DisableTorchDispatch():
            return {key: n / factor for key, n in zip(gradients, norms(list(gradients.values())), strict=True)}
