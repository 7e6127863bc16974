#!/usr/bin/env python3
"""Writes small PyTorch programs, each with inputs for which PyTorch raises and inputs for which it does not.

NAME.npz holds them as `bad.X` and `good.X`, with PyTorch's `output` for the good ones. Needs torch and numpy.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.jit._script import script
from torch.jit._serialization import save

FOLDER = Path(__file__).parent
NAN = float("nan")
ROW = [1.0, 2.0, 3.0]
TABLE = [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]
REGULAR = [[2.0, 1.0], [1.0, 3.0]]
SINGULAR = [[1.0, 2.0], [2.0, 4.0]]

Program = Callable[[Tensor, Tensor], Tensor]


class Wrapper(nn.Module):
    def __init__(self, program: Program) -> None:
        super().__init__()
        self.program = program

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        return self.program(x, y)


def record(name: str, run: Program, good: Sequence[Any], bad: Sequence[Any]) -> None:
    try:
        run(*map(torch.tensor, bad))
    except Exception:  # noqa: BLE001 - PyTorch raises many kinds.
        pass
    else:
        raise AssertionError(f"PyTorch does not raise for {name}")
    arrays: dict[str, Any] = {"output": run(*map(torch.tensor, good)).numpy()}
    for kind, values in (("good", good), ("bad", bad)):
        arrays |= {f"{kind}.{key}": torch.tensor(value).numpy() for key, value in zip("xy", values, strict=True)}
    np.savez_compressed(FOLDER / f"{name}.npz", **arrays)


def scripted(name: str, body: str, good: Sequence[Any], bad: Sequence[Any]) -> None:
    lines = body.splitlines()
    source = "\n    ".join(["def forward(self, x: Tensor, y: Tensor):", *lines[:-1], f"return {lines[-1]}"])
    module: Any = script(type("Program", (nn.Module,), {})())
    module.define(source + "\n")
    save(module, str(FOLDER / f"{name}.pt"))
    record(name, module, good, bad)


def write_exported(
    name: str, program: Program, good: Sequence[Any], sizes: Any = None, decompose: bool = False, strict: bool = False
) -> Program:
    saved = torch.export.export(Wrapper(program), tuple(map(torch.tensor, good)), dynamic_shapes=sizes, strict=strict)
    saved = saved.run_decompositions() if decompose else saved
    for node in saved.graph.nodes:
        node.meta.pop("stack_trace", None)
    torch.export.save(saved, FOLDER / f"{name}.pt2")
    return saved.module()


def exported(
    name: str, program: Program, good: Sequence[Any], bad: Sequence[Any], sizes: Any = None, **options: bool
) -> None:
    record(name, write_exported(name, program, good, sizes, **options), good, bad)


def write_indexing() -> None:
    scripted("embedding", "torch.embedding(x, y)", (TABLE, [2, 0]), (TABLE, [1, -1]))
    indexed = {
        "gather": "x.gather(0, y)",
        "index_select": "x.index_select(0, y)",
        "scatter": "x.scatter(0, y, 7.0)",
        "index_add": "x.index_add(0, y, x[:2])",
        "index_copy": "x.index_copy(0, y, x[:2])",
        "bincount": "torch.bincount(y)",
        "repeat_interleave": "x[:2].repeat_interleave(y)",
    }
    for name, body in indexed.items():
        scripted(name, body, (ROW, [2, 0]), (ROW, [1, -1]))
    from_the_end = "x[y] + x.take(y) + x.take_along_dim(y, 0) + x.index_fill(0, y, 0.0).sum()"
    scripted("from_the_end", from_the_end, (ROW, [1, -1]), (ROW, [1, 3]))
    scripted("class_loss", "torch.ops.aten.cross_entropy_loss(x, y)", (TABLE, [1, -100, 0]), (TABLE, [1, -100, -1]))
    scripted("narrow", "x.narrow(0, int(y), 2)", (ROW, -2), (ROW, 2))
    scripted("topk", "x.topk(int(y))[0]", (ROW, 3), (ROW, 4))
    scripted("unfold", "x.unfold(0, int(y), 1)", (ROW, 3), (ROW, 4))
    scripted("reflection", "torch.ops.aten.reflection_pad1d(x[None], [int(y), 0])", (ROW, 2), (ROW, 3))
    scripted("empty_maximum", "x[x > y].max()", (ROW, 1.0), (ROW, 3.0))
    exported("one_hot", lambda x, y: F.one_hot(y, 3) * x, (ROW, [0, 2]), (ROW, [0, 7]))


def write_numbers() -> None:
    scripted("in_place", "z = x.clone()\nz += y\nz", (ROW, [1.0]), ([1.0], ROW))
    scripted("in_place_float", "z = x.clone()\nz *= y\nz", ([1, 2], 2), ([1, 2], 0.5))
    scripted("negative_power", "x ** int(y)", ([2, 3], 2), ([2, 3], -1))
    loss = "torch.ops.aten.binary_cross_entropy(x, y)"
    scripted("probability", loss, ([0.0, 0.5], [0.0, 1.0]), ([0.5, 1.5], [0.0, 1.0]))
    scripted("nan_probability", loss.replace("(x", "(x.sqrt()"), ([0.5], [1.0]), ([-0.5], [1.0]))
    scripted("randint", "torch.randint(1, int(y), [2])", (ROW, 2), (ROW, 1))
    scripted("arange", "torch.arange(2, int(y))", (ROW, 2), (ROW, 1))
    scripted("int_of_nan", "x + int(y.float())", (ROW, 2.5), (ROW, NAN))
    scripted("bernoulli", "torch.bernoulli(x)", ([0.0, 1.0], 0), ([0.0, NAN], 0))
    scripted("multinomial", "torch.multinomial(x, 2, True)", ([0.0, 1.0], 0), ([2.0, -1.0], 0))
    scripted("no_category", "torch.multinomial(x, 1)", ([0.0, 1.0], 0), ([0.0, 0.0], 0))


def write_solvers() -> None:
    scripted("inverse", "torch.linalg.inv(x)", ([REGULAR, REGULAR], 0), ([REGULAR, SINGULAR], 0))
    scripted("solve", "torch.linalg.solve(x, y)", (REGULAR, [1.0, 2.0]), (SINGULAR, [1.0, 2.0]))
    scripted("cholesky", "torch.linalg.cholesky(x)", (REGULAR, 0), (SINGULAR, 0))
    codes = "(torch.linalg.inv_ex(x)[1] > 0) & (torch.linalg.cholesky_ex(x)[1] > 0)"
    scripted(
        "codes",
        f"{codes} & (torch.linalg.inv_ex(y, check_errors=True)[0] > 0)",
        (SINGULAR, REGULAR),
        (REGULAR, SINGULAR),
    )
    exported("decomposed", lambda x, y: torch.linalg.inv(x) + y, (REGULAR, 0), (SINGULAR, 0), decompose=True)


def checks_a_count(x: Tensor, y: Tensor) -> Tensor:
    torch._check(y.item() <= 4)
    return x + 1


def checks_a_tensor(x: Tensor, y: Tensor) -> Tensor:
    torch._assert_async((x > y).all(), "too small")
    return x + 1


def write_assertions() -> None:
    loop = "h = x[0]\nfor t in range(x.size(0)):\n    h = h + x[t]\n    assert bool(h < y), 'too large'\nh"
    scripted("loop", loop, ([1.0] * 40, 50.0), ([1.0] * 40, 22.0))
    # Backstep has no norm of this order for a matrix, and PyTorch has none at all.
    scripted("refused_branch", "torch.linalg.norm(x, 3)", (ROW, 0), (TABLE, 0))
    exported("check", checks_a_count, (ROW, 4), (ROW, 5))
    exported("assert_async", checks_a_tensor, (ROW, 0.0), (ROW, 1.0))
    size = torch.export.Dim("size", min=3, max=4)
    for name, sizes, bad in (
        ("large_dim", ({0: size}, None), ([1.0] * 5, [1.0] * 7)),
        ("small_dim", ({0: size}, None), ([1.0] * 2, [1.0] * 7)),
        ("derived_dim", ({0: size}, {0: 2 * size + 1}), (ROW, [1.0] * 9)),
        ("static_dim", ({0: size}, None), (ROW, [1.0] * 9)),
    ):
        exported(name, lambda x, y: x.sum() + y.sum(), (ROW, [1.0] * 7), bad, sizes)
    exported("shared_dim", lambda x, y: x.sum() + y.sum(), (ROW, ROW), (ROW, [1.0] * 4), ({0: size}, {0: size}))


def fills_a_product(x: Tensor, y: Tensor) -> Tensor:
    return (x @ x).masked_fill(y, -1e9)


def adds_to_a_product(x: Tensor, y: Tensor) -> Tensor:
    product = x @ x
    product += y
    return product


def write_shapes() -> None:
    scripted("batch_of_one", "torch.bmm(x, y)", ([REGULAR], [REGULAR]), ([REGULAR], [REGULAR, REGULAR]))
    scripted("short_source", "x.index_add(0, torch.arange(2), y)", (ROW, [1.0, 2.0]), (ROW, [1.0]))
    scripted("large_source", "x.clone().copy_(y)", (ROW, [1.0]), ([1.0], ROW))
    scripted("negative_arange", "torch.arange(int(y))", (ROW, 0), (ROW, -1))
    scripted("int_of_unknown", "x + int(y)", (ROW, 2.5), (ROW, NAN))
    free = {0: torch.export.Dim.AUTO}
    exported("guard", lambda x, y: x * 2 if x.shape[0] % 2 == 1 else x, (ROW, 0), ([1.0] * 4, 0), (free, None))

    def compares_sizes(x: Tensor, y: Tensor) -> Tensor:
        return x * 2 if 1.5 * x.shape[0] - 1 > max(y.shape[0] // 2, 1) + 2 else x

    exported("strict_guard", compares_sizes, (ROW, ROW), (ROW, [1.0] * 5), (free, free), strict=True)

    # The export loses the check, which is in Python, so this records the program itself.
    def normalizes(x: Tensor, y: Tensor) -> Tensor:
        return F.batch_norm(x, None, None, training=True)

    write_exported("one_value", normalizes, (TABLE, 0), (free, None))
    record("one_value", normalizes, (TABLE, 0), (TABLE[:1], 0))


def write_half_precision() -> None:
    """These have no bad inputs: they go wrong only when they are run in float16."""
    for name, program, good in (
        ("large_fill", fills_a_product, (REGULAR, [True, False])),
        ("wide_addend", adds_to_a_product, ([[200.0]], [[40000.0]])),
    ):
        write_exported(name, program, good)
        arrays: dict[str, Any] = {f"good.{key}": torch.tensor(x).numpy() for key, x in zip("xy", good, strict=True)}
        np.savez_compressed(FOLDER / f"{name}.npz", **arrays)
    with torch.autocast("cpu", torch.float16):
        assert adds_to_a_product(torch.tensor([[200.0]]), torch.tensor([[40000.0]])).isinf()


if __name__ == "__main__":
    write_shapes()
    write_half_precision()
    write_indexing()
    write_numbers()
    write_solvers()
    write_assertions()
