"""A decoder from x-transformers, with rotary positions, gated feed-forward layers and a penalty on its entropy."""

import torch
import torch.nn.functional as F
from torch import nn
from x_transformers import Decoder, TransformerWrapper

# The fault: the temperature is so low that probabilities underflow to 0 before their logarithm is taken.
FINDING = {"kind": "nonfinite", "phase": "forward", "ops": ["log", "mul"], "line": "entropy = -(probs * probs.log())"}


class LanguageModel(nn.Module):
    def __init__(self, temperature):
        super().__init__()
        self.temperature = temperature
        layers = Decoder(
            dim=16,
            depth=2,
            heads=2,
            attn_dim_head=8,
            rotary_pos_emb=True,
            rotary_emb_dim=4,
            ff_glu=True,
            use_rmsnorm=True,
            attn_dropout=0.1,
            attn_num_mem_kv=2,
        )
        self.net = TransformerWrapper(num_tokens=12, max_seq_len=8, attn_layers=layers)

    def forward(self, tokens, mask):
        logits = self.net(tokens[:, :-1], mask=mask)
        probs = (logits / self.temperature).softmax(-1)
        entropy = -(probs * probs.log()).sum(-1)
        return F.cross_entropy(logits[mask], tokens[:, 1:][mask]) - 0.1 * entropy[mask].mean()


def build(faulty):
    torch.manual_seed(0)
    model = LanguageModel(0.005 if faulty else 1.0)
    return model, dict(tokens=torch.randint(12, (2, 7)), mask=torch.arange(6) < torch.tensor([[6], [4]]))
