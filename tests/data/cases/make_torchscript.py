"""Writes torchscript/ and ../torch/ from scripted_models.py and gradient_models.py, which torch also runs eagerly."""

import copy
import io
import json
import pickletools
import re
import shutil
import struct
import warnings
import zipfile
from pathlib import Path

import gradient_models
import numpy as np
import scripted_models as models
import torch

# PyTorch 2.16 no longer has these three in torch.jit itself.
from torch.jit._script import script
from torch.jit._serialization import save
from torch.jit._trace import trace
from torch.utils._pytree import tree_leaves, tree_map

HERE = Path(__file__).resolve().parent
FILES = HERE.parent / "torch"


def relative(text):
    text = re.sub(r"/[\w./+-]*/site-packages/", "site-packages/", text)
    return text.replace(f"{HERE}/", "")


def with_relative_paths(pickled):
    """Changes the strings of a pickle, and keeps its instructions."""
    instructions = list(pickletools.genops(pickled))
    ends = [start for _, _, start in instructions[1:]] + [len(pickled)]
    result = b""
    for (opcode, argument, start), end in zip(instructions, ends, strict=True):
        text = relative(argument).encode() if opcode.name == "BINUNICODE" else None
        result += pickled[start:end] if text is None else b"X" + struct.pack("<I", len(text)) + text
    return result


def save_archive(compiled, path):
    buffer = io.BytesIO()
    save(compiled, buffer)
    with zipfile.ZipFile(buffer) as source, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as target:
        for name in source.namelist():
            data = with_relative_paths(source.read(name)) if name.endswith("debug_pkl") else source.read(name)
            target.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)


def by_key_path(name, value):
    if isinstance(value, dict | tuple):
        keys = value if isinstance(value, dict) else getattr(value, "_fields", range(len(value)))
        items = value.values() if isinstance(value, dict) else value
        for key, item in zip(keys, items, strict=True):
            yield from by_key_path(f"{name}.{key}" if name else key, item)
    elif value is not None:
        yield name, value


def is_float(value):
    return isinstance(value, torch.Tensor) and value.is_floating_point()


def to_array(value):
    return value.detach().numpy() if isinstance(value, torch.Tensor) else np.asarray(value)


def reference(program, inputs):
    """The outputs, and the gradients of the sum of the first."""
    program = copy.deepcopy(program)
    inputs = tree_map(lambda value: value.clone().requires_grad_() if is_float(value) else value, inputs)
    leaves = {name: value for name, value in by_key_path("", inputs) if is_float(value)}
    if isinstance(program, torch.nn.Module):
        leaves |= dict(program.named_parameters())
    outputs = tree_leaves(program(**inputs))
    gradients = torch.autograd.grad(outputs[0].sum(), list(leaves.values()))
    arrays = {f"output.{index}": to_array(value) for index, value in enumerate(outputs)}
    return arrays | {f"grad.{name}": to_array(value) for name, value in zip(leaves, gradients, strict=True)}


def write_case(folder, about, program, inputs, files=("model.pt",)):
    folder.mkdir(parents=True)
    expected = reference(program, inputs)
    arrays = {name: to_array(value) for name, value in by_key_path("", inputs)}
    for file in files:
        if "traced" in file:
            compiled = trace(copy.deepcopy(program), tuple(inputs.values()), check_trace=False)
        else:
            compiled = script(copy.deepcopy(program))
        if file.endswith(".ir"):
            (folder / file).write_text(relative(str(compiled.inlined_graph)))
            if isinstance(program, torch.nn.Module):
                arrays |= {name: to_array(value) for name, value in program.state_dict().items() if is_float(value)}
        else:
            save_archive(compiled, folder / file)
    np.savez(folder / "inputs.npz", **arrays)
    np.savez(folder / "expected.npz", **expected)
    gradients = [name.removeprefix("grad.") for name in expected if name.startswith("grad.")]
    description = {
        "about": about,
        "torch": torch.__version__,
        "tolerance": 1e-4,
        "models": {file: {"grads": gradients} for file in files},
    }
    (folder / "case.json").write_text(json.dumps(description, indent=2) + "\n")


def with_statistics(model):
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.running_mean.normal_(std=0.1)
            layer.running_var.uniform_(0.5, 1.5)
    return model


