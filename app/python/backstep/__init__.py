"""Records a training step for Backstep, the debugger of tensor programs. Importing this imports no framework."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from .diagnosis import Diagnosis, DiagnosisError, Finding
from .step import BadStep, RecordingWarning, Step

if TYPE_CHECKING:
    from contextlib import AbstractContextManager

__all__ = [
    "BadStep",
    "Diagnosis",
    "DiagnosisError",
    "Finding",
    "RecordingWarning",
    "Step",
    "capture",
    "capture_jax",
    "watch",
]

Arguments = ParamSpec("Arguments")
Loss = TypeVar("Loss")


def capture(path: str | os.PathLike[str] = "step.backstep") -> AbstractContextManager[Step, None]:
    """Records the PyTorch calls of a `with` block. The file is written also if the block raises."""
    from .pytorch.capture import Capture

    return Capture(path)


def capture_jax(path: str | os.PathLike[str], loss_fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Step:
    """Records `loss_fn(*args, **kwargs)` and its gradient for the first argument, as `jax.grad` would take it.

    The function returns the loss, or a tuple that begins with it. The file is written also if running it raises.
    """
    from .jax.capture import capture

    return capture(path, loss_fn, args, kwargs)


def watch(
    model: Any, path: str | os.PathLike[str] = "bad-step.backstep", *, spike: float | None = None
) -> Callable[[Callable[Arguments, Loss]], Callable[Arguments, Loss]]:
    """Decorates a function that calls `backward` and returns the loss. A bad step is recorded, and raises `BadStep`.

    `model` is a module or a list of modules. With `spike`, a gradient norm of that many times its running median
    is bad too.
    """
    from .pytorch.watch import Watcher

    return Watcher(model, path, spike).decorate
