"""Calls of the operators that PyTorch's gradient formulas make, taken from `torch.autograd.grad` itself."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from aten_calls import EDGES
from aten_case import aten, b, f, fixed, p, t, u
from torch.utils._python_dispatch import TorchDispatchMode

Tensor = torch.Tensor
# Saved statistics and the like, for which PyTorch has no second derivative.
SAVED = {"mean", "rstd", "save_mean", "save_invstd", "running_mean", "running_var", "total_weight", "buffer"}
# PyTorch cannot differentiate these at all.
FINAL = {"hardsigmoid_backward", "mish_backward", "native_group_norm_backward", "silu_backward"}


class BackwardCalls(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.calls: list[tuple[Any, Any, Any]] = []

    def __torch_dispatch__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if "_backward" in function.__name__:
            self.calls.append((function, args, kwargs or {}))
        return function(*args, **(kwargs or {}))


def operand(x: Tensor, is_differentiated: bool) -> Tensor:
    return x.detach().clone().requires_grad_(is_differentiated and x.is_floating_point())


def through(layer: Callable[..., Tensor], *operands: Tensor) -> None:
    y = layer(*operands)
    with BackwardCalls() as mode:
        torch.autograd.grad(y, [x for x in operands if x.requires_grad], fixed(f(*y.shape)))
    assert mode.calls, layer
    for function, args, kwargs in mode.calls:
        name = function.__name__.partition(".")[0]
        constant = SAVED | ({"weight"} if "loss" in name or "entropy" in name else set())
        arguments = [
            operand(item, name not in FINAL and parameter.name not in constant) if isinstance(item, Tensor) else item
            for parameter, item in zip(function._schema.arguments, args, strict=False)
        ]
        aten[function.__name__](*arguments, **kwargs).needs_types = True


def activations() -> None:
    for layer in (F.sigmoid, F.tanh, F.gelu, F.silu, F.mish, F.logsigmoid, F.glu):
        through(layer, f(4))
    for layer in (F.relu, F.leaky_relu, F.relu6, F.hardsigmoid, F.hardswish, F.hardshrink, F.softshrink, F.selu):
        through(layer, t(EDGES))
    through(lambda x: F.gelu(x, approximate="tanh"), f(4))
    through(lambda x: F.celu(x, 0.7), f(4))
    through(lambda x: F.elu(x * 1, 0.7, inplace=True), f(4))
    through(lambda x: F.softplus(x, 2, 1), f(6))
    through(F.prelu, f(2, 2), f(2))
    for softmax in (F.softmax, F.log_softmax):
        through(lambda x, softmax=softmax: softmax(x, 0), f(3, 2))
    aten.native_dropout_backward(f(4), b(4), 1.25)


def losses() -> None:
    for reduction in ("none", "mean", "sum"):
        for loss in (F.mse_loss, F.huber_loss, F.smooth_l1_loss):
            through(lambda x, y, loss=loss, kind=reduction: loss(x, y, reduction=kind), f(4), fixed(f(4)))
        for scores, target in ((f(3, 3), t([2, -100, 0])), (f(3), t(1)), (f(1, 3, 1, 2), t([[[1, 0]]]))):
            through(lambda x, y, w, kind=reduction: F.nll_loss(x, y, w, reduction=kind), scores, target, fixed(p(3)))
    through(F.binary_cross_entropy, u(3), fixed(u(3)), fixed(p(3)))


def normalizations() -> None:
    through(lambda x, w, bias: F.layer_norm(x, [2, 2], w, bias, 0.1), f(2, 2, 2), f(2, 2), f(2, 2))
    through(lambda x: F.layer_norm(x, [4]), f(2, 4))
    through(lambda x, w, bias: F.group_norm(x, 2, w, bias, 0.1), f(2, 4, 2), f(4), f(4))
    running = fixed(f(2)), fixed(p(2))
    for training in (False, True):
        through(lambda x, w, bias, on=training: F.batch_norm(x, *running, w, bias, on, 0.0), f(2, 2, 2), f(2), f(2))
    through(lambda x: F.batch_norm(x, None, None, training=True), f(4, 2))

    def unfused(x: Tensor, gradient: Tensor, weight: Tensor, *_: Any) -> Any:
        bias = torch.zeros_like(weight, requires_grad=True)
        y = F.batch_norm(x, None, None, weight, bias, True, eps=0.1)
        return torch.autograd.grad(y, (x, weight, bias), gradient, create_graph=True)

    call = aten.cudnn_batch_norm_backward(f(2, 2, 2), f(2, 2, 2), f(2), *running, *running, 0.1, t([0], torch.uint8))
    call.unfused = unfused


def windows() -> None:
    through(lambda x, w, bias: F.conv2d(x, w, bias, (2, 1), (1, 0), (1, 2)), f(2, 1, 4, 3), f(2, 1, 3, 2), f(2))
    through(lambda x, w: F.conv1d(x, w, stride=3, groups=2), f(2, 4, 6), f(2, 2, 2))
    through(lambda x, w, bias: F.conv_transpose1d(x, w, bias, 2, 1, 2, 2, 3), f(2, 2, 3), f(2, 2, 2), f(4))
    through(F.conv3d, f(1, 1, 2, 2, 3), fixed(f(1, 1, 2, 1, 2)))
    for rank in (1, 2, 3):
        sizes = (1, 1, 4, 3, 2)[: rank + 2]
        for mode in ("reflect", "replicate"):
            through(lambda x, mode=mode: F.pad(x, [1, 0, 0, 1, 1, 1][: 2 * x.dim() - 4], mode), f(*sizes))
        for mode in ("nearest", ["linear", "bilinear", "trilinear"][rank - 1]):
            through(lambda x, mode=mode: F.interpolate(x, scale_factor=1.6, mode=mode), f(*sizes))
        if rank > 1:
            through(lambda x, rank=rank: getattr(F, f"max_pool{rank}d")(x, 2, 1), f(*sizes))
            through(lambda x, rank=rank: getattr(F, f"avg_pool{rank}d")(x, 2, 2, 1, True, False), f(*sizes))
            for kind in ("avg", "max"):
                through(lambda x, name=f"adaptive_{kind}_pool{rank}d": getattr(F, name)(x, 2), f(*sizes))
    through(lambda x: F.avg_pool2d(x, 2, ceil_mode=True, divisor_override=3), f(1, 3, 3))
    through(lambda x: F.interpolate(x, (3, 2), mode="bilinear", align_corners=True), f(1, 1, 2, 3))


def views() -> None:
    through(lambda x: x[:, -1], f(2, 3))
    through(lambda x: x[:, 1::2], f(2, 4))
    through(lambda x: x.diagonal(1, 2, 0), f(3, 2, 2))
    for axis in (0, -1):
        through(lambda x, axis=axis: x.unfold(axis, 2, 1), f(3, 3))
    for by_frequency in (False, True):
        through(lambda w, on=by_frequency: F.embedding(t([[1, 0], [1, 2]]), w, 2, scale_grad_by_freq=on), f(4, 2))


def make_calls() -> None:
    for family in (activations, losses, normalizations, windows, views):
        family()
