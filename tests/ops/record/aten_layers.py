"""Calls of the ATen operators that layers and losses are made of."""

from math import inf

import torch
from aten_calls import EDGES
from aten_case import aten, b, each, f, fixed, p, t, u, w


def activations() -> None:
    each("relu relu_ relu6 selu silu mish hardswish hardsigmoid log_sigmoid gelu softplus", t(EDGES))
    each("leaky_relu rrelu elu celu hardtanh hardshrink softshrink", t(EDGES))
    each("leaky_relu elu celu hardshrink softshrink", f(4), 0.7)
    aten.elu(f(4), 2, 3, 0.5)
    aten.gelu(f(4), approximate="tanh")
    aten.softplus(f(6), 2, 1)
    aten.hardtanh(f(4), 0, 0.5)
    aten.threshold(t(EDGES), 1, 7)
    aten.prelu(f(1, 2, 2), f(2))
    aten.prelu(f(3), f(1))
    aten.glu(f(2, 4))
    each("softmax log_softmax special_softmax _safe_softmax", t([[1, 2, -inf], [-inf] * 3]), -1)
    aten.special_log_softmax(f(2, 2), 0, dtype=torch.float64)
    each("_softmax _log_softmax", f(2, 2), 0, False)


def linear_algebra() -> None:
    for left, right in ((f(2), f(2)), (f(2), f(2, 2, 1)), (f(2, 1, 2), f(2)), (f(2, 1, 2), f(2, 2))):
        aten.matmul(left, right)
    each("mm linalg_matmul inner linalg_vecdot", f(2, 2), f(2, 2))
    each("dot vdot outer ger linalg_cross", f(3), f(3))
    aten.cross(f(3, 2), f(3, 2), 0)
    aten.mv(f(2, 3), f(3))
    aten.bmm(f(2, 1, 2), f(2, 2, 2))
    for x in (f(2), f(2, 1, 2)):
        aten.linear(x, f(3, 2), f(3))
    aten.linear(f(2, 2), f(2)).needs_types = True
    aten.addmm(f(2), f(2, 3), f(3, 2), beta=0.5, alpha=2)
    aten.addmv(f(2), f(2, 3), f(3), beta=0)
    aten.addr(f(2, 2), f(2), f(2))
    each("baddbmm addbmm", f(1, 2), f(2, 1, 2), f(2, 2, 2), alpha=2)
    aten.einsum("bi, ij -> jb", [f(2, 3), f(3, 2)])
    aten.tensordot(f(2, 3, 2), f(2, 1, 2), [0, -1], [2, 0])
    aten.bilinear(f(2, 2), f(2, 3), f(2, 2, 3), f(2))
    aten.trace(f(2, 3))
    regular = t([[0.1, 2, 0.3], [1.5, 0.2, -0.4], [0.3, -0.5, -2]])
    definite = t([[4, 1, 0.5], [1, 3, -1], [0.5, -1, 2]])
    each("inverse linalg_inv linalg_inv_ex det linalg_det slogdet linalg_slogdet logdet", regular)
    aten.det(fixed(t([[1.0, 2], [2, 4]])))
    for power in (3, 0, -2):
        each("matrix_power linalg_matrix_power", regular, power)
    aten.linalg_solve(regular, f(3))
    aten.linalg_solve(regular, f(2, 1, 3), left=False)
    aten.linalg_solve_triangular(definite, f(3, 1), upper=True)
    aten.linalg_solve_triangular(definite, f(3, 1), upper=False, unitriangular=True)
    each("linalg_cholesky linalg_cholesky_ex", definite)
    aten.linalg_cholesky(definite, upper=True)
    aten.cholesky_solve(f(3, 1), fixed(definite).tril())


