"""Keeps what random operators drew, without drawing anything from the program's generators."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .operators import Operator


def draws_nothing(operator: Operator, named: dict[str, Any]) -> bool:
    """Fused attention and recurrent layers count as random even when their dropout is off."""
    if "dropout_p" in operator.arguments:
        return not named.get("dropout_p")
    return "dropout" in operator.arguments and not (named.get("dropout") and named.get("train", True))


def is_fused_attention(operator: Operator) -> bool:
    return operator.bare.startswith("_scaled_dot_product_") and operator.is_known


def attention_mask(function: Any, named: dict[str, Any]) -> Callable[[], Tensor]:
    """Called before a fused attention. The result works out which weights its dropout kept, as [B, H, L, S].

    The kernel never stores its mask. Run again from the same state of the generator, with equal scores and with
    columns of the identity as values, it gives the mask a few columns at a time.
    """
    device = named["query"].device
    generators = torch.get_device_module(device)
    state = generators.get_rng_state(device)
    layouts = {key: (t.shape, t.stride(), t.dtype) for key, t in named.items() if isinstance(t, Tensor)}
    others = {key: item for key, item in named.items() if key not in layouts}

    def zeros(shape: tuple[int, ...], strides: tuple[int, ...], dtype: Any) -> Tensor:
        size = 1 + sum((length - 1) * stride for length, stride in zip(shape, strides, strict=True))
        return torch.zeros(size, dtype=dtype, device=device).as_strided(shape, strides)

    def work_out() -> Tensor:
        tensors = {key: zeros(*layout) for key, layout in layouts.items()}
        keys, width = layouts["value"][0][-2:]
        columns = []
        with torch.random.fork_rng([device], device_type=device.type):
            for first in range(0, keys, width):
                tensors["value"] = torch.zeros_like(tensors["value"])
                tensors["value"][..., first : first + width, :].diagonal(dim1=-2, dim2=-1).fill_(1)
                generators.set_rng_state(state, device)
                columns.append((function(**tensors, **others)[0] != 0).cpu())
        return torch.cat(columns, -1)[..., :keys]

    return work_out


def drawn(operator: Operator, results: list[Tensor]) -> list[tuple[Tensor, Tensor]]:
    """The results that hold the draw, each with what to store for it."""
    if operator.bare in ("native_dropout", "_fused_dropout"):
        results = results[1:]
    return [(tensor, tensor.bool() if operator.bare.startswith("bernoulli") else tensor) for tensor in results]
