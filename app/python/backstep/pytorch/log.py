"""The launcher's `--log`, which is the table of `backstep train --log`."""

from __future__ import annotations

import csv
import math
from pathlib import Path
from typing import TextIO

from torch import Tensor

from .health import norms


def _ratio(change: float, size: float) -> float:
    return change / size if size else math.inf if change else 0.0


class Log:
    """A step's row is written once its update has been made, which is known only when the next step ends."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file: TextIO | None = None
        self._columns: list[tuple[str, Tensor]] = []
        self._row: list[float | str] = []
        self._lengths: dict[int, float] = {}
        self._before: list[Tensor] = []

    @property
    def has_columns(self) -> bool:
        return self._file is not None

    def open(self, parameters: list[tuple[str, Tensor]]) -> None:
        self._columns = parameters
        self._file = self._path.open("w", newline="", encoding="utf-8")
        names = [f"{figure}:{name}" for name, _ in parameters for figure in ("gradient_norm", "update_ratio")]
        csv.writer(self._file, lineterminator="\n").writerow(["step", "epoch", "loss", "gradient_norm", *names])

    def add(self, step: int, epoch: int, loss: float, length: float, lengths: dict[int, float]) -> None:
        """`lengths` has the norm of each gradient, by the id of its parameter."""
        self.flush()
        self._row, self._lengths = [step, epoch, loss, length], lengths
        self._before = [parameter.detach().clone() for _, parameter in self._columns]

    def flush(self) -> None:
        if not self._row or self._file is None:
            return
        pairs = list(zip(self._columns, self._before, strict=True))
        changes = norms([parameter.detach().to(before.device) - before for (_, parameter), before in pairs])
        for (_, parameter), change, size in zip(self._columns, changes, norms(self._before), strict=True):
            self._row += [self._lengths.get(id(parameter), 0.0), _ratio(change, size)]
        csv.writer(self._file, lineterminator="\n").writerow(self._row)
        self._file.flush()
        self._row, self._before = [], []

    def close(self) -> None:
        if self._file:
            with self._file:
                self.flush()
