"""Calls of Python's builtins, and of the ATen operators that are no layers."""

import math
import operator
from math import inf, nan

import torch
from aten_case import aten, b, builtin, each, f, fixed, i, p, t, u

F64, I32 = torch.float64, torch.int32
EDGES = [0.0, 0.5, -0.5, 1, -1, 3, -3, 6, 100, -100]


def numbers() -> None:
    binary = {
        "add": operator.add, "sub": operator.sub, "mul": operator.mul, "div": operator.truediv, "max": max, "min": min,
        "floordiv": operator.floordiv, "remainder": operator.mod, "eq": operator.eq, "ne": operator.ne,
        "lt": operator.lt, "le": operator.le, "gt": operator.gt, "ge": operator.ge, "atan2": math.atan2,
    }  # fmt: skip
    for name, python in binary.items():
        builtin(name, python, -7, 2)
        builtin(name, python, 7.5, -2.0)
    for name in ("sqrt", "exp", "expm1", "log", "log1p", "log10", "sin", "cos", "tan", "asin", "acos", "atan", "tanh"):
        builtin(name, getattr(math, name), 0.3)
    for name in ("erf", "floor", "ceil", "fabs", "isnan", "isinf", "isfinite"):
        builtin(name, getattr(math, name), -2.5)
    builtin("add", operator.add, 1, 0.5)
    builtin("pow", math.pow, 2, -2)
    builtin("log", math.log, 8, 2)
    builtin("round", lambda x: float(round(x)), 2.5)
    for x in (-3, 2.7, fixed(t([-2.7]))):
        builtin("Int IntImplicit", int, x)
        builtin("Float FloatImplicit", float, x)
        builtin("Bool", bool, x)
    builtin("neg", operator.neg, 3)
    builtin("abs", abs, -2.5)
    builtin("Float", float, "-inf")
    builtin("is_nonzero", bool, t([0]))
    builtin("item _local_scalar_dense ScalarImplicit", torch.Tensor.item, fixed(t(1.5)))
    aten.item(t([3])).needs_types = True
    for name, python in {"__and__": operator.and_, "__or__": operator.or_, "__xor__": operator.xor}.items():
        builtin(name, python, True, False)
    builtin("__and__", operator.and_, -5, 3)
    builtin("__not__", operator.not_, False)
    builtin("__lshift__", operator.lshift, 3, 4)
    builtin("__rshift__", operator.rshift, -37, 2)
    for bounds in ((2, 9, 1), (2, 9, 3), (9, 2, -2), (9, 2, 1)):
        builtin("__range_length", lambda *bounds: len(range(*bounds)), *bounds)
    builtin("__derive_index", lambda index, start, step: start + index * step, 2, 9, -2)


def lists() -> None:
    for xs, x in (([4, 5, 6], 7), ([t([1]), t([2, 3]), t([4])], t([5]))):
        builtin("len", len, xs)
        builtin("__getitem__ select TupleIndex", operator.getitem, xs, -2)
        for bounds in ((1, None, 1), (None, -1, 1), (None, None, -1), (0, 9, 2)):
            builtin("slice", lambda xs, *bounds: xs[slice(*bounds)], xs, *bounds)
        builtin("add", operator.add, xs, [x])
        builtin("add_ extend", list.extend, xs, [x, x])
        builtin("list copy", list, xs)
        builtin("append", list.append, xs, x)
        builtin("insert", list.insert, xs, -1, x)
        builtin("_set_item", operator.setitem, xs, -1, x)
        builtin("Delete", operator.delitem, xs, 0)
        builtin("pop", list.pop, xs)
        builtin("reverse", list.reverse, xs)
        builtin("clear", list.clear, xs)
    builtin("mul", operator.mul, [1, 2], 2)
    for other in ([1, 2], [1, 3], [1]):
        builtin("eq", operator.eq, [1, 2], other)
    builtin("__contains__", operator.contains, [2, 3], 3)
    for python in (sum, max, min):
        builtin(python.__name__, python, [3, -1, 4])
    for python in (any, all):
        builtin(python.__name__, python, [True, False])


