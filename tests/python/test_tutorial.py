"""The tutorial's way from a training script to a finding, with the real program, which must be on the path."""

import shutil
import subprocess
import sys
from pathlib import Path

import backstep

SCRIPT = Path(__file__).resolve().parents[2] / "docs" / "tutorial" / "train.py"


def launch(text):
    Path("train.py").write_text(text)
    return subprocess.run([sys.executable, "-m", "backstep", "train.py"], capture_output=True, text=True)


def test_the_script_leads_to_its_line_and_trip(monkeypatch):
    monkeypatch.setenv("BACKSTEP_PROGRAM", shutil.which("backstep"))
    done = launch(SCRIPT.read_text())
    assert done.returncode == 1 and "step 23" in done.stderr and "Inf born in sqrt" in done.stderr, done.stderr
    found = backstep.Step(Path("bad-step.backstep"), written=True).diagnose().findings[0]
    assert (found.kind, found.phase, found.op, found.iterations) == ("nonfinite", "backward", "sqrt", (6,))
    assert found.source_text == "distance = miss.pow(2).sum(-1).sqrt()"


def test_the_mended_script_trains_to_its_end():
    done = launch(SCRIPT.read_text().replace("miss.pow(2).sum(-1).sqrt()", "miss.norm(dim=-1)"))
    assert done.returncode == 0 and not Path("bad-step.backstep").exists(), done.stderr
