"""The recording of one step, as it grows."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from ..archive import Json, number, write_project
from ..stacks import Activation, Stacks
from .names import FRAMEWORK_FOLDER, Modules, is_plumbing, variable_name
from .values import Outside, Value, Values

_MOST_BOUND_ITEMS = 4


def norm(tensor: Tensor) -> Tensor:
    """Stays on the device, so that nothing waits for it."""
    tensor = tensor.detach()
    if tensor.is_sparse:
        tensor = tensor.coalesce().values()
    return torch.linalg.vector_norm(tensor, dtype=torch.float32 if tensor.element_size() < 4 else None)


def _statistics(gradient: Tensor) -> Json:
    length, nonfinite = norm(gradient), 0
    if not length.isfinite():
        gradient = gradient.to_dense().cpu()
        nonfinite = gradient.numel() - int(gradient.isfinite().sum())
        length = norm(gradient.abs().double())
    return {"norm": number(float(length)), "nonfinite": nonfinite}


class Detach(NamedTuple):
    """A call of `detach`, and how often its storage had been written by then."""

    event: Json
    operand: Value
    writes: int


class Tape:
    """`on_outside` is told of each tensor from outside that requires a gradient."""

    def __init__(self, root: FrameType, on_outside: Callable[[Tensor, Value], None]) -> None:
        self.events: list[Json] = []
        self.values = Values()
        self.modules = Modules()
        self.stacks = Stacks(FRAMEWORK_FOLDER, is_plumbing, self.modules.enter, self._bind_variables)
        self.operators: dict[str, int] = {}
        self.calls = self.backward_calls = 0
        self.gradients: dict[int, Tensor] = {}
        self.unused_detaches: dict[int, Detach] = {}
        self.header: Json = {}
        self.gaps: list[str] = []
        self._root: FrameType | None = root
        self._on_outside = on_outside
        self._checked: set[int] = set()

    def start(self) -> None:
        if self._root is not None:
            self.stacks.start(self._root)
            self._root = None

    def note_gap(self, message: str) -> None:
        if message not in self.gaps:
            self.gaps.append(message)

    def event(self, kind: str, frame: FrameType | None = None) -> Json:
        """An event at the program's present position, which the caller fills in and appends."""
        at = self.stacks.locate(frame)
        place, trip, module = (at.place, at.trip, at.module) if at else (-1, -1, -1)
        return {"is": kind, "place": place, "trip": trip, "module": module}

    def value(self, tensor: Tensor, kind: str = "input") -> Value:
        """Defines the tensor first, if it is new."""
        if value := self.values.find(tensor):
            return self._use_detached(tensor, value) if value.number in self.unused_detaches else value
        is_new = self.values.storage_of(tensor) is None
        value = self.values.add(tensor)
        twin, storage = self.values.twin_of(value), value.storage
        is_leaf = isinstance(tensor, nn.Parameter) or (tensor.requires_grad and tensor.is_leaf)
        if is_new or (storage.is_outside and (twin is None or is_leaf)):
            self._add_outside(tensor, value, kind)
        else:
            of = next(iter(storage.first_with.values())) if twin is None else twin
            is_attached = tensor.grad_fn is not None
            self.events.append({"is": "alias", "value": value.number, "of": of, "attached": is_attached})
        return value

    def _use_detached(self, tensor: Tensor, value: Value) -> Value:
        """Autograd detaches the results that it saves, and gives them their history back when it unpacks them."""
        detach = self.unused_detaches[value.number]
        if tensor.grad_fn is not None and value.storage.writes == detach.writes:
            self.values.rebind(tensor, detach.operand)
            return detach.operand
        del self.unused_detaches[value.number]
        return value

    def _add_outside(self, tensor: Tensor, value: Value, kind: str) -> None:
        value.storage.is_outside = True
        is_parameter = isinstance(tensor, nn.Parameter)
        # A hook that runs once the gradient is there may update the parameter where no call is seen.
        may_borrow = is_parameter and tensor.layout is torch.strided and not tensor._post_accumulate_grad_hooks
        entry = {
            "value": value.number,
            "kind": "parameter" if is_parameter else kind,
            "name": None if kind == "literal" else variable_name(tensor, self.stacks.live),
            "requires_grad": tensor.requires_grad,
            "data": self.values.borrow(tensor, value.storage) if may_borrow else self.values.store(tensor),
        }
        self.values.outside.append(Outside(tensor, value, entry))
        self.events.append({"is": "outside", "index": len(self.values.outside) - 1})
        if tensor.requires_grad:
            self._on_outside(tensor, value)

    def read(self, tensor: Tensor) -> Value:
        """`value`, for a reader of the elements. Memory that no call has written was filled by something unseen."""
        value = self.value(tensor)
        if value.storage.is_blank and tensor.numel():
            self.events.append({"is": "fill", "value": value.number, "data": self.values.store(tensor)})
            value.storage.is_blank = tensor.numel() * tensor.element_size() < tensor.untyped_storage().nbytes()
        return value

    def number_or_none(self, item: Any) -> int | None:
        return self.read(item).number if isinstance(item, Tensor) else None

    def _bind_variables(self, activation: Activation) -> None:
        bound: Json = {}
        for name, item in list(activation.frame.f_locals.items()):
            kind = type(item)
            if kind is int or kind is bool:
                if -(1 << 63) <= item < 1 << 63:
                    bound[name] = item
            elif kind is float:
                bound[name] = {"f": number(item)}
            elif issubclass(kind, Tensor):
                if spelled := self._spell_variable(item):
                    bound[name] = spelled
            elif (kind is tuple or kind is list) and len(item) <= _MOST_BOUND_ITEMS:
                parts = [self._spell_variable(part) if issubclass(type(part), Tensor) else None for part in item]
                if any(parts):
                    bound[name] = parts
            elif activation.module < 0 and issubclass(kind, nn.Module):
                self.modules.hold(name, item)
        before, activation.bound = activation.bound, bound
        if bound != before:
            names = {name: item for name, item in bound.items() if before.get(name) != item}
            names.update(dict.fromkeys(name for name in before if name not in bound))
            where = {"place": activation.place, "trip": activation.trip, "frame": activation.number}
            self.events.append({"is": "bind", **where, "names": names})

    def _spell_variable(self, tensor: Tensor) -> Json | None:
        value = self.values.find(tensor)
        if value is None:
            return None
        if value.number in self.unused_detaches:
            value = self._use_detached(tensor, value)
        if value.number not in self._checked:
            self._checked.add(value.number)
            # Memory from `empty` may be written only in part, and the rest of it holds anything.
            if tensor.is_floating_point() and tensor.element_size() > 1 and not value.storage.was_blank:
                self.events.append({"is": "check", "value": value.number, "norm": norm(tensor)})
        return {"t": value.number}

    def _finish_events(self) -> None:
        """Drops autograd's own detaches, and turns references to events into their positions."""
        dropped = {id(detach.event) for detach in self.unused_detaches.values()}
        self.events = [event for event in self.events if id(event) not in dropped]
        positions = {id(event): position for position, event in enumerate(self.events)}
        for event in self.events:
            if event["is"] == "check":
                event["norm"] = number(float(event["norm"]))
            elif "differentiates" in event:
                event["differentiates"] = positions[id(event["differentiates"])]
        if exception := self.header.get("exception"):
            exception["event"] = positions.get(id(exception["event"]))

    def write(self, path: Path) -> None:
        modules = self.modules.name([(item.tensor, item.entry) for item in self.values.outside])
        self._finish_events()
        tables, sources = self.stacks.tables(self.events)
        header = {
            "framework": "torch",
            "framework_version": str(torch.__version__),
            **self.header,
            **tables,
            "modules": modules,
            "operators": list(self.operators),
            "layouts": self.values.layouts(),
            "values": self.values.rows,
            "outside": [item.entry for item in self.values.outside],
            "gradients": [{"value": value, **_statistics(gradient)} for value, gradient in self.gradients.items()],
            "gaps": self.gaps,
        }
        write_project(path, header, self.events, self.values.stored_tensors(), sources)