def objects() -> None:
    x = fixed(f(2, 3))
    builtin("format", str.format, "{} of {}", "one", "two")
    builtin("str", str, "word")
    builtin("add", operator.add, "a", "b")
    builtin("eq", operator.eq, "a", "b")
    builtin("len", len, "abc")
    builtin("startswith", str.startswith, "abc", "ab")
    builtin("endswith", str.endswith, "abc", "ab")
    for value in (x, None):
        builtin("__is__", operator.is_, value, None)
        builtin("__isnot__", operator.is_not, value, None)
    builtin("_assert_scalar _assert_async", lambda *_: None, True, "holds")
    builtin("warn", lambda _: None, "careful")
    builtin("sym_constrain_range sym_constrain_range_for_size", lambda _: None, 3)
    builtin("_assert_tensor_metadata", lambda _: None, x)
    builtin("is_grad_enabled", torch.is_grad_enabled)
    builtin("is_autocast_enabled is_autocast_cpu_enabled", torch.is_autocast_enabled)
    builtin("has_torch_function", torch.overrides.has_torch_function, [x])
    for name in ("is_cuda", "is_nested", "is_sparse", "is_quantized", "is_mkldnn", "is_meta", "is_cpu"):
        builtin(name, operator.attrgetter(name), x)
    for name in ("device", "dtype", "shape"):
        builtin(name, operator.attrgetter(name), x)
    builtin("requires_grad", lambda x: x.requires_grad, f(1))
    builtin("type", lambda name: torch.device(name).type, "cpu")
    builtin("layout", lambda _: 0, x)
    builtin("tolist", lambda x, *_: x.tolist(), i(3), 1, 0)
    each("size sym_size dim numel sym_numel is_floating_point is_contiguous is_complex len.Tensor", x)
    each("size.int sym_size.int", x, -1)
    aten.is_floating_point(i(1))


def arithmetic() -> None:
    each("add sub subtract mul multiply div divide true_divide rsub remainder fmod", f(2, 2), f(2))
    each("maximum minimum max.other min.other fmax fmin atan2 arctan2 logaddexp hypot copysign", f(2, 2), f(2))
    each("maximum fmax fmin", t([1.0, nan, 2]), t([1.0, 2, nan]))
    each("add sub rsub", f(2), f(2), alpha=-2)
    each("add_ mul_ div_ pow_.Scalar", p(2), 3)
    # Type promotion: tensors with axes, then scalars, then Python's numbers.
    mixes = [(i(2), 0.1), (i(2).int(), 3), (f(), 0.1), (f(2), t(0.1, F64)), (f(), t(0.1, F64)), (i(2), t(0.1, F64))]
    mixes += [(b(3), b(3)), (b(3), 2), (i(2).int(), t(5)), (i(2).int(), i(2)), (t([0.1], F64), 0.1), (f(2), b(2))]
    for left, right in mixes:
        each("add mul lt", left, right)
    aten.add_(f(2), fixed(t([0.1, 0.2], F64)))
    each("div floor_divide remainder fmod", t([7, -7]), t([2, 3]))
    aten.floor_divide(fixed(f(4)), 0.3)
    for mode in ("floor", "trunc"):
        aten.div(t([7, -7]), 2, rounding_mode=mode)
        aten.div(f(4), f(4), rounding_mode=mode)
    for base, exponent in ((p(3), f(3)), (t(EDGES), 2), (t([0.0, 4]), 0.5), (2, f(2)), (i(3), 2), (t([1, 4]), 0.5)):
        aten.pow(base, exponent)
    each("addcmul addcdiv", f(2), f(2), f(2), value=0.5)
    aten.lerp(f(2), f(2), 0.3)
    aten.lerp(f(2), f(2), u(2))
    each("neg negative abs absolute sign sgn floor ceil round trunc fix frac square positive", t([-1.5, 0, 0.4, 2.5]))
    aten.round(f(3), decimals=1)
    each("clamp clip", t(EDGES), -1, 3)
    aten.clamp(f(4), f(4), None)
    aten.clamp(i(4), None, 0.5)
    each("clamp_min clamp_max", t(EDGES), 1)
    aten.nan_to_num(t([nan, inf, -inf, 1]))
    aten.nan_to_num(t([nan, inf, -inf, 1], F64), 2.0, 3.0)
    each("sqrt rsqrt reciprocal log log2 log10 log1p special_log1p logit special_logit", t([0, 0.25, 0.9, 1, -1]))
    each("exp exp2 expm1 special_expm1 erf special_erf sin cos tan atan arctan sinh cosh tanh asinh arcsinh", f(3))
    each("erfc special_erfc", t([-0.5, 1.5, 4]))
    each("sigmoid special_expit deg2rad rad2deg sinc special_sinc", t([0, 0.3, -100]))
    each("asin arcsin acos arccos atanh arctanh", t([0.3, -1]))
    each("acosh arccosh lgamma special_gammaln", t([1, 2.5]))
    each("sqrt exp sigmoid reciprocal", t([1, 4]))
    aten.logit(t([0, 0.3, 1]), 0.01)
    each("xlogy special_xlogy", t([0.0, 0, 2]), t([0.0, 3, 3]))


