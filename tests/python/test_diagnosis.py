import json
import subprocess
import sys
from pathlib import Path

import pytest

import backstep

STEP = backstep.Step(Path("step.backstep"), written=True)


def install(monkeypatch, output, status):
    program = Path("program").absolute()
    program.write_text(f"#!{sys.executable}\nprint({output!r})\nraise SystemExit({status})\n")
    program.chmod(0o755)
    monkeypatch.setenv("BACKSTEP_PROGRAM", str(program))


def test_findings_are_objects_and_an_escaped_page(monkeypatch):
    finding = {"kind": "nonfinite", "message": "NaN in <b>", "iterations": [6], "source_text": "<script>a & b"}
    install(monkeypatch, json.dumps({"findings": [finding], "notes": []}), 1)
    diagnosis = STEP.diagnose()
    assert [(found.kind, found.iterations) for found in diagnosis.findings] == [("nonfinite", (6,))]
    assert "NaN in &lt;b&gt;" in diagnosis._repr_html_() and "&lt;script&gt;a &amp; b" in diagnosis._repr_html_()


def test_a_refusal_is_no_all_clear(monkeypatch):
    with pytest.raises(backstep.DiagnosisError, match="not installed"):
        STEP.diagnose()
    install(monkeypatch, "cannot read it", 2)
    with pytest.raises(backstep.DiagnosisError, match="cannot read it"):
        STEP.diagnose()


def test_importing_the_package_imports_no_framework():
    subprocess.run([sys.executable, "-c", "import backstep, sys; assert 'torch' not in sys.modules"], check=True)
