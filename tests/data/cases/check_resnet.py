"""Compares torchvision's resnet18, scripted and traced, with PyTorch in values and gradients.

Usage: check_resnet.py path/to/backstep [DEVICE]. Needs torch and torchvision; the weights are random.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
import torchvision
from make_torchscript import with_statistics, write_case


def main():
    backstep, device = sys.argv[1], (sys.argv[2:] or ["cpu"])[0]
    torch.manual_seed(0)
    model = with_statistics(torchvision.models.resnet18()).eval()
    files = ("model.pt", "model.traced.pt")
    worst = 0.0
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "resnet18")
        write_case(folder, "resnet18", model, {"x": torch.randn(2, 3, 64, 64)}, files)
        expected = np.load(folder / "expected.npz")
        for file in files:
            results = {}
            for command in ("run", "grad"):
                options = ["--inputs", folder / "inputs.npz", "--device", device, "--out", folder / "out.npz"]
                subprocess.run([backstep, command, folder / file, *options], check=True, stdout=subprocess.DEVNULL)
                for index, (name, array) in enumerate(np.load(folder / "out.npz").items()):
                    results[f"output.{index}" if command == "run" else f"grad.{name}"] = array
            errors = {
                name: np.linalg.norm(results[name] - array) / np.linalg.norm(array) for name, array in expected.items()
            }
            name = max(errors, key=lambda name: np.nan_to_num(errors[name], nan=np.inf))
            print(f"{file}: {len(errors)} arrays; the worst is {name}, off by {errors[name]:.1e}")
            worst = np.maximum(worst, errors[name])
    sys.exit(0 if worst < 1e-4 else 1)


if __name__ == "__main__":
    main()
