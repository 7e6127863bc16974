"""Lays many operators, each at its special points, side by side in one model.

The model takes a vector `x` that holds every operand, and a vector `incoming` with a gradient for each result. It
returns the sum of their products, and the vector of results. Each operator is applied once for each of INCOMING.
"""

import itertools
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import inf, nan
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float32]
FOLDER = Path(__file__).parent
INCOMING = (1, 0, inf)
# For where it follows from the order of a formula's terms whether an infinite gradient gives Inf or NaN.
NOT_INF = (1, 0)

# The lengths are multiples of 16, so that the frameworks take their vectorised paths, as they do for real tensors.
POINTS = [0, 1e-30, 1e-5, 0.5, 1, 1.5, 2, 3, 6, 9, 20, 50, 100, 1e20, inf]
POINTS += [*(-float(x) for x in POINTS), nan, 2.5]
FEW = [0, 1, -1, 0.5, -2, inf, -inf, nan]
FINITE = [0, 1, -1, 2]
FINITE_ROWS: list[list[float]] = [
    [0, 0, 0, 0],
    [1, 1, -1, -1],
    [0, 2, 3, 1],
    [0, 2, 0, 1],
    [100, -100, 1, 100],
]
ROWS: list[list[float]] = [
    *FINITE_ROWS,
    [inf, 1, 2, 3],
    [-inf, 1, 2, 3],
    [-inf, -inf, -inf, -inf],
    [1, nan, 2, 3],
]
SINGULAR = [[[1, 2], [2, 4]], [[0, 0], [0, 0]], [[0, 1], [0, 3]], [[2, 1], [1, 1]]]


def grid(values: Sequence[float], count: int = 2) -> list[ArrayLike]:
    """Operands that hold every combination of the values."""
    return list(np.array(list(itertools.product(values, repeat=count))).T)


@dataclass
class Case:
    name: str
    function: Callable[..., Any]
    operands: Sequence[ArrayLike]
    # A result or a gradient may be off by `absolute`, plus `relative` times its size.
    absolute: float = 2e-6
    relative: float = 1e-4
    incoming: Sequence[float] = INCOMING


def applications(cases: Sequence[Case]) -> Iterator[tuple[Case, list[Array]]]:
    """Each case, with its operands repeated along a new first axis for each incoming gradient."""
    for case in cases:
        yield case, [np.stack([np.asarray(x, np.float32)] * len(case.incoming)) for x in case.operands]


def operands_of(cases: Sequence[Case]) -> Array:
    return np.concatenate([x.ravel() for _, operands in applications(cases) for x in operands])


def results_of(cases: Sequence[Case], x: Any, reshape: Callable[..., Any]) -> list[Any]:
    results, start = [], 0
    for case, operands in applications(cases):
        parts = []
        for operand in operands:
            parts.append(reshape(x[start : start + operand.size], operand.shape))
            start += operand.size
        results.append(reshape(case.function(*parts), [-1]))
    return results


def incoming_for(cases: Sequence[Case], results: Sequence[Any]) -> Array:
    parts = [np.repeat(case.incoming, len(y) // len(case.incoming)) for case, y in zip(cases, results, strict=True)]
    return np.concatenate(parts).astype(np.float32)


def save(name: str, cases: Sequence[Case], results: Sequence[Any], gradient: ArrayLike) -> None:
    np.savez_compressed(
        FOLDER / f"{name}.npz",
        x=operands_of(cases),
        incoming=incoming_for(cases, results),
        results=np.concatenate(results),
        gradient=gradient,
    )
    lines = [
        {
            "name": case.name,
            "operands": sum(x.size for x in operands),
            "results": len(y),
            "absolute": case.absolute,
            "relative": case.relative,
        }
        for (case, operands), y in zip(applications(cases), results, strict=True)
    ]
    (FOLDER / f"{name}.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
