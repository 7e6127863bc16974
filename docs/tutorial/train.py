"""Trains a tracker to predict each next frame. It knows nothing of Backstep, and its gradients turn NaN at step 23."""

import torch
from torch import Tensor, nn


class Tracker(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.cell = nn.GRUCell(4, 16)
        self.head = nn.Linear(16, 4)

    def forward(self, frames: Tensor, present: Tensor) -> Tensor:
        state = torch.zeros(len(frames), 16)
        total = torch.zeros(())
        for t in range(frames.shape[1] - 1):
            state = self.cell(frames[:, t], state)
            miss = (self.head(state) - frames[:, t + 1]) * present[:, t, None]
            distance = miss.pow(2).sum(-1).sqrt()
            total = total + distance.mean()
        return total


def load_batch(step: int) -> tuple[Tensor, Tensor]:
    present = torch.ones(4, 12)
    if step == 23:
        present[2, 6] = 0
    return torch.randn(4, 12, 4).cumsum(1), present


torch.manual_seed(0)
model = Tracker()
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
for step in range(100):
    frames, present = load_batch(step)
    optimizer.zero_grad()
    model(frames, present).backward()
    optimizer.step()
