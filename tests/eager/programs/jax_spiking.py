"""Spiking neurons in half precision, with a surrogate gradient by custom_vjp, in a loop of Python's."""

import jax
import jax.numpy as jnp

# The fault: the surrogate's slope is infinite right at the threshold, which one neuron meets on trip 3.
FINDING = {"kind": "nonfinite", "phase": "backward", "line": "gradient / jnp.sqrt("}


@jax.custom_vjp
def spike(excess):
    return (excess > 0).astype(excess.dtype)


def surrogate(excess, gradient):
    return (0.1 * gradient / jnp.sqrt(jnp.abs(excess)),)


spike.defvjp(lambda excess: (spike(excess), excess), surrogate)


def loss_fn(params, currents):
    voltage, count = jnp.zeros(4), jnp.zeros(4)
    for current in currents:
        voltage = voltage + jnp.dot(
            current.astype("float16"), params["weights"].astype("float16"), preferred_element_type="float32"
        )
        fired = spike(voltage - 1)
        voltage = voltage * (1 - jax.lax.stop_gradient(fired))
        count = count + fired
    return jnp.mean((count - 3) ** 2)


def build(faulty):
    weights = jnp.array([[0.25 if faulty else 0.31, 0.47, 0.73, 0.17], [0.0, 0.11, -0.09, 0.21]])
    return loss_fn, ({"weights": weights}, jnp.stack([jnp.ones(8), jnp.arange(8) % 2], 1))
