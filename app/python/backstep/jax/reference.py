"""Runs the step in JAX, for what Backstep checks its replay against and for what it cannot compute."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ..archive import Json, number
from .equations import Operation
from .primitives import bind
from .values import Dependence, Values, is_inexact


def _norm(array: Any) -> Any:
    return jnp.linalg.norm(jnp.abs(array).astype(jnp.promote_types(array.real.dtype, jnp.float32)).ravel())


class Reference:
    """`inputs` has the array of each value from outside that is no constant."""

    def __init__(self, values: Values, operations: Sequence[Operation], inputs: dict[int, Any], loss: int) -> None:
        self._values, self._operations, self._inputs, self._loss = values, operations, inputs, loss
        self._replayed = [operation for operation in operations if operation.replayed]

    def _forward(self, varied: dict[int, Any], nudges: dict[int, Any], fixed: dict[int, Any]) -> Any:
        """The gradient of a nudge, which is zeros added to a replayed result, is that of the result."""
        held = {**self._values.constants, **fixed, **varied}
        norms = {}
        for equation, operands, results, _ in self._operations:
            for value, array in zip(results, bind(equation, [held[value] for value in operands]), strict=True):
                held[value] = array + nudges[value] if value in nudges else array
                if value in self._values.names and is_inexact(array):
                    norms[value] = _norm(jax.lax.stop_gradient(array))
        kept = {value: held[value] for operation in self._replayed for value in operation.operands + operation.results}
        return jnp.sum(held[self._loss]), (norms, kept)

    def run(self, differentiates: bool) -> Json:
        """The header's `loss`, `gradients` and `checks`. Also completes the equations that are replayed."""
        dependence = self._values.dependence
        varied = {value: array for value, array in self._inputs.items() if dependence[value] == Dependence.PARAMETERS}
        fixed = {value: array for value, array in self._inputs.items() if value not in varied}
        nudges = {
            value: np.zeros(result.aval.shape, result.aval.dtype)
            for operation in self._replayed
            for value, result in zip(operation.results, operation.equation.outvars, strict=True)
            if dependence[value]
        }
        if differentiates:
            step = jax.jit(jax.value_and_grad(self._forward, argnums=(0, 1), has_aux=True))
            (loss, (norms, kept)), (gradients, arriving) = jax.block_until_ready(step(varied, nudges, fixed))
        else:
            loss, (norms, kept) = jax.block_until_ready(jax.jit(self._forward)(varied, {}, fixed))
            gradients, arriving = {}, {}
        for operation in self._replayed:
            self._complete(operation, kept, arriving)
        return {
            "loss": number(float(loss)),
            "gradients": [_describe_gradient(value, gradient) for value, gradient in gradients.items()],
            "checks": [[value, number(float(norm))] for value, norm in norms.items()],
        }

    def _complete(self, operation: Operation, kept: dict[int, Any], arriving: dict[int, Any]) -> None:
        equation, operands, results, record = operation
        assert record is not None
        store = self._values.store
        record["operands"] = [store(kept[value]) for value in operands]
        record["results"] = [store(kept[value]) for value in results]
        varied = [i for i, value in enumerate(operands) if self._values.dependence[value]]
        reached = [i for i, value in enumerate(results) if value in arriving]
        if not reached:
            return

        def forward(chosen: dict[int, Any]) -> dict[int, Any]:
            computed = bind(equation, [chosen.get(i, kept[value]) for i, value in enumerate(operands)])
            return {i: computed[i] for i in reached}

        # JAX may have no rule for it, and need none.
        with contextlib.suppress(Exception):
            _, backward = jax.vjp(forward, {i: kept[operands[i]] for i in varied})
            (leaving,) = backward({i: arriving[results[i]] for i in reached})
            record["gradients"] = {
                "in": [store(np.conj(arriving[value])) if value in arriving else None for value in results],
                "out": [store(np.conj(leaving[i])) if i in leaving else None for i in range(len(operands))],
            }


def _describe_gradient(value: int, gradient: Any) -> Json:
    sizes = np.abs(np.asarray(gradient)).astype(np.float64).ravel()
    with np.errstate(all="ignore"):
        return {
            "value": value,
            "norm": number(float(np.linalg.norm(sizes))),
            "nonfinite": int((~np.isfinite(sizes)).sum()),
        }
