"""Fine-tuning a Llama with PEFT's low-rank adapters, on padded prompts whose own tokens are left out of the loss."""

import torch
from peft import LoraConfig, get_peft_model
from torch import nn
from transformers import LlamaConfig, LlamaForCausalLM

# The fault: truncation has cut off every answer, so the loss is a mean over no tokens.
FINDING = {"kind": "nonfinite", "phase": "forward", "ops": ["nll_loss"], "line": "cross_entropy("}


class FineTuner(nn.Module):
    def __init__(self):
        super().__init__()
        config = LlamaConfig(
            vocab_size=20,
            hidden_size=16,
            intermediate_size=24,
            num_hidden_layers=2,
            num_attention_heads=4,
            num_key_value_heads=2,
            initializer_range=0.2,
        )
        adapters = LoraConfig(task_type="CAUSAL_LM", r=2, lora_dropout=0.1, init_lora_weights=False, use_dora=True)
        self.lm = get_peft_model(LlamaForCausalLM(config), adapters)

    def forward(self, input_ids, attention_mask, prompt_lengths):
        is_answer = torch.arange(input_ids.size(1)) >= prompt_lengths[:, None]
        labels = input_ids.masked_fill(~(is_answer & attention_mask.bool()), -100)
        return self.lm(input_ids=input_ids, attention_mask=attention_mask, labels=labels).loss


def build(faulty):
    torch.manual_seed(0)
    model = FineTuner().train()
    mask = torch.tensor([[1] * 6, [1] * 4 + [0] * 2])
    prompt_lengths = torch.tensor([9, 7] if faulty else [3, 2])
    return model, dict(input_ids=torch.randint(20, (2, 6)), attention_mask=mask, prompt_lengths=prompt_lengths)
