"""Calls of special functions, statistics, samplers, grouped rows and CTC, and calls on scalars and empty tensors."""

import math
from math import inf, nan

import torch
from aten_case import aten, b, each, f, fixed, i, p, t, u

F64 = torch.float64


def special_functions() -> None:
    each("digamma special_digamma special_psi special_erfcx special_log_ndtr special_ndtr", t([-2.5, -0.3, 0.4, 7]))
    each("erfinv special_erfinv special_ndtri", u(4))
    each("i0 special_i0 special_i0e special_i1 special_i1e special_bessel_j0 special_bessel_j1", f(3))
    each("special_modified_bessel_i0 special_modified_bessel_i1", f(3))
    each("special_bessel_y0 special_bessel_y1 special_modified_bessel_k0 special_modified_bessel_k1", p(3))
    each("special_scaled_modified_bessel_k0 special_scaled_modified_bessel_k1", p(3))
    aten.digamma(i(3, low=1))
    for order in (0, 1, 4):
        aten.polygamma(order, t([-2.25, 0.3, 40]))
    aten.special_polygamma(2, p(2))
    aten.special_zeta(fixed(t([1.5, 3])), p(2))
    aten.special_zeta.self_scalar(2.5, p(2))
    aten.special_zeta.other_scalar(fixed(t([1.5, 3])), 2)
    each("mvlgamma special_multigammaln", f(3, low=1.5, high=5), 3)
    each("igamma igammac special_gammainc special_gammaincc", fixed(p(3)), p(2, 3))
    aten.special_entr(t([-1, 0, 0.3, 1, 2.0]))
    aten.special_xlog1py(t([0, 0, 2, 2, 1.5]), t([-1, 0.5, 1e-9, -0.5, nan]))
    aten.special_xlog1py.self_scalar(2, p(2))
    aten.special_xlog1py.other_scalar(f(2), 0.5)
    each("logaddexp2 ldexp", f(2, 3), f(3))
    aten.ldexp(f(3), i(3))
    aten.frexp(t([0, -0.3, 1, 7.9999995, 8, 1e30, inf]))
    aten.float_power(p(3), f(3))
    aten.float_power(p(3), 2)
    aten.heaviside(fixed(t([-1.0, 0, 2])), fixed(t([0.5])))
    for name in ("hann", "hamming", "blackman", "bartlett", "kaiser"):
        aten[f"{name}_window"].default(6)
        aten[f"{name}_window"].periodic(5, False, dtype=F64 if name != "kaiser" else None)
    aten.hann_window.default(1)
    aten.bartlett_window.default(0)
    aten.hamming_window.periodic_alpha(4, True, 0.6)
    aten.hamming_window.periodic_alpha_beta(4, True, 0.6, 0.3)
    aten.kaiser_window.beta(5, True, 3.0)


def order_statistics() -> None:
    ties = t([[1, 3, 3, nan, 0, nan], [2, 2, -1, 5, 5, -1]])
    each("cummax cummin nanmedian", ties, 1)
    each("cummax cummin", i(5, 2), 0)
    aten.nanmedian(ties)
    aten.logcumsumexp(t([[-inf, -inf, 1, 2], [0.5, -inf, 1, -inf]]), 1)
    aten.mode(t([[2, 1, 2, 1, 0.0], [3, 4, 5, 5, 3.5]]))
    aten.mode(i(7, 2, low=0, high=3), 0, True)
    aten.msort(f(3, 2))
    for method in ("linear", "lower", "higher", "nearest", "midpoint"):
        aten.quantile(f(2, 5), t([0.1, 0.7]), 1, interpolation=method)
    aten.quantile(f(2, 3), 0.4, None, True)
    aten.quantile(f(3, 2, 2), t([0.25]), -3, True)
    each("quantile nanquantile", t([[1, nan, 4, 2], [3, 0.5, 1, 7]]), 0.3, -1)
    aten.searchsorted(fixed(t([3.0, 1, 2, 2])), fixed(t([[2.0, 0], [9, nan]])), right=True, sorter=t([1, 2, 3, 0]))
    runs = t([[1, 1, 2], [1, 1, 2], [2, 3, 1]])
    aten.unique_consecutive(runs, True, True)
    aten.unique_consecutive(runs, True, True, 0)
    aten.unique_dim_consecutive(runs, 1, True, True)
    aten.nonzero_static(b(2, 3), size=2)
    aten.nonzero_static(t([0, 1, 0]), size=3, fill_value=7)
    aten.bincount(i(0), None, 2)


