#!/usr/bin/env python3
"""Fetches published models from the Hugging Face hub, and writes each as FOLDER/NAME/model.onnx with inputs.npz.

Needs: pip install -r requirements.txt. A PyTorch model is exported three ways: NAME with the TorchScript exporter,
NAME-unfolded with that exporter and no constant folding, and NAME-dynamo. Beside NAME go PyTorch's own parameters and
their gradients, for the sum of the output, computed in float64.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import timm
import torch
import transformers
from huggingface_hub import hf_hub_download

TOKENS = 128
TEXT = "A gradient that explodes inside a loop is hard to find, since every trip overwrites the one before it. " * 8
EXPORTS = {
    "": {"dynamo": False, "opset_version": 17},
    "-unfolded": {"dynamo": False, "opset_version": 17, "do_constant_folding": False},
    "-dynamo": {"dynamo": True, "verbose": False},
}


def tokens(repository):
    tokenizer = transformers.AutoTokenizer.from_pretrained(repository)
    encoded = tokenizer(TEXT, truncation=True, max_length=TOKENS)
    return {name: np.array([ids], np.int64) for name, ids in encoded.items()}


def start(folder, inputs):
    folder.mkdir(parents=True, exist_ok=True)
    np.savez(folder / "inputs.npz", **inputs)
    return folder / "model.onnx"


def minilm(root):
    inputs = tokens("sentence-transformers/all-MiniLM-L6-v2")
    inputs["attention_mask"][:, -8:] = 0
    for name, file in {"minilm": "model.onnx", "minilm-quantized": "model_quantized.onnx"}.items():
        link = start(root / name, inputs)
        link.unlink(missing_ok=True)
        link.symlink_to(hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{file}"))


def export(root, name, model, inputs):
    model.eval()
    arguments = tuple(torch.tensor(array) for array in inputs.values())
    for suffix, options in EXPORTS.items():
        path = start(root / (name + suffix), inputs)
        torch.onnx.export(model, arguments, path, input_names=list(inputs), output_names=["logits"], **options)

    np.savez(root / name / "parameters.npz", **{key: p.detach().numpy() for key, p in model.named_parameters()})
    exact = [a.double().requires_grad_() if a.is_floating_point() else a for a in arguments]
    model.double()(*exact).sum().backward()
    leaves = dict(zip(inputs, exact, strict=True)) | dict(model.named_parameters())
    gradients = {key: leaf.grad.float().numpy() for key, leaf in leaves.items() if leaf.grad is not None}
    np.savez(root / name / "gradients.npz", **gradients)


def resnet18(root):
    image = np.random.default_rng(0).standard_normal((1, 3, 224, 224), np.float32)
    export(root, "resnet18", timm.create_model("hf-hub:timm/resnet18.a1_in1k", pretrained=True), {"image": image})


class Logits(torch.nn.Module):
    """A language model with tensors in and one tensor out, as exporters need."""

    def __init__(self, model):
        super().__init__()
        self.transformer, self.lm_head = model.transformer, model.lm_head

    def forward(self, input_ids, attention_mask):
        hidden = self.transformer(input_ids=input_ids, attention_mask=attention_mask, use_cache=False)
        return self.lm_head(hidden.last_hidden_state)


def distilgpt2(root):
    model = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    export(root, "distilgpt2", Logits(model), tokens("distilbert/distilgpt2"))


MODELS = {"minilm": minilm, "resnet18": resnet18, "distilgpt2": distilgpt2}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=MODELS, default=list(MODELS))
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in args.only:
        MODELS[name](args.folder)
        print(f"wrote {name}", flush=True)


if __name__ == "__main__":
    main()
