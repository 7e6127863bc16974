"""Fits a pair potential to a trajectory, by leapfrog steps whose forces are the gradient of the energy."""

import jax
import jax.numpy as jnp

# The fault: two particles start at the same place.
FINDING = {"kind": "nonfinite", "phase": "forward", "trip": 0, "line": "distances = jnp.sqrt("}


def energy(positions, params):
    senders, receivers = jnp.triu_indices(len(positions), 1)
    distances = jnp.sqrt(jnp.sum((positions[senders] - positions[receivers]) ** 2, -1))
    pairs = params["depth"] * (1 - jnp.exp(params["length"] - distances)) ** 2
    return jax.ops.segment_sum(pairs, senders, len(positions)).sum()


@jax.jit
def loss_fn(params, start, target):
    @jax.checkpoint
    def step(_, state):
        positions, velocities = state
        velocities = velocities - 0.05 * jax.grad(energy)(positions, params)
        return positions + 0.05 * velocities, velocities

    return jnp.mean((jax.lax.fori_loop(0, 12, step, (start, 0 * start))[0] - target) ** 2)


def build(faulty):
    start = jax.random.normal(jax.random.key(0), (5, 2))
    return loss_fn, ({"depth": 1.0, "length": 1.2}, start.at[3].set(start[1]) if faulty else start, 0.8 * start)
