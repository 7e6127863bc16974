"""Writes the cases in exports/, by torch.export. Needs a recent torch."""

import copy
import re
from pathlib import Path
from typing import Any

import exported_models as models
import torch
from case_files import write_case
from torch import nn
from torch.export import Dim, ExportedProgram
from torch.utils._pytree import tree_leaves, tree_map_only

ROOT = Path(__file__).resolve().parent


def save(program: ExportedProgram, path: Path) -> None:
    """Without the folders of this machine in the stack traces."""
    for module in program.graph_module.modules():
        for node in module.graph.nodes:
            trace = re.sub(r'File "[^"]*/(site-packages/)', r'File "\1', node.meta.get("stack_trace") or "")
            node.meta["stack_trace"] = trace.replace(f"{ROOT}/", "")
    torch.export.save(program, path)


def write(name: str, model: nn.Module, program: ExportedProgram, *arguments: Any) -> None:
    folder = ROOT / "exports" / name
    folder.mkdir(parents=True, exist_ok=True)
    save(program, folder / "model.pt2")
    given = zip(program.graph_signature.user_inputs, tree_leaves(arguments), strict=False)
    inputs = {key: x.numpy() for key, x in given if isinstance(x, torch.Tensor)}

    wide = copy.deepcopy(model).double()
    leaves = tree_map_only(
        torch.Tensor, lambda x: x.double().requires_grad_() if x.is_floating_point() else x, arguments
    )
    outputs = tree_leaves(wide(*leaves))
    outputs[0].sum().backward()
    named = dict(zip(inputs, tree_leaves(leaves), strict=False)) | dict(wide.named_parameters())
    gradients = {key: x.grad.numpy() for key, x in named.items() if x.grad is not None}
    expected = {f"output.{index}": y.detach().numpy() for index, y in enumerate(outputs)}
    expected |= {f"grad.{key}": gradient for key, gradient in gradients.items()}
    write_case(folder, model.__doc__ or "", inputs, expected, {"model.pt2": list(gradients)})


def main() -> None:
    torch.manual_seed(0)
    export = torch.export.export

    model: nn.Module = models.KalmanScan()
    state = torch.randn(3), torch.eye(3)
    program = export(model, (torch.randn(4, 2), *state), dynamic_shapes=({0: Dim("time")}, None, None))
    write("kalman_scan", model, program, torch.randn(6, 2), *state)

    model, x = models.WritesThroughViews(), torch.randn(3, 4)
    write("writes_through_views", model, export(model, (x,)), x)

    model = models.AnyBatchDecoder().eval()
    sizes = {0: Dim.DYNAMIC, 1: Dim.DYNAMIC}
    program = export(model, (torch.randint(7, (2, 4)), 2.0), dynamic_shapes=(sizes, None))
    write("any_batch_decoder", model, program, torch.randint(7, (3, 6)))

    model, x = models.DecomposedUNet().eval(), torch.randn(2, 1, 4, 4)
    write("decomposed_unet", model, export(model, (x,)).run_decompositions(), x)

    model, batch = models.NewtonRows(), {"rows": torch.randn(2, 3), "offset": torch.rand(3)}
    write("newton_rows", model, export(model, (batch,)), batch)

    save(export(models.IndefiniteSystem(), (torch.randn(2, 2),)), ROOT / "exports" / "unsupported_operator.pt2")


if __name__ == "__main__":
    main()
