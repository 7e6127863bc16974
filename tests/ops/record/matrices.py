"""Cases for linear algebra.

Singular vectors and eigenvectors have no sign of their own, so MatricesTest checks those by what they multiply to.
"""

from collections.abc import Iterator
from functools import partial
from math import nan
from typing import Any

import numpy as np
import torch
from case import Array, Case, and_empty, at_edges, f32, f64, floats, i32

own = partial(Case, in_onnx=False)
SINGULAR = f32([[1, 2, 0], [2, 4, 0], [0, 1, 4]])
DEFINITE = f32([[4, 1, 0.5], [1, 3, -1], [0.5, -1, 2]])


def regular(rows: int, columns: int, *batch: int) -> Array:
    """Well conditioned, and in need of exchanges of rows."""
    return floats(*batch, rows, columns, low=-0.5, high=0.5) + f32(2 * np.eye(rows, columns)[::-1])


def triangles() -> Iterator[Case]:
    for upper in (0, 1):
        for unit in (0, 1):
            solve = partial(torch.linalg.solve_triangular, upper=bool(upper), unitriangular=bool(unit))
            yield own("triangular_solve", [DEFINITE, floats(2, 3, 2)], solve, {"upper": upper, "unit_diagonal": unit})
        factor = np.linalg.cholesky(DEFINITE)
        invert = partial(torch.cholesky_inverse, upper=bool(upper))
        yield own("cholesky_inverse", [factor.T if upper else factor], invert, {"upper": upper}, smooth=False)
        decompose = partial(torch.linalg.cholesky_ex, upper=bool(upper))
        for x in (DEFINITE, f32([[4, 2, 1], [2, 0.5, 3], [1, 3, 5]])):
            yield own("cholesky", [x], decompose, {"upper": upper}, 2, smooth=False)


def lu_factors() -> Iterator[Case]:
    for shape in ((3, 3, 2), (2, 4), (4, 2)):
        x = regular(*shape)
        yield own("lu", [x], torch.linalg.lu_factor_ex, outputs=3)
        factors = [part.numpy() for part in torch.linalg.lu_factor(torch.tensor(x))]
        yield own("lu_unpack", factors, lambda lu, pivots: tuple(torch.lu_unpack(lu, pivots)), outputs=3)
    yield own("lu", [SINGULAR], torch.linalg.lu_factor_ex, outputs=3, smooth=False, fixed=[0])
    for transposed in (0, 1):
        solve = partial(torch.linalg.lu_solve, adjoint=bool(transposed))
        yield own("lu_solve", [DEFINITE, i32([3, 3, 3]), floats(2, 3, 1)], solve, {"transposed": transposed})
    yield from and_empty(own("solve", [regular(3, 3, 2), floats(3)], torch.linalg.solve_ex, outputs=2))
    yield own("log_determinant", [SINGULAR], lambda a: tuple(torch.linalg.slogdet(a)), outputs=2, smooth=False)
    yield own("inverse", [f64(regular(3, 3))], torch.linalg.inv_ex, outputs=2)


def reflections() -> Iterator[Case]:
    for shape in ((3, 3, 2), (2, 4), (4, 2)):
        yield own("qr", [regular(*shape)], torch.linalg.qr, outputs=2)
    complete = partial(torch.linalg.qr, mode="complete")
    for x in (regular(3, 2), floats(2, 0), f64(regular(2, 2)) * 1e200):
        yield own("qr", [x], complete, {"complete": 1}, 2, smooth=False, fixed=[0])
    yield own("qr_reflectors", [regular(4, 3)], torch.geqrf, outputs=2, smooth=False, fixed=[0])
    reflectors = [floats(4, 3, low=-0.5, high=0.5), f32([1.2, 0, 0.7])]
    yield own("householder_product", reflectors, torch.linalg.householder_product)
    yield own(
        "householder_product", [*reflectors, floats(4, 2)], partial(torch.ormqr, transpose=True), {"transposed": 1}
    )


def spectra() -> Iterator[Case]:
    yield from and_empty(own("svd", [floats(2, 2, 3)], torch.linalg.svdvals))
    yield own("eigh", [floats(3, 3)], torch.linalg.eigvalsh, smooth=False)
    yield own("eigh", [floats(3, 3)], partial(torch.linalg.eigvalsh, UPLO="U"), {"upper": 1}, smooth=False)
    root = own("matrix_sqrt", [DEFINITE], torch.linalg.matrix_sqrth, smooth=False)
    yield from (root, at_edges(root, f32(4 * np.eye(2))))
    polar = own("polar_decomposition", [regular(4, 2)], torch.linalg.polar, outputs=2)
    yield from (polar, at_edges(polar, f32([[0, 2], [-2, 0]])))
    exponential = own("matrix_exp", [floats(2, 3, 3, low=-1, high=1)], torch.linalg.matrix_exp)
    yield from (*and_empty(exponential), at_edges(exponential, f32([[1, nan], [0, 1]])))


def complex_numbers() -> Iterator[Case]:
    def mixed(real: Array) -> Array:
        return np.asarray(real + 1j * floats(*real.shape, low=-0.5, high=0.5), np.complex64)

    yield own("solve", [mixed(regular(3, 3)), mixed(floats(3, 2))], torch.linalg.solve)
    yield own("inverse", [mixed(regular(2, 2, 2))], torch.linalg.inv)
    yield own("matrix_exp", [mixed(floats(2, 2, low=-1, high=1))], torch.linalg.matrix_exp)
    yield from and_empty(own("eig", [f32([[[0.5, -2], [1, 0.25]]])], torch.linalg.eigvals))


def least_squares() -> Iterator[Case]:
    def pseudo_inverse(x: Any, atol: Any) -> Any:
        return torch.linalg.pinv(x, atol=atol)

    for shape in ((2, 3), (3, 2)):
        yield from and_empty(own("pinv", [regular(*shape, 2)], torch.linalg.pinv))
        yield own("least_squares", [regular(*shape), floats(shape[0], 2)], torch.linalg.lstsq, outputs=4)
    yield own("pinv", [SINGULAR, f32(0.01)], pseudo_inverse, smooth=False, fixed=[1])
    yield own("pinv", [DEFINITE], partial(torch.linalg.pinv, hermitian=True), {"symmetric": 1}, smooth=False)
    yield own("matrix_rank", [np.stack([SINGULAR, DEFINITE, 0 * DEFINITE])], torch.linalg.matrix_rank, smooth=False)


def cases() -> Iterator[Case]:
    for family in (triangles, lu_factors, reflections, spectra, complex_numbers, least_squares):
        yield from family()