def cases():
    randn = torch.randn
    printed = ("model.pt", "model.ir")
    traced = ("model.pt", "model.traced.pt", "model.traced.ir")
    yield (
        "in_place_relaxation",
        "A view that is taken before a loop, and written and read on every trip.",
        models.InPlaceRelaxation(),
        {"source": randn(6), "sweeps": 3},
        printed,
    )
    yield (
        "writes_through_views",
        "Writes through transpose, view, chunk, unbind, diagonal and a mask.",
        models.WritesThroughViews(),
        {"x": randn(3, 4)},
        (*printed, "model.traced.pt"),
    )
    yield (
        "nested_search",
        "Nested loops with break and continue.",
        models.NestedSearch(),
        {"x": randn(7, 3), "bound": 1.5},
        printed,
    )
    yield (
        "optionals_left_out",
        "Optional arguments at their defaults, and a state that is None on the first trip.",
        models.OptionalArguments(),
        {"x": randn(4, 2, 3)},
    )
    yield (
        "optionals_given",
        "The same with every argument given.",
        models.OptionalArguments(),
        {
            "x": randn(4, 2, 3),
            "mask": randn(4, 2, 1),
            "state": (randn(2, 4), randn(2, 4)),
            "bias": randn(16),
            "scale": 0.5,
            "limit": 3,
        },
    )
    yield (
        "helper_methods",
        "Methods, a function with a default, named tuples, a return from inside a loop, and a dict as the result.",
        models.HelperMethods(),
        {"readings": randn(4, 3), "prior": models.Estimate(randn(3), 2 + torch.rand(3))},
    )
    yield (
        "stacked_layers",
        "ModuleList, ModuleDict, ParameterList, tied weights and a list of states.",
        models.StackedLayers().eval(),
        {"tokens": torch.randint(7, (5, 2))},
    )
    yield (
        "running_buffers",
        "Buffers and attributes that forward changes, partly under no_grad.",
        models.RunningBuffers(),
        {"x": randn(5, 3)},
    )
    yield (
        "list_work",
        "Lists that grow and shrink, a list of floats, and dicts.",
        models.ListWork(),
        {"x": randn(7, 3), "widths": [1, 2], "batch": {"start": randn(3)}},
    )
    yield (
        "classes_and_modes",
        "A scripted class, an enumeration, tests of strings, isinstance and a carried optional.",
        models.ClassesAndModes(),
        {"x": randn(5, 3)},
    )
    yield (
        "pendulum_with_events",
        "A while loop on Python floats, with an in-place operator in a branch.",
        models.PendulumWithEvents(),
        {"state": torch.tensor([0.4, 0.0]), "dt": 0.15},
        printed,
    )
    yield (
        "attending",
        "nn.TransformerEncoderLayer and nn.MultiheadAttention.",
        models.Attending().eval(),
        {"x": randn(2, 3, 4), "padding": torch.tensor([[False, False, True], [False, False, False]])},
        ("model.pt", "model.traced.pt"),
    )
    yield (
        "residual_block",
        "A block of a residual network, with += and ReLU in place.",
        with_statistics(models.Residual()).eval(),
        {"image": randn(2, 2, 4, 4)},
        traced,
    )
    yield (
        "residual_block_training",
        "The same in training mode, which normalises by the batch.",
        with_statistics(models.Residual()),
        {"image": randn(2, 2, 4, 4)},
    )
    yield (
        "traced_recurrence",
        "A traced loop that calls a scripted one, with a captured constant and nn.GRU.",
        models.TracedRecurrence(),
        {"x": randn(3, 2, 3)},
        ("model.traced.pt",),
    )
    yield (
        "bisection",
        "A scripted function that swaps its state and breaks.",
        models.bisection,
        {"target": 1 + torch.rand(4), "tolerance": 0.01},
        printed,
    )
    yield (
        "cells",
        "Traced cells, which write to the chunks of their gates, and overloads told apart by their arguments.",
        models.Cells(),
        {"x": randn(2, 2, 3)},
        ("model.pt", "model.traced.pt"),
    )
    yield (
        "rows_without_gradient",
        "A list of views, of a length that the run decides, made under no_grad.",
        models.rows_without_gradient,
        {"x": randn(3, 2)},
    )
    yield (
        "force_field",
        "Forces from torch.autograd.grad on every trip, through a loop and a branch.",
        gradient_models.ForceField(),
        {"positions": randn(3, 2), "pairs": torch.tensor([[0, 1, 2, 0], [1, 2, 0, 2]]), "rounds": 2},
    )
    yield (
        "second_derivatives",
        "torch.autograd.grad of its own result, without create_graph, and with allow_unused.",
        gradient_models.Residuals(),
        {"x": randn(3, 2)},
    )


def write_files():
    """Single files, for messages, refusals and the debugger."""
    FILES.mkdir()
    for name in [
        "unknown_operator",
        "written_after_a_branch",
        "written_after_reshape",
        "written_after_append",
        "written_on_the_next_trip",
        "appended_after_a_branch",
    ]:
        save_archive(script(getattr(models, name)), FILES / f"{name}.pt")
    for name in ["gradient_through_earlier_trips", "gradient_through_dropout"]:
        save_archive(script(getattr(gradient_models, name)), FILES / f"{name}.pt")
    save_archive(script(models.Guarded()), FILES / "guarded.pt")
    (FILES / "guarded.ir").write_text(relative(str(script(models.Guarded()).inlined_graph)))

    model = models.Guarded()
    model.cell.weight.data = torch.tensor([[1.0, 2.0], [3.0, 4.0]]).t()
    model.cell.bias.data = torch.tensor([0.0, 5.0, 6.0])[1:]
    optimizer = torch.optim.Adam(model.parameters())
    wrapped = {f"module.{key}": value for key, value in model.state_dict().items()}
    contents = {
        "state_dict": model.state_dict(),
        "checkpoint": {"epoch": 3, "model": wrapped, "optimizer": optimizer.state_dict()},
        "two_models": {"model": models.Guarded().state_dict(), "average": model.state_dict()},
        "other_keys": {"cell.weight": model.cell.weight.half(), "head.weight": torch.ones(1)},
        "other_shapes": {"cell.weight": torch.ones(3, 2), "cell.bias": torch.ones(3)},
        "pickled_module": model,
        "batch": {"x": torch.tensor([[4.0, 9.0], [1.0, -1.0]])},
        "arguments": (torch.tensor([[4.0, 9.0]]),),
    }
    for name, content in contents.items():
        torch.save(content, FILES / f"{name}.pt")


def main():
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    for folder in (HERE / "torchscript", FILES):
        shutil.rmtree(folder, ignore_errors=True)
    for name, *case in cases():
        write_case(HERE / "torchscript" / name, *case)
    write_files()


if __name__ == "__main__":
    main()
