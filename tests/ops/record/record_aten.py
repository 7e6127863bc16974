"""Records what PyTorch gives for each call in the files aten_*.py, as tests/data/aten.jsonl.

A line holds every argument of the overload that PyTorch chose, and which of them the call gave.
A recording stores no results for a known operator, so each overload of one that a dispatch mode can see needs a call.
"""

import copy
import json
import sys
from pathlib import Path
from typing import Any

import aten_backward
import aten_calls
import aten_complex
import aten_dispatch
import aten_layers
import aten_matrices
import aten_scientific
import torch
from aten_case import CALLS, Call
from case import arriving_gradient, spell
from torch.utils._pytree import tree_leaves, tree_map_only

DESTINATION = Path(__file__).parents[2] / "data" / "aten.jsonl"
KNOWN = Path(__file__).parents[3] / "app" / "python" / "backstep" / "pytorch" / "known_operators.txt"
TABLE_NAMES = {"as_strided.default": "as_strided.storage"}
# Its operands are float8, which no tensor of Backstep's is.
REFUSED = {"_scaled_dot_product_flash_attention.quantized"}
SCALAR_TYPES = {torch.uint8: 0, torch.int32: 3, torch.int64: 4, torch.float32: 6, torch.float64: 7, torch.bool: 11}
SCALAR_TYPES |= {torch.complex64: 9, torch.complex128: 10}


def encode(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return spell(value.numpy(force=True))
    if isinstance(value, list | tuple):
        return [encode(item) for item in value]
    if isinstance(value, torch.device):
        return repr(str(value))
    if isinstance(value, complex):
        return f"complex {value.real!r} {value.imag!r}"
    if value is torch.strided:
        return "0"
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
    view.copy_((torch.arange(view.numel()).reshape(view.shape) + 10) * (1 + 2j if view.is_complex() else 1))
    return {"written": encode(view), "base": encode(base)}


def of_operator(call: Call) -> dict[str, Any]:
    operator = overload_of(call)
    schema = operator._schema.arguments
    given = dict(zip((parameter.name for parameter in schema), call.args, strict=False)) | call.kwargs
    given = tree_map_only(torch.Tensor, lambda x: x.detach().requires_grad_(x.requires_grad), given)
    values = [given.get(parameter.name, parameter.default_value) for parameter in schema]
    fields = {
        "op": TABLE_NAMES.get(operator.__name__, operator.__name__),
        "names": " ".join(parameter.name for parameter in schema),
        "values": encode(values),
        "positional": len(call.args),
        "keywords": " ".join(call.kwargs),
    }
    copies = tree_map_only(torch.Tensor, torch.Tensor.clone, given)
    compute = call.unfused or operator
    result = compute(*list(copies.values())[: len(call.args)], **{name: copies[name] for name in call.kwargs})
    if call.private:
        result = [None if position in call.private else item for position, item in enumerate(result)]
    assert len(operator._schema.returns) < 2 or len(result) == len(operator._schema.returns), call.name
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
    return fields if call.unfused else fields | written_through(operator, call)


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


def dispatched_overloads(name: str) -> list[Any]:
    """Those with a kernel of their own. PyTorch turns the rest into other calls first, and `out=` is the reader's."""
    keys = ("CPU", "CUDA", "CompositeExplicitAutograd", "CompositeExplicitAutogradNonFunctional")
    packet = getattr(torch.ops.aten, name, None)
    return [
        overload
        for overload in (getattr(packet, each) for each in (packet.overloads() if packet else ()))
        if torch._C._dispatch_has_kernel(overload.name())
        and any(torch._C._dispatch_has_kernel_for_dispatch_key(overload.name(), key) for key in keys)
        and not any(argument.is_out for argument in overload._schema.arguments)
    ]


def overloads_without_a_call() -> list[str]:
    """An in-place call counts for the plain overload too. `_linalg_check_errors` only raises, as other tests check."""
    called = {overload_of(call).__name__ for call in CALLS if not call.python}
    called |= {name.replace("_.", ".") for name in called} | REFUSED | {"_linalg_check_errors.default"}
    seen = [overload.__name__ for name in KNOWN.read_text().split() for overload in dispatched_overloads(name)]
    return [name for name in seen if name not in called]


def main() -> None:
    torch._C._set_mkldnn_enabled(False)
    aten_calls.make_calls()
    aten_layers.make_calls()
    aten_dispatch.make_calls()
    aten_backward.make_calls()
    aten_complex.make_calls()
    aten_matrices.make_calls()
    aten_scientific.make_calls()
    DESTINATION.write_text("".join(record(call) + "\n" for call in CALLS))
    if missing := overloads_without_a_call():
        sys.exit(f"add calls of: {' '.join(missing)}")


if __name__ == "__main__":
    main()
