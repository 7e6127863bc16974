"""Graph attention and convolution from PyTorch Geometric, with the distances between atoms as features of edges."""

from unittest import mock

import torch
import torch.nn.functional as F
from torch import nn

# The library still calls `torch.jit.script` as it is imported, and PyTorch no longer has that.
with mock.patch("torch.jit.script", lambda code: code, create=True):
    from torch_geometric.nn import GATConv, GCNConv, global_max_pool, global_mean_pool

# The fault: the list of edges has a self-loop, whose length of 0 has no gradient.
FINDING = {"kind": "nonfinite", "phase": "backward", "ops": ["sqrt"], "line": "length = (pos[row] - pos[col])"}


class Regressor(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(4, 6)
        self.shift = nn.Linear(6, 3)
        self.attention = GATConv(6, 3, heads=2, edge_dim=1, dropout=0.2)
        self.convolution = GCNConv(6, 6)
        self.readout = nn.Linear(12, 1)

    def forward(self, z, pos, edge_index, batch, energy):
        x = self.embedding(z)
        pos = pos + 0.1 * self.shift(x)
        row, col = edge_index
        length = (pos[row] - pos[col]).pow(2).sum(-1, keepdim=True).sqrt()
        x = F.elu(self.attention(x, edge_index, length))
        x = self.convolution(x, edge_index, torch.exp(-length.squeeze(-1)))
        pooled = torch.cat([global_mean_pool(x, batch), global_max_pool(x, batch)], dim=-1)
        return F.l1_loss(self.readout(pooled).view(-1), energy)


def build(faulty):
    torch.manual_seed(0)
    model = Regressor()
    bonds = [(0, 1), (1, 2), (2, 0), (2, 3), (4, 5), (5, 6)] + [(3, 3)] * faulty
    edges = torch.tensor(bonds + [bond[::-1] for bond in bonds]).T.contiguous()
    batch = torch.tensor([0, 0, 0, 0, 1, 1, 1])
    return model, dict(
        z=torch.randint(4, (7,)), pos=torch.randn(7, 3), edge_index=edges, batch=batch, energy=torch.randn(2)
    )
