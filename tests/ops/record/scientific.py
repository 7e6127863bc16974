"""Cases for special functions, scans, segments, samplers and the parts of CTC. aten_scientific.py has more."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from math import inf, nan
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from case import EDGE_ROWS, Case, and_empty, at_edges, f32, f64, floats, i64, positive
from torch import Tensor, special

own = partial(Case, in_onnx=False)


def special_functions() -> Iterator[Case]:
    unary: dict[str, tuple[Callable[..., Any], list[float], list[float]]] = {
        "digamma": (special.digamma, [-2.3, 0.2, 1.7, 30], [0, 1e-5, 1e6, inf, nan]),
        "erfcx": (special.erfcx, [-1.5, 0.1, 1.9], [0, -20, inf, -inf, nan]),
        "erfinv": (special.erfinv, [-0.7, 0.01, 0.4], [0, 1e-30, 0.999, 1, -1, 2, nan]),
        "log_ndtr": (special.log_ndtr, [-3, -0.5, 0.2, 2], [0, 100, -inf, nan]),
        "ndtri": (special.ndtri, [0.1, 0.45, 0.8], [0, 1e-5, 0.5, 1, -1, nan]),
    }
    for op, (equal, plain, edges) in unary.items():
        yield (case := own(op, [f32(plain)], equal))
        yield at_edges(case, f32(edges))
    # Far out, PyTorch's gradients have few digits.
    yield own("erfcx", [f64([5, 24, 26, 1e9])], special.erfcx, smooth=False, fixed=[0])
    yield own("log_ndtr", [f64([-1e4, -40, 8])], special.log_ndtr, smooth=False, fixed=[0])
    yield own("ndtri", [f64([1e-300, 1e-20, 0.3, 1 - 1e-12])], special.ndtri, smooth=False, fixed=[0])
    yield own("zeta", [f32([2, 3.5, 3, 1, 0.5, 2, 2.5]), f32([0.3, 12, -2.25, 1, 1, 0, -0.5])], special.zeta,
              smooth=False, fixed=[0])  # fmt: skip
    shapes, places = f32([0.01, 0.5, 3, 3, 200, 200]), f32([1e-3, 2, 0.5, 9, 190, 230])
    for upper, equal in enumerate((special.gammainc, special.gammaincc)):
        wide = partial(in_float64, equal)
        yield own("igamma", [shapes, places], wide, {"upper": upper}, smooth=False, fixed=[0])
        corners = [f32([0, 1, 0, 1, -1, nan]), f32([1, 0, 0, inf, 1, 1])]
        yield own("igamma", corners, equal, {"upper": upper}, smooth=False, fixed=[0, 1])

    for kind, name, scaled in [
        ("j", "bessel_j{}", 0),
        ("y", "bessel_y{}", 0),
        ("i", "i{}", 0),
        ("i", "i{}e", 1),
        ("k", "modified_bessel_k{}", 0),
    ]:
        for order in (0, 1):
            equal = partial(in_float64, getattr(special, name.format(order)))
            yield (
                case := own("bessel", [f32([0.3, 1.9, 2.1])], equal, {"kind": kind, "order": order, "scaled": scaled})
            )
            yield at_edges(case, f32([0, -1.5, 12.9, 13.1, 17.9, 18.1, -20, 60, nan]))


def in_float64(function: Callable[..., Tensor], *operands: Tensor) -> Tensor:
    return function(*(x.double() for x in operands)).float()


def scans_and_segments() -> Iterator[Case]:
    for op in ("cummax", "cummin"):
        case = own(op, [floats(2, 7)], partial(getattr(torch, op), dim=1), {"axis": 1}, outputs=2)
        yield from and_empty(case)
        yield at_edges(case, f32(EDGE_ROWS))
    for right in (0, 1):
        found = partial(torch.searchsorted, right=bool(right))
        operands = [f32([[0, 1, 1, 3, inf], [-2, -1, 4, 5, 6]]), f32([[1, 2, nan], [-3, 6, 7]])]
        yield own("search_sorted", operands, found, {"right": right}, smooth=False, fixed=[0, 1])
    for reduction in ("sum", "mean", "prod", "max", "min"):

        def reduced(x: Tensor, offsets: Tensor, reduction: str = reduction) -> Tensor:
            return torch.segment_reduce(x, reduction, offsets=offsets)

        yield own("segment_reduce", [floats(6, 2), i64([0, 2, 5, 6])], reduced, {"reduction": reduction})


def quantile_slope(distribution: Callable[[Tensor], Tensor], density: Tensor, parameter: Tensor) -> Tensor:
    """How a sample moves with the parameter, by central differences of its distribution function."""
    step = 1e-5 * parameter
    return -(distribution(parameter + step) - distribution(parameter - step)) / (2 * step) / density


def gamma_sample(concentration: Tensor, sample: Tensor) -> Tensor:
    a, x = concentration.detach().double(), sample.double()
    density = torch.distributions.Gamma(a, 1).log_prob(x).exp()
    slope = quantile_slope(lambda varied: special.gammainc(varied, x), density, a)
    return sample + (concentration - concentration.detach()) * slope.float()


def dirichlet_slope(sample: Tensor, concentration: Tensor, total: Tensor) -> Tensor:
    """The distribution function is a hypergeometric series."""
    x, a, b = sample.double(), concentration.double(), (total - concentration).double()

    def below(varied: Tensor) -> Tensor:
        k = torch.arange(2000.0, dtype=torch.float64)[:, None]
        series = 1 + ((varied + b + k) / (varied + 1 + k) * x).cumprod(0).sum(0)
        return torch.distributions.Beta(varied, b).log_prob(x).exp() * x * (1 - x) / varied * series

    return (quantile_slope(below, torch.distributions.Beta(a, b).log_prob(x).exp(), a) / (1 - x)).float()


def samplers() -> Iterator[Case]:
    def many(value: float) -> Any:
        return np.full(2000, value, np.float32)

    for shape in (0.8, 25):
        yield own("random_gamma", [many(shape)], moments=(shape, math.sqrt(shape)))
    for rate in (2, 10, 1000):
        yield own("random_poisson", [many(rate)], moments=(rate, math.sqrt(rate)))
    for count, chance in ((5, 0.8), (40, 0.25), (1000, 0.7)):
        moments = (count * chance, math.sqrt(count * chance * (1 - chance)))
        yield own("random_binomial", [many(count), many(chance)], moments=moments)
    draws = [f32([0.01, 0.01, 0.5, 3, 3, 15]), f32([1e-20, 0.5, 2, 0.5, 9, 14])]
    yield own("gamma_sample", draws, gamma_sample, smooth=False, fixed=[1])
    shares = [f32([1e-8, 0.3, 0.9, 0.1, 0.6, 0.52]), f32([0.05, 0.5, 0.5, 2, 2, 100]), f32([1, 1, 0.75, 7, 7, 200])]
    yield own("dirichlet_slope", shares, dirichlet_slope, smooth=False, fixed=[0, 1, 2])


def ctc() -> Iterator[Case]:
    """The parts have no equal in PyTorch, so these spell out the recurrence for one sample with the labels 1 and 2."""
    states = i64([[0, 1, 0, 2, 0]])

    def lattice(log_probs: Tensor, *_: Tensor) -> tuple[Tensor, ...]:
        is_running = torch.tensor([[True], [True], [False]])
        scores = log_probs[..., states[0]] * is_running[..., None]
        return torch.tensor(states), scores, is_running, torch.zeros(1, 5), torch.arange(5)[None] == 0

    for targets in (i64([[1, 2]]), i64([1, 2])):
        yield own("ctc_lattice", [floats(3, 1, 3), targets, i64([2]), i64([2])], lattice, outputs=5)

    def step(alpha: Tensor, _: Tensor, scores: Tensor, *__: Tensor) -> tuple[Tensor, Tensor]:
        sources = ([0], [0, 1], [1], [1])
        paths = torch.stack([alpha[0, source].logsumexp(0) for source in sources]) + scores[0, :4]
        return F.pad(paths, (0, 1))[None], torch.arange(5)[None] < 4

    reached = np.arange(5)[None] < 2
    yield own("ctc_step", [floats(1, 5), reached, floats(1, 5), np.array([True]), states], step, outputs=2)

    def loss(log_probs: Tensor, alpha: Tensor, *_: Tensor) -> Tensor:
        probabilities = log_probs[:2].exp().sum()
        return -alpha[:, 3:].logsumexp(1) + (probabilities - probabilities.detach())

    operands = [-positive(3, 1, 3), floats(1, 5), np.ones((1, 5), bool), states, i64([2]), i64([2])]
    yield own("ctc_loss", operands, loss, smooth=False)


def cases() -> Iterator[Case]:
    for group in (special_functions, scans_and_segments, samplers, ctc):
        yield from group()
