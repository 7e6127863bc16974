"""Cases for reductions, and for the layers of networks."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from math import inf, nan
from typing import Any

import torch
import torch.nn.functional as F
from case import EDGE_ROWS, Case, and_empty, at_edges, exploded, f32, flags, floats, i32, i64, integers, positive

REDUCTIONS: dict[str, Callable[..., Any]] = {
    "reduce_sum": torch.sum,
    "reduce_mean": torch.mean,
    "reduce_prod": torch.prod,
    "reduce_max": torch.amax,
    "reduce_min": torch.amin,
    "reduce_l1": lambda x, axis: torch.linalg.vector_norm(x, 1, axis),
    "reduce_l2": lambda x, axis: torch.linalg.vector_norm(x, 2, axis),
    "reduce_sum_square": lambda x, axis: (x * x).sum(axis),
    "reduce_log_sum": lambda x, axis: x.sum(axis).log(),
    "reduce_log_sum_exp": torch.logsumexp,
}


def reductions() -> Iterator[Case]:
    for op, equal in REDUCTIONS.items():
        case = Case(op, [positive(3, 4), i64([-1])], lambda x, _, f=equal: f(x, 1), {"keepdims": 0})
        yield from and_empty(case)
        if op == "reduce_prod":
            # One zero anywhere changes PyTorch's formula for every row.
            yield from (at_edges(case, f32([row]), i64([1])) for row in EDGE_ROWS)
        else:
            yield at_edges(case, f32(EDGE_ROWS), i64([1]))
        yield exploded(at_edges(case, f32(EDGE_ROWS[:4]), i64([1])))
        yield Case(op, [positive(2, 3, 2), i64([2, 0])])
        yield Case(op, [positive(2, 3)], attributes={"keepdims": 0})
        yield Case(op, [positive(3), i64([])], attributes={"noop_with_empty_axes": 1})
        over_nothing = Case(op, [floats(2, 0), i64([1])], case.torch, {"keepdims": 0}, smooth=False)
        yield replace(over_nothing, torch=None) if op in ("reduce_max", "reduce_min") else over_nothing
    for op in ("reduce_sum", "reduce_mean", "reduce_prod", "reduce_max", "reduce_min", "reduce_l1"):
        yield Case(op, [i32(integers(24, 3)), i64([1])])
    for op in ("reduce_max", "reduce_min"):
        yield Case(op, [flags(35, 2), i64([1])])
        whole = Case(op, [floats(2, 3)], getattr(torch, op.removeprefix("reduce_")), {"keepdims": 0})
        yield from (at_edges(whole, f32(row)) for row in EDGE_ROWS)
        yield exploded(whole)
    yield Case("reduce_sum", [floats()])


def orderings() -> Iterator[Case]:
    for op in ("argmax", "argmin"):
        case = Case(op, [floats(3, 4)], lambda x, op=op: getattr(x, op)(1), {"axis": -1, "keepdims": 0})
        yield from and_empty(case)
        yield at_edges(case, f32(EDGE_ROWS))
        yield Case(op, [i32(integers(9, 8, low=0, high=3))], attributes={"select_last_index": 1})

    running = Case("cumsum", [floats(3, 4), i64(1)], lambda x, _: x.cumsum(1))
    yield from and_empty(running)
    yield at_edges(running, f32(EDGE_ROWS[:-1]), i32(-1))
    for exclusive, reverse in [(1, 0), (0, 1), (1, 1)]:
        attributes = {"exclusive": exclusive, "reverse": reverse}
        yield from and_empty(Case("cumsum", [floats(3, 2), i64(0)], attributes=attributes))
    yield Case("cumsum", [integers(70), i64(0)])

    for largest in (0, 1):
        attributes = {"largest": largest}
        top = Case("top_k", [floats(2, 5), i64([3])], lambda x, k, s=largest: x.topk(k, 1, s == 1), attributes, 2)
        yield from and_empty(top)
        yield at_edges(top, f32([[1, nan, -inf, inf, 0]]), i64([5]))
        yield Case("top_k", [integers(6, 2, low=0, high=3), i64([4])], None, {"axis": 0, **attributes}, 2)
    yield Case("top_k", [floats(2, 3), i64([0])], outputs=2)


def softmaxes() -> Iterator[Case]:
    for op in ("softmax", "log_softmax"):
        case = Case(op, [floats(3, 4)], lambda x, op=op: getattr(x, op)(-1))
        yield from and_empty(case)
        yield at_edges(case, f32(EDGE_ROWS))
        yield exploded(case)
        yield Case(op, [floats(2, 3, 2)], lambda x, op=op: getattr(x, op)(1), {"axis": 1})


def products() -> Iterator[Case]:
    yield from and_empty(Case("matmul", [floats(2, 3), floats(3, 4)], torch.matmul))
    shapes = [([3], [3]), ([3], [2, 3, 2]), ([2, 2, 3], [3]), ([2, 1, 2, 3], [3, 3, 1]), ([2, 0], [0, 3])]
    for left, right in [*shapes, ([2, 2, 3], [3, 2]), ([2, 3], [2, 3, 2])]:
        yield Case("matmul", [floats(*left), floats(*right)], torch.matmul)
    yield Case("matmul", [f32(EDGE_ROWS[:-1]), f32([[0, 1], [1, 1], [2, -1], [0, 3]])], torch.matmul, smooth=False)
    yield Case("matmul", [integers(9, 8), integers(8, 2)], torch.matmul)

    yield from and_empty(Case("gemm", [floats(2, 3), floats(4, 3), floats(4)], F.linear, {"transB": 1}))
    scaled = {"alpha": 0.5, "beta": -2.0, "transA": 1}
    operands = [floats(3, 2), floats(3, 4), floats(2, 1)]
    yield Case("gemm", operands, lambda a, b, c: torch.addmm(c, a.T, b, beta=-2, alpha=0.5), scaled)
    yield Case("gemm", [floats(2, 3), floats(3, 2)], torch.mm)
    for rows in (floats(3), floats(2, 2, 3)):
        # Newer than ONNX Runtime.
        yield Case("gemm", [rows, floats(4, 3), floats(4)], F.linear, {"transB": 1}, smooth=False)
    unread = [floats(2, 3), floats(3, 2), f32(nan)]
    yield Case("gemm", unread, lambda a, b, c: torch.addmm(c, a, b, beta=0), {"beta": 0.0}, smooth=False)

    equations = {
        "ij,jk->ik": [[2, 3], [3, 2]],
        "i,j->ij": [[2], [0]],
        "bij, bkj -> kbi": [[2, 2, 3], [2, 4, 3]],
        "i,i": [[3], [3]],
        "ba": [[2, 3]],
        "ii": [[3, 3]],
        "iji->ij": [[3, 2, 3]],
        "...ij,...j->...i": [[2, 1, 2, 3], [1, 3, 3]],
        "i...,i...": [[2, 3], [2, 1]],
        "bi,oij,bj->bo": [[2, 3], [2, 3, 2], [2, 2]],
        "ij,k->i": [[2, 3], [2]],
        "ij,ij->ij": [[2, 3], [2, 3]],
        ",i->i": [[], [3]],
    }
    for equation, sizes in equations.items():
        inputs = [floats(*shape) for shape in sizes]
        yield Case("einsum", inputs, lambda *xs, e=equation: torch.einsum(e, *xs), {"equation": equation})
    for equation in ("bA,...b", "...ij,...j"):
        inputs = [floats(2, 2), floats(3, 2)]
        yield Case("einsum", inputs, lambda *xs, e=equation: torch.einsum(e, *xs), {"equation": equation}, smooth=False)


def convolutions() -> Iterator[Case]:
    image = floats(2, 2, 4, 5)
    plain = Case("conv", [image, floats(3, 2, 3, 2), floats(3)], F.conv2d, {"kernel_shape": [3, 2]})
    yield from and_empty(plain)
    yield replace(
        plain,
        torch=lambda x, w, b: F.conv2d(x, w, b, stride=(2, 1), padding=(1, 2), dilation=(1, 3)),
        attributes={"strides": [2, 1], "pads": [1, 2, 1, 2], "dilations": [1, 3]},
    )
    yield Case("conv", [floats(2, 4, 5), floats(6, 2, 2)], lambda x, w: F.conv1d(x, w, groups=2), {"group": 2})
    yield Case("conv", [floats(1, 1, 3, 3, 4), floats(2, 1, 2, 1, 3)], F.conv3d)
    yield Case("conv", [floats(1, 1, 5), floats(1, 1, 3)], attributes={"pads": [2, 0]})
    yield Case("conv", [f32([[[1, inf, 0, 2, 3, nan, 1]]]), f32([[[0, 1]]])], F.conv1d, smooth=False)
    for mode in ("SAME_UPPER", "SAME_LOWER", "VALID"):
        automatic = {"auto_pad": mode, "strides": [1, 2], "kernel_shape": [2, 2]}
        yield Case("conv", [image[:1], floats(1, 2, 2, 2)], attributes=automatic)
        yield Case("max_pool", [image[:1]], attributes=automatic)
        yield Case("average_pool", [image[:1]], attributes=automatic)


def pools() -> Iterator[Case]:
    image = floats(1, 2, 4, 5)
    halving = {"kernel_shape": [2, 2], "strides": [2, 2]}
    rounded = {"kernel_shape": [3, 2], "strides": [2, 2], "pads": [1, 1, 1, 1], "ceil_mode": 1}
    yield from and_empty(Case("average_pool", [image], lambda x: F.avg_pool2d(x, 2), halving))
    for counts in (0, 1):
        attributes = {**rounded, "count_include_pad": counts}
        yield Case("average_pool", [image], lambda x, c=counts: F.avg_pool2d(x, (3, 2), 2, 1, True, c == 1), attributes)
    yield Case("average_pool", [floats(1, 1, 7)], attributes={"kernel_shape": [2], "dilations": [3], "pads": [1, 0]})
    overhanging = {"kernel_shape": [3], "dilations": [2], "strides": [3], "ceil_mode": 1, "count_include_pad": 1}
    yield Case("average_pool", [floats(1, 1, 9)], attributes=overhanging)
    yield Case("average_pool", [floats(1, 1, 3, 2, 3)], lambda x: F.avg_pool3d(x, 2, 1), {"kernel_shape": [2, 2, 2]})

    largest = Case("max_pool", [image], lambda x: F.max_pool2d(x, 2), halving)
    yield from and_empty(largest)
    yield exploded(largest)
    yield at_edges(largest, f32(EDGE_ROWS).reshape(-1, 1, 2, 2))
    overlapping = Case("max_pool", [image], lambda x: F.max_pool2d(x, (3, 2), 2, 1, ceil_mode=True), rounded)
    yield overlapping
    yield at_edges(overlapping, f32(EDGE_ROWS).reshape(-1, 1, 2, 2))
    yield Case(
        "max_pool", [floats(1, 1, 7)], lambda x: F.max_pool1d(x, 2, 1, 0, 3), {"kernel_shape": [2], "dilations": [3]}
    )
    for order in (0, 1):
        yield Case("max_pool", [floats(2, 2, 3, 4)], None, {**rounded, "storage_order": order}, 2)

    for op, equal in {"global_average_pool": F.adaptive_avg_pool2d, "global_max_pool": F.adaptive_max_pool2d}.items():
        case = Case(op, [floats(2, 2, 2, 3)], lambda x, f=equal: f(x, 1))
        yield from and_empty(case)
        yield at_edges(case, f32(EDGE_ROWS[:-1]).reshape(-1, 1, 2, 2))


def normalizations() -> Iterator[Case]:
    rows, scale, bias = floats(3, 4), floats(4), floats(4)
    layer = Case("layer_normalization", [rows, scale, bias], lambda x, w, b: F.layer_norm(x, [4], w, b))
    rms = Case("rms_normalization", [rows, scale], lambda x, w: F.rms_norm(x, [4], w, 1e-5))
    unit = Case("lp_normalization", [rows], F.normalize)
    for case in (layer, rms, unit):
        yield from and_empty(case)
        yield from (at_edges(case, f32([row]), *case.inputs[1:]) for row in EDGE_ROWS)
    yield Case("layer_normalization", [floats(2, 2, 3), floats(2, 3)], None, {"axis": 1, "epsilon": 0.1}, 3)
    yield Case("rms_normalization", [floats(2, 2, 3), floats(2, 3)], attributes={"axis": -2, "epsilon": 0.1})
    yield Case("lp_normalization", [rows], lambda x: F.normalize(x, 1, 0), {"p": 1, "axis": 0})

    x, statistics = floats(2, 4, 3), [floats(4), positive(4)]
    batch = Case(
        "batch_normalization", [x, scale, bias, *statistics], lambda x, w, b, m, v: F.batch_norm(x, m, v, w, b)
    )
    yield from and_empty(replace(batch, fixed=[3, 4]))
    yield replace(batch, inputs=[rows, scale, bias, *statistics], fixed=[3, 4])
    yield replace(batch, torch=None, attributes={"training_mode": 1, "momentum": 0.8, "epsilon": 0.01}, outputs=3)
    yield Case("instance_normalization", [x, scale, bias], lambda x, w, b: F.instance_norm(x, weight=w, bias=b))
    yield Case("instance_normalization", [x[:0], scale, bias])
    groups = Case("group_normalization", [x, scale, bias], lambda x, w, b: F.group_norm(x, 2, w, b), {"num_groups": 2})
    yield from and_empty(groups)


def losses() -> Iterator[Case]:
    equals: dict[str, Callable[..., Any]] = {
        "negative_log_likelihood_loss": F.nll_loss,
        "softmax_cross_entropy_loss": F.cross_entropy,
    }
    for op, equal in equals.items():
        plain = Case(op, [floats(3, 4), i64([0, 3, 3])], equal)
        yield plain
        yield at_edges(plain, floats(0, 4), i64([]))
        yield at_edges(plain, f32(EDGE_ROWS), i64([i % 4 for i in range(len(EDGE_ROWS))]))
        for reduction in ("mean", "sum", "none"):
            weighted = Case(
                op,
                [floats(2, 3, 2), i64([[2, -100], [0, 1]]), positive(3)],
                lambda *xs, f=equal, r=reduction: f(*xs, reduction=r),
                {"ignore_index": -100, "reduction": reduction},
                fixed=[2],
            )
            yield weighted
            yield at_edges(weighted, f32([[-inf, 1.0], [1.0, 2.0]]), i64([-100, -100]))
    yield Case("softmax_cross_entropy_loss", [floats(3, 4), i32([1, 0, 2])], outputs=2)


def cases() -> Iterator[Case]:
    for family in (reductions, orderings, softmaxes, products, convolutions, pools, normalizations, losses):
        yield from family()