def statistics() -> None:
    aten.histc(fixed(f(3, 4)), 4)
    aten.histc(fixed(t([-1, 0, 0.5, 2, 3, nan])), 4, 0, 2)
    aten.histc(fixed(t([2.0, 2])), 3)
    aten.histogram(fixed(f(9)), fixed(t([-1, 0, 0.5, 2])), weight=fixed(p(9)), density=True)
    aten.histogram(fixed(f(9)), 3)
    aten.histogram(fixed(f(9)), 2, range=[-1.0, 1.0])
    each("cov corrcoef", f(2, 5))
    aten.cov(f(4), correction=0)
    aten.cov(f(2, 4), fweights=t([1, 2, 3, 1]), aweights=p(4))
    each("trapezoid trapz cumulative_trapezoid", f(2, 4), f(4))
    each("trapezoid cumulative_trapezoid", f(3, 2, 2), f(3, 2, 2), dim=0)
    each("trapezoid cumulative_trapezoid", f(3, 2), dx=0.5, dim=0)
    aten.gradient.scalarint(f(3, 4)).needs_types = True
    aten.gradient.scalarint(f(3, 4), spacing=0.5, dim=0, edge_order=2)
    aten.gradient.tensorarray(f(2, 4), spacing=[t([0, 1, 1.5, 3])], dim=[1], edge_order=2)
    for order in (2.0, 1.0, inf):
        each("pdist _pdist_forward", f(4, 2), order)
    aten.renorm(f(2, 3, 2), 2, 1, 2.0)
    aten.embedding_renorm_(fixed(f(4, 3)), t([[0, 2, 2]]), 1.0, 2.0)


def arrangements() -> None:
    aten.block_diag([f(2, 2), f(3), f()]).is_mixed = True
    aten.kron(f(2, 3), f(2))
    aten.cartesian_prod([f(2), f(3)])
    aten.combinations(f(4), 3)
    aten.combinations(f(2), 2, True)
    for turns in (-1, 0, 1, 2):
        aten.rot90(f(2, 3), turns)
    aten.diagflat(f(2, 1), 1)
    aten.vander(fixed(f(3)), 4)
    aten.linalg_vander(t([[0.0, 2, -1.5]]))
    aten.sum_to_size(f(2, 3, 2), [1, 2])
    aten.dstack([f(2), f(2)])
    for rank in (1, 2, 3):
        aten[f"atleast_{rank}d"].Sequence([f(2), f(3)])
    for x in (f(), f(2), f(2, 1, 1, 2)):
        aten.atleast_3d(x)
    each("vsplit hsplit dsplit", f(2, 2, 2), 2)
    aten.hsplit(f(2, 3), [1])
    aten.put(f(2, 3), t([4, -1]), f(2))
    aten.put(f(2, 3), t([[1, 1]]), f(2), True)
    for reduction in ("prod", "mean", "amax", "amin"):
        aten.index_reduce(f(3, 2), 0, t([0, 2, 0]), f(3, 2), reduction, include_self=reduction != "mean")
    inside = t([True, False, True])
    aten._unsafe_masked_index(f(3, 3), inside, [None, t([1, 5, 0])], 2.0)
    aten._unsafe_masked_index_put_accumulate(f(3), inside, [t([1, 5, 1])], f(3))
    aten.masked_scatter(f(3), b(2, 3), f(6))


def groups() -> None:
    for reduction in ("sum", "mean", "prod", "max", "min"):
        aten.segment_reduce(t([1.0, 3, 3, 0, 2, 2]), reduction, lengths=t([3, 0, 3]), initial=1.5)
    aten.segment_reduce(f(2, 3, 2), "max", offsets=t([[0, 1, 3], [0, 3, 3]]), axis=1)
    indices, private = t([0, 2, 2, 3, 1]), (1, 2, 3)
    for mode in (0, 1, 2):
        aten._embedding_bag(f(4, 2), indices, t([0, 0, 3]), False, mode, False, None, False, 3).private = private
    aten.embedding_bag.default(f(4, 2), indices, t([0, 2, 5]), False, 0, False, f(5), True).private = private
    aten._embedding_bag_forward_only(fixed(f(4, 2)), indices, t([0, 2])).private = private
    # PyTorch's kernel needs rows of 16 bytes.
    ends = t([1, 1, 4], torch.int32)
    for left, right in (((4, 4), (3, 4, 4)), ((4, 4), (4, 4)), ((3, 4, 4), (4, 4))):
        aten._grouped_mm(fixed(f(*left)), fixed(f(*right)), ends).needs_types = True
    aten._grouped_mm(f(4, 4), f(2, 4, 4), t([3, 4], torch.int32)).needs_types = True