def comparisons() -> None:
    each("eq ne not_equal lt less le less_equal gt greater ge greater_equal", t([1.0, 2, 3, nan]), 2)
    each("logical_and logical_or logical_xor", t([0, 0, 2, 3]), t([0.0, 1, 0, 5]))
    each("bitwise_and bitwise_or bitwise_xor __and__ __or__ __xor__ __iand__", b(6), b(6))
    each("logical_not bitwise_not", b(3))
    each("isnan isinf isposinf isneginf isfinite signbit", t([nan, inf, -inf, -0.0, 1]))
    each("isclose allclose", t([1, 2, inf, nan]), t([1.000001, 2.1, inf, nan]), equal_nan=True)
    for other in (t([1, 2]), t([1, 3]), t([1, 2, 3])):
        aten.equal(t([1, 2]), other)
    aten.isin(i(2, 3, low=0, high=4), t([1, 2]))
    for left, right in ((f(2, 2), f(2)), (f(2), 0), (1.0, 2), (i(2), f())):
        aten.where(t([True, False]), left, right)
    each("where nonzero_numpy", b(2, 3))
    aten.masked_fill(f(2, 3), b(3), -inf)
    aten.masked_fill_(f(2, 3), b(2, 3), f())


def creation() -> None:
    aten.to(f(2), F64)
    aten.to(f(2), torch.float32, False, True)
    aten.to(f(2), torch.device("cpu"), torch.int64)
    aten.to.dtype_layout(i(2), dtype=torch.float32, device=torch.device("cpu"))
    each("to.other type_as", i(2), f(1))
    aten._to_copy(f(2), dtype=torch.bool)
    each("alias lift_fresh lift_fresh_copy cpu resolve_conj resolve_neg contiguous clone detach data", f(2))
    builtin("cuda requires_grad_", lambda x: x, f(2))
    each("copy copy_", fixed(f(2, 2)), i(2))
    aten.copy_(f(2, 2), f(2))
    aten.fill_(f(2), 3)
    aten.fill.Tensor(f(2), f())
    aten.zero_(f(2))
    each("zeros ones", [2, 3])
    aten.ones([2], dtype=torch.bool)
    each("zeros_like ones_like", i(2))
    each("new_zeros new_ones", t([1.0], F64), [2, 1])
    builtin("empty", torch.zeros, [2])
    builtin("empty_like", torch.zeros_like, f(2))
    builtin("new_empty", torch.Tensor.new_zeros, i(1), [2])
    for value in (True, 2, 0.1):
        aten.full([2], value)
        builtin("tensor as_tensor", torch.tensor, value)
    aten.full_like(f(2), 0.1, dtype=F64)
    aten.new_full(i(1), [2], 7)
    for bounds in ((4,), (2, 5), (5, 0, -2), (0, 1, 0.3)):
        aten.arange(*bounds)
    aten.arange(3, dtype=torch.float32)
    aten.linspace(-1, 2.5, 4)
    aten.logspace(0, 2, 3)
    aten.eye(2)
    aten.eye(2, 3, dtype=torch.int64)
    builtin("tensor", torch.tensor, [[1.5, 2.0], [3.0, 4.0]])
    builtin("tensor", torch.tensor, [1, 2])
    builtin("NumToTensor", torch.tensor, 3)
    aten.scalar_tensor(2)
    aten.one_hot(t([[2, 0]]), 4)
    aten.one_hot(t([2, 0]))


def random() -> None:
    many, halves = [4000], torch.full([4000], 0.5)
    uniform, normal = (0.5, 12**-0.5), (0, 1)
    aten.rand(many).moments = aten.rand_like(halves).moments = uniform
    aten.randn(many, dtype=F64).moments = aten.randn_like(halves).moments = normal
    aten.uniform_(halves, -1, 3).moments = (1, 4 * uniform[1])
    aten.normal_(halves, 1, 2).moments = aten.normal_functional(halves, 1, 2).moments = (1, 2)
    aten.normal(halves, 2.0).moments = aten.normal(0.5, 2, many).moments = (0.5, 2)
    aten.exponential_(halves, 2).moments = (0.5, 0.5)
    aten.randint(2, many).moments = aten.bernoulli(halves).moments = (0.5, 0.5)
    aten.randint(-1, 2, many).moments = (0, (2 / 3) ** 0.5)
    aten.bernoulli_(halves, 0.1).moments = (0.1, 0.3)
    aten.randperm(100).moments = (49.5, (9999 / 12) ** 0.5)
    aten.multinomial(t([9.0, 1]), 4000, True).moments = (0.1, 0.3)
    aten.multinomial(torch.ones(2000, 2), 1).moments = (0.5, 0.5)
    for call in each("dropout dropout_ native_dropout feature_dropout", halves.reshape(2, -1, 1), 0.2, True):
        call.moments = (0.5, 0.25)
    each("dropout feature_dropout alpha_dropout feature_alpha_dropout", f(1, 2), 0.2, False)