def windows() -> None:
    for rank in (1, 2, 3):
        sizes, two, one = [3, 2, 2][:rank], [2] * rank, [1] * rank
        each(f"conv{rank}d conv_transpose{rank}d", f(1, 1, *sizes), f(1, 1, *two), f(1), two, one)
        each(f"max_pool{rank}d max_pool{rank}d_with_indices avg_pool{rank}d", f(1, 2, *sizes), two)
        each(f"adaptive_avg_pool{rank}d adaptive_max_pool{rank}d", f(1, 1, *sizes), two)
        each(f"reflection_pad{rank}d replication_pad{rank}d", f(1, 1, *sizes), [1, 0] * rank)
        each(f"upsample_nearest{rank}d _upsample_nearest_exact{rank}d", f(1, 1, *sizes), [4, 1, 3][:rank])
        name = ["upsample_linear1d", "upsample_bilinear2d", "upsample_trilinear3d"][rank - 1]
        aten[name].vec(f(1, 1, *sizes), None, rank == 2, [1.5] * rank)
    aten.conv1d(f(4, 5), f(2, 2, 2), None, [1], [0], [2], 2)
    aten.conv2d.padding(f(1, 1, 3, 3), f(1, 1, 2, 3), padding="same")
    aten._convolution_mode(f(1, 1, 3), f(1, 1, 2), None, [1], "valid", [1], 1)
    aten.conv_transpose1d(f(2, 2), f(2, 1, 2), None, [3], [0], [1], 2, [2])
    aten.convolution(f(1, 1, 2), f(1, 2, 2), f(2), [2], [0], [1], True, [1], 1)
    aten._convolution(f(1, 1, 3), f(1, 1, 2), None, [1], [1], [1], False, [0], 1, False, False, True, True)
    aten.im2col(f(1, 2, 3, 3), [2, 2], [1, 2], [1, 0], [2, 1])
    aten.max_pool2d(t([[[1.0, 1, 0], [1, 0, 2], [3, 3, 3]]]), [2, 2], [2, 2], [0, 0], [1, 1], True)
    aten.avg_pool2d(f(1, 4, 3), [3, 2], [2, 2], [1, 0], True, False)
    aten.avg_pool1d(f(1, 4), [3], [2], [1], True)
    each("adaptive_avg_pool2d _adaptive_avg_pool2d", f(2, 2, 3), [1, 1])
    aten._adaptive_avg_pool3d(f(1, 2, 1, 3), [1, 2, 2])
    for mode in ("constant", "reflect", "replicate", "circular"):
        aten.pad(f(1, 1, 3), [2, 1], mode)
    aten.constant_pad_nd(f(2, 3), [-1, 1, 1, 0], 0.5)
    aten.upsample_nearest2d.vec(f(1, 1, 2, 3), None, [2.0, 1.7])
    aten.upsample_bilinear2d.vec(f(1, 1, 2, 3), [3, 2], False, None)
    aten.upsample_bilinear2d(f(1, 1, 2, 2), [3, 5], False, 1.7, 2.5)
    for aligns in (False, True):
        aten.upsample_bicubic2d(f(1, 1, 2, 3), [3, 4], aligns)
    aten.pixel_shuffle(f(1, 4, 1, 2), 2)
    aten.pixel_unshuffle(f(1, 2, 4), 2)
    aten.channel_shuffle(f(1, 6, 1), 2)


def normalizations() -> None:
    x, affine, running = f(2, 2, 2), (f(2), f(2)), (fixed(f(2)), fixed(p(2)))
    for training in (False, True):
        aten.batch_norm(x, *affine, *running, training, 0.1, 1e-3, True)
        aten.instance_norm(x, *affine, *running, training, 0.1, 1e-3, True)
    aten.batch_norm(f(3, 2), None, None, None, None, True, 0.1, 1e-3, True)
    each("native_batch_norm _native_batch_norm_legit", x, *affine, *running, False, 0.1, 1e-3)
    aten._native_batch_norm_legit(x, *affine, True, 0.1, 1e-3)
    aten._native_batch_norm_legit_no_training(x, *affine, *running, 0.1, 1e-3)
    aten._native_batch_norm_legit_functional(x, *affine, *running, True, 0.1, 1e-3)
    aten.layer_norm(f(2, 3), [3], f(3), f(3))
    each("layer_norm rms_norm", x, [2, 2])
    aten.native_layer_norm(fixed(f(2, 3)), [3], None, None, 1e-3)
    aten.rms_norm(f(2, 3), [3], f(3), 1e-3)
    aten.group_norm(f(1, 4, 2), 2, f(4), f(4))
    aten.native_group_norm(x, None, None, 2, 2, 2, 1, 1e-3)


def losses() -> None:
    signs = fixed(t([1.0, -1, 1, -1]))
    for reduction in (0, 1, 2):
        each("mse_loss l1_loss smooth_l1_loss huber_loss", f(4), f(4), reduction)
        for scores, target in ((f(3, 3), t([2, -100, 0])), (f(2, 3, 1), t([[1], [0]]))):
            each("nll_loss_nd cross_entropy_loss", scores, target, fixed(p(3)), reduction)
        aten.cross_entropy_loss(f(3, 3), t([2, 1, 0]), fixed(p(3)), reduction, 1, 0.2)
        aten.cross_entropy_loss(f(2, 3), u(2, 3), fixed(p(3)), reduction, label_smoothing=0.2)
    aten.nll_loss(f(2, 3), t([2, 0]))
    aten.nll_loss2d(f(1, 2, 1, 2), t([[[1, 0]]]))
    aten.cross_entropy_loss(f(3), t(1), None, 0).needs_types = True
    each("smooth_l1_loss huber_loss", t([0.0, 0.5, 2, -3]), t([0.0] * 4), 1, 0.5)
    aten.binary_cross_entropy(t([0, 0.3, 1, 1]), fixed(t([1.0, 0.5, 1, 0])), fixed(p(4)), 0)
    aten.binary_cross_entropy_with_logits(t([-100, 0.3, 100]), u(3))
    aten.binary_cross_entropy_with_logits(f(3), u(3), fixed(p(3)), fixed(p(3)))
    aten.kl_div(f(3), t([0, 0.4, 0.6]), 2)
    aten.kl_div(f(3), f(3), log_target=True)
    for logs in (False, True):
        aten.poisson_nll_loss(p(3), p(3), logs, False, 1e-8, 1)
    each("soft_margin_loss hinge_embedding_loss", f(4), signs)
    aten.margin_ranking_loss(f(4), f(4), signs, 0.5)
    aten.cosine_embedding_loss(f(4, 2), f(4, 2), signs, -0.5)
    aten.triplet_margin_loss(f(3, 2), f(3, 2), f(3, 2), swap=True)


