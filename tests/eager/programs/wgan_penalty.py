"""A Wasserstein critic with spectral normalization and a gradient penalty, which differentiates through its layers."""

import torch
from einops.layers.torch import Rearrange
from torch import nn
from torch.nn.utils.parametrizations import spectral_norm

# The fault: the last layer starts at zero, so the critic's gradient is 0, where its norm has no slope.
FINDING = {"kind": "nonfinite", "phase": "backward", "ops": ["sqrt"], "line": "norms = torch.sqrt("}


class Critic(nn.Module):
    def __init__(self):
        super().__init__()
        self.features = nn.Sequential(
            spectral_norm(nn.Conv2d(1, 4, 3, stride=2, padding=1)),
            nn.LeakyReLU(0.2, inplace=True),
            nn.ReflectionPad2d(1),
            nn.Conv2d(4, 4, 3, bias=False),
            nn.InstanceNorm2d(4, affine=True),
            nn.SiLU(),
            nn.Conv2d(4, 4, 1, groups=2),
            nn.GroupNorm(2, 4),
            nn.AvgPool2d(2),
            Rearrange("b c h w -> b (c h w)"),
            nn.LayerNorm(16),
            nn.GELU(),
            nn.Dropout(0.1),
        )
        self.score = nn.Linear(16, 1, bias=False)

    def critic(self, images):
        return self.score(self.features(images))

    def forward(self, real, fake):
        alpha = torch.rand(real.size(0), 1, 1, 1)
        mixed = (alpha * real + (1 - alpha) * fake).requires_grad_(True)
        scores = self.critic(mixed)
        (gradients,) = torch.autograd.grad(scores, mixed, torch.ones_like(scores), create_graph=True)
        norms = torch.sqrt(torch.sum(gradients.view(len(real), -1) ** 2, dim=1))
        return self.critic(fake).mean() - self.critic(real).mean() + 10 * ((norms - 1) ** 2).mean()


def build(faulty):
    torch.manual_seed(0)
    model = Critic()
    if faulty:
        nn.init.zeros_(model.score.weight)
    return model, dict(real=torch.randn(3, 1, 8, 8), fake=torch.randn(3, 1, 8, 8))