def losses() -> None:
    aten.multi_margin_loss(f(3, 4), t([0, 3, 1]), 2, 0.5, fixed(p(4)))
    aten.multi_margin_loss(f(4), t(2), reduction=0)
    aten.multilabel_margin_loss(f(2, 4), t([[3, 0, -1, 1], [1, 1, 2, -1]]), 0)
    aten.multilabel_margin_loss_forward(f(3), t([2, -1, 0]), 1).private = (1,)
    aten.poisson_nll_loss(f(3), t([0.5, 1.5, 4]), True, True, 1e-8, 1)
    update = aten._batch_norm_with_update(f(3, 2), f(2), f(2), fixed(f(2)), fixed(p(2)), 0.1, 1e-5)
    update.private = (3,)

    def scores(*shape: int) -> torch.Tensor:
        return f(*shape).log_softmax(-1).detach().requires_grad_()

    padded, frames, labels = t([[1, 1, 2], [2, -1, -1]]), [5, 3], [3, 1]
    for reduction in (0, 1, 2):
        aten.ctc_loss.IntList(scores(5, 2, 3), padded, frames, labels, 0, reduction)
    aten.ctc_loss.Tensor(scores(5, 3, 3), t([0, 1, 1]), t([5, 0, 2]), t([2, 0, 1]), 2)
    aten.ctc_loss.IntList(scores(4, 3), t([1, 2]), [4], [2], 0, 0)
    for ignores_infinite in (False, True):
        aten.ctc_loss.IntList(scores(3, 2, 3), padded, [3, 2], labels, 0, 1, ignores_infinite)
    masked = scores(3, 1, 3).detach()
    masked[1, 0, 1] = -inf
    aten._ctc_loss.default(masked.requires_grad_(), t([[1]]), [3], [1]).private = (1,)
    aten._ctc_loss.Tensor(scores(5, 2, 3), padded, t(frames), t(labels)).private = (1,)
    for overload, lengths in (("default", ([4], [2])), ("Tensor", (t([4]), t([2])))):
        call = aten._cudnn_ctc_loss[overload](scores(4, 1, 3), t([1, 2], torch.int32), *lengths, 0, True, False)
        call.unfused, call.private = lambda *args: torch._ctc_loss(*args[:5]), (1,)


def samplers() -> None:
    def many(value: float) -> torch.Tensor:
        return torch.full((2000,), value)

    aten._standard_gamma(many(4.0)).moments = (4, 2)
    aten._sample_dirichlet(torch.full((500, 4), 2.0)).moments = (0.25, math.sqrt(0.25 * 0.75 / 9))
    aten._dirichlet_grad(*(fixed(t([x])) for x in (0.01, 2.0, 3.0)))
    aten.poisson(many(3.0)).moments = (3, math.sqrt(3))
    aten.binomial(many(8.0), many(0.25)).moments = (2, math.sqrt(1.5))
    aten.geometric_(many(0.0), 0.6).moments = (1 / 0.6, math.sqrt(0.4) / 0.6)
    aten.log_normal_(many(0.0), 0, 0.2).moments = (math.exp(0.02), math.sqrt(math.expm1(0.04) * math.exp(0.04)))
    # A Cauchy distribution has no moments, but so narrow a one is its median.
    aten.cauchy_(fixed(f(3)), 2, 1e-30)


def corners() -> None:
    scalar, first = t(1.5), t(0)
    calls = each("sum mean amax logsumexp", scalar, [0], True)
    calls += each("prod max argmin median mode cumsum cumprod logcumsumexp cummax softmax sort", scalar, -1)
    calls += each("topk kthvalue", scalar, 1)
    calls += [aten.gather(scalar, 0, first), aten.gather(scalar, 0, t([0, 0])), aten.index_select(scalar, 0, t([0]))]
    calls += [aten.scatter_add(scalar, 0, first, f()), aten.index_add(scalar, 0, t([0]), f())]
    calls += [aten.quantile(scalar, t([0.5]), 0), aten.unfold(scalar, 0, 1, 1), aten.prelu(t(-1.5), f())]
    for call in calls:
        call.needs_types = True
    aten.flatten(f(0, 2, 3), 1)
    aten.flatten(f(2, 3, 0), 0, 1)
    aten.replication_pad1d(f(1, 3), [-3, 4])
    aten.reflection_pad1d(f(1, 4), [-2, 3])
    # The factor leaves the last axis at its size, and each kernel has its own way with that.
    aten.upsample_linear1d.vec(f(1, 1, 5), None, False, [1.15])
    aten.upsample_nearest1d.vec(f(1, 1, 5), None, [1.15])
    aten.upsample_nearest2d.vec(f(1, 1, 2, 5), None, [2.0, 1.15])
    for factors in ([1.15, 1.15], [2.0, 1.15]):
        aten.upsample_bicubic2d.vec(f(1, 1, 2, 5), None, False, factors)
    aten._upsample_bilinear2d_aa.vec(f(1, 1, 2, 5), None, False, [2.0, 1.15])
    aten._upsample_bilinear2d_aa.default(f(1, 1, 3, 6), [4, 3], True)
    aten._upsample_bilinear2d_aa.default(f(1, 1, 3, 6), [3, 3], False, 1.7, 0.9)
    # A negative padding row counts from the end.
    bags = aten.embedding_bag.padding_idx(f(3, 2), t([2, 0, 1]), t([0, 2]), False, 1, False, None, False, -1)
    bags.private = (1, 2, 3)


def make_calls() -> None:
    for calls in (special_functions, order_statistics, statistics, arrangements, groups, losses, samplers, corners):
        calls()
