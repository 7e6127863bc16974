"""Runs the `backstep` program on a recording, and presents what it finds."""

from __future__ import annotations

import html
import json
import os
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


class DiagnosisError(RuntimeError):
    """The program is not installed, or could not run the file."""


@dataclass(frozen=True)
class Finding:
    """One finding or note. `details` has every key of the program's JSON."""

    kind: str
    message: str
    phase: str | None
    op: str | None
    iterations: tuple[int, ...]
    source: str | None
    source_text: str | None
    remedy: str | None
    details: dict[str, Any] = field(repr=False, compare=False)

    @classmethod
    def from_json(cls, found: dict[str, Any]) -> Finding:
        return cls(
            kind=found["kind"],
            message=found["message"],
            phase=found.get("phase"),
            op=found.get("op"),
            iterations=tuple(found.get("iterations") or ()),
            source=found.get("source"),
            source_text=found.get("source_text"),
            remedy=found.get("remedy"),
            details=found,
        )

    def __str__(self) -> str:
        causes = [f"because {link['message']}" for link in self.details.get("because", ())]
        parts = [self.message, self.source, self.source_text, *causes, self.remedy]
        if tried := self.details.get("tried"):
            parts += [f"Tried: {tried['edit']}. {tried['outcome']}", tried.get("patch", {}).get("after")]
        return "\n    ".join(str(part) for part in parts if part)


@dataclass(frozen=True)
class Diagnosis:
    """`replayed` lists the operators whose results were taken from the recording, and not computed."""

    path: Path
    findings: tuple[Finding, ...]
    notes: tuple[Finding, ...]
    replayed: tuple[Any, ...]

    def _paragraphs(self) -> list[str]:
        paragraphs = [str(finding) for finding in self.findings] or ["No findings."]
        paragraphs += [f"Note: {note}" for note in self.notes]
        if self.replayed:
            paragraphs.append("Replayed, and not computed: " + ", ".join(map(str, self.replayed)))
        return paragraphs

    def __str__(self) -> str:
        return "\n".join(self._paragraphs())

    def _repr_html_(self) -> str:
        # Notebooks typeset text between dollar signs, except inside <pre> and <code>.
        page = f"<h4>Backstep: <code>{html.escape(self.path.name)}</code></h4>"
        for paragraph in self._paragraphs():
            headline, _, rest = map(html.escape, paragraph.partition("\n"))
            page += f'<pre style="white-space: pre-wrap"><b>{headline}</b>\n{rest}</pre>'
        return f"<div>{page}</div>"


def diagnose(path: Path, *options: str) -> Diagnosis:
    program = shutil.which(os.environ.get("BACKSTEP_PROGRAM", "backstep"))
    if program is None:
        raise DiagnosisError(f"the backstep program is not installed here; run `backstep open {path}` where it is")
    command = [program, "diagnose", str(path.absolute()), "--json", *options]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        if done.returncode not in (0, 1):
            raise DiagnosisError((done.stderr or done.stdout).decode(errors="replace").strip())
        report = json.loads(done.stdout)
        findings, notes = (tuple(map(Finding.from_json, report[key])) for key in ("findings", "notes"))
    except (OSError, ValueError, KeyError) as error:
        raise DiagnosisError(f"{program} gave no diagnosis of {path}: {error}") from error
    return Diagnosis(path, findings, notes, tuple(report.get("replayed") or ()))
