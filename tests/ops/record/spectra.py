"""Cases of the operators on complex numbers, which ONNX lacks."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import torch
from case import Array, Case, floats, i64, positive


def complexes(*shape: int) -> Array:
    return floats(*shape, 2).view("complex64")[..., 0]


def torch_cases() -> Iterator[Case]:
    yield Case("complex", [floats(2, 3), floats(3)], torch.complex)
    yield Case("polar", [positive(2, 3), floats(3)], torch.polar)
    for op in ("real", "imag", "angle", "view_as_real", "abs", "exp", "log", "sqrt", "tanh"):
        yield Case(op, [complexes(2, 3)], getattr(torch, op))
    yield Case("conj", [complexes(2, 3)], torch.conj_physical)
    yield Case("view_as_complex", [floats(3, 2)], torch.view_as_complex)
    for op in ("mul", "div", "matmul"):
        yield Case(op, [complexes(2, 2), complexes(2)], getattr(torch, op))
    yield Case("reduce_prod", [complexes(2, 3)], lambda x: x.prod().reshape(1, 1))
    yield Case("gather", [complexes(3, 2), i64([2, 0, 2])], lambda x, rows: x[rows])
    yield Case("fft", [complexes(2, 3)], torch.fft.fftn)
    # The second length is past the longest that is a product with a matrix.
    for length in (5, 65):
        for form, inverse, transform in (("from_real", 0, torch.fft.rfft), ("to_real", 1, torch.fft.irfft)):
            yield Case(
                "fft",
                [(complexes if inverse else floats)(3, 1), i64([length]), i64([0])],
                partial(lambda x, *_, f, n: f(x, n, 0, "ortho"), f=transform, n=length),
                {"form": form, "inverse": inverse, "norm": "ortho"},
            )
    yield Case("fft_shift", [complexes(3, 2)], torch.fft.fftshift)


def cases() -> Iterator[Case]:
    return (replace(case, in_onnx=False) for case in torch_cases())
