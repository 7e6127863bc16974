"""Fits the Cox-Ingersoll-Ross model of interest rates, over several paths that Diffrax simulates."""

import diffrax
import jax
import jax.numpy as jnp

# The fault: with so much noise a step takes a rate below 0.
FINDING = {"kind": "nonfinite", "phase": "forward", "ops": ["sqrt"], "in_loop": True, "line": "jnp.sqrt(rate)"}


def simulate(params, key):
    def drift(t, rate, args):
        return params["pull"] * (params["level"] - rate)

    def diffusion(t, rate, args):
        return params["noise"] * jnp.sqrt(rate)

    path = diffrax.VirtualBrownianTree(0, 1, 0.05, (), key)
    terms = diffrax.MultiTerm(diffrax.ODETerm(drift), diffrax.ControlTerm(diffusion, path))
    saveat = diffrax.SaveAt(ts=jnp.linspace(0.25, 1, 4))
    return diffrax.diffeqsolve(terms, diffrax.Euler(), 0, 1, 0.1, 0.5, saveat=saveat, max_steps=16).ys


@jax.jit
def loss_fn(params, keys):
    return jnp.mean((jax.vmap(simulate, (None, 0))(params, keys) - 0.7) ** 2)


def build(faulty):
    params = {"pull": 1.5, "level": 0.4, "noise": 4.0 if faulty else 0.2}
    return loss_fn, (params, jax.random.split(jax.random.key(0), 3))
