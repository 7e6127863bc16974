"""Small training steps in plain JAX. Each gives a loss function and its arguments."""

import jax
import jax.numpy as jnp
import numpy as np


def _arguments():
    generator = np.random.default_rng(0)
    weights, xs = (generator.normal(size=shape).astype(np.float32) / 2 for shape in [(3, 3), (6, 3)])
    return {"cell": {"weights": weights}}, xs


def root_of_zero():
    def loss_fn(params, xs):
        def cell(state, x):
            with jax.named_scope("cell"):
                new = jax.nn.softmax(state @ params["cell"]["weights"] + x)
                distance = jnp.linalg.norm(new * x)
            return new, distance

        state, distances = jax.lax.scan(cell, jnp.ones(3), xs)
        spread = 2.5 * distances.mean()
        return spread + state[0], {"state": state}

    params, xs = _arguments()
    xs[4] = 0
    return loss_fn, (params, xs)


def while_loop():
    """JAX cannot differentiate this. It takes 5 trips, so the loss is 3 * rate**5."""

    def loss_fn(rate, start):
        return jax.lax.while_loop(lambda x: x > 0.1, lambda x: x * rate, start)

    return loss_fn, (np.float32(0.5), np.float32(3))


def callback():
    @jax.custom_jvp
    def host_sine(x):
        return jax.pure_callback(np.sin, jax.ShapeDtypeStruct(x.shape, x.dtype), x)

    host_sine.defjvps(lambda tangent, _, x: tangent * jnp.cos(x))

    def loss_fn(params, xs):
        return jnp.sum(host_sine(xs @ params["cell"]["weights"]) ** 2)

    return loss_fn, _arguments()


def index_out_of_range():
    def loss_fn(params, tokens):
        return jnp.take(params["cell"]["weights"], tokens, axis=0).sum()

    return loss_fn, (_arguments()[0], np.array([0, 3], np.int32))


STEPS = [root_of_zero, while_loop, callback, index_out_of_range]
