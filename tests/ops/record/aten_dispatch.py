"""Calls of the kernels and overloads that a dispatch mode sees, and that exported programs seldom hold."""

from math import inf, nan
from typing import Any

import torch
import torch.nn.functional as F
from aten_case import aten, b, each, f, fixed, i, p, t, w
from aten_layers import cell_weights
from torch.nn.attention import SDPBackend, sdpa_kernel

Tensor = torch.Tensor
ops = torch.ops.aten


def attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, scale: float | None) -> Tensor:
    with sdpa_kernel(SDPBackend.MATH):
        return F.scaled_dot_product_attention(query, key, value, mask, scale=scale, enable_gqa=True)


def flash_attention(query: Tensor, key: Tensor, value: Tensor, _: float = 0, is_causal: bool = False) -> Any:
    """Its causal mask ends in the lower right corner."""
    rows, columns = query.size(2), key.size(2)
    seen = torch.ones(rows, columns, dtype=torch.bool).tril(columns - rows if is_causal else columns)
    scores = query @ key.repeat_interleave(query.size(1) // key.size(1), 1).mT / query.size(3) ** 0.5
    return attend(query, key, value, seen, None), scores.detach().masked_fill(~seen, -inf).logsumexp(-1), *[None] * 7


def attention() -> None:
    operands = f(1, 2, 2, 2), f(1, 2, 3, 2), f(1, 2, 3, 2)
    grouped = f(2, 4, 1, 2), f(2, 2, 2, 2), f(2, 2, 2, 2)
    on_cpu = aten._scaled_dot_product_flash_attention_for_cpu
    on_cpu(*grouped)
    on_cpu(*operands, 0.0, True, scale=0.3)
    on_cpu(*operands, attn_mask=fixed(t([[0, -inf, 1], [0.5, 0, -1]])))
    for arguments in (grouped, (*operands, 0.0, True)):
        aten._scaled_dot_product_flash_attention(*arguments).unfused = flash_attention
    causal = torch.ones(2, 3, dtype=torch.bool).tril()
    for name, rest in (("efficient", [None] * 3), ("cudnn", [None] * 8)):
        kernel = aten[f"_scaled_dot_product_{name}_attention"]
        kernel(*operands, f(1, 2, 2, 3), True, scale=0.3).unfused = lambda *x, scale, rest=rest: (
            attend(*x[:4], scale),
            *rest,
        )
        kernel(*operands, None, True, 0.0, True).unfused = lambda *x, rest=rest: (attend(*x[:3], causal, None), *rest)


def cudnn_layers(x: Tensor, weights: list[Tensor], stride: int, _: Any, h: Tensor, c: Tensor, *rest: Any) -> Any:
    mode, _, _, layers, batch_first, dropout, train, both_ways, batch_sizes, _ = rest
    layer = (ops.rnn_relu, ops.rnn_tanh, ops.lstm, ops.gru)[mode]
    common = ([h, c] if mode == 2 else h, weights, stride >= 4, layers, dropout, train, both_ways)
    results = layer.data(x, torch.tensor(batch_sizes), *common) if batch_sizes else layer.input(x, *common, batch_first)
    return (*results, None, None, None)[:5]


def fused_cell(cell: Any, given: Tensor, held: Tensor, state: Tensor, *biases: Tensor) -> Any:
    """The unfused cell, with weights that make `given` of itself and `held` of the square `state`."""
    weights = torch.eye(given.size(1)), torch.linalg.solve(state, held).T
    if cell is ops.lstm_cell:
        return *cell(given, [state, state], *weights, *biases), None
    return cell(given, state, *weights, *biases), None


def recurrent() -> None:
    def cudnn(x: Tensor, weights: list[Tensor], stride: int, *states: Any, mode: int, **options: Any) -> None:
        layers, sizes = options.get("layers", 1), options.get("batch_sizes", [])
        rest = (options.get("batch_first", False), 0.0, True, options.get("both_ways", False), sizes, None)
        call = aten._cudnn_rnn(x, weights, stride, None, *states, mode, 2, int(stride % 2), layers, *rest)
        call.unfused = cudnn_layers

    for mode, gates in ((0, 1), (1, 1), (3, 3)):
        cudnn(f(1, 3, 1), cell_weights(gates, 1)[:2], 2, f(1, 1, 2), None, mode=mode, batch_first=True)
    stacked = [weight for inputs in (1, 1, 4, 4) for weight in cell_weights(4, inputs)]
    cudnn(f(2, 1, 1), stacked, 4, f(4, 1, 2), f(4, 1, 2), mode=2, layers=2, both_ways=True)
    cudnn(f(5, 1), [*cell_weights(4, 1, 1), w(1, 2)], 5, f(1, 2, 1), f(1, 2, 2), mode=2, batch_sizes=[2, 2, 1])

    plain = cell_weights(4, 1)[:2]
    for weights, is_reversed in ((cell_weights(4, 1), False), ([*plain, *(torch.zeros_like(x) for x in plain)], True)):
        options = (is_reversed, [], 2, 2, 1, not is_reversed, is_reversed, is_reversed, True)
        aten.mkldnn_rnn_layer(f(3, 2, 1), *weights, f(2, 2), f(2, 2), *options).private = (3,)

    for name, cell, size in (("lstm", ops.lstm_cell, 8), ("gru", ops.gru_cell, 6)):
        for biases in ((), (f(size), f(size))):
            call = aten[f"_thnn_fused_{name}_cell"](f(2, size), f(2, size), t([[1.0, 0.3], [-0.5, 2]]), *biases)
            call.unfused = lambda *x, cell=cell: fused_cell(cell, *x)


def layers() -> None:
    x, affine, running = f(2, 2, 2), (f(2), f(2)), (fixed(f(2)), fixed(p(2)))
    aten.native_batch_norm(x, *affine, *running, True, 0.1, 1e-3)
    for training in (False, True):
        call = aten.cudnn_batch_norm(x, *affine, *running, training, 0.1, 1e-3)
        call.unfused = lambda *arguments: (*ops.native_batch_norm(*arguments), None)
    aten._fused_rms_norm(f(2, 3), [3], f(3), 1e-3)
    aten._weight_norm_interface(f(2, 3), f(2, 1)).unfused = lambda v, g: (
        torch._weight_norm(v, g),
        v.detach().norm(dim=1, keepdim=True),
    )
    for reduction in (0, 1, 2):
        aten.nll_loss_forward(f(3, 3), t([2, -100, 0]), fixed(p(3)), reduction, -100)
        aten.nll_loss_forward(f(3), t(1), None, reduction, -100).needs_types = True
        aten.nll_loss2d_forward(f(1, 2, 1, 2), t([[[1, 0]]]), None, reduction, 0)
    aten.log_sigmoid_forward(f(3)).private = (1,)
    aten._prelu_kernel(f(2, 2), f(1, 2))
    for name, layer in (("_softmax", F.softmax), ("_log_softmax", F.log_softmax)):
        aten[name](f(2, 2), 0, True).unfused = lambda y, dim, _, layer=layer: layer(y, dim, dtype=torch.float32)
    aten.embedding(f(3, 2), t([1, 0, 1]), -1, True)
    aten.avg_pool2d(f(1, 3, 4), [2, 3], [2, 2], [0, 1], True, False, 5)
    # Three quarters are kept, and scaled by 4/3.
    call = aten._fused_dropout(torch.ones(4000), 0.75)
    call.unfused, call.moments = lambda y, _: (y, y), (1, (1 / 3) ** 0.5)


def linear_algebra() -> None:
    regular = t([[0.1, 2, 0.3], [1.5, 0.2, -0.4], [0.3, -0.5, -2]])
    aten._linalg_solve_ex(regular, f(3))
    aten._linalg_solve_ex(regular, f(2, 1, 3), left=False)
    aten._linalg_det(regular).private = (1, 2)
    aten._linalg_slogdet(regular).private = (2, 3)
    aten._euclidean_dist(f(2, 3), f(3, 3))
    aten._trilinear(f(2, 2), f(2, 2, 3), f(2, 3), [1, 3], [0], [1, 2], [2, 3]).needs_types = True
    for name, operands in (("mm", ()), ("addmm", (f(2),)), ("bmm", ()), ("baddbmm", (f(2),))):
        batch = (1,) if "b" in name else ()
        call = aten[name].dtype(*operands, f(*batch, 2, 3), f(*batch, 3, 2), torch.float32)
        call.unfused, call.needs_types = lambda *x, name=name: getattr(ops, name)(*x[:-1]), True


def movement() -> None:
    aten.as_strided(f(7), [2, 3], [1, 2], 1).needs_types = True
    aten._reshape_alias(f(2, 3), [3, 2], [2, 1])
    aten.lift_fresh_copy(fixed(f(2)))
    aten.unsafe_split_with_sizes(f(3, 2), [1, 2])
    aten.view.dtype(fixed(f(2)), torch.int32).needs_types = True
    aten.diagonal_scatter(f(2, 3), f(2), 1)
    aten.diag_embed(f(2, 2), 1, 2, 0).needs_types = True
    tied = t([[1.0, 3], [1, -2], [0.5, 3]])
    for reduction in ("amax", "amin", "prod"):
        for include_self in (False, True):
            aten.scatter_reduce(
                t([[1.0, 0.5], [2, 2], [4, 4]]),
                0,
                t([[0, 1], [0, 0], [1, 1]]),
                tied,
                reduction,
                include_self=include_self,
            )
    aten.scatter.reduce(fixed(f(3)), 0, t([0, 0]), fixed(f(2)), reduce="multiply")
    aten.scatter.value_reduce(fixed(f(3)), 0, t([0, 0]), 2, reduce="add")
    aten.searchsorted(fixed(t([3.0, 1, 2])), fixed(t([1.5, 3])), sorter=t([1, 2, 0]))
    repeated = t([[3, 1], [0, 3], [3, 1]])
    aten._unique(repeated, True, True)
    aten._unique2(repeated, True, True, True)
    aten._unique2(fixed(t([0.5, -1, 0.5]))).private = (1, 2)
    aten.unique_dim(repeated, 0, True, True, True)


def elements() -> None:
    start, goal = t([1.0, 1, -1, -1, 2, inf, nan, 1]), fixed(t([2.0, 0, 0, -inf, 2, 0, 1, nan]))
    aten.nextafter(start, goal).needs_types = True
    aten.promote_types(torch.int64, torch.float32)
    each("_is_all_true _is_any_true", b(2, 2))
    each("all.dims any.dims", b(2, 2), [])
    each("argmax argmin", f(2, 2), None, True)
    aten.logcumsumexp(f(2, 3), 1)
    for name in ("bitwise_and", "bitwise_or", "bitwise_xor"):
        for call in (aten[name](i(3).int(), i(3)), aten[name](i(3).int(), 6), aten[name](5, i(3))):
            call.needs_types = True
    aten.bitwise_not(i(3)).needs_types = True
    aten.isin(t([1, 2]), 2)
    aten.isin(2, t([1, 2]), invert=True)


def factories() -> None:
    aten.arange.start(2, 5, layout=torch.strided, device=torch.device("cpu"), pin_memory=False).needs_types = True
    for start, end in ((fixed(t(1.0)), 2), (0.5, t(2)), (t(0), fixed(t(1.5)))):
        each("linspace logspace", start, end, 3)
    each("tril_indices triu_indices", 3, 2, -1)
    aten.empty_strided([2, 0], [1, 2])
    aten.new_empty_strided(i(1), [0, 2], [1, 1])


def overloads() -> None:
    each("add.Scalar sub.Scalar rsub.Scalar mul.Scalar div.Scalar copysign.Scalar", f(3), -1.5)
    each("floor_divide.Scalar fmod.Scalar remainder.Scalar xlogy.Scalar_Other", fixed(f(3)), 0.7)
    each("remainder.Scalar_Tensor xlogy.Scalar_Self", 2.5, fixed(p(3)))
    each(
        "eq.Tensor ne.Tensor ge.Tensor gt.Tensor le.Tensor clamp_min.Tensor clamp_max.Tensor",
        t([1.0, 2, 3]),
        t([3.0, 2, 1]),
    )
    aten.div.Scalar_mode(i(3), 2, rounding_mode="floor")
    aten._local_scalar_dense(t(3)).needs_types = True
    aten.all.dim(b(2, 2), 1, True)
    aten._assert_async.default(t(True))
    aten._assert_async.msg(t(True), "unseen")
    aten.bucketize.Scalar(2, t([1, 2, 3]))
    aten.searchsorted.Scalar(t([1, 2, 3]), 2.5)
    aten.index_fill.int_Tensor(f(3), 0, t([2]), f())
    aten.norm.ScalarOpt_dim_dtype(f(2, 2), 3, [1], True, dtype=torch.float64)
    aten.norm.ScalarOpt_dtype(f(3), 1, dtype=torch.float64).needs_types = True
    aten.std_mean.correction(f(2, 3), [1], correction=0)
    aten.upsample_linear1d.default(f(1, 1, 2), [3], False)
    aten.upsample_trilinear3d.default(f(1, 1, 2, 1, 2), [3, 1, 2], True)
    aten.empty.memory_format([0, 2])
    aten.empty_like(i(2, 0))
    aten.new_empty(i(1), [0])


def draws() -> None:
    many, spread = torch.ones(4000), (1 / 12) ** 0.5
    for call, moments in (
        (aten.bernoulli.p(many, 0.2), (0.2, 0.4)),
        (aten.bernoulli.Tensor(many, many / 5), (0.2, 0.4)),
        (aten.normal.float_Tensor(1.0, many * 2), (1, 2)),
        (aten.normal.Tensor_Tensor(many, many * 2), (1, 2)),
        (aten.rand.generator([4000], generator=None), (0.5, spread)),
        (aten.rand_like.generator(many, generator=None), (0.5, spread)),
        (aten.randn.generator([4000], generator=None), (0, 1)),
        (aten.randn_like.generator(many, generator=None), (0, 1)),
        (aten.randint.generator(2, [4000], generator=None), (0.5, 0.5)),
        (aten.randint.low_generator(1, 3, [4000], generator=None), (1.5, 0.5)),
        (aten.randperm.generator(4000, generator=None), (1999.5, 4000 * spread)),
    ):
        call.moments = moments


def make_calls() -> None:
    for family in (attention, recurrent, layers, linear_algebra, movement, elements, factories, overloads, draws):
        family()
