"""Writes the project file that docs/recording-format.md specifies. Nothing here depends on a framework."""

from __future__ import annotations

import json
import math
import os
import struct
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

Json = dict[str, Any]

_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False).encode


class StoredTensor(NamedTuple):
    """`read` gives the bytes when their turn comes, so that one tensor at a time is copied from a device."""

    dtype: str
    shape: Sequence[int]
    size: int
    read: Callable[[], memoryview]


def number(value: float) -> float | str:
    """JSON has no NaN or infinity, so those are the strings "nan", "inf" and "-inf"."""
    return value if math.isfinite(value) else str(value)


def _write_safetensors(file: IO[bytes], tensors: Sequence[StoredTensor]) -> None:
    header, offset = {}, 0
    for index, tensor in enumerate(tensors):
        end = offset + tensor.size
        header[str(index)] = {"dtype": tensor.dtype, "shape": list(tensor.shape), "data_offsets": [offset, end]}
        offset = end
    text = _encode(header).encode()
    text += b" " * (-len(text) % 8)
    file.write(struct.pack("<Q", len(text)) + text)
    for tensor in tensors:
        if tensor.size:
            file.write(tensor.read())


def _lines(events: list[Json]) -> str:
    """One call of the encoder is much faster than one for each event. Only an event begins with the key "is"."""
    return _encode(events)[1:-1].replace('},{"is":', '}\n{"is":') + "\n" * bool(events)


def write_project(
    path: Path, header: Json, events: list[Json], tensors: Sequence[StoredTensor], sources: dict[str, str]
) -> None:
    """Replaces `path` only once the new file is whole."""
    members = {file: f"sources/{index}.txt" for index, file in enumerate(sources)}
    manifest = {
        "format": "backstep project",
        "version": 2,
        "recording": "recording.json",
        "sources": [{"file": file, "member": member} for file, member in members.items()],
    }
    texts = {
        "project.json": _encode(manifest),
        "recording.json": _encode({"version": 1, **header}),
        "recording.jsonl": _lines(events),
        **{members[file]: text for file, text in sources.items()},
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with zipfile.ZipFile(partial, "w") as archive:
            for name, text in texts.items():
                archive.writestr(zipfile.ZipInfo(name), text.encode(errors="replace"), zipfile.ZIP_DEFLATED, 1)
            is_large = sum(tensor.size for tensor in tensors) > 1 << 30
            with archive.open(zipfile.ZipInfo("recording.safetensors"), "w", force_zip64=is_large) as file:
                _write_safetensors(file, tensors)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
