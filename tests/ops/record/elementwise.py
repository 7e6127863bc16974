"""Cases for the operators that work element by element."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from math import inf, nan
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from case import (
    EDGES,
    FEW_EDGES,
    Case,
    all_pairs,
    and_empty,
    at_edges,
    exploded,
    f32,
    f64,
    flags,
    floats,
    i32,
    i64,
    integers,
    positive,
)

# Longer than the lists that stay on the host, so that these integers reach the device.
LONG = 70


def unary(op: str, equal: Callable[..., Any], low: float = -2, high: float = 2, **attributes: Any) -> Iterator[Case]:
    case = Case(op, [floats(2, 3, low=low, high=high)], equal, attributes)
    yield from and_empty(case)
    yield at_edges(case, f32(EDGES))
    yield at_edges(case, f64(EDGES))
    yield exploded(at_edges(case, f32([-4, -0.75, 0, 0.75, 4])))


def functions() -> Iterator[Case]:
    anywhere = "neg abs reciprocal sign floor ceil round exp erf sin cos atan sinh cosh asinh tanh sigmoid relu"
    for op in anywhere.split():
        yield from unary(op, getattr(torch, op))
    for op in ("sqrt", "log", "acosh"):
        yield from unary(op, getattr(torch, op), 1.1, 3)
    for op in ("tan", "asin", "acos", "atanh"):
        yield from unary(op, getattr(torch, op), -0.9, 0.9)
    for op in ("neg", "abs", "sign", "relu"):
        yield Case(op, [i32(integers(LONG))], getattr(torch, op))
    for op in ("sinh", "cosh"):
        # Finite though exp(89) is not. PyTorch's vectorised path gives up too early here.
        yield Case(op, [f32([89, -89])], smooth=False)
    yield from unary("identity", torch.clone)
    yield from and_empty(Case("detach", [floats(2, 3)], torch.detach, smooth=False))


def activations() -> Iterator[Case]:
    for op in ("leaky_relu", "elu", "selu", "celu", "softplus", "softsign", "mish", "gelu"):
        yield from unary(op, getattr(F, op))
    yield from unary("gelu", lambda x: F.gelu(x, approximate="tanh"), approximate="tanh")
    # PyTorch's slope is a float32 even in float64, while its value divides by 6, so no alpha gives both.
    hard_sigmoid = unary("hard_sigmoid", F.hardsigmoid, -4, 4, alpha=1 / 6)
    yield from (case for case in hard_sigmoid if np.asarray(case.inputs[0]).dtype == np.float32)
    yield from unary("hard_swish", F.hardswish, -4, 4)
    yield from unary("swish", F.silu)
    yield from unary("thresholded_relu", lambda x: F.threshold(x, 1, 0))
    for op in ("leaky_relu", "elu", "selu", "celu", "swish", "thresholded_relu", "hard_sigmoid"):
        yield Case(op, [floats(8)], attributes={"alpha": 0.3})
    yield Case("selu", [floats(8)], attributes={"gamma": 2.0})
    yield Case("hard_sigmoid", [floats(8, low=-4, high=4)], attributes={"beta": 0.7})

    prelu = Case("prelu", [floats(2, 3, 2), floats(3, 1)], lambda x, slope: F.prelu(x, slope.ravel()))
    yield from and_empty(prelu)
    yield exploded(at_edges(prelu, f32([[-1, 0, 1]]), f32([0.25, 0.25, 0])))
    x, slope = all_pairs(FEW_EDGES)
    yield at_edges(prelu, x[None], slope)


def binary(op: str, equal: Callable[..., Any], **attributes: Any) -> Iterator[Case]:
    case = Case(op, [positive(2, 1, 3), floats(2, 1)], equal, attributes)
    yield from and_empty(case)
    yield at_edges(case, *all_pairs(FEW_EDGES))
    yield exploded(at_edges(case, *all_pairs([0, 1, -2])))


def arithmetic() -> Iterator[Case]:
    for op in ("add", "sub", "mul", "div", "pow"):
        yield from binary(op, getattr(torch, op))
    yield from binary("mod", torch.fmod, fmod=1)
    # ONNX Runtime has this one only for integers.
    yield from (replace(case, smooth=False) for case in binary("mod", torch.remainder))
    yield from binary("max", torch.maximum)
    yield from binary("min", torch.minimum)
    yield from binary("sum", torch.add)
    yield from binary("mean", lambda a, b: (a + b) / 2)
    for op in ("max", "min", "sum", "mean"):
        yield Case(op, [floats(2, 3), floats(3), floats(2, 1)])
        yield Case(op, [floats(3)])

    divisors = np.resize(i64([-4, -1, 3, 7, 2]), LONG)
    for op in ("add", "sub", "mul", "div", "mod", "max", "min"):
        yield Case(op, [integers(LONG) * 2**40 + 1, divisors])
        yield Case(op, [i32(integers(5)), i32(divisors[:5])])
    yield Case("mod", [integers(LONG), divisors], attributes={"fmod": 1})

    yield Case("pow", [floats(2, 3), i64(3)], torch.pow)
    for exponent in (0, 1, 2, 3, -1, 0.5):
        yield Case(
            "pow", [f32(EDGES), f32(exponent)], lambda x, y: torch.pow(x, y.expand(x.shape).clone()), smooth=False
        )
    yield Case("pow", [i64([2, 3, 9]), f32([3, 2, 0.5])], smooth=False)
    base, exponent_list = i64([3, -2, 0, 7, -1, -1, 1, 2, -1, 0]), i64([39, 63, 0, 1, 101, 100, -5, -1, -3, 70])
    yield Case("pow", [base, exponent_list], torch.pow, smooth=False)

    # float32 with float64, which ONNX forbids and PyTorch's exporter writes.
    for a, b in [(floats(3), f64(0.1)), (f64(0.1), floats(3)), (floats(3), f64([0.1])), (f32(0.5), f64(0.1))]:
        yield Case("mul", [a, b], torch.mul, smooth=False)


def clipping() -> Iterator[Case]:
    pytorch = {"convention": "pytorch"}
    both = Case("clip", [floats(2, 4), f32(-1), f32(1)], torch.clamp, pytorch)
    yield from and_empty(both)
    above = Case("clip", [floats(8), f32(0)], torch.clamp_min, pytorch)
    below = Case("clip", [floats(8), None, f32(1)], torch.clamp_max, pytorch)
    yield from (above, below)
    for case in (both, above, below):
        yield at_edges(case, f32(EDGES), *case.inputs[1:])
        yield exploded(at_edges(case, f32([-2, -1, 0, 1]), *case.inputs[1:]))
    for low, high in [(1, 1), (2, -1), (nan, 1), (-inf, inf)]:
        yield at_edges(both, f32(FEW_EDGES), f32(low), f32(high))
    # Without a convention, x has the gradient at a bound.
    inclusive = Case(
        "clip", both.inputs, lambda x, low, high: torch.where(x < low, low, torch.where(x > high, high, x))
    )
    yield at_edges(inclusive, f32([-2, -1, 0, 1, 2]), f32(-1), f32(1))
    yield Case("clip", [floats(3)])
    yield Case("clip", [integers(LONG), i64(-2), i64(3)], torch.clamp)


def logic() -> Iterator[Case]:
    comparisons = {"equal": "eq", "less": "lt", "less_or_equal": "le", "greater": "gt", "greater_or_equal": "ge"}
    for op, name in comparisons.items():
        case = Case(op, [integers(LONG, 1, low=0, high=3) + 2**60, i64([2**60 + 1])], getattr(torch, name))
        yield from and_empty(case)
        yield at_edges(case, *all_pairs(FEW_EDGES))
    for op in ("and", "or", "xor"):
        yield from and_empty(Case(op, [flags(9, 1), flags(8)], getattr(torch, f"logical_{op}")))
    yield from and_empty(Case("not", [flags(LONG)], torch.logical_not))
    yield Case("equal", [flags(8), flags(8)])
    yield from and_empty(Case("is_nan", [f32(FEW_EDGES)], torch.isnan, smooth=False))
    yield from and_empty(Case("is_inf", [f32(FEW_EDGES)], torch.isinf, smooth=False))
    for side in ("detect_negative", "detect_positive"):
        yield Case("is_inf", [f32(FEW_EDGES)], attributes={side: 0}, smooth=False)

    where = Case("where", [flags(4, 1), floats(3), floats()], torch.where)
    yield from and_empty(where)
    yield exploded(at_edges(where, flags(64), *all_pairs(FEW_EDGES)))
    yield Case("where", [flags(LONG), integers(LONG), i64(7)], torch.where)


def casts() -> Iterator[Case]:
    sources = [f32([0, -0.5, 1.5, -2.7, 100]), f64([0, 0.1, -7.9]), i64([0, 1, -5, 2**33 + 1]), i32([0, -3]), flags(4)]
    for x in sources:
        for to in ("bool", "int32", "int64", "float32", "float64"):
            yield Case("cast", [x], lambda x, to=to: x.to(getattr(torch, to)), {"to": to}, smooth=False)
    yield Case("cast", [f32(FEW_EDGES)], lambda x: x.bool(), {"to": "bool"}, smooth=False)
    yield from and_empty(Case("cast", [floats(3)], lambda x: x.double(), {"to": "float64"}))
    yield from and_empty(Case("cast_like", [floats(3), f64([1, 2])], lambda x, like: x.type_as(like)))
    yield Case("cast_like", [floats(3), i32(0)], lambda x, like: x.type_as(like))


def sampling() -> Iterator[Case]:
    shape, like = [64, 64], np.zeros((64, 64), np.float32)
    yield Case("random_uniform", [], None, {"shape": shape}, moments=(0.5, 12**-0.5))
    yield Case("random_uniform_like", [like], None, {"low": -1.0, "high": 5.0, "seed": 3.0}, moments=(2, 3**0.5))
    yield Case("random_normal", [], None, {"shape": shape, "dtype": "float64"}, moments=(0, 1))
    yield Case("random_normal_like", [like], None, {"mean": 3.0, "scale": 0.5}, moments=(3, 0.5))
    yield Case("bernoulli", [like + 0.2], moments=(0.2, 0.4))
    yield Case("dropout", [like + 1, f32(0.2), np.asarray(True)], moments=(1, 0.5))
    yield Case("dropout", [like + 1, None, np.asarray(True)], None, {"seed": 1}, moments=(1, 1))
    for op in ("random_uniform_like", "random_normal_like", "bernoulli"):
        yield Case(op, [floats(0, 2)], torch.detach, smooth=False)
    yield Case("bernoulli", [f32([0, 1, 1, 0])], torch.bernoulli, smooth=False)
    yield from and_empty(Case("dropout", [floats(2, 3), f32(0.5), np.asarray(False)], outputs=2))
    for ratio in (0, 1):
        inputs = [f32(FEW_EDGES), f32(ratio), np.asarray(True)]
        yield Case("dropout", inputs, lambda x, p, _: F.dropout(x, p.item()), smooth=False, fixed=[1])


def cases() -> Iterator[Case]:
    for family in (functions, activations, arithmetic, clipping, logic, casts, sampling):
        yield from family()
