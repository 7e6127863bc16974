"""Writes ../half: the models in half_models.py by each route, and what PyTorch computes for them in half precision."""

import copy
from pathlib import Path

import half_models as models
import torch
from make_exports import save
from make_torchscript import save_archive
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.jit._script import script

ROOT = Path(__file__).resolve().parent.parent / "half"
HALVES = {"float16": torch.float16, "bfloat16": torch.bfloat16}


def export(model: nn.Module, x: Tensor, name: str) -> None:
    save(torch.export.export(model, (x,)), ROOT / name)


def compile_script(model: nn.Module, name: str) -> None:
    save_archive(script(model), ROOT / name)


def outputs(prefix: str, results: list[Tensor]) -> dict[str, Tensor]:
    return {f"{prefix}.{index}": y.detach().contiguous() for index, y in enumerate(results)}


def gradients(prefix: str, model: nn.Module, scale: float) -> dict[str, Tensor]:
    return {f"{prefix}.{name}": weight.grad / scale for name, weight in model.named_parameters()}


def main() -> None:
    torch.manual_seed(0)
    x = (torch.rand(4, 16) * 600 - 300).round()
    x[1, 2] = 400
    expected: dict[str, Tensor] = {}

    for name, model in {"kernels": models.Kernels(), "upcasts": models.Upcasts(), "spread": models.Spread()}.items():
        for type_name, dtype in HALVES.items():
            expected |= outputs(f"{name}.{type_name}", copy.deepcopy(model).to(dtype)(x.to(dtype)))
        if name == "spread":
            torch.onnx.export(model, (x,), ROOT / "spread.onnx", input_names=["x"], dynamo=False)
        else:
            export(model, x, f"{name}.pt2")
            export(copy.deepcopy(model).half(), x.half(), f"{name}_float16.pt2")
            compile_script(model, f"{name}.pt")

    # Inside the kernel, the gradient of the sum of squares would overflow.
    half = x.half().requires_grad_()
    (half.std() * 60000).backward()
    expected["kernels.gradient"] = half.grad.float() / 60000

    model = models.Regions()
    expected |= outputs("regions", model(x))
    export(model, x, "regions.pt2")
    compile_script(model, "regions.pt")

    model = models.Recurrent()
    export(model, x, "recurrent.pt2")
    compile_script(model, "recurrent.pt")
    for type_name, dtype in HALVES.items():
        for scale in (1, 2**24, 2**44):
            model.zero_grad()
            with torch.autocast("cpu", dtype=dtype, cache_enabled=False):
                results = model(x)
            (results[0] * scale).backward()
            expected |= gradients(f"recurrent.{type_name}.scale{scale}", model, scale)
        expected |= outputs(f"recurrent.{type_name}", results)

    save_file({"x": x}, ROOT / "inputs.safetensors")
    save_file(expected, ROOT / "expected.safetensors")


if __name__ == "__main__":
    main()
