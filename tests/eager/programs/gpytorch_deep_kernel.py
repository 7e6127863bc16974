"""Deep kernel learning: GPyTorch's exact marginal likelihood over features from a small network."""

from unittest import mock

import torch
from torch import nn

# The library still calls `torch.jit.script` as it is imported, and PyTorch no longer has that.
with mock.patch("torch.jit.script", lambda code: code, create=True):
    import gpytorch

# The fault: the features are rounded to a grid, so the network gets no gradient.
FINDING = {"kind": "disconnected", "says": "extractor"}


class Process(gpytorch.models.ExactGP):
    def __init__(self, x, y, quantizes):
        super().__init__(x, y, gpytorch.likelihoods.GaussianLikelihood())
        self.quantizes = quantizes
        self.extractor = nn.Sequential(nn.Linear(3, 8), nn.Tanh(), nn.Linear(8, 2, bias=False))
        self.mean_module = gpytorch.means.ConstantMean()
        self.covar_module = gpytorch.kernels.ScaleKernel(gpytorch.kernels.RBFKernel(ard_num_dims=2))
        self.covar_module += gpytorch.kernels.MaternKernel(nu=2.5)

    def forward(self, x):
        features = self.extractor(x)
        if self.quantizes:
            features = torch.round(features * 64) / 64
        return gpytorch.distributions.MultivariateNormal(self.mean_module(features), self.covar_module(features))


class Objective(nn.Module):
    def __init__(self, process):
        super().__init__()
        self.mll = gpytorch.mlls.ExactMarginalLogLikelihood(process.likelihood, process)

    def forward(self, x, y):
        return -self.mll(self.mll.model(x), y)


def build(faulty):
    torch.manual_seed(0)
    x = torch.randn(10, 3)
    y = x.sum(1).sin()
    return Objective(Process(x, y, faulty)), dict(x=x, y=y)
