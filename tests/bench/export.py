"""Writes a PyTorch function, loops and all, to models/."""

from __future__ import annotations

import io
from collections.abc import Callable
from pathlib import Path

import onnx
import torch
from torch import Tensor

MODELS = Path(__file__).parent / "models"


def drop_doc_strings(graph: onnx.GraphProto) -> None:
    for node in graph.node:
        node.doc_string = ""
        for attribute in node.attribute:
            if attribute.HasField("g"):
                drop_doc_strings(attribute.g)


def export(
    name: str,
    function: Callable[..., Tensor],
    inputs: dict[str, Tensor],
    dynamic_axes: dict[str, dict[int, str]] | None = None,
) -> None:
    exported = io.BytesIO()
    torch.onnx.export(
        torch.jit.script(function),
        tuple(inputs.values()),
        exported,
        input_names=list(inputs),
        output_names=["loss"],
        dynamic_axes=dynamic_axes,
        opset_version=17,
        dynamo=False,
    )
    model = onnx.load_from_string(exported.getvalue())
    drop_doc_strings(model.graph)
    onnx.save(model, MODELS / f"{name}.onnx")
