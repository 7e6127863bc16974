import sys
from pathlib import Path

import pytest

import backstep

sys.path.append(str(Path(__file__).resolve().parent.parent / "data" / "recordings"))


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(backstep.__file__).resolve().parent.parent))
    monkeypatch.setenv("BACKSTEP_PROGRAM", str(tmp_path / "no-such-program"))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.chdir(tmp_path)
