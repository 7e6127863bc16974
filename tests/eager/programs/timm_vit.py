"""timm's vision transformer, with stochastic depth, dropout and label smoothing."""

import timm
import torch
from timm.loss import LabelSmoothingCrossEntropy
from torch import nn

# The fault: one image is blank, and is standardized by its own deviation.
FINDING = {"kind": "nonfinite", "phase": "forward", "ops": ["div"], "line": "images = (images - mean) / std"}


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.backbone = timm.create_model(
            "vit_tiny_patch16_224",
            img_size=8,
            patch_size=4,
            embed_dim=12,
            depth=2,
            num_classes=5,
            drop_rate=0.1,
            drop_path_rate=0.3,
        )
        self.criterion = LabelSmoothingCrossEntropy(0.1)

    def forward(self, images, labels):
        std, mean = torch.std_mean(images, dim=(1, 2, 3), keepdim=True)
        images = (images - mean) / std
        return self.criterion(self.backbone(images), labels)


def build(faulty):
    torch.manual_seed(0)
    model = Classifier()
    images = torch.rand(4, 3, 8, 8)
    if faulty:
        images[2] = 0
    return model, dict(images=images, labels=torch.randint(5, (4,)))
