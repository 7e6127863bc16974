"""What the user holds after a step was recorded."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .diagnosis import Diagnosis, DiagnosisError, diagnose

Axes = str | Sequence[str]


class RecordingWarning(UserWarning):
    """The recorder failed. The program goes on as it would without it."""


def warn(message: str) -> None:
    # A filter that turns warnings into errors must not let the recorder end the training.
    try:
        warnings.warn(f"backstep: {message}", RecordingWarning, stacklevel=2)
    except RecordingWarning as warning:
        warnings.showwarning(warning, RecordingWarning, __file__, 0)


@dataclass
class Step:
    """A recorded step. `written` says whether the file at `path` holds it."""

    path: Path
    written: bool = False

    @property
    def shown_path(self) -> Path:
        """The path as a message gives it: from the current folder, if it lies there."""
        return self.path.relative_to(Path.cwd()) if self.path.is_relative_to(Path.cwd()) else self.path

    def diagnose(self, *options: str, causal: Axes = (), independent: Axes = ()) -> Diagnosis:
        """Runs `backstep diagnose` on the file, with any further command-line options.

        `causal` and `independent` each name an axis of an input, such as "tokens:1", or several, to check for leaks.
        """
        if not self.written:
            raise DiagnosisError(f"{self.path} has not been written: the block has not ended, or recording failed")
        for option, axes in (("--causal", causal), ("--independent", independent)):
            options += tuple(f"{option}={axis}" for axis in ([axes] if isinstance(axes, str) else axes))
        return diagnose(self.path, *options)


class BadStep(Exception):
    """A watched step was bad. `reproduced` says whether the second run, which `step` holds, was bad too."""

    def __init__(self, message: str, step: Step, number: int, reproduced: bool) -> None:
        super().__init__(message, step, number, reproduced)
        self.step, self.number, self.reproduced = step, number, reproduced

    def __str__(self) -> str:
        return str(self.args[0])

    def diagnose(self, *options: str, causal: Axes = (), independent: Axes = ()) -> Diagnosis:
        return self.step.diagnose(*options, causal=causal, independent=independent)
