"""Calls of torch.linalg. Vectors are those of diagonal matrices, on whose signs libraries agree."""

import torch
from aten_case import aten, each, f, fixed, t, w


def systems() -> None:
    regular = t([[0.1, 2, 0.3], [1.5, 0.2, -0.4], [0.3, -0.5, -2]])
    definite = t([[4, 1, 0.5], [1, 3, -1], [0.5, -1, 2]])
    pivots = t([2, 3, 3], torch.int32)
    aten.linalg_solve_ex(regular, f(3))
    aten.linalg_solve_triangular(definite, f(2, 3), upper=True, left=False)
    aten.triangular_solve(f(2, 3, 1), definite, False, True)
    aten.cholesky_solve(f(3, 1), definite, True)
    aten.cholesky_inverse(definite)
    each("linalg_lu linalg_lu_factor linalg_lu_factor_ex _lu_with_info", regular)
    aten.lu_unpack(definite, pivots)
    aten.lu_unpack(fixed(definite), pivots, False)
    aten.lu_solve(f(3, 1), definite, pivots)
    for left, adjoint in ((True, True), (False, False), (False, True)):
        aten.linalg_lu_solve(definite, pivots, w(3, 3), left=left, adjoint=adjoint)
    aten.linalg_tensorinv(t(regular.reshape(3, 1, 3).tolist()), 1)
    aten.linalg_tensorsolve(t(regular.reshape(3, 1, 3).tolist()), f(1, 3), [0])
    each("linalg_multi_dot chain_matmul", [f(2, 3), f(3, 1), f(1, 2)])


def decompositions() -> None:
    tall = t([[0.1, 2], [1.5, 0.2], [0.3, -0.5]])
    diagonal = torch.diag(torch.tensor([1.0, 2]))
    each("linalg_qr linalg_svdvals linalg_polar linalg_pinv pinverse nuclear_norm linalg_cond", tall)
    aten.linalg_qr(fixed(tall), "r")
    aten.geqrf(fixed(tall))
    each("linalg_householder_product orgqr", w(3, 2), w(2))
    aten.ormqr(w(3, 2), w(2), f(2, 3), False)
    each("linalg_svd _linalg_svd svd", diagonal.flip(0, 1))
    aten._linalg_svd(fixed(tall), False, False)
    aten.svd(fixed(tall), True, False)
    each("linalg_eigh _linalg_eigh", diagonal)
    aten.linalg_eig(diagonal)
    each("linalg_eigvals _linalg_eigvals", fixed(t([[0.5, -2], [1, 0.25]])))
    aten._linalg_eigh(fixed(f(2, 2)), "U", False)
    aten.linalg_eigvalsh(f(3, 3))
    aten.linalg_matrix_sqrth(t([[2.0, 1], [1, 3]]))
    each("matrix_exp linalg_matrix_exp", w(2, 2))
    aten.linalg_cond(fixed(t([[2.0, 1], [-1, 3]])), 1)
    aten.linalg_cond.p_str(fixed(t([[2.0, 1], [-1, 3]])), "fro")
    for order in (2, -2, "nuc"):
        aten.linalg_matrix_norm(f(2, 2, 3), order, [2, 0], True)
    aten.nuclear_norm.dim(f(2, 2, 3), [0, -2])
    for driver in ("gels", "gelsd"):
        aten.linalg_lstsq(tall, f(3), driver=driver)
    aten.linalg_lstsq(fixed(t([[1.0, 2], [2, 4], [3, 6]])), f(3, 1), driver="gelss")
    aten.linalg_pinv.atol_rtol_tensor(tall, atol=torch.tensor(1.8))
    aten.linalg_pinv.default(tall, 0.9)
    aten.linalg_matrix_rank.atol_rtol_float(fixed(tall), rtol=0.9)
    aten.linalg_matrix_rank.default(fixed(tall), 1.8)


def make_calls() -> None:
    systems()
    decompositions()
