"""What an operator's schema says about it, and how arguments are spelled in a recording."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import resources
from typing import Any

import torch
from torch import Tensor

from ..archive import number
from .values import bare_name

_KNOWN = frozenset(resources.files(__package__).joinpath("known_operators.txt").read_text().split())
_CONSTANTS = {torch.dtype: "dtype", torch.device: "device", torch.layout: "layout", torch.memory_format: "format"}
BLANK = frozenset(("empty", "empty_like", "empty_strided", "new_empty", "new_empty_strided"))
# Batch normalisation updates its running statistics although its schemas do not say so.
_UNDECLARED_WRITES = ("running_mean", "running_var")


@dataclass(frozen=True, eq=False)
class Operator:
    """`name` is like "aten::add_.Tensor", and `bare` like "add_"."""

    name: str
    bare: str
    arguments: tuple[str, ...]
    written: tuple[str, ...]
    is_known: bool
    is_random: bool
    is_view: bool

    @functools.cached_property
    def is_plain(self) -> bool:
        """Whether its arguments and results are all that there is to record."""
        is_special = self.bare in BLANK or self.bare in ("detach", "lift_fresh")
        return self.is_known and not (self.written or self.is_random or is_special)

    def named(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        return dict(zip(self.arguments, args, strict=False)) | kwargs


_described: dict[int, tuple[Operator, Any]] = {}


def describe(function: Any) -> Operator:
    # PyTorch hashes an operator in Python, which is slow. The entry keeps it alive, so its id is never reused.
    entry = _described.get(id(function))
    if entry is None:
        entry = _described[id(function)] = (_describe(function), function)
    return entry[0]


def _describe(function: Any) -> Operator:
    schema = getattr(function, "_schema", None)
    if schema is None:
        return Operator(f"higher_order::{function.name()}", function.name(), (), (), False, False, False)
    space, _, bare = schema.name.partition("::")
    written = [a.name for a in schema.arguments if a.alias_info is not None and a.alias_info.is_write]
    if bare.endswith("batch_norm"):
        written += [a.name for a in schema.arguments if a.name in _UNDECLARED_WRITES and a.name not in written]
    if space == "c10d":
        # Collectives write to their operands, and their schemas do not say so either.
        written = [a.name for a in schema.arguments if "Tensor" in str(a.type)]
    return Operator(
        name=schema.name + (f".{schema.overload_name}" if schema.overload_name else ""),
        bare=bare,
        arguments=tuple(argument.name for argument in schema.arguments),
        written=tuple(written),
        is_known=space == "aten" and not _KNOWN.isdisjoint((bare, bare.removesuffix("_"))),
        is_random=torch.Tag.nondeterministic_seeded in function.tags,
        is_view=not written and any(result.alias_info is not None for result in schema.returns),
    )


def spell_each(items: Sequence[Any], spell_tensor: Callable[[Tensor], Any]) -> list[Any]:
    spelled = list(items)
    for index, item in enumerate(items):
        if type(item) is not int:
            spelled[index] = spell_tensor(item) if isinstance(item, Tensor) else spell(item, spell_tensor)
    return spelled


def spell(item: Any, spell_tensor: Callable[[Tensor], Any]) -> Any:
    if item is None or isinstance(item, (int, str)):
        return item
    if isinstance(item, (list, tuple)):
        return spell_each(item, spell_tensor)
    if isinstance(item, Tensor):
        return spell_tensor(item)
    if isinstance(item, float):
        return {"f": number(float(item))}
    if isinstance(item, complex):
        return {"complex": [number(item.real), number(item.imag)]}
    if key := _CONSTANTS.get(type(item)):
        return {key: bare_name(item)}
    return {"opaque": type(item).__name__}
