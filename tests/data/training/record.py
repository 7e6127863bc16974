"""Writes optimizers.npz: PyTorch's losses, in float64, for the runs that TrainTest.cpp names."""

from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch.nn import functional

FOLDER = Path(__file__).parent
DATA = np.load(FOLDER / "data.npz")
IMAGES, LABELS = torch.tensor(DATA["images"]).double(), torch.tensor(DATA["labels"])


def scores(weights, images):
    def layer(name, x):
        return functional.linear(x, weights[f"{name}.weight"], weights[f"{name}.bias"])

    h = torch.tanh(layer("read", images[:, 0]))
    for row in range(1, 8):
        h = torch.tanh(layer("read", images[:, row]) + layer("recur", h))
    return layer("classify", h)


def cross_entropy(output, rows):
    return functional.cross_entropy(output, LABELS[rows])


def mse(output, rows):
    return functional.mse_loss(output, functional.one_hot(LABELS[rows], 10).double())


def losses(make_optimizer, criterion=cross_entropy, clip=None, frozen="no such name", size=32):
    initializers = onnx.load(FOLDER / "model.onnx").graph.initializer
    weights = {tensor.name: torch.tensor(numpy_helper.to_array(tensor)).double() for tensor in initializers}
    trained = [weight.requires_grad_() for name, weight in weights.items() if not name.startswith(frozen)]
    optimizer, found = make_optimizer(trained), []
    for rows in (2 * list(torch.arange(len(LABELS)).split(size)))[:20]:
        optimizer.zero_grad()
        loss = criterion(scores(weights, IMAGES[rows]), rows)
        loss.backward()
        if clip:
            torch.nn.utils.clip_grad_norm_(trained, clip)
        optimizer.step()
        found.append(loss.item())
    return np.array(found)


if __name__ == "__main__":
    optim = torch.optim
    np.savez(
        FOLDER / "optimizers.npz",
        sgd=losses(lambda p: optim.SGD(p, lr=0.5)),
        momentum=losses(lambda p: optim.SGD(p, lr=0.2, momentum=0.9, weight_decay=0.05), clip=0.3),
        adam=losses(lambda p: optim.Adam(p, lr=0.01, weight_decay=0.05), size=128),
        adamw=losses(lambda p: optim.AdamW(p, lr=0.05), frozen="recur"),
        mse=losses(lambda p: optim.Adam(p, lr=0.01), mse),
    )
