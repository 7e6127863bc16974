"""The source files that a recording names and holds."""

from __future__ import annotations

import functools
import linecache
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from .archive import Json

OWN_FOLDER = os.path.dirname(__file__) + os.sep


@functools.lru_cache(maxsize=4096)
def _short_name(file: str) -> str:
    """The path from the nearest folder that Python imports from, so that a recording names no home folder."""
    if not os.path.isabs(file):
        return file
    folders = [Path(folder).absolute() for folder in [*sys.path, "."]]
    names = [Path(file).relative_to(folder) for folder in folders if Path(file).is_relative_to(folder)]
    return min(names, key=lambda name: len(name.parts), default=Path(Path(file).name)).as_posix()


def describe_files(files: Iterable[str], is_framework: Callable[[str], bool]) -> tuple[list[Json], dict[str, str]]:
    """The header's `files`, and the text of each that is the user's, by name."""
    listed: dict[str, bool] = {}
    sources = {}
    for file in files:
        name = _short_name(file)
        if name in listed:
            name = f"{len(listed)}/{name}"
        listed[name] = is_framework(file)
        if not listed[name] and (text := "".join(linecache.getlines(file))):
            sources[name] = text
    return [{"name": name, "framework": flag} for name, flag in listed.items()], sources