def cell_weights(gates: int, inputs: int, hidden: int = 2) -> list[torch.Tensor]:
    return [w(gates * 2, inputs), w(gates * 2, hidden), w(gates * 2), w(gates * 2)]


def recurrent() -> None:
    for name, gates in (("rnn_tanh", 1), ("rnn_relu", 1), ("gru", 3)):
        aten[f"{name}_cell"](f(2, 1), f(2, 2), *cell_weights(gates, 1))
        aten[name].input(f(1, 3, 1), f(1, 1, 2), cell_weights(gates, 1)[:2], False, 1, 0.0, False, False, True)
    aten.lstm_cell(f(2, 1), [f(2, 2), f(2, 2)], *cell_weights(4, 1))
    layers = [weight for inputs in (1, 1, 4, 4) for weight in cell_weights(4, inputs)]
    aten.lstm.input(f(3, 1, 1), [f(4, 1, 2), f(4, 1, 2)], layers, True, 2, 0.5, False, True, False)
    projected = [*cell_weights(4, 1, 1), w(1, 2)]
    aten.lstm.input(f(2, 2, 1), [f(1, 2, 1), f(1, 2, 2)], projected, True, 1, 0.0, False, False, False)
    lengths, batch_sizes = t([3, 2, 2]), t([3, 3, 1])
    aten._pack_padded_sequence(f(3, 4, 1), lengths, True)
    aten._pad_packed_sequence(f(7, 1), batch_sizes, True, -1.0, 4)
    both_ways = [*cell_weights(4, 1), *cell_weights(4, 1)]
    aten.lstm.data(f(7, 1), batch_sizes, [f(2, 3, 2), f(2, 3, 2)], both_ways, True, 1, 0.0, False, True)
    aten.gru.data(f(7, 1), batch_sizes, f(1, 3, 2), cell_weights(3, 1), True, 1, 0.0, False, False)


def attention() -> None:
    operands = f(1, 2, 2, 2), f(1, 2, 3, 2), f(1, 2, 3, 2)
    aten.scaled_dot_product_attention(*operands)
    aten.scaled_dot_product_attention(*operands, is_causal=True, scale=0.3)
    aten.scaled_dot_product_attention(*operands, f(2, 3))
    aten.scaled_dot_product_attention(*operands, t([[True, False, True], [False] * 3]))
    aten.scaled_dot_product_attention(f(1, 4, 1, 2), *operands[1:], enable_gqa=True)
    # PyTorch has no gradient of the fused two.
    x, weights = fixed(f(2, 3, 4)), [fixed(w(*sizes)) for sizes in ((12, 4), (12,), (4, 4), (4,))]
    padding = t([[False, False, True], [False] * 3])
    aten._native_multi_head_attention(x, x, x, 4, 2, *weights)
    aten._native_multi_head_attention(x, x, x, 4, 2, *weights, padding, True, False, 1)
    rest = [fixed(w(*sizes)) for sizes in ((4,), (4,), (4,), (4,), (3, 4), (3,), (4, 3), (4,))]
    aten._transformer_encoder_layer_fwd(x, 4, 2, *weights, False, False, 1e-5, *rest)
    aten._transformer_encoder_layer_fwd(x, 4, 2, *weights, True, True, 1e-5, *rest, b(3, 3).triu(1), 0)


def warps() -> None:
    each("_upsample_bilinear2d_aa _upsample_bicubic2d_aa", f(1, 1, 2, 5), [3, 2], False)
    for mode in range(3):
        each("grid_sampler grid_sampler_2d", f(1, 1, 2, 3), f(1, 1, 2, 2), mode, 2 - mode, mode == 1)
    aten.grid_sampler_3d(f(1, 1, 2, 2, 2), f(1, 1, 1, 2, 3), 0, 1, False)
    aten.affine_grid_generator(f(1, 2, 3), [1, 1, 2, 3], False)
    for columns in (f(1, 4, 2), f(4, 2)):
        aten.col2im(columns, [2, 3], [2, 2], [1, 2], [1, 0], [2, 1])
    aten.max_unpool2d(f(2, 1, 2), t([[[1, 6]], [[4, 3]]]), [2, 4])
    aten.max_unpool3d(f(1, 1, 1, 1, 2), t([[[[[1, 2]]]]]), [1, 1, 4], [1, 1, 2], [0, 0, 0])


def make_calls() -> None:
    for family in (activations, linear_algebra, windows, normalizations, losses, recurrent, attention, warps):
        family()
    aten.matrix_H(f(2, 3))
