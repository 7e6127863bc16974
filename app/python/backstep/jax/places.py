"""Reads from an equation's traceback where in the program it came from."""

from __future__ import annotations

import bisect
import dis
import functools
import os
import re
import site
import sysconfig
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

import jax

from ..archive import Json
from ..sources import OWN_FOLDER, describe_files

_JAX_FOLDER = os.path.dirname(jax.__file__) + os.sep
_PACKAGES_OF_FUNCTIONS = ("nn.", "numpy.", "ops.", "scipy.")
EQUINOX_LOOP_SCOPE = "checkpointed-no-vjp"
_STORES = ("STORE_FAST", "STORE_DEREF", "STORE_NAME", "STORE_FAST_LOAD_FAST", "STORE_FAST_STORE_FAST")


class Site(NamedTuple):
    """`scopes` are the names that `jax.named_scope` has opened, as Flax and Equinox do for their modules."""

    place: int = -1
    scopes: tuple[str, ...] = ()


def _jax_function(file: str, function: str) -> str | None:
    """ "nn.softmax" for a function of JAX's own."""
    if not file.startswith(_JAX_FOLDER):
        return None
    package = next(part for part in Path(file[len(_JAX_FOLDER) :]).with_suffix("").parts if part != "_src")
    return f"{package}.{function.lstrip('_')}"


def function_name(jaxpr: Any) -> str:
    """The name of the function that was traced. Only that of one of JAX's own has a dot."""
    function, _, file = (jaxpr.debug_info.func_src_info or "function").partition(" at ")
    return _jax_function(file.rpartition(":")[0], function) or function.rpartition(".")[2]


@functools.lru_cache(maxsize=1024)
def _instructions(code: CodeType) -> list[dis.Instruction]:
    return [found for found in dis.get_instructions(code) if found.opname != "EXTENDED_ARG"]


def _targets(code: CodeType, offset: int) -> list[str] | None:
    """The variables that the result of an instruction is assigned to, or None if it is returned."""
    instructions = _instructions(code)
    index = bisect.bisect_right(instructions, offset, key=lambda instruction: instruction.offset)
    # In Python 3.11 a call may be seen at the instruction before.
    following = instructions[index + (instructions[index - 1].opname == "PRECALL") :]
    if following and following[0].opname == "RETURN_VALUE":
        return None
    count = following.pop(0).argval if following and following[0].opname == "UNPACK_SEQUENCE" else 1
    names: list[str] = []
    for store in following:
        if len(names) >= count or store.opname not in _STORES:
            break
        names += store.argval if isinstance(store.argval, tuple) else [store.argval]
    return names[:count] if len(names) >= count else []


class Places:
    """JAX's own frames are left out of stacks. An installed package counts as the framework, unless it has the loss."""

    def __init__(self, loss_file: str) -> None:
        folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
        self._installed = tuple(sorted((folder + os.sep for folder in folders), key=len, reverse=True))
        self._users_package = self._package_of(loss_file)
        self._places: dict[tuple[int, CodeType, str, int], int] = {}
        self._rows: list[tuple[int, CodeType, int, int]] = []
        self._modules: dict[str, int] = {}

    def _package_of(self, file: str) -> str | None:
        folder = next((folder for folder in self._installed if file.startswith(folder)), None)
        return folder and Path(file[len(folder) :]).parts[0]

    def _is_framework(self, file: str) -> bool:
        return file.startswith("<frozen") or self._package_of(file) not in (None, self._users_package)

    def locate(self, equation: Any, outer: Site) -> tuple[Site, str | None]:
        """Also gives the function of JAX's that the program called there, if the traceback shows one."""
        traceback = equation.source_info.traceback
        codes, offsets = traceback.raw_frames() if traceback else ((), ())
        place, function = outer.place, None
        for code, offset in zip(reversed(codes), reversed(offsets), strict=True):
            if name := _jax_function_of(code):
                function = function or name
            elif not code.co_filename.startswith((_JAX_FOLDER, OWN_FOLDER)):
                caller, function = place, None
                place = self._places.setdefault((caller, code, code.co_filename, offset), len(self._rows))
                if place == len(self._rows):
                    self._rows.append((caller, code, traceback.code_addr2line(code, offset), offset))
        opened = [item.name for item in equation.source_info.name_stack.stack if type(item).__name__ == "Scope"]
        scopes = [name for name in opened if name != EQUINOX_LOOP_SCOPE]
        return Site(place, (*outer.scopes, *scopes)), function if place != outer.place else None

    def position(self, at: Site) -> Json:
        """The keys `place` and `module` of an equation."""
        path = ".".join(re.sub(r"^(eqx|eqx\.nn)\.(?=[A-Z])|\.__call__$", "", scope) for scope in at.scopes)
        return {"place": at.place, "module": self._modules.setdefault(path, len(self._modules)) if path else -1}

    def assigned_names(self, place: int, following: int, outer: int) -> list[str]:
        """The user's variables for the results of an equation, if the next one belongs to another call."""
        going_on = set()
        while following > outer:
            going_on.add(following)
            following = self._rows[following][0]
        while place > outer and place not in going_on:
            place, code, _, offset = self._rows[place]
            if not self._is_framework(code.co_filename) and (names := _targets(code, offset)) is not None:
                return names
        return []

    def tables(self) -> tuple[Json, dict[str, str]]:
        """The header's `files`, `places` and `modules`, and the sources."""
        files: dict[str, int] = {}
        places = [
            [caller, files.setdefault(code.co_filename, len(files)), line, code.co_name, offset]
            for caller, code, line, offset in self._rows
        ]
        listed, sources = describe_files(files, self._is_framework)
        return {"files": listed, "places": places, "modules": [{"path": path} for path in self._modules]}, sources


@functools.lru_cache(maxsize=4096)
def _jax_function_of(code: CodeType) -> str | None:
    """Only a public function, and no method or wrapper, nor the one behind `x[i]`."""
    name = _jax_function(code.co_filename, code.co_name)
    is_public = not code.co_name.startswith(("_", "<")) and getattr(code, "co_qualname", code.co_name) == code.co_name
    return (
        name
        if name and is_public and code.co_name != "rewriting_take" and name.startswith(_PACKAGES_OF_FUNCTIONS)
        else None
    )
