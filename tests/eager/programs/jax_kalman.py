"""The likelihood of a linear state-space model, by a Kalman filter that skips missing observations."""

import jax
import jax.numpy as jnp
from jax.scipy import linalg

# The fault: the variance of observation 6 is negative.
FINDING = {"kind": "nonfinite", "phase": "forward", "ops": ["cholesky"], "trip": 6, "line": "linalg.cho_factor("}


@jax.jit
def loss_fn(params, observations, variances, is_seen):
    motion, sensor = params["motion"], params["sensor"]

    def correct(mean, covariance, y, variance):
        factor = linalg.cho_factor(sensor @ covariance @ sensor.T + variance * jnp.eye(2), lower=True)
        gain, error = linalg.cho_solve(factor, sensor @ covariance).T, y - sensor @ mean
        cost = error @ linalg.cho_solve(factor, error) / 2 + jnp.log(jnp.diag(factor[0])).sum()
        return (mean + gain @ error, covariance - gain @ sensor @ covariance), cost

    def step(belief, frame):
        mean, covariance = motion @ belief[0], motion @ belief[1] @ motion.T + jnp.diag(jnp.exp(params["log_noise"]))
        return jax.lax.cond(frame[0], correct, lambda m, c, *_: ((m, c), 0.0), mean, covariance, *frame[1:])

    return jax.lax.scan(step, (jnp.zeros(3), jnp.eye(3)), (is_seen, observations, variances))[1].mean()


def build(faulty):
    keys = jax.random.split(jax.random.key(0), 3)
    motion, sensor = 0.9 * jax.random.orthogonal(keys[0], 3), jax.random.normal(keys[1], (2, 3))
    params = {"motion": motion, "sensor": sensor, "log_noise": jnp.full(3, -2.0)}
    variances = jnp.full(10, 0.3).at[6].set(-9 if faulty else 0.3)
    return loss_fn, (params, jax.random.normal(keys[2], (10, 2)), variances, jnp.arange(10) % 4 != 3)
