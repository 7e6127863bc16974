"""Checks that `diagnose` finds nothing in freshly initialised architectures of transformers and timm.

    python tests/eager/architectures.py BACKSTEP FOLDER [--device NAME] [--only NAME...]

One training step of each is recorded into FOLDER, unless it is there already: in float32, with weights of bfloat16,
and under autocast to bfloat16. The models are narrow, but have their usual depth.
"""

import argparse
import json
import subprocess
import sys
import warnings
from pathlib import Path

VOCABULARY = 300
TEXT = {
    "vocab_size": VOCABULARY,
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 12,
    "num_attention_heads": 4,
}
MODES = ("float32", "bfloat16", "autocast")


def language_model(name, head="AutoModelForCausalLM", **settings):
    def build():
        import torch
        import transformers

        model = getattr(transformers, head).from_config(transformers.AutoConfig.for_model(name, **settings))
        tokens = torch.randint(3, VOCABULARY, (2, 16))
        mask = torch.ones_like(tokens)
        mask[1, 12:] = 0
        labels = tokens.masked_fill(mask == 0, -100)
        return model, lambda _: model(input_ids=tokens, attention_mask=mask, labels=labels).loss

    return build


def image_model(name, size=64, **settings):
    def build():
        import timm
        import torch

        model = timm.create_model(name, num_classes=10, **settings)
        images, labels = torch.randn(4, 3, size, size), torch.randint(10, (4,))
        return model, lambda dtype: torch.nn.functional.cross_entropy(model(images.to(dtype)), labels)

    return build


ARCHITECTURES = {
    "gpt2": language_model("gpt2", vocab_size=VOCABULARY, n_embd=64, n_layer=12, n_head=4),
    "llama": language_model("llama", **TEXT, num_key_value_heads=2),
    "gemma2": language_model("gemma2", **TEXT, num_key_value_heads=2, head_dim=16),
    "opt": language_model("opt", **TEXT, ffn_dim=128, word_embed_proj_dim=64),
    "bert": language_model("bert", "AutoModelForMaskedLM", **TEXT),
    "t5": language_model(
        "t5", "AutoModelForSeq2SeqLM", vocab_size=VOCABULARY, d_model=64, d_kv=16, d_ff=128, decoder_start_token_id=0
    ),
    "mamba": language_model("mamba", vocab_size=VOCABULARY, hidden_size=32, num_hidden_layers=4, state_size=8),
    "resnet": image_model("resnet18", channels=(16, 32, 48, 64)),
    "vit": image_model("vit_tiny_patch16_224", img_size=64, embed_dim=48),
    "convnext": image_model("convnext_atto", dims=(16, 32, 48, 64)),
    "mobilenet": image_model("mobilenetv3_small_050"),
    "swin": image_model("swin_tiny_patch4_window7_224", img_size=64, embed_dim=24, window_size=4),
}


def record(name, mode, path):
    import torch

    import backstep

    torch.manual_seed(0)
    model, loss = ARCHITECTURES[name]()
    dtype = torch.bfloat16 if mode == "bfloat16" else torch.float32
    model.to(dtype).train()
    with backstep.capture(path):
        with torch.autocast("cpu", torch.bfloat16, enabled=mode == "autocast"):
            value = loss(dtype)
        value.backward()


def complaint(args, path):
    """Empty if the diagnosis finds nothing."""
    line = [args.backstep, "diagnose", path, "--device", args.device, "--json"]
    done = subprocess.run(line, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1):
        return f"status {done.returncode}: {done.stderr or done.stdout}"
    return "; ".join(finding["message"] for finding in json.loads(done.stdout)["findings"])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("backstep")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--only", nargs="+", choices=ARCHITECTURES, default=list(ARCHITECTURES))
    args = parser.parse_args()
    warnings.simplefilter("ignore")

    args.folder.mkdir(parents=True, exist_ok=True)
    failed = 0
    for name in args.only:
        for mode in MODES:
            path = args.folder / f"{name}-{mode}.backstep"
            if not path.exists():
                record(name, mode, path)
            if problem := complaint(args, path):
                failed += 1
                print(f"{path.stem}: {problem}", flush=True)
    print(f"{len(args.only) * len(MODES) - failed} passed, {failed} failed")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
