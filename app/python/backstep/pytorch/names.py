"""Finds the names that the program has for its modules and tensors."""

from __future__ import annotations

import os
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any

import torch
from torch import Tensor, nn

from ..archive import Json
from ..stacks import Activation

_MOST_ITEMS = 64
_WRAPPED = {"DistributedDataParallel": "module", "DataParallel": "module", "OptimizedModule": "_orig_mod"}
_PLUMBING = frozenset(("_call_impl", "_wrapped_call_impl", "_make_grads", "inner", "decorate_context", "__call__"))
FRAMEWORK_FOLDER: str = torch.__path__[0]


def is_plumbing(code: CodeType) -> bool:
    """Whether a function of PyTorch's only passes a call on."""
    return code.co_name in _PLUMBING and code.co_filename.startswith(FRAMEWORK_FOLDER + os.sep)


def _unwrapped(module: nn.Module) -> nn.Module:
    while (attribute := _WRAPPED.get(type(module).__name__)) and attribute in module._modules:
        module = module._modules[attribute]
    return module


def _key_paths(module: nn.Module, path: str, seen: set[int]) -> Iterator[tuple[str, nn.Module]]:
    inner = _unwrapped(module)
    if inner is not module:
        yield path, module
    if id(inner) not in seen:
        seen.add(id(inner))
        yield path, inner
        for name, child in inner._modules.items():
            if child is not None:
                yield from _key_paths(child, f"{path}.{name}" if path else name, seen)


def _items(variables: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, container in variables.items():
        if issubclass(type(container), dict) and len(container) <= _MOST_ITEMS:
            yield from ((str(key), item) for key, item in dict.items(container))
        elif type(container) in (list, tuple) and len(container) <= _MOST_ITEMS:
            yield from ((f"{name}_{index}", item) for index, item in enumerate(container))


def variable_name(tensor: Tensor, live: list[Activation]) -> str | None:
    """The argument of the outermost `forward`, or else the outermost variable, or else a key in one."""
    users = [activation.frame for activation in live if activation.is_user]
    forwards = [frame for frame in users if frame.f_code.co_name == "forward"]
    scopes = [dict(frame.f_locals) for frame in forwards[:1] + users] + [frame.f_globals for frame in users[-1:]]
    for candidates in [scope.items() for scope in scopes] + [_items(scope) for scope in scopes]:
        for name, item in candidates:
            if item is tensor and not name.startswith((".", "_")):
                return name
    return None


class Modules:
    """The modules whose methods ran, and the variables that hold modules."""

    def __init__(self) -> None:
        self._ran: list[nn.Module] = []
        self._numbers: dict[int, int] = {}
        self._first_callers: list[int] = []
        self._held: dict[int, tuple[str, nn.Module]] = {}
        self._searched: set[int] = set()

    def hold(self, name: str, module: nn.Module) -> None:
        module = _unwrapped(module)
        if name != "self":
            self._held.setdefault(id(module), (name, module))

    def enter(self, activation: Activation) -> None:
        frame, code = activation.frame, activation.frame.f_code
        if activation.is_user and activation.module < 0:
            self._search(frame)
        if code.co_argcount and code.co_varnames[0] == "self":
            owner = frame.f_locals.get("self")
            if issubclass(type(owner), nn.Module):
                caller = activation.module
                activation.module = self._numbers.setdefault(id(owner), len(self._ran))
                if activation.module == len(self._ran):
                    self._ran.append(owner)
                    self._first_callers.append(caller)

    def _search(self, frame: FrameType) -> None:
        if id(frame.f_code) not in self._searched:
            self._searched.add(id(frame.f_code))
            for name, item in [*frame.f_locals.items(), *frame.f_globals.items()]:
                if issubclass(type(item), nn.Module):
                    self.hold(name, item)

    def _wraps_a_caller(self, module: nn.Module) -> bool:
        """A solver may wrap the model that calls it in a module of its own, which is no part of the model's paths."""
        parts = {id(part) for part in module.modules() if part is not module}
        number = self._numbers.get(id(module), -1)
        while number >= 0:
            number = self._first_callers[number]
            if number >= 0 and id(self._ran[number]) in parts:
                return True
        return False

    def _roots(self, used: set[int]) -> list[tuple[str, nn.Module]]:
        """The outermost modules, with the prefixes of their key paths. The only one with parameters has none."""
        candidates = {id(module): module for module in map(_unwrapped, self._ran)}
        for key, (_, module) in self._held.items():
            if any(id(part) in used or id(part) in self._numbers for part in [*module.parameters(), *module.modules()]):
                candidates[key] = module
        candidates = {key: module for key, module in candidates.items() if not self._wraps_a_caller(module)}
        inner = {id(part) for module in candidates.values() for part in module.modules() if part is not module}
        roots = [module for key, module in candidates.items() if key not in inner]
        # A library may wrap part of the model in a module of its own, which brings no new parameter.
        trained, unclaimed = [], set(used)
        for root in roots:
            if not unclaimed.isdisjoint(owned := set(map(id, root.parameters()))):
                trained.append(root)
                unclaimed -= owned
        prefixes: dict[str, nn.Module] = {}
        for root in roots:
            is_main = len(trained) == 1 and trained[0] is root
            name = "" if is_main else self._held.get(id(root), (type(root).__name__,))[0]
            prefixes[f"{name}_{len(prefixes)}" if name in prefixes else name] = root
        return list(prefixes.items())

    def name(self, outside: list[tuple[Tensor, Json]]) -> list[Json]:
        """Gives the modules' tensors their key paths. Returns the header's `modules`."""
        paths: dict[int, str] = {}
        owned: dict[int, Json] = {}
        seen: set[int] = set()
        for prefix, root in self._roots({id(tensor) for tensor, _ in outside}):
            for path, module in _key_paths(root, prefix, seen):
                paths.setdefault(id(module), path)
                kinds = {"parameter": module._parameters, "buffer": module._buffers | vars(module)}
                for kind, members in kinds.items():
                    for name, member in members.items():
                        owned.setdefault(id(member), {"kind": kind, "name": f"{path}.{name}" if path else name})
        for tensor, entry in outside:
            entry.update(owned.get(id(tensor), {}))
        return [
            {"path": paths.get(id(module), paths.get(id(_unwrapped(module)), "")), "class": type(module).__name__}
            for module in self._ran
        ]


def key_paths_of(parameters: list[Tensor], modules: list[nn.Module]) -> list[tuple[str, Tensor]]:
    """Names the parameters as a recording would, given every module that might hold them."""
    finder, wanted = Modules(), set(map(id, parameters))
    for module in modules:
        if "_parameters" in vars(module) and not wanted.isdisjoint(map(id, module.parameters())):
            finder.hold(type(module).__name__, module)
    entries: list[Json] = [{"name": f"parameter_{index}"} for index in range(len(parameters))]
    finder.name(list(zip(parameters, entries, strict=True)))
    return [(entry["name"], parameter) for entry, parameter in zip(entries, parameters, strict=True)]
