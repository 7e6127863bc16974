"""Numbers the tensors of a step, and keeps the contents of those that a replay cannot compute."""

from __future__ import annotations

import ctypes
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ..archive import Json, StoredTensor

_STRIDED = torch.strided
_SAFETENSORS_TYPES = {
    "bool": "BOOL",
    "bfloat16": "BF16",
    "float8_e4m3fn": "F8_E4M3",
    "float8_e5m2": "F8_E5M2",
    **{f"float{bits}": f"F{bits}" for bits in (16, 32, 64)},
    **{f"int{bits}": f"I{bits}" for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": f"U{bits}" for bits in (8, 16, 32, 64)},
}


def bare_name(constant: object) -> str:
    return str(constant).removeprefix("torch.")


def tensors_in(item: Any) -> list[Tensor]:
    if isinstance(item, Tensor):
        return [item]
    return [tensor for part in item for tensor in tensors_in(part)] if isinstance(item, (list, tuple)) else []


def host_copy(tensor: Tensor) -> Tensor:
    dense = tensor.detach() if tensor.layout is _STRIDED else tensor.detach().to_dense()
    return dense.to("cpu", copy=True, memory_format=torch.contiguous_format).resolve_conj().resolve_neg()


def _stored(tensor: Tensor) -> StoredTensor:
    if tensor.is_complex():
        tensor = torch.view_as_real(tensor.resolve_conj())
    tensor = tensor.resolve_neg()
    size = tensor.numel() * tensor.element_size()

    def read() -> memoryview:
        host = tensor.cpu().contiguous()
        data: Any = (ctypes.c_ubyte * size).from_address(host.data_ptr())
        data.owner = host
        return memoryview(data)

    return StoredTensor(_SAFETENSORS_TYPES[bare_name(tensor.dtype)], tensor.shape, size, read)


class Storage:
    """`first_with` gives the first value of each layout and offset. `borrowed` are stored tensors that share it."""

    __slots__ = (
        "borrowed",
        "first_with",
        "is_blank",
        "is_forgotten",
        "is_outside",
        "number",
        "reference",
        "was_blank",
        "writes",
    )

    def __init__(self, number: int, reference: Callable[[], object]) -> None:
        self.number, self.reference = number, reference
        self.first_with: dict[tuple[int, int], int] = {}
        self.borrowed: tuple[int, ...] = ()
        self.writes = 0
        self.is_outside = self.is_blank = self.was_blank = self.is_forgotten = False


@dataclass(slots=True)
class Value:
    number: int
    storage: Storage
    reference: Callable[[], Any]
    address: int


@dataclass
class Outside:
    """A tensor that no recorded call made, and its entry in the header."""

    tensor: Tensor
    value: Value
    entry: Json


def _address(tensor: Tensor) -> int:
    return tensor.data_ptr() if tensor.layout is _STRIDED else 0


class Values:
    """Holds results only weakly, so that the program frees its memory when it always does."""

    def __init__(self) -> None:
        self.rows: list[tuple[int, int, int]] = []
        self.outside: list[Outside] = []
        self.stored: list[Tensor | Callable[[], Tensor]] = []
        self.storages: list[Storage] = []
        self._layouts: dict[tuple[Any, ...], int] = {}
        self._by_tensor: dict[int, Value] = {}
        self._by_storage: dict[int, Storage] = {}

    def find(self, tensor: Tensor) -> Value | None:
        value = self._by_tensor.get(id(tensor))
        if value is None or value.reference() is not tensor or value.storage.is_forgotten:
            return None
        # Assigning to `.data` gives a tensor other memory without any call.
        return value if not value.address or value.address == tensor.data_ptr() else None

    def storage_of(self, tensor: Tensor) -> Storage | None:
        memory = tensor.untyped_storage() if tensor.layout is _STRIDED else tensor
        storage = self._by_storage.get(id(memory))
        return storage if storage and storage.reference() is memory and not storage.is_forgotten else None

    def add(self, tensor: Tensor, is_separate: bool = False) -> Value:
        """A new number for the tensor. `is_separate` disregards what it shares memory with."""
        if tensor.layout is _STRIDED:
            memory, address = tensor.untyped_storage(), tensor.data_ptr()
            strides, offset = tensor.stride(), tensor.storage_offset()
        else:
            memory, address, strides, offset = tensor, 0, None, 0
        storage = self._by_storage.get(id(memory))
        if storage is None or storage.reference() is not memory or storage.is_forgotten or is_separate:
            storage = self._by_storage[id(memory)] = Storage(len(self.storages), weakref.ref(memory))
            self.storages.append(storage)
        key = (tensor.dtype, tensor.shape, strides, tensor.is_conj(), tensor.is_neg())
        layout = self._layouts.setdefault(key, len(self._layouts))
        value = self._by_tensor[id(tensor)] = Value(len(self.rows), storage, weakref.ref(tensor), address)
        self.rows.append((layout, storage.number, offset))
        storage.first_with.setdefault((layout, offset), value.number)
        return value

    def rebind(self, tensor: Tensor, value: Value | None) -> None:
        """Makes the tensor stand for a value that it is a copy or a view of, or for none."""
        if value is None:
            self._by_tensor.pop(id(tensor), None)
        else:
            self._by_tensor[id(tensor)] = Value(value.number, value.storage, weakref.ref(tensor), _address(tensor))

    def twin_of(self, value: Value) -> int | None:
        """An earlier value with the same elements of the same storage."""
        layout, _, offset = self.rows[value.number]
        first = value.storage.first_with[layout, offset]
        return None if first == value.number else first

    def forget_since(self, storages: int) -> None:
        for storage in self.storages[storages:]:
            storage.is_forgotten = storage.is_forgotten or not storage.is_outside

    def store(self, tensor: Tensor) -> int:
        self.stored.append(host_copy(tensor))
        return len(self.stored) - 1

    def store_later(self, make: Callable[[], Tensor]) -> int:
        self.stored.append(make)
        return len(self.stored) - 1

    def borrow(self, tensor: Tensor, storage: Storage) -> int:
        """Stores a parameter without a copy. `before_write` makes one if it is needed."""
        storage.borrowed += (len(self.stored),)
        self.stored.append(tensor.detach())
        return len(self.stored) - 1

    def before_write(self, storage: Storage) -> None:
        storage.is_blank = False
        storage.writes += 1
        for index in storage.borrowed:
            self.stored[index] = host_copy(self.stored[index])
        storage.borrowed = ()

    def stored_tensors(self) -> list[StoredTensor]:
        return [_stored(item if isinstance(item, Tensor) else item()) for item in self.stored]

    def layouts(self) -> list[Json]:
        return [
            {"dtype": bare_name(dtype), "shape": list(shape), "strides": strides}
            | ({"conjugate": True} if is_conjugate else {})
            | ({"negative": True} if is_negative else {})
            for dtype, shape, strides, is_conjugate, is_negative in self._layouts
        ]
