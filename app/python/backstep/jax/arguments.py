"""Takes the arguments of a loss function apart into named arrays, and puts them together again."""

from __future__ import annotations

import contextlib
import inspect
import re
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from .values import is_inexact, is_key


class Leaf(NamedTuple):
    """`kind` is `parameter`, `buffer` or `input`."""

    name: str
    kind: str
    array: Any


def _is_array(leaf: Any) -> bool:
    return isinstance(leaf, jax.Array | np.ndarray | np.generic) and (is_key(leaf) or leaf.dtype.kind not in "OSUMm")


def _path_name(path: Sequence[Any]) -> str:
    return re.sub(r"\.\.?value$", "", jax.tree_util.keystr(path, simple=True, separator="."))


class Argument:
    """Only its arrays are traced. Numbers, flags and functions stay as they are, as under `equinox.filter_grad`."""

    def __init__(self, name: str, tree: Any, is_first: bool) -> None:
        # NNX's own way keeps a variable that two modules share as one, and tells parameters from statistics.
        self._nnx = sys.modules.get("flax.nnx")
        self._graph, frozen = None, set()
        if self._nnx and isinstance(tree, self._nnx.Module | self._nnx.Rngs):
            self._graph, tree = self._nnx.split(tree)
            _, rest = self._nnx.split_state(tree, self._nnx.Param, ...)
            frozen = {path for path, _ in jax.tree_util.tree_leaves_with_path(rest)}
        found, self._structure = jax.tree_util.tree_flatten_with_path(tree)
        self._items = [item for _, item in found]
        if is_first and all(isinstance(item, float) or is_inexact(item) for item in self._items):
            self._items = [jnp.asarray(item) if isinstance(item, float) else item for item in self._items]
        self.leaves: dict[int, Leaf] = {}
        for index, ((path, _), item) in enumerate(zip(found, self._items, strict=True)):
            if _is_array(item):
                inner = _path_name(path)
                full = inner if is_first and re.match(r"\D", inner) else f"{name}.{inner}".rstrip(".")
                kind = "input" if not is_first else "parameter" if is_inexact(item) and path not in frozen else "buffer"
                self.leaves[index] = Leaf(full, kind, item)

    def rebuilt(self, arrays: Sequence[Any]) -> Any:
        replaced = dict(zip(self.leaves, arrays, strict=True))
        tree = self._structure.unflatten([replaced.get(index, item) for index, item in enumerate(self._items)])
        return self._nnx.merge(self._graph, tree) if self._nnx and self._graph is not None else tree


def _positional_names(function: Callable[..., Any], count: int) -> list[str]:
    declared: list[inspect.Parameter] = []
    with contextlib.suppress(TypeError, ValueError):
        declared += inspect.signature(function).parameters.values()
    names = [parameter.name for parameter in declared if parameter.kind <= inspect.Parameter.POSITIONAL_OR_KEYWORD]
    return [names[index] if index < len(names) else f"argument{index}" for index in range(count)]


class Traced:
    """The function's jaxpr. Its inputs are `leaves`, and its outputs the loss and then the other arrays returned."""

    def __init__(self, function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any], holds_batch: bool):
        """With `holds_batch`, only the first argument is traced, and what follows from the others alone is computed."""
        given = [*zip(_positional_names(function, len(args)), args, strict=True), *kwargs.items()]
        arguments = [Argument(name, tree, index == 0) for index, (name, tree) in enumerate(given)]
        arguments = arguments[:1] if holds_batch else arguments
        self.leaves = [leaf for argument in arguments for leaf in argument.leaves.values()]
        self.output_names: list[str] = []

        def flat(*arrays: Sequence[Any]) -> list[Any]:
            trees = [argument.rebuilt(own) for argument, own in zip(arguments, arrays, strict=True)]
            trees += [tree for _, tree in given[len(trees) :]]
            with jax.ensure_compile_time_eval() if holds_batch else contextlib.nullcontext():
                returned = function(*trees[: len(args)], **dict(zip(kwargs, trees[len(args) :], strict=True)))
            loss, *rest = returned if isinstance(returned, tuple | list) and returned else [returned]
            if not is_inexact(loss) or jnp.iscomplexobj(loss):
                raise TypeError(f"the function must return a real loss, or a tuple that begins with one, not {loss!r}")
            others = jax.tree_util.tree_leaves_with_path(rest[0] if len(rest) == 1 else rest)
            outputs = [("loss", loss)] + [(f"aux.{_path_name(p)}".rstrip("."), a) for p, a in others if _is_array(a)]
            self.output_names = [name for name, _ in outputs]
            return [array for _, array in outputs]

        self.jaxpr = jax.make_jaxpr(flat)(*([leaf.array for leaf in a.leaves.values()] for a in arguments))
