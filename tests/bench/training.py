#!/usr/bin/env python3
"""Times a step of training on tests/data/training, in Backstep and in PyTorch, eager and scripted."""

import argparse
import statistics
import subprocess
import time
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

FOLDER = Path(__file__).parent.parent / "data" / "training"
TARGET = 3


class RowReader(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.read, self.recur, self.classify = nn.Linear(8, 32), nn.Linear(32, 32), nn.Linear(32, 10)

    def forward(self, images: Tensor, labels: Tensor) -> Tensor:
        h = torch.tanh(self.read(images[:, 0]))
        for row in range(1, images.size(1)):
            h = torch.tanh(self.read(images[:, row]) + self.recur(h))
        return nn.functional.cross_entropy(self.classify(h), labels)


def pytorch_us(model: nn.Module) -> float:
    data = np.load(FOLDER / "data.npz")
    batches = list(zip(torch.tensor(data["images"]).split(32), torch.tensor(data["labels"]).split(32), strict=True))
    optimizer, epochs = torch.optim.Adam(model.parameters(), fused=True), []
    for _ in range(9):
        start = time.perf_counter()
        for batch in batches:
            optimizer.zero_grad()
            model(*batch).backward()
            optimizer.step()
        epochs.append((time.perf_counter() - start) / len(batches))
    return statistics.median(epochs) * 1e6


def backstep_us(program: str, steps: int = 3000) -> float:
    """Of the whole process, with its start."""
    command = [program, "train", FOLDER / "model.onnx", "--data", FOLDER / "data.npz", "--device", "cpu"]
    runs = []
    for _ in range(3):
        start = time.perf_counter()
        subprocess.run([*command, "--steps", str(steps)], check=True, capture_output=True)
        runs.append((time.perf_counter() - start) / steps)
    return statistics.median(runs) * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backstep", help="path of the backstep program")
    ours = backstep_us(parser.parse_args().backstep)
    eager, scripted = pytorch_us(RowReader()), pytorch_us(torch.jit.script(RowReader()))
    speedup = min(eager, scripted) / ours
    print(f"backstep {ours:.0f} us, pytorch {eager:.0f} us eager and {scripted:.0f} us scripted: {speedup:.1f}x")
    raise SystemExit(speedup < TARGET)


if __name__ == "__main__":
    main()
