"""A latent world model that is rolled out over a horizon, written with einops."""

import torch
import torch.nn.functional as F
from einops import einsum, rearrange, reduce, repeat
from einops.layers.torch import Rearrange
from torch import nn

# The fault: the gate's bias makes each step forget nearly all of the state, so no gradient reaches the first steps.
FINDING = {"kind": "vanishing", "in_loop": True}


class WorldModel(nn.Module):
    def __init__(self, gate_bias):
        super().__init__()
        self.encoder = nn.Sequential(Rearrange("b c (h p) (w q) -> b (h w) (p q c)", p=2, q=2), nn.Linear(4, 6))
        self.mixing = nn.Parameter(0.1 * torch.randn(4, 4))
        self.transition = nn.Linear(8, 12)
        self.gate_bias = gate_bias
        self.reward = nn.Linear(6, 1)

    def forward(self, frame, actions, returns):
        slots = self.encoder(frame)
        for action in rearrange(actions, "b t a -> t b a"):
            context = einsum(self.mixing, slots, "i j, b j d -> b i d")
            update = self.transition(torch.cat([context, repeat(action, "b a -> b n a", n=4)], dim=-1))
            gate, candidate = rearrange(update, "b n (two d) -> two b n d", two=2)
            slots = torch.lerp(candidate.tanh(), slots, torch.sigmoid(gate + self.gate_bias))
        return F.huber_loss(reduce(self.reward(slots), "b n 1 -> b", "sum"), returns)


def build(faulty):
    torch.manual_seed(0)
    model = WorldModel(-2.0 if faulty else 3.0)
    return model, dict(frame=torch.randn(2, 1, 4, 4), actions=torch.randn(2, 24, 2), returns=torch.randn(2))
