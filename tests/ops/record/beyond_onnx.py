"""Cases for the operators and attributes that PyTorch programs need. record_aten.py tries them further."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from case import (
    EDGE_ROWS,
    EDGES,
    FEW_EDGES,
    Case,
    all_pairs,
    at_edges,
    f32,
    f64,
    flags,
    floats,
    i32,
    i64,
    integers,
    positive,
)

own = partial(Case, in_onnx=False)


def elementwise() -> Iterator[Case]:
    unary: dict[str, Callable[..., Any]] = {
        "log1p": torch.log1p,
        "expm1": torch.expm1,
        "rsqrt": torch.rsqrt,
        "log_sigmoid": F.logsigmoid,
    }
    for op, equal in unary.items():
        yield (case := own(op, [positive(2, 3)], equal))
        yield at_edges(case, f32([x for x in EDGES if abs(x) != 1e-30]))
    yield (case := own("lgamma", [positive(2, 3)], torch.lgamma))
    yield at_edges(case, f32([0, -1, -0.5, -2.25, 1, 2, 1e-5, 30, 1e4, np.inf, np.nan]))
    for op, equal in {"atan2": torch.atan2, "xlogy": torch.xlogy}.items():
        yield (case := own(op, [floats(2, 3), positive(3)], equal))
        yield at_edges(case, *all_pairs(FEW_EDGES))
    floored = partial(torch.div, rounding_mode="floor")
    yield own("floor_div", [floats(2, 3), floats(3)], floored, smooth=False)
    yield own("floor_div", [integers(70), i64([-4])], floored)
    entropy = partial(F.binary_cross_entropy, reduction="none")
    yield (case := own("binary_cross_entropy", [floats(4, low=0.1, high=0.9), floats(4, low=0, high=1)], entropy))
    yield at_edges(case, *all_pairs([0, 0.5, 1]))
    bounded = [f32([-2, -1, 0, 1, 2]), f32(-1), f32(1)]
    yield own("clip", bounded, lambda x, *_: F.hardtanh(x), {"exclusive": 1}, smooth=False, fixed=[1, 2])
    yield (case := own("erfc", [f32([-1.5, 0.25, 1.2, 1.3, 1.8, 3])], torch.erfc))
    yield at_edges(case, f32(EDGES))
    yield at_edges(case, f64([*EDGES, 1.75, 1.76, 26]))
    yield own("log", [f32([0.3, 1.1, 8, 1000])], torch.log10, {"base": 10.0})
    yield own("log", [f64([0, 5e-324, 2.0**-1022, 2.0**29, 1.7e308, -1])], torch.log2, {"base": 2.0}, smooth=False)
    yield own("mul_no_nan", [f32([0.5, -2]), f32([3, 0.25])], torch.mul)
    passed = [f32([1, np.inf]), f32([0.5, 2])]
    yield own("straight_through", passed, lambda value, x: value.detach() + (x - x.detach()), smooth=False)
    yield own("add", [i32([1, 2]), f32(0.5)], torch.add, {"promote": [1]}, smooth=False)
    yield own("raise", [np.asarray(False)], lambda x: x, {"message": "never"})
    yield own("require_range", [i32([1, 2]), i32(1), i32(2)], lambda x, *_: x, smooth=False)
    twin = f32([0.5, -2])
    yield own("replayed", [f32([3, 4]), twin, twin], lambda result, *_: result.detach(), smooth=False)
    yield own("recorded_draw", [f32([1, 0]), f32([0, 0])], lambda recorded, _: recorded.detach(), smooth=False)
    moved = [f32([1, 0]), f32([0, 1]), twin, f32([0.5, 2])]
    yield own("recorded_draw", moved, lambda _, fresh, *pair: fresh.detach(), smooth=False)
    yield own("decision", [twin, twin], lambda now, then: (now != then).any(), smooth=False)
    yield own("scaled_loss", [twin], lambda x: x.clone(), {"factor": 8.0})
    yield own("dtype_code", [floats(2)], lambda _: torch.tensor(6), smooth=False)


def assigned(key: Callable[..., Any]) -> Callable[..., Any]:
    def assign(x: torch.Tensor, values: torch.Tensor, *rest: torch.Tensor) -> torch.Tensor:
        y = x.clone()
        y[key(*rest)] = values
        return y

    return assign


def movement() -> Iterator[Case]:
    every = slice(None)
    yield own("swap_axes", [floats(2, 3, 2)], lambda x: x.transpose(0, -2), {"first": 0, "second": -2})
    yield own("squeeze", [floats(2, 1), i64([0, 1])], lambda x, _: x.squeeze((0, 1)), {"where_one": 1})
    yield own("set_slice", [floats(2, 3), floats(2), i64(-1)], assigned(lambda i: (every, i)), {"axis": 1})
    yield own("set_slice", [floats(5, 2), floats(2), i64(1), i64(9), i64(2)], assigned(slice))
    yield own("index", [floats(2, 3, 2), i64([[1], [0]]), i64([1, -2])], lambda x, i, j: x[i, :, j], {"axes": [0, 2]})
    yield own("index", [floats(2, 3, 2), flags(3, 2)], lambda x, mask: x[:, mask], {"axes": [1]})
    yield own("index_put", [floats(2, 3), floats(2), i64([2, 0])], assigned(lambda i: (every, i)), {"axes": [1]})
    yield own("index_put", [floats(3, 2), floats(), flags(3)], assigned(lambda mask: mask), {"axes": [0]})
    yield own("cumprod", [floats(2, 5), i64(1)], lambda x, _: x.cumprod(1))
    yield own("cumprod", [f32([2, 0, 3, 0, 5]), i64(0)], lambda x, _: x.cumprod(0))
    ties = f32(np.r_[integers(2, 17).ravel(), np.nan, np.inf, -np.inf, np.nan]).reshape(2, 19)
    for largest in (0, 1):
        ordered = partial(torch.sort, stable=True, descending=bool(largest))
        yield own("top_k", [ties, i64([19])], lambda x, _, f=ordered: tuple(f(x)), {"largest": largest}, 2, False)
    for p in (0.5, 3.0):
        norm = partial(torch.linalg.vector_norm, ord=p, dim=1, keepdim=True)
        yield (case := own("vector_norm", [floats(2, 3), i64([1])], lambda x, _, f=norm: f(x), {"p": p}))
        yield at_edges(case, f32(EDGE_ROWS[:4]), i64([1]))


def windows() -> Iterator[Case]:
    spread = partial(
        F.conv_transpose2d, stride=(2, 1), padding=(1, 0), output_padding=(1, 0), groups=2, dilation=(1, 2)
    )
    settings = {"strides": [2, 1], "pads": [1, 0, 1, 0], "output_padding": [1, 0], "group": 2, "dilations": [1, 2]}
    yield Case("conv_transpose", [floats(1, 2, 2, 2), floats(2, 1, 3, 2), floats(2)], spread, settings)
    yield Case("conv_transpose", [floats(1, 1, 3), floats(1, 2, 3)], None, {"strides": [2], "auto_pad": "SAME_UPPER"})
    yield own("conv", [floats(2, 4), floats(1, 2, 2)], F.conv1d, {"optional_batch": 1})
    yield own("adaptive_pool", [floats(1, 5, 3), i64([3, 2])], lambda x, _: F.adaptive_avg_pool2d(x, (3, 2)))
    largest = partial(F.adaptive_max_pool2d, output_size=(2, 2), return_indices=True)
    yield own("adaptive_pool", [floats(1, 5, 3), i64([2, 2])], lambda x, _: largest(x), {"mode": "max"}, 2)
    image = Case("resize", [floats(1, 1, 3, 4), None, None, i64([1, 1, 5, 2])])
    yield image
    for mode, name in (("linear", "bilinear"), ("cubic", "bicubic")):
        yield replace(image, torch=lambda x, _, m=name: F.interpolate(x, (5, 2), mode=m), attributes={"mode": mode})


def solvers() -> Iterator[Case]:
    def regular() -> Any:
        return floats(3, 3, low=-0.5, high=0.5) + f32([[0, 2, 0], [-2, 0, 0], [0, 0, 2]])

    yield own("solve", [regular(), floats(3, 2)], torch.linalg.solve)
    yield own("inverse", [regular()], torch.linalg.inv)
    yield own("log_determinant", [regular()], lambda a: tuple(torch.linalg.slogdet(a)), outputs=2)
    # Its gradient is made symmetric, which finite differences of one triangle are not.
    yield own("cholesky", [f32([[4, 1, 0.5], [1, 3, -1], [0.5, -1, 2]])], torch.linalg.cholesky, smooth=False)


def distances() -> Iterator[Case]:
    a, b = f32([[0, 1], [3, -2], [1, 1]]), f32([[2, 0.5], [-1, 4]])
    yield own("cdist", [a, b], torch.cdist)
    expanded = partial(torch.cdist, compute_mode="use_mm_for_euclid_dist")
    yield own("cdist", [a, b], expanded, {"expands_from": 0})
    # The squares round to multiples of 4 in any order, so that points one apart come out as the same.
    yield own("cdist", [f32([[6000]] * 26), f32([[6001], [6004]])], torch.cdist, smooth=False)


def cases() -> Iterator[Case]:
    for family in (elementwise, movement, windows, solvers, distances):
        yield from family()
