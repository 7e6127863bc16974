"""Records growth.backstep, whose values can be worked out by hand. Needs PyTorch and the backstep package.

VariablesTest refers to these lines by their text. After the trips 0 to 5, `h` is 3, 3.5, 8, 8.5, 18 and 18.5.
"""

from pathlib import Path

import torch

import backstep


def cell(h, rate):
    grown = h * rate
    return grown + 1


def run(start, rate):
    h = start.abs()
    table = torch.zeros(2)
    for t in range(6):
        h = cell(h, rate)
        if t % 2:
            h = h * 0.5
        if t == 2:
            best = h
        bounds = (h - 1, h + 1)
        width = bounds[1] - bounds[0]
    table[1] = best
    return h + table.sum() * width


if __name__ == "__main__":
    start, rate = torch.tensor(1.0, requires_grad=True), torch.tensor(2.0, requires_grad=True)
    with backstep.capture(Path(__file__).resolve().parent / "growth.backstep"):
        loss = run(start, rate)
        loss.backward()
