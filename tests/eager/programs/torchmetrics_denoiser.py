"""A small U-Net with gamma correction, trained on torchmetrics' structural similarity and total variation."""

import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils.parametrizations import weight_norm
from torchmetrics.functional.image import structural_similarity_index_measure, total_variation

# The fault: a ReLU in place of the sigmoid gives black pixels, and the gamma curve's slope at 0 is infinite.
FINDING = {"kind": "nonfinite", "phase": "backward", "ops": ["pow"], "line": "restored = linear ** (1 / 2.2)"}


class Denoiser(nn.Module):
    def __init__(self, clamps):
        super().__init__()
        self.encode = nn.Sequential(weight_norm(nn.Conv2d(1, 4, 3, padding=1)), nn.PReLU(4))
        self.middle = nn.Sequential(nn.MaxPool2d(2), nn.Conv2d(4, 8, 3, padding=1), nn.Mish(), nn.PixelShuffle(2))
        self.decode = nn.Conv2d(6, 1, 1, bias=False)
        self.exposure = nn.Parameter(torch.tensor(1.0))
        self.activation = F.relu if clamps else torch.sigmoid

    def forward(self, noisy, clean):
        skip = self.encode(noisy)
        linear = self.exposure * self.activation(self.decode(torch.cat([skip, self.middle(skip)], dim=1)))
        restored = linear ** (1 / 2.2)
        similarity = structural_similarity_index_measure(restored, clean, data_range=1.0, sigma=0.5, kernel_size=5)
        return 1 - similarity + 1e-3 * total_variation(restored)


def build(faulty):
    torch.manual_seed(0)
    model = Denoiser(faulty)
    clean = torch.rand(2, 1, 8, 8)
    return model, dict(noisy=clean + 0.5 * torch.randn_like(clean), clean=clean)
