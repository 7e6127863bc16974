"""What the recorder needs to know of a primitive: whether Backstep has it, and else what it is made of."""

from __future__ import annotations

import enum
import functools
import inspect
from collections.abc import Callable, Sequence
from importlib import resources
from typing import Any

import jax
import numpy as np
from jax._src.interpreters import mlir
from jax.extend import core, linear_util, source_info_util

from ..archive import number
from .places import EQUINOX_LOOP_SCOPE, function_name
from .values import is_inexact, is_key

_LISTED = [
    line.split() for line in resources.files(__package__).joinpath("known_primitives.txt").read_text().splitlines()
]
_KNOWN = {words[0] for words in _LISTED}
_KNOWN_BY_VALUE = {words[0] for words in _LISTED if words[1:] == ["value"]}
_KNOWN_IF_REAL = {words[0] for words in _LISTED if words[1:] == ["real"]}
# The forms of known primitives that Backstep lacks. With a function, `scatter` is `x.at[i].apply`.
_UNKNOWN_FORMS: dict[str, Callable[[Any], Any]] = {
    "bitcast_convert_type": lambda e: e.invars[0].aval.shape != e.outvars[0].aval.shape,
    "qr": lambda e: e.params["pivoting"],
    "scatter": lambda e: e.params["update_jaxpr"],
    **dict.fromkeys(["eigh", "svd"], lambda e: e.params["subset_by_index"]),
    **dict.fromkeys(["reduce_and", "reduce_or"], lambda e: e.invars[0].aval.dtype != bool),
    **dict.fromkeys(
        ["conv_general_dilated", "reduce_window_max", "reduce_window_min"], lambda e: not is_inexact(e.invars[0].aval)
    ),
}

# The parameter that holds the body of each primitive that only calls one.
_BODIES = {
    "call": "call_jaxpr",
    "closed_call": "call_jaxpr",
    "composite": "jaxpr",
    "custom_jvp_call": "call_jaxpr",
    "custom_vjp_call": "call_jaxpr",
    "custom_vmap_call": "call",
    "jit": "jaxpr",
    "remat2": "jaxpr",
}
# Equinox's rules for these give the derivative of their bodies.
_PLAIN_RULES = {
    "announce_jaxpr",
    "maybe_set",
    "nonbatchable",
    "nondifferentiable_backward",
    "nontraceable",
    "select_if_vmap",
}


def bind(equation: Any, operands: Sequence[Any]) -> list[Any]:
    """Applies the equation's primitive to other operands."""
    with equation.ctx.manager:
        results = equation.primitive.bind(*operands, **equation.primitive.get_bind_params(equation.params))
    return list(results) if equation.primitive.multiple_results else [results]


def _examples(variables: Sequence[Any]) -> list[Any]:
    return [jax.ShapeDtypeStruct(v.aval.shape, v.aval.dtype, weak_type=v.aval.weak_type) for v in variables]


def is_known(equation: Any) -> bool:
    name = equation.primitive.name
    if name.startswith("random_"):
        keys = [v.aval for v in (*equation.invars, *equation.outvars) if is_key(v.aval)]
        is_split_as_ours = jax.config.jax_threefry_partitionable or name not in ("random_bits", "random_split")
        return name in _KNOWN and is_split_as_ours and all(str(key.dtype) == "key<fry>" for key in keys)
    if name in _KNOWN_IF_REAL and any(v.aval.dtype.kind == "c" for v in equation.invars):
        return False
    return name in _KNOWN and not (name in _UNKNOWN_FORMS and _UNKNOWN_FORMS[name](equation))


def body_of(equation: Any) -> Any | None:
    """The closed jaxpr that the equation calls, if it does nothing else."""
    body = equation.params.get(_BODIES.get(equation.primitive.name))
    return core.ClosedJaxpr(body, ()) if isinstance(body, core.Jaxpr) else body


def name_of(equation: Any) -> str:
    body = body_of(equation)
    # Equinox wraps a primitive under `vmap`.
    return function_name(body.jaxpr) if body else str(equation.params.get("prim", equation.primitive).name)


