"""The tables of a recording's values and of its stored tensors."""

from __future__ import annotations

from enum import IntEnum
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend import core

from ..archive import Json, StoredTensor

_STORED_DTYPES = {
    "bool": "BOOL",
    "bfloat16": "BF16",
    **{f"float{bits}": f"F{bits}" for bits in (16, 32, 64)},
    **{f"int{bits}": f"I{bits}" for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": f"U{bits}" for bits in (8, 16, 32, 64)},
}


class Dependence(IntEnum):
    """What a gradient that reaches a value can flow on to."""

    NOTHING = 0
    INPUTS = 1
    PARAMETERS = 2


def is_inexact(array: Any) -> bool:
    return hasattr(array, "dtype") and bool(jax.dtypes.issubdtype(array.dtype, jnp.inexact))


def is_key(array: Any) -> bool:
    return hasattr(array, "dtype") and bool(jax.dtypes.issubdtype(array.dtype, jax.dtypes.prng_key))


def _dtype_name(aval: Any) -> str:
    if isinstance(aval, core.AbstractToken):
        return "token"
    if not isinstance(aval, jax.core.ShapedArray):
        raise TypeError(f"backstep cannot record a value of the type {aval}, which is no plain array")
    return "uint64" if is_key(aval) else "bool" if aval.dtype == jax.dtypes.float0 else str(aval.dtype)


def _on_host(array: Any) -> np.ndarray[Any, Any]:
    """A key becomes one number. That holds all of a threefry key, and tells longer ones apart."""
    if is_key(array):
        words = np.asarray(jax.random.key_data(array)).astype(np.uint64)
        return np.asarray(np.bitwise_xor.reduce(words[..., 0::2] << np.uint64(32) | words[..., 1::2], axis=-1))
    host = np.asarray(array)
    if host.dtype == jax.dtypes.float0:
        return np.zeros(host.shape, bool)
    host = host.astype(jax.dtypes.canonicalize_dtype(host.dtype), copy=False)
    return np.stack([host.real, host.imag], axis=-1) if np.iscomplexobj(host) else host


class Values:
    """A value is a number that stands for a variable of a jaxpr, at one place where that jaxpr is used."""

    def __init__(self) -> None:
        self.tensors: list[StoredTensor] = []
        self.dependence: list[Dependence] = []
        self.constants: dict[int, Any] = {}
        self.names: dict[int, str] = {}
        self._layouts: dict[tuple[str, tuple[int, ...]], int] = {}
        self._values: list[list[int]] = []
        self._outside: list[Json] = []
        self._known_constants: dict[object, int] = {}

    def new(self, aval: Any, dependence: Dependence = Dependence.NOTHING) -> int:
        layout = self._layouts.setdefault((_dtype_name(aval), tuple(getattr(aval, "shape", ()))), len(self._layouts))
        self._values.append([layout, len(self._values), 0])
        self.dependence.append(dependence if is_inexact(aval) else Dependence.NOTHING)
        return len(self._values) - 1

    def dependence_of(self, values: list[int]) -> Dependence:
        return max((self.dependence[value] for value in values), default=Dependence.NOTHING)

    def store(self, array: Any) -> int:
        host = _on_host(array)
        if host.dtype.name not in _STORED_DTYPES:
            raise TypeError(f"backstep cannot record an array of {host.dtype.name}")
        flat = host.reshape(-1).view(np.uint8)
        self.tensors.append(StoredTensor(_STORED_DTYPES[host.dtype.name], host.shape, host.nbytes, lambda: flat.data))
        return len(self.tensors) - 1

    def outside(self, aval: Any, array: Any, kind: str, name: str | None, dependence: Dependence) -> int:
        value = self.new(aval, dependence)
        entry = {"value": value, "data": self.store(array), "kind": kind, "name": name}
        self._outside.append({**entry, "requires_grad": dependence == Dependence.PARAMETERS})
        return value

    def constant(self, aval: Any, array: Any) -> int:
        is_number = isinstance(aval, jax.core.ShapedArray) and not aval.shape and not is_key(aval)
        key = (aval, np.asarray(array).tobytes()) if is_number else id(array)
        if key not in self._known_constants:
            typed = np.asarray(array, aval.dtype) if is_number else array
            value = self._known_constants[key] = self.outside(aval, typed, "literal", None, Dependence.NOTHING)
            self.constants[value] = array
        return self._known_constants[key]

    def tables(self) -> Json:
        return {
            "layouts": [{"dtype": dtype, "shape": shape} for dtype, shape in self._layouts],
            "values": self._values,
            "outside": self._outside,
            "variables": list(self.names.items()),
        }
