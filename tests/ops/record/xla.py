"""Cases for the operators that follow XLA. tests/data/jax compares their general forms with JAX itself."""

from collections.abc import Callable, Iterator
from math import inf, nan
from typing import Any

import numpy as np
import torch
from case import Array, Case, f32, f64, floats, i32, i64


def case(op: str, inputs: list[Array], equal: Callable[..., Any], smooth: bool = True, **attributes: Any) -> Case:
    return Case(op, inputs, equal, attributes, smooth=smooth, in_onnx=False)


def with_corner(x: torch.Tensor, update: torch.Tensor, *_: torch.Tensor) -> torch.Tensor:
    written = x.clone()
    written[2:, :1] = update
    return written


def slices() -> Iterator[Case]:
    x, starts = floats(4, 3), i32([[2], [7], [0]])
    yield case("dynamic_slice", [x, i32(9), i64(1)], lambda x, *_: x[2:, 1:2], axes=[0, 1], sizes=[2, 1])
    yield case("dynamic_update_slice", [x, floats(2, 1), i32(3), i32(-1)], with_corner, axes=[0, 1])
    rows: dict[str, Any] = {"slice_axes": [1], "collapsed_axes": [0], "start_axes": [0]}
    yield case("gather_slices", [x, starts], lambda x, _: x[[2, 3, 0]], sizes=[1, 3], **rows)
    yield case(
        "gather_slices",
        [x, starts],
        lambda x, _: torch.stack([x[2], torch.full((3,), 5), x[0]]),
        fill=f32(5),
        sizes=[1, 3],
        outside="fill",
        **rows,
    )
    inputs, inside = [x, starts, floats(3, 3)], torch.tensor([2, 0])
    yield case("scatter_slices", inputs, lambda x, _, new: x.index_copy(0, inside, new[::2]), outside="drop", **rows)
    clipped = torch.tensor([2, 3, 0])
    yield case("scatter_slices", inputs, lambda x, _, new: x.index_add(0, clipped, new), reduction="add", **rows)


def cases() -> Iterator[Case]:
    yield from slices()
    for floats_of in (f32, f64):
        x, goal = [1, 1, -0.3, 1e-30, 1e30, inf, 2, 2], [2, 0, 0, 1, -inf, 0, 2, nan]
        yield case("next_after", [floats_of(x), floats_of(goal)], torch.nextafter, smooth=False)
    # Known answers that the cipher's authors publish with Random123.
    answers = np.array([0x6B20015999BA4EFE, 0x1CB996FCBB002BE7], np.uint64)
    yield case("threefry", [i64([0, -1]), i64([0, -1])], lambda *_: torch.tensor(answers))
