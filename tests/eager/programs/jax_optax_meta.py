"""Learns a start and a rate by differentiating through steps of Optax's Adam."""

import jax
import jax.numpy as jnp
import optax

# The fault: one feature is always 0, so its second moment is too, and Adam has no `eps_root` under the root.
FINDING = {"kind": "nonfinite", "phase": "backward", "ops": ["sqrt"], "in_loop": True, "line": "optimizer.update("}


def task_loss(weights, x, y):
    return optax.huber_loss(jnp.tanh(x @ weights), y).mean()


def loss_fn(meta, x, y):
    optimizer = optax.chain(optax.clip_by_global_norm(1.0), optax.adam(jnp.exp(meta["log_rate"])))

    def adapt(carry, batch):
        weights, state = carry
        updates, state = optimizer.update(jax.grad(task_loss)(weights, *batch), state)
        return (optax.apply_updates(weights, updates), state), None

    (weights, _), _ = jax.lax.scan(adapt, (meta["start"], optimizer.init(meta["start"])), (x[1:], y[1:]))
    return task_loss(weights, x[0], y[0])


def build(faulty):
    x = jax.random.normal(jax.random.key(0), (6, 8, 4)).at[..., 2].mul(0 if faulty else 1)
    return loss_fn, ({"log_rate": -3.0, "start": jnp.array([0.3, -0.2, 0.1, 0.4])}, x, jnp.sin(x.sum(-1)))
