"""Writes the files of a case, as README.md describes them."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]


def case_folder(name: str, group: str = "variants") -> Path:
    folder = Path(__file__).resolve().parent / group / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def write_case(
    folder: Path, about: str, inputs: Arrays, expected: Arrays, grads_by_model: dict[str, list[str]]
) -> None:
    np.savez(folder / "inputs.npz", allow_pickle=False, **inputs)
    np.savez(folder / "expected.npz", allow_pickle=False, **expected)
    models = {model: {"grads": grads} for model, grads in grads_by_model.items()}
    description = {"about": about, "tolerance": 1e-4, "models": models}
    (folder / "case.json").write_text(json.dumps(description, indent=2) + "\n")
