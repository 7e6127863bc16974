"""A Cox-Ingersoll-Ross model of interest rates with a learned drift, solved by torchsde."""

import torch
import torchsde
from torch import nn

# The fault: the volatility is so high that a step of Euler's method takes a rate below 0.
FINDING = {"kind": "nonfinite", "phase": "forward", "ops": ["sqrt"], "in_loop": True, "line": "torch.sqrt(y)"}


class Rates(nn.Module):
    noise_type = "diagonal"
    sde_type = "ito"

    def __init__(self, volatility):
        super().__init__()
        self.level = nn.Sequential(nn.Linear(2, 8), nn.Tanh(), nn.Linear(8, 2), nn.Softplus())
        self.speed = nn.Parameter(torch.tensor(1.5))
        self.volatility = nn.Parameter(torch.full((2,), volatility))

    def f(self, t, y):
        return self.speed * (self.level(y) - y)

    def g(self, t, y):
        return self.volatility * torch.sqrt(y)

    def forward(self, y0, ts, observed):
        noise = torchsde.BrownianInterval(0.0, 1.0, size=y0.shape, entropy=3)
        ys = torchsde.sdeint(self, y0, ts, bm=noise, method="euler", dt=0.0625)
        return (ys - observed).square().mean()


def build(faulty):
    torch.manual_seed(0)
    model = Rates(2.0 if faulty else 0.2)
    return model, dict(y0=torch.full((3, 2), 0.5), ts=torch.linspace(0, 1, 3), observed=torch.rand(3, 3, 2))
