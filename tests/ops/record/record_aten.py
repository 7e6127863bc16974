"""Records what PyTorch gives for each call in aten_calls.py and aten_layers.py, as tests/data/aten.jsonl.

A line holds every argument of the overload that PyTorch chose, and which of them the call gave.
"""

import copy
import json
import sys
from pathlib import Path
from typing import Any

import aten_calls
import aten_layers
import torch
from aten_case import CALLS, Call
from case import arriving_gradient, spell
from torch.utils._pytree import tree_leaves, tree_map_only

DESTINATION = Path(__file__).parents[2] / "data" / "aten.jsonl"
SCALAR_TYPES = {torch.int32: 3, torch.int64: 4, torch.float32: 6, torch.float64: 7, torch.bool: 11}


def encode(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return spell(value.numpy(force=True))
    if isinstance(value, list | tuple):
        return [encode(item) for item in value]
    if isinstance(value, torch.device):
        return repr(str(value))
    return repr(SCALAR_TYPES[value] if isinstance(value, torch.dtype) else value)


def tensors_in(value: Any) -> list[torch.Tensor]:
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, torch.Tensor)]


def overload_of(call: Call) -> Any:
    name, _, overload = call.name.partition(".")
    overload = overload or torch._C._jit_resolve_packet(f"aten::{name}", *call.args, **call.kwargs)
    return getattr(getattr(torch.ops.aten, name), overload or "default")


def written_through(operator: Any, call: Call) -> dict[str, Any]:
    """The first argument once the last view of it is overwritten, where the operator gives views."""
    if not call.args or not isinstance(call.args[0], torch.Tensor) or call.name.split(".")[0].endswith("_"):
        return {}
    base = call.args[0].detach().clone()
    view = (tensors_in(operator(base, *call.args[1:], **call.kwargs)) or [torch.empty(1)])[-1].detach()
    if view.untyped_storage().data_ptr() != base.untyped_storage().data_ptr() or 0 in view.stride():
        return {}
    view.copy_(torch.arange(view.numel()).reshape(view.shape) + 10)
    return {"written": encode(view), "base": encode(base)}


def of_operator(call: Call) -> dict[str, Any]:
    operator = overload_of(call)
    schema = operator._schema.arguments
    given = dict(zip((parameter.name for parameter in schema), call.args, strict=False)) | call.kwargs
    given = tree_map_only(torch.Tensor, lambda x: x.detach().requires_grad_(x.requires_grad), given)
    values = [given.get(parameter.name, parameter.default_value) for parameter in schema]
    fields = {
        "op": operator.__name__,
        "names": " ".join(parameter.name for parameter in schema),
        "values": encode(values),
        "positional": len(call.args),
        "keywords": " ".join(call.kwargs),
    }
    copies = tree_map_only(torch.Tensor, torch.Tensor.clone, given)
    result = operator(*list(copies.values())[: len(call.args)], **{name: copies[name] for name in call.kwargs})
    if call.kept:
        result = result[: call.kept]
    if call.moments:
        samples = tensors_in(result)
        return fields | {"result": encode([torch.zeros_like(y) for y in samples[:1]]), "moments": call.moments}
    if smooth := [y for y in tensors_in(result) if y.requires_grad]:
        torch.autograd.backward(smooth, [arriving_gradient(y, 1) for y in smooth])
    gradients = [
        encode(torch.zeros_like(x) if x.grad is None else x.grad) if x.requires_grad else None
        for x in tensors_in(values)
    ]
    fields |= {"result": encode(result), "gradients": gradients if any(gradients) else None}
    return fields | written_through(operator, call)


def of_python(call: Call) -> dict[str, Any]:
    assert call.python
    arguments = [copy.copy(argument) for argument in call.args]
    result = call.python(*arguments)
    fields = {"op": call.name, "values": encode(call.args), "positional": len(call.args)}
    if call.args and encode(arguments[0]) != encode(call.args[0]):
        return fields | {"changed": encode(arguments[0])} | ({} if result is None else {"result": encode(result)})
    return fields | {"result": encode(result)}


def record(call: Call) -> str:
    try:
        fields = (of_python if call.python else of_operator)(call)
    except RuntimeError as error:
        sys.exit(f"{call.name}: {error}")
    fields |= {"needs_types": call.needs_types, "mixed": call.is_mixed}
    kept = {name: value for name, value in fields.items() if value or name == "result"}
    return json.dumps(kept, separators=(",", ":"))


def main() -> None:
    torch._C._set_mkldnn_enabled(False)
    aten_calls.make_calls()
    aten_layers.make_calls()
    DESTINATION.write_text("".join(record(call) + "\n" for call in CALLS))


if __name__ == "__main__":
    main()
