"""A bidirectional LSTM with pytorch-crf's conditional random field on top."""

import torch
from torch import nn
from torchcrf import CRF

# The fault: the transitions into a tag are all forbidden with -Inf, so their log-sum-exp is -Inf, with a NaN slope.
FINDING = {"kind": "nonfinite", "phase": "forward", "ops": ["logsumexp"], "in_loop": True, "line": "torch.logsumexp("}


class Tagger(nn.Module):
    def __init__(self, forbidden):
        super().__init__()
        self.embedding = nn.Embedding(15, 5, padding_idx=0)
        self.lstm = nn.LSTM(5, 4, num_layers=2, batch_first=True, bidirectional=True)
        self.hidden2tag = nn.Linear(8, 4)
        self.crf = CRF(4, batch_first=True)
        with torch.no_grad():
            self.crf.transitions[:, 3] = forbidden

    def forward(self, words, tags):
        hidden, _ = self.lstm(self.embedding(words))
        return -self.crf(self.hidden2tag(hidden), tags, mask=words != 0, reduction="token_mean")


def build(faulty):
    torch.manual_seed(0)
    model = Tagger(float("-inf") if faulty else -1e4)
    words = torch.randint(1, 15, (3, 8))
    words[1, 5:] = 0
    return model, dict(words=words, tags=torch.randint(3, (3, 8)))
