"""`backstep.capture_jax`."""

from __future__ import annotations

import functools
import inspect
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jax

from ..archive import Json, write_project
from ..step import Step
from .arguments import Traced
from .equations import Writer
from .places import Places, Site
from .reference import Reference
from .values import Dependence, Values

# What a function raises under `jit` that `jax.grad` alone would take, if it looks at the elements of its batch.
_NEEDS_ELEMENTS = (jax.errors.JAXTypeError, jax.errors.JAXIndexError)
_DEPENDENCE = {"parameter": Dependence.PARAMETERS, "buffer": Dependence.INPUTS, "input": Dependence.INPUTS}


def _file_of(function: Any) -> str:
    while isinstance(function := inspect.unwrap(function), functools.partial):
        function = function.func
    return str(function.__code__.co_filename) if hasattr(function, "__code__") else ""


def _summary(error: Exception) -> str:
    """An error from a callback comes wrapped in tracebacks."""
    lines = str(error).strip().splitlines() or [""]
    return next((line.partition("Error: ")[2] for line in reversed(lines[1:]) if "Error: " in line), lines[0])


class _Recording:
    def __init__(self, function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any], holds_batch: bool):
        traced = Traced(function, args, kwargs, holds_batch)
        self._values, self._places = Values(), Places(_file_of(function))
        inputs = {
            self._values.outside(aval, leaf.array, leaf.kind, leaf.name, _DEPENDENCE[leaf.kind]): leaf.array
            for aval, leaf in zip(traced.jaxpr.in_avals, traced.leaves, strict=True)
        }
        writer = Writer(self._values, self._places)
        self._equations: list[Json] = []
        outputs = writer.jaxpr(self._equations, traced.jaxpr, list(inputs), Site(), is_top=True)
        self._reference = Reference(self._values, writer.operations, inputs, outputs[0])
        self._header: Json = {
            "framework": "jax",
            "framework_version": jax.__version__,
            "platform": jax.default_backend(),
            "outputs": list(zip(outputs, traced.output_names, strict=True)),
            "gaps": ["the function reads the elements of its batch, so that is held as constants"] * holds_batch,
        }

    def run(self) -> None:
        try:
            self._header |= self._reference.run(differentiates=True)
            return
        except Exception as error:  # JAX has no gradient for a `while_loop`, for one.
            gap = f"JAX gave no gradient to check the replay's against ({_summary(error)})"
        try:
            self._header |= self._reference.run(differentiates=False)
        except Exception as error:
            self._header["exception"] = {"type": type(error).__name__, "message": _summary(error)}
            raise
        self._header["gaps"].append(gap)

    def write(self, path: Path) -> None:
        tables, sources = self._places.tables()
        events = [{"is": "equation", **equation} for equation in self._equations]
        write_project(path, self._header | self._values.tables() | tables, events, self._values.tensors, sources)


def capture(
    path: str | os.PathLike[str], function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]
) -> Step:
    if not args:
        raise TypeError("capture_jax needs the function's first argument, which the gradient is for")
    if any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree_util.tree_leaves((args, kwargs))):
        raise TypeError("capture_jax needs the arrays' elements, so call it outside jit, grad and vmap")
    step = Step(Path(path).absolute())
    # Who hunts a NaN may have these on. They would stop the run at it, and unroll the loops.
    with jax.debug_nans(False), jax.debug_infs(False), jax.disable_jit(False):
        try:
            recording = _Recording(function, args, kwargs, holds_batch=False)
        except _NEEDS_ELEMENTS:
            recording = _Recording(function, args, kwargs, holds_batch=True)
        try:
            recording.run()
        finally:
            recording.write(step.path)
    step.written = True
    return step
