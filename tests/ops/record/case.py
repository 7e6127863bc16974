"""What a case is, and the operands that cases are made of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from math import inf, nan
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]

# 32 of them, so that PyTorch takes its vectorised path, as it does for tensors of a real size.
MAGNITUDES = [0, 1e-30, 1e-5, 0.5, 1, 1.5, 2.5, 3, 6, 20, 21, 90, 100, 1e20, inf]
EDGES = [*MAGNITUDES, *(-float(x) for x in MAGNITUDES), nan, 2]
FEW_EDGES = [0, 1, -1, 100, -100, inf, -inf, nan]
# Ties, zeros, overflow and every way to be non-finite.
EDGE_ROWS: list[list[float]] = [
    [0, 0, 0, 0],
    [1, 1, -1, -1],
    [0, 2, 3, 1],
    [0, 2, 0, 1],
    [100, -100, 1, 100],
    [inf, 1, 2, 3],
    [-inf, 1, 2, 3],
    [-inf, -inf, -inf, -inf],
    [inf, -inf, inf, 1],
    [1, nan, 2, nan],
    [1e20, -1e20, 1, 2],
]

generator = np.random.default_rng(0)


@dataclass(frozen=True)
class Case:
    op: str
    inputs: Sequence[Array | None]
    # PyTorch's equal, of the inputs that are there. Without one, ONNX gives the values.
    torch: Callable[..., Any] | None = None
    attributes: dict[str, Any] = field(default_factory=dict)
    outputs: int = 1
    # Away from kinks, where finite differences hold and ONNX must agree with PyTorch.
    smooth: bool = True
    # A factor on the gradient that arrives.
    upstream: float = 1
    # The inputs that PyTorch refuses to differentiate.
    fixed: Sequence[int] = ()
    # The mean and standard deviation of a random result, from mathematics.
    moments: tuple[float, float] | None = None
    # Whether ONNX has the operator, with these attributes.
    in_onnx: bool = True
    # For what is newer than ONNX Runtime, and so is run by ONNX's reference: the opset that has it.
    opset: int | None = None


def spell(x: Array) -> str:
    """As "f32[2,1] 0.5 nan". One value stands for all, and a complex number has two."""
    numbers = np.stack([x.real, x.imag], -1) if x.dtype.kind == "c" else x.astype(int) if x.dtype == bool else x
    words = [str(value).removesuffix(".0") for value in numbers.ravel()]
    sizes = ",".join(map(str, x.shape))
    dtype = "bool" if x.dtype == bool else f"{x.dtype.kind}{8 * x.itemsize}"
    return " ".join([f"{dtype}[{sizes}]", *(words[:1] if len(set(words)) == 1 else words)])


def arriving_gradient(y: torch.Tensor, factor: float) -> torch.Tensor:
    """As `arrivingGradient` in NodeProgram.cpp."""
    if y.is_complex():
        return torch.view_as_complex(arriving_gradient(torch.stack([y.real, y.imag], -1), factor))
    return ((torch.arange(y.numel(), dtype=y.dtype) * 7 % 11 - 4.5) / 4 * factor).reshape(y.shape)


def floats(*shape: int, low: float = -2, high: float = 2) -> Array:
    """Distinct and never 0, with few digits so that the file stays small."""
    grid = np.arange(round(low * 500), round(high * 500)) * 2 + 1
    return np.asarray(generator.choice(grid, shape, replace=False) / 1000, np.float32)


def positive(*shape: int) -> Array:
    return floats(*shape, low=0.2, high=3)


def integers(*shape: int, low: int = -9, high: int = 10) -> Array:
    return np.asarray(generator.integers(low, high, shape))


def flags(*shape: int) -> Array:
    return np.asarray(generator.random(shape) < 0.5)


def f32(values: ArrayLike) -> Array:
    return np.asarray(values, np.float32)


def f64(values: ArrayLike) -> Array:
    return np.asarray(values, np.float64)


def i32(values: ArrayLike) -> Array:
    return np.asarray(values, np.int32)


def i64(values: ArrayLike) -> Array:
    return np.asarray(values, np.int64)


def all_pairs(values: Sequence[float]) -> list[Array]:
    return [f32(grid).ravel() for grid in np.meshgrid(values, values)]


def and_empty(case: Case, *positions: int) -> list[Case]:
    """The case, and the same with no rows in some inputs, by default the first."""
    emptied = [x[:0] if x is not None and i in (positions or [0]) else x for i, x in enumerate(case.inputs)]
    return [case, replace(case, inputs=emptied)]


def at_edges(case: Case, *inputs: Array | None) -> Case:
    return replace(case, inputs=inputs, smooth=False)


def exploded(case: Case) -> Case:
    """The case with an infinite gradient arriving, which tells a masked gradient from one multiplied by 0."""
    return replace(case, upstream=inf, smooth=False)
