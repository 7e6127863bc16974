"""Meta-learning: steps of gradient descent inside the loss, through `torch.func.functional_call`."""

import torch
import torch.nn.functional as F
from torch import nn
from torch.func import functional_call

# The fault: the inner learning rate is so large that the adapted weights overflow.
FINDING = {"kind": "nonfinite", "phase": "forward", "in_loop": True}


class Learner(nn.Module):
    def __init__(self, inner_rate):
        super().__init__()
        self.inner_rate = inner_rate
        self.net = nn.Sequential(nn.Embedding(10, 3), nn.Flatten(), nn.Linear(6, 8), nn.ReLU(), nn.Linear(8, 3))

    def forward(self, support, support_labels, query, query_labels):
        weights = dict(self.net.named_parameters())
        for _ in range(8):
            loss = F.cross_entropy(functional_call(self.net, weights, support), support_labels)
            gradients = torch.autograd.grad(loss, list(weights.values()), create_graph=True)
            weights = {name: w - self.inner_rate * g for (name, w), g in zip(weights.items(), gradients, strict=True)}
        return F.cross_entropy(functional_call(self.net, weights, query), query_labels)


def build(faulty):
    torch.manual_seed(0)
    model = Learner(1e4 if faulty else 0.1)
    words, labels = torch.randint(10, (2, 6, 2)), torch.randint(3, (2, 6))
    return model, dict(support=words[0], support_labels=labels[0], query=words[1], query_labels=labels[1])
