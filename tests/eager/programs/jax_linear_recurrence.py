"""A linear recurrent unit with complex eigenvalues, by an associative scan."""

import jax
import jax.numpy as jnp

# The fault: one eigenvalue lies outside the unit circle.
FINDING = {"kind": "nonfinite", "phase": "forward", "ops": ["sqrt"], "line": "gain = jnp.sqrt("}


def compose(first, second):
    return first[0] * second[0], second[0] * first[1] + second[1]


@jax.jit
def loss_fn(params, xs):
    eigenvalues = jnp.exp(-params["decay"] + 1j * params["phase"])
    gain = jnp.sqrt(1 - jnp.abs(eigenvalues) ** 2)
    driven = xs @ (params["in_real"] + 1j * params["in_imaginary"]) * gain
    _, states = jax.lax.associative_scan(compose, (jnp.broadcast_to(eigenvalues, driven.shape), driven))
    return jnp.mean(((states @ params["out"]).real[:-1] - xs[1:]) ** 2)


def build(faulty):
    a, b, c, xs = jax.random.normal(jax.random.key(0), (4, 13, 4)) / 2
    decay = jnp.array([0.1, 0.3, -0.01 if faulty else 0.01, 0.6])
    return loss_fn, ({"decay": decay, "phase": a[4], "in_real": a[:4], "in_imaginary": b[:4], "out": c[:4]}, xs)
