"""Writes sines.pt2, in which torch.export has unrolled a loop. Needs PyTorch."""

import re
from pathlib import Path

import torch
from torch import Tensor, nn


class Sines(nn.Module):
    """`sin_21` is the sine, and `sqrt_21` the root, of trip 21."""

    def forward(self, x: Tensor, levels: Tensor) -> Tensor:
        total = torch.zeros_like(x)
        for level in levels:
            x = torch.sin(x)
            total = total + torch.sqrt(x + level)
        return total


if __name__ == "__main__":
    levels = torch.ones(24)
    levels[22] = -1
    program = torch.export.export(Sines(), (torch.tensor(1.0), levels))
    for node in program.graph.nodes:
        node.meta["stack_trace"] = re.sub(r'File "[^"]*/', 'File "', node.meta.get("stack_trace") or "")
    torch.export.save(program, Path(__file__).resolve().parent / "sines.pt2")
