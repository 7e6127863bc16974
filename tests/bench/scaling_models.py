"""The loops that Scaling.cpp measures. Run this file to rewrite their files in models/ with PyTorch."""

from __future__ import annotations

import torch
from export import export
from torch import Tensor

WIDTH = 256  # A float32 state of 1 KB.


def append(h: Tensor, trips: int) -> Tensor:
    states = []
    for _ in range(trips):
        h = torch.sin(h) + 0.1
        states.append(h)
    return torch.stack(states).sum()


def assign(h: Tensor, trips: int) -> Tensor:
    out = torch.zeros(trips, h.size(0))
    for t in range(trips):
        h = torch.sin(h) + 0.1
        out[t] = h
    return out.sum()


def read_rows(h: Tensor, xs: Tensor) -> Tensor:
    for t in range(xs.size(0)):
        h = torch.sin(h) + xs[t]
    return h.sum()


def read_columns(h: Tensor, xs: Tensor) -> Tensor:
    for t in range(xs.size(1)):
        h = torch.sin(h) + xs[:, t]
    return h.sum()


def long_loop(h: Tensor, trips: int) -> Tensor:
    for _ in range(trips):
        h = h + torch.sin(h) * 1e-6
    return h.sum()


def main() -> None:
    h = torch.zeros(WIDTH)
    for function in (append, assign, long_loop):
        export(function.__name__, function, {"h": h, "trips": torch.tensor(3)})
    export("read_rows", read_rows, {"h": h, "xs": torch.zeros(3, WIDTH)}, {"xs": {0: "trips"}})
    export("read_columns", read_columns, {"h": h, "xs": torch.zeros(WIDTH, 3)}, {"xs": {1: "trips"}})


if __name__ == "__main__":
    main()
