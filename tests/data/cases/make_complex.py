"""Writes ../complex: one model on complex numbers in each of PyTorch's formats, and what PyTorch makes of it.

Needs torch, safetensors and the backstep package.
"""

import warnings
from pathlib import Path

import numpy as np
import torch
from make_exports import save
from make_torchscript import save_archive
from safetensors.torch import save_file
from torch import nn
from torch.jit._script import script

import backstep

FOLDER = Path(__file__).resolve().parent.parent / "complex"


class Resonator(nn.Module):
    """A complex recurrence with Python's complex numbers, lazy conjugates, writes through views, and transforms."""

    def __init__(self):
        super().__init__()
        self.phase = nn.Parameter(torch.rand(3))
        self.mix = nn.Parameter(torch.randn(3, 3, dtype=torch.complex64) / 3)
        self.gain = 0.5 - 0.25j

    def forward(self, x):
        pole = 0.9 * torch.exp(1j * self.phase)
        state = torch.zeros(3, dtype=torch.complex64)
        rows = torch.zeros(6, 3, dtype=torch.complex64)
        for t in range(6):
            state = pole * state + (self.mix.mH @ x[t]) * self.gain
            rows[t] = state
        rows.imag.mul_(2)
        torch.view_as_real(rows)[0, :, 0] += self.phase
        echo = torch.fft.irfft(torch.fft.fft(rows * (1 - 2j), 70, 0)[:36], 70, 0)
        return echo.square().mean() + rows.conj().imag.sum() / 10 + rows.angle().cos().mean()


def main():
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    model, x = Resonator(), torch.randn(6, 3, dtype=torch.complex64)
    np.savez(FOLDER / "inputs.npz", x=x.numpy())
    np.save(FOLDER / "big_endian.npy", x.numpy().astype(">c16"))
    save_archive(script(model), FOLDER / "model.pt")
    save(torch.export.export(model, (x,)), FOLDER / "model.pt2")
    with backstep.capture(FOLDER / "step.backstep"):
        model(x).backward()
    save_file({name: p.grad.resolve_conj() for name, p in model.named_parameters()}, FOLDER / "gradients.safetensors")

    optimizer = torch.optim.Adam(model.parameters(), lr=0.1)
    for _ in range(3):
        optimizer.zero_grad()
        model(x).backward()
        optimizer.step()
    torch.save(model.state_dict(), FOLDER / "after_adam.pt")


if __name__ == "__main__":
    main()
