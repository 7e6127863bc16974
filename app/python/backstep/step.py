"""What the user holds after a step was recorded."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from pathlib import Path

from .diagnosis import Diagnosis, DiagnosisError, diagnose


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

    def diagnose(self, *options: str) -> Diagnosis:
        """Runs `backstep diagnose` on the file, with any further command-line options."""
        if not self.written:
            raise DiagnosisError(f"{self.path} has not been written: the block has not ended, or recording failed")
        return diagnose(self.path, *options)


class BadStep(Exception):
    """A watched step was bad. `reproduced` says whether the second run, which `step` holds, was bad too."""

    def __init__(self, message: str, step: Step, number: int, reproduced: bool) -> None:
        super().__init__(message, step, number, reproduced)
        self.step, self.number, self.reproduced = step, number, reproduced

    def __str__(self) -> str:
        return str(self.args[0])

    def diagnose(self, *options: str) -> Diagnosis:
        return self.step.diagnose(*options)