def reductions() -> None:
    ties = t([[1.0, 3, 3], [0, 0, 0]])
    each("sum mean prod max min argmax argmin var std any all count_nonzero.default median aminmax", fixed(ties))
    each("sum mean prod max min var std nansum nanmean amax amin median var_mean std_mean", f(2, 3))
    each("sum mean amax amin logsumexp special_logsumexp var std any all count_nonzero", ties, [-1])
    each("sum mean amax logsumexp any", f(2, 1, 2), [0, 2], True)
    each("max.dim min.dim argmax argmin prod.dim_int any.dim median.dim", t([[1.0, 3, 3], [2, 0, 5]]), 1, True)
    each("max.dim min.dim cumsum cumprod", ties, -1)
    each("max.dim median.dim", t([[1, nan, 3]]), 1)
    each("max median", t([1.0, 3, 3]))
    each("sum prod", i(3).int())
    aten.sum(b(2, 3), [1])
    aten.sum(f(3), dtype=F64)
    aten.cumsum(b(4), 0)
    each("nansum nanmean", t([[1, nan, 2], [3, 4, 5]]), [1])
    each("var std", f(2, 3), False)
    each("var std var_mean", f(2, 3), [0], correction=0, keepdim=True)
    aten.diff(f(2, 4), 2, 1, f(2, 1))
    aten.topk(f(2, 5), 2)
    aten.topk(f(4, 2), 3, 0, False)
    each("sort argsort", f(2, 3), 0, True)
    each("sort argsort", i(20).float().requires_grad_(), stable=True)
    aten.kthvalue(f(2, 4), 2)
    aten.searchsorted(t([1.0, 2, 4]), t([[2.0, 5], [0, 3]]))
    aten.searchsorted(t([[1, 2], [3, 4]]), t([[2], [3]]), right=True)
    aten.bucketize(t([2, 0]), t([1, 2, 4]))
    for order in (2, 1, 0, 3, inf, -inf):
        aten.linalg_vector_norm(t([[1.0, -3, 3], [0, 0, 0]]), order, [1])
    each("linalg_vector_norm norm linalg_norm linalg_matrix_norm", f(2, 2))
    aten.norm(f(2, 2), 1, [0], True)
    aten.frobenius_norm(f(2, 2), [0, 1])
    for order in (1, -inf, "fro"):
        each("linalg_matrix_norm linalg_norm", f(2, 3), order)
    aten.linalg_norm(f(3), 3)
    each("dist cosine_similarity pairwise_distance cdist", f(2, 3), f(2, 3))
    aten.cosine_similarity(t([[0.0, 0]]), f(1, 2), 1, 0.01)
    aten.cdist(t([[1.0, 2]]), t([[1.0, 2], [0, 4]]))
    aten._cdist_forward(f(1, 2), f(2, 2), 1, None)
    aten.norm_except_dim(f(2, 3, 2), 2, 1)
    aten._weight_norm(f(2, 3), f(2, 1))


