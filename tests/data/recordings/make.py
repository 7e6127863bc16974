"""Records each of programs.py into NAME.backstep. Needs PyTorch, safetensors and the backstep package.

NAME.expected.safetensors comes from a second run without the recorder. It has the `loss`, summed over the backward
calls, and each parameter's gradient under its key path. A program that raises has none.
"""

import contextlib
from pathlib import Path

import torch
from programs import PROGRAMS, build
from safetensors.torch import save_file

import backstep

HERE = Path(__file__).resolve().parent


def record(name):
    model, x = build(name)
    with backstep.capture(HERE / f"{name}.backstep"):
        model.step(x)
    model, x = build(name)
    expected = {"loss": model.step(x).detach()}
    expected |= {key: parameter.grad for key, parameter in model.named_parameters() if parameter.grad is not None}
    save_file(expected, HERE / f"{name}.expected.safetensors")


if __name__ == "__main__":
    for name in PROGRAMS:
        with contextlib.suppress(torch.linalg.LinAlgError):
            record(name)
