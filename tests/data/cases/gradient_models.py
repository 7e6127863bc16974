"""Scripted models that call torch.autograd.grad. make_torchscript.py writes them to torchscript/ and ../torch/."""

# TorchScript compiles the annotations, and needs them spelled this way.
# ruff: noqa: UP006, UP035, UP045

from typing import List, Optional

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def slope_of(y: Tensor, x: Tensor) -> Tensor:
    ones: List[Optional[Tensor]] = [torch.ones_like(y)]
    slope = torch.autograd.grad([y], [x], grad_outputs=ones, create_graph=True)[0]
    assert slope is not None
    return slope


class ForceField(nn.Module):
    """Each step of the dynamics takes forces from an energy that has a loop and a branch of its own."""

    def __init__(self):
        super().__init__()
        self.embed, self.mix, self.read = nn.Linear(1, 4), nn.Linear(4, 4), nn.Linear(4, 1, bias=False)

    def energy(self, positions, pairs, rounds: int):
        distances = (positions[pairs[0]] - positions[pairs[1]]).norm(2, 1, keepdim=True)
        filters = F.softplus(self.embed(distances))
        atoms = torch.ones(positions.size(0), 4)
        for _ in range(rounds):
            messages = torch.zeros_like(atoms).index_add(0, pairs[0], filters * atoms[pairs[1]])
            atoms = F.silu(self.mix(messages))
            if atoms.sum() > 0:
                atoms = atoms * atoms + distances.mean()
        return self.read(atoms).sum()

    def forward(self, positions, pairs, rounds: int):
        velocities = torch.zeros_like(positions)
        for _ in range(3):
            forces = torch.autograd.grad([self.energy(positions, pairs, rounds)], [positions], create_graph=True)[0]
            assert forces is not None
            velocities = velocities - 0.1 * forces
            positions = positions + velocities
        return positions.square()


class Residuals(nn.Module):
    """A second derivative, a gradient that is not differentiated, and an input that is not used."""

    def __init__(self):
        super().__init__()
        self.net = nn.Sequential(nn.Linear(2, 4), nn.Softmax(1), nn.Tanh(), nn.Linear(4, 2))

    def forward(self, x):
        u, v = self.net(x).chunk(2, 1)
        residual = slope_of(slope_of(u * v, x)[:, 0], x)
        point, unused = x.detach().requires_grad_(), x * 2
        found = torch.autograd.grad([self.net(point).sigmoid().sum()], [point, unused], allow_unused=True)
        fixed, absent = found[0], found[1]
        assert fixed is not None
        return residual * fixed + (x if absent is None else absent)


def gradient_through_earlier_trips(x):
    y = x * 2
    total = torch.zeros_like(x)
    for _ in range(x.size(0)):
        total = total + slope_of(y * x, x)
        y = y.sin()
    return total


def gradient_through_dropout(x):
    y = F.dropout(x, 0.5, training=True)
    return y - x * slope_of(y, x)