def shapes() -> None:
    each("view _unsafe_view reshape view_copy", f(2, 3), [3, -1])
    each("view_as reshape_as", f(2, 2), i(4))
    for axes in ((), (1,), (0, 1), (-2,), (1, 1)):
        aten.flatten(f(2, 1, 2), *axes)
    each("ravel squeeze t numpy_T mT mH adjoint atleast_1d atleast_2d flipud fliplr", f(3, 1))
    each("atleast_1d atleast_2d flatten t", f())
    aten.unflatten(f(2, 4), -1, [2, -1])
    for dim in (0, 1, [0, -1]):
        aten.squeeze(f(2, 1, 1), dim)
    aten.unsqueeze(f(2), -1)
    each("transpose swapdims swapaxes", f(1, 2, 3), -1, 1)
    aten.permute(f(1, 2, 3), [-1, 0, 1])
    for source, destination in ((0, 2), (2, 0), (-1, 1), (0, -2), (-3, -1), (-1, -2)):
        aten.movedim(f(2, 3, 1), source, destination)
    aten.moveaxis(f(2, 3, 1), [0, 1], [2, 0]).needs_types = True
    each("expand broadcast_to", f(2, 1), [2, -1, 2])
    aten.expand_as(f(2), i(2, 2))
    aten.repeat(f(2), [2, 2])
    aten.tile(f(2, 1), [2])
    aten.broadcast_tensors([f(2, 1), i(3)])
    aten.meshgrid([f(2), f(3)], indexing="ij")
    aten.meshgrid([f(2), f(3)], indexing="xy")
    aten.select(f(2, 3), 1, -1)
    for bounds in ((), (1, 1), (-1, None, -1), (1, 0, 9, 2), (0, 3, 1)):
        aten.slice.Tensor(f(2, 3), *bounds)
    aten.narrow(f(4), 0, -2, 2)
    aten.select_scatter(f(2, 3), f(2), 1, 1)
    aten.slice_scatter(f(4), f(2), 0, 1, None, 2)
    aten.unfold(f(5, 2), 0, 2, 3)
    each("diagonal linalg_diagonal diag triu tril", f(2, 3))
    each("diagonal diag triu tril", f(3, 2), -1)
    aten.diagonal(f(3, 2, 2), 1, -1, 0)
    each("diag diag_embed", f(2), 1)
    aten.diag_embed(f(2, 2), -1)
    aten.fill_diagonal_(f(2, 3), 5)
    aten.flip(f(2, 3), [0, -1])
    aten.roll(f(2, 3), [1, -1], [0, 1])
    aten.roll(f(2, 3), [2])
    each("cat concat concatenate stack", [f(2, 1), f(2, 1)], -1)
    aten.cat([f(1), i(2)]).is_mixed = True
    aten.cat([torch.empty(0), f(2, 2)], 1).is_mixed = True
    each("hstack vstack row_stack column_stack", [f(2), f(2)])
    aten.hstack([f(2, 1), f(2, 2)])
    each("split.Tensor unsafe_split chunk unsafe_chunk tensor_split.sections", f(2, 5), 3, 1)
    each("split.sizes split_with_sizes tensor_split.indices", f(4), [1, 3])
    aten.unbind(f(2, 3), 1)


def indexing() -> None:
    rows, mask = t([2, 0]), t([[True, False], [True, True], [False, False]])
    for indices in ([rows], [None, t([[1], [0]])], [rows, None, t([[1], [-1]])], [mask], [None, mask[:2]], [t(1)]):
        aten.index.Tensor(f(3, 2, 2), indices)
        aten.index_put_(f(3, 2, 2), indices, f())
    aten._unsafe_index.Tensor(f(3), [rows])
    each("index_put _unsafe_index_put _index_put_impl_", f(3, 2), [t([2, 2])], f(2, 2), True)
    aten.index_put(f(3, 2), [mask], f(3))
    aten.index_select(f(2, 3), 1, rows)
    aten.index_add(f(2, 3), 1, t([2, 2]), f(2, 2), alpha=2)
    aten.index_copy(f(3, 2), 0, rows, f(2, 2))
    aten.index_fill(f(2, 3), -1, rows, 5)
    aten.gather(f(2, 3), 1, t([[2, 2]]))
    aten.take(f(2, 2), rows)
    aten.take_along_dim(f(2, 3), t([[2, 0]]), 1)
    aten.take_along_dim(f(2, 3), t([[5, 0]]))
    aten.scatter(f(2, 3), 1, t([[2, 0]]), f(1, 2))
    aten.scatter(fixed(f(2, 3)), 1, t([[2, 0]]), fixed(f(2, 3)), reduce="add")
    aten.scatter_(f(2, 3), 0, t([[1, 0]]), 1)
    aten.scatter_add(f(3), 0, t([2, 2]), f(2))
    for reduction in ("sum", "mean"):
        for includes in (True, False):
            aten.scatter_reduce(f(3), 0, t([2, 2, 0]), f(3), reduction, include_self=includes)
    aten.embedding(f(3, 2), t([[2, 0, 2]]))
    aten.embedding(f(3, 2), t([2, 0, 2]), 0)
    aten.repeat_interleave(f(2, 2), 2)
    aten.repeat_interleave(f(3, 2), t([2, 0, 1]), 0)
    aten.repeat_interleave(t([0, 2, 1]))
    aten.bincount(t([2, 0, 2]))
    aten.bincount(t([1, 1]), fixed(f(2)), 3)
    each("nonzero argwhere", mask)
    aten.masked_select(f(3, 2), mask[0])
    aten.masked_scatter(f(3, 2), mask, f(2, 2))


def make_calls() -> None:
    for family in (numbers, lists, objects, arithmetic, comparisons, creation, random, reductions, shapes, indexing):
        family()
