"""A one-stage detector from torchvision's residual blocks, feature pyramid and losses."""

import torch
import torch.nn.functional as F
from torch import nn
from torchvision import ops
from torchvision.models.resnet import BasicBlock

# The fault: one annotated box has its corners swapped, so its width is negative.
FINDING = {"kind": "nonfinite", "phase": "forward", "ops": ["log"], "line": "log_sizes = torch.log(targets[:, 2:])"}


class Detector(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(ops.Conv2dNormActivation(3, 4, activation_layer=nn.Hardswish), nn.MaxPool2d(3, 2, 1))
        self.layer1 = nn.Sequential(BasicBlock(4, 4), ops.SqueezeExcitation(4, 2))
        self.layer2 = BasicBlock(4, 8, stride=2, downsample=nn.Conv2d(4, 8, 1, 2))
        self.fpn = ops.FeaturePyramidNetwork([4, 8], 4)
        self.head = nn.Conv2d(4, 5, 3, padding=1)

    def forward(self, images, boxes, cells):
        c1 = self.layer1(self.stem(images))
        features = self.fpn({"c1": c1, "c2": self.layer2(c1)})
        outputs = self.head(features["c1"]).flatten(2).transpose(1, 2)
        rows = torch.arange(len(images))
        objectness = torch.zeros(outputs.shape[:2])
        objectness[rows, cells] = 1
        focal = ops.sigmoid_focal_loss(outputs[..., 0], objectness, reduction="mean")

        centres, predicted = outputs[rows, cells, 1:].chunk(2, -1)
        targets = ops.box_convert(boxes, "xyxy", "cxcywh")
        log_sizes = torch.log(targets[:, 2:])
        decoded = ops.box_convert(torch.cat([centres.sigmoid(), predicted.exp()], -1), "cxcywh", "xyxy")
        return focal + F.smooth_l1_loss(predicted, log_sizes) + ops.generalized_box_iou_loss(decoded, boxes, "mean")


def build(faulty):
    torch.manual_seed(0)
    model = Detector()
    boxes = torch.tensor([[0.1, 0.2, 0.5, 0.9], [0.4, 0.1, 0.8, 0.6]])
    if faulty:
        boxes[1] = boxes[1, [2, 1, 0, 3]]
    return model, dict(images=torch.randn(2, 3, 8, 8), boxes=boxes, cells=torch.tensor([5, 10]))
