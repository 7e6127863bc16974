"""Writes tests/data/arrays with NumPy, safetensors and PyTorch, so that the readers meet real files."""

from pathlib import Path

import numpy as np
import safetensors.numpy
import safetensors.torch
import torch

FOLDER = Path(__file__).resolve().parent.parent / "data" / "arrays"
CODES = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]


def extremes(code: str) -> np.ndarray:
    if code[0] == "f":
        return np.array([-1.5, 65504, 2.0**-24, -0.0, np.inf, np.nan], code)
    limits = np.iinfo(code)
    return np.array([limits.min, 1, min(limits.max, 2**63 - 1)], code)


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    counting = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
    np.save(FOLDER / "counting.npy", counting)
    np.save(FOLDER / "fortran.npy", np.asfortranarray(counting))
    with open(FOLDER / "version3.npy", "wb") as file:
        np.lib.format.write_array(file, counting, version=(3, 0))
    np.save(FOLDER / "scalar.npy", np.int64(7))
    np.save(FOLDER / "flags.npy", np.array([True, False]))
    np.save(FOLDER / "complex.npy", np.array([1j]))
    np.save(FOLDER / "pickled.npy", np.array({"x": 1}))
    np.save(FOLDER / "structured.npy", np.zeros(1, [("shape", "f4")]))
    np.save(FOLDER / "too-large.npy", np.array([2**63], np.uint64))

    typed = {code: extremes(code) for code in CODES}
    np.savez(FOLDER / "little.npz", **typed)
    np.savez_compressed(FOLDER / "big.npz", **{code: array.astype(">" + code) for code, array in typed.items()})
    np.savez(FOLDER / "names.npz", **{"z": 1, "/a/b:0": 2, "é ü": 3, "x.npy": np.zeros((0, 3))})
    safetensors.numpy.save_file(typed, FOLDER / "types.safetensors", metadata={"format": "np"})
    safetensors.numpy.save_file({"counting": counting}, FOLDER / "counting.safetensors")
    brain = torch.tensor([-1.5, 2.0**100], dtype=torch.bfloat16)
    safetensors.torch.save_file({"brain": brain}, FOLDER / "bfloat16.safetensors")


if __name__ == "__main__":
    main()
