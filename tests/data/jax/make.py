"""Records the named groups of functions.py and steps of steps.py, or all. Needs JAX, safetensors and backstep.

NAME.expected.safetensors comes from a second run without the recorder. It has each output and each gradient of a group,
or of the step `callback`, under the name that Backstep gives it.
"""

import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from functions import GROUPS
from safetensors.numpy import save_file
from steps import STEPS, callback

import backstep

HERE = Path(__file__).resolve().parent


def as_step(cases):
    """One loss for all cases. Their float arguments are its parameters, and their results its other outputs."""

    def arguments(are_floats):
        return {
            name: {index: x for index, x in enumerate(case[1:]) if (x.dtype.kind == "f") == are_floats}
            for name, case in cases.items()
        }

    def real_parts(y):
        return [y.real, y.imag] if jnp.iscomplexobj(y) else y.astype("float32") if y.dtype == jnp.bfloat16 else y

    def loss_fn(params, batch):
        results = {}
        for name, (function, *_) in cases.items():
            given = params[name] | batch[name]
            results[name] = jax.tree.map(real_parts, function(*(given[index] for index in sorted(given))))
        floats = [y.astype("float32") for y in jax.tree.leaves(results) if y.dtype.kind == "f"]
        return sum((y * np.cos(np.arange(y.size)).reshape(y.shape)).sum() for y in floats), results

    return loss_fn, (arguments(True), arguments(False))


def save_expected(name, loss_fn, arguments, has_aux):
    gradients = jax.jit(jax.grad(loss_fn, has_aux=has_aux))(*arguments)
    leaves = jax.tree.leaves_with_path({**gradients[0], "aux": gradients[1]} if has_aux else gradients)
    expected = {jax.tree_util.keystr(path, simple=True, separator="."): np.array(x, order="C") for path, x in leaves}
    save_file(expected, HERE / f"{name}.expected.safetensors")


if __name__ == "__main__":
    for make in GROUPS + STEPS:
        if make.__name__ in (sys.argv[1:] or [make.__name__]):
            loss_fn, arguments = as_step(make()) if make in GROUPS else make()
            backstep.capture_jax(HERE / f"{make.__name__}.backstep", loss_fn, *arguments)
            if make in GROUPS or make is callback:
                save_expected(make.__name__, loss_fn, arguments, has_aux=make in GROUPS)
