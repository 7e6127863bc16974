"""Saves the models in models.py by each route, with what PyTorch computes for them in half precision."""

import copy
import re
import zipfile
from pathlib import Path

import models
import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.jit._script import script
from torch.jit._serialization import save

ROOT = Path(__file__).resolve().parent
HALVES = {"float16": torch.float16, "bfloat16": torch.bfloat16}


def without_folders(text: str) -> str:
    return re.sub(r'File "[^"]*/(site-packages/)', r'File "\1', text).replace(f"{ROOT}/", "")


def export(model: nn.Module, x: Tensor, name: str) -> None:
    program = torch.export.export(model, (x,))
    for module in program.graph_module.modules():
        for node in module.graph.nodes:
            node.meta["stack_trace"] = without_folders(node.meta.get("stack_trace") or "")
    torch.export.save(program, ROOT / name)
    rezip(ROOT / name)


def compile_script(model: nn.Module, name: str) -> None:
    save(script(model), ROOT / name)
    rezip(ROOT / name)


def rezip(path: Path) -> None:
    """Compresses it, and leaves out the source maps, which name the folders of this machine."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist() if not name.endswith(".debug_pkl")}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)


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
