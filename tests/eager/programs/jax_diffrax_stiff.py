"""Fits the rates of a reaction with an implicit solver of Diffrax's, which calls Optimistix and Lineax."""

import diffrax
import jax
import jax.numpy as jnp

# The fault: the solver is given too few steps, and raises.
FINDING = {"line": "diffrax.diffeqsolve(", "says": "maximum number of solver steps"}


def build(faulty):
    def reaction(t, y, rates):
        forward, back = rates[0] * y[0], rates[1] * y[1] ** 2
        return jnp.stack([back - forward, forward - back])

    @jax.jit
    def loss_fn(params, start):
        term, solver, rates = diffrax.ODETerm(reaction), diffrax.ImplicitEuler(), jnp.exp(params["log_rates"])
        options = {"stepsize_controller": diffrax.PIDController(1e-2, 1e-4), "max_steps": 3 if faulty else 200}
        solution = diffrax.diffeqsolve(term, solver, 0, 1, 0.01, start, rates, **options)
        return jnp.sum((solution.ys[0] - 0.5) ** 2)

    return loss_fn, ({"log_rates": jnp.array([0.5, 3.0])}, jnp.array([1.0, 0.1]))