def _is_checkpointed_loop(body: Any) -> bool:
    """The rule of Equinox's `while_loop` only recomputes trips from checkpoints, as Backstep's history does."""
    return any(e.primitive.name == "while" and str(e.source_info.name_stack) == EQUINOX_LOOP_SCOPE for e in body.eqns)


def has_own_gradient(equation: Any) -> bool:
    """Whether its gradient must be taken from JAX, and not from its parts or from Backstep's operator."""
    name = equation.primitive.name
    if name in _KNOWN:
        return name in _KNOWN_BY_VALUE
    if name == "custom_vjp_call" and _is_checkpointed_loop(equation.params["call_jaxpr"]):
        return False
    return (name.startswith("custom_") or name not in _BODIES) and name_of(equation) not in _PLAIN_RULES


def implementation_of(equation: Any) -> Any | None:
    """The primitive in terms of others, if JAX compiles it by tracing a Python function."""
    primitive = equation.primitive
    entry = mlir._platform_specific_lowerings["cpu"].get(primitive) or mlir._lowerings.get(primitive)
    is_traced = entry and inspect.isfunction(entry.rule) and entry.rule.__qualname__.startswith("lower_fun.")
    function = inspect.getclosurevars(entry.rule).nonlocals["fun"] if is_traced else primitive.impl
    try:
        traced = jax.make_jaxpr(functools.partial(function, **equation.params))(*_examples(equation.invars))
    except Exception:  # An implementation that needs the elements, as NumPy does, may raise anything.
        return None
    return None if _uses(traced.jaxpr, primitive) else traced


def _uses(jaxpr: Any, primitive: Any) -> bool:
    return any(e.primitive is primitive for e in jaxpr.eqns) or any(_uses(j, primitive) for j in core.subjaxprs(jaxpr))


def _with_its_own_lines(backward: Any) -> Any:
    """JAX gives all that a `custom_vjp`'s backward function does the traceback of the forward call."""

    def call(*args: Any) -> Any:
        # An empty traceback makes JAX take a new one for each equation, where None would keep the old.
        with source_info_util.user_context(()):
            return backward.call_wrapped(*args)

    return linear_util.wrap_init(call, debug_info=backward.debug_info)


def trace_gradient(equation: Any, varied: Sequence[int]) -> Any:
    """Maps the operands and a gradient for each float result to the results and the gradients of `varied`."""
    if equation.primitive.name == "custom_vjp_call":
        equation = equation.replace(params={**equation.params, "bwd": _with_its_own_lines(equation.params["bwd"])})
    floats = [index for index, result in enumerate(equation.outvars) if is_inexact(result.aval)]

    def both_passes(operands: list[Any], gradients: list[Any]) -> Any:
        def forward(*chosen: Any) -> Any:
            replaced = dict(zip(varied, chosen, strict=True))
            results = bind(equation, [replaced.get(index, operand) for index, operand in enumerate(operands)])
            return [results[index] for index in floats], results

        _, backward, results = jax.vjp(forward, *(operands[index] for index in varied), has_aux=True)
        return results, backward(gradients)

    return jax.make_jaxpr(both_passes)(_examples(equation.invars), _examples([equation.outvars[i] for i in floats]))


def error_messages(equation: Any) -> list[str] | None:
    """The messages of `equinox.error_if`, if the equation is one of the callbacks by which that raises."""
    function: Callable[..., Any] | None = getattr(equation.params.get("callback"), "callback_func", None)
    if not inspect.isfunction(function) or function.__module__ != "equinox._errors":
        return None
    return [str(message) for message in inspect.getclosurevars(function).nonlocals.get("msgs", ())]


def spell(setting: Any) -> Any:
    """A primitive's parameter as JSON. What has no spelling, such as a sharding, is null."""
    if isinstance(setting, enum.Enum):
        return setting.name.lower()
    if isinstance(setting, core.Primitive):
        return setting.name
    if isinstance(setting, np.generic | np.ndarray) and not setting.shape:
        return spell(setting.item())
    if isinstance(setting, tuple | list):
        return [spell(item) for item in setting]
    if isinstance(setting, float):
        return number(setting)
    return setting if isinstance(setting, int | str) else None
