"""The benchmark programs, written once for PyTorch and once for JAX.

Every program returns a scalar loss and takes its weights as inputs.
Run this file to rewrite their files in models/ from the PyTorch versions.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import torch
from export import export
from inputs import INPUTS, Inputs
from torch import Tensor


def rnn_torch(xs: Tensor, h: Tensor, w: Tensor, u: Tensor) -> Tensor:
    for t in range(xs.size(0)):
        h = torch.tanh(h @ w + xs[t] @ u) * 0.1 + h * 0.9
    return (h * h).sum()


def rnn_jax(xs: jax.Array, h: jax.Array, w: jax.Array, u: jax.Array) -> jax.Array:
    h, _ = jax.lax.scan(lambda h, x: (jnp.tanh(h @ w + x @ u) * 0.1 + h * 0.9, None), h, xs)
    return (h * h).sum()


def lstm_torch(xs: Tensor, h: Tensor, c: Tensor, w: Tensor, u: Tensor, b: Tensor) -> Tensor:
    loss = torch.zeros([])
    for t in range(xs.size(0)):
        z = h @ w + xs[t] @ u + b
        c = torch.sigmoid(z[:, :128]) * c + torch.sigmoid(z[:, 128:256]) * torch.tanh(z[:, 256:384])
        h = torch.sigmoid(z[:, 384:]) * torch.tanh(c)
        loss = loss + (h * h).sum()
    return loss


def lstm_jax(xs: jax.Array, h: jax.Array, c: jax.Array, w: jax.Array, u: jax.Array, b: jax.Array) -> jax.Array:
    def step(state: tuple[jax.Array, ...], x: jax.Array) -> tuple[tuple[jax.Array, ...], None]:
        h, c, loss = state
        forget, write, new, read = jnp.split(h @ w + x @ u + b, 4, axis=1)
        c = jax.nn.sigmoid(forget) * c + jax.nn.sigmoid(write) * jnp.tanh(new)
        h = jax.nn.sigmoid(read) * jnp.tanh(c)
        return (h, c, loss + (h * h).sum()), None

    return jax.lax.scan(step, (h, c, jnp.zeros(())), xs)[0][2]


def sinkhorn_torch(cost: Tensor) -> Tensor:
    k = cost * -20.0
    f = torch.zeros_like(cost[0])
    g = torch.zeros_like(cost[0])
    for _ in range(100):
        f = -torch.logsumexp(k + g.unsqueeze(0), dim=1)
        g = -torch.logsumexp(k + f.unsqueeze(1), dim=0)
    return (torch.exp(k + f.unsqueeze(1) + g.unsqueeze(0)) * cost).sum()


def sinkhorn_jax(cost: jax.Array) -> jax.Array:
    k = cost * -20.0

    def step(state: tuple[jax.Array, jax.Array], _: None) -> tuple[tuple[jax.Array, jax.Array], None]:
        f = -jax.nn.logsumexp(k + state[1][None], axis=1)
        return (f, -jax.nn.logsumexp(k + f[:, None], axis=0)), None

    (f, g), _ = jax.lax.scan(step, (jnp.zeros_like(cost[0]),) * 2, None, length=100)
    return (jnp.exp(k + f[:, None] + g[None]) * cost).sum()


def pendulum_torch(q: Tensor, p: Tensor, stiffness: Tensor) -> Tensor:
    for _ in range(5000):
        p = p * 0.9995 - stiffness * torch.sin(q) * 0.002
        q = q + p * 0.002
    return (q * q + p * p).sum()


def pendulum_jax(q: jax.Array, p: jax.Array, stiffness: jax.Array) -> jax.Array:
    def step(state: tuple[jax.Array, jax.Array], _: None) -> tuple[tuple[jax.Array, jax.Array], None]:
        p = state[1] * 0.9995 - stiffness * jnp.sin(state[0]) * 0.002
        return (state[0] + p * 0.002, p), None

    (q, p), _ = jax.lax.scan(step, (q, p), None, length=5000)
    return (q * q + p * p).sum()


def equilibrium_torch(x: Tensor, w: Tensor) -> Tensor:
    z = torch.tanh(x)
    moving = True
    while moving:
        nearer = torch.tanh(z @ w + x)
        moving = bool((nearer - z).abs().max() > 1e-4)
        z = nearer
    return (z * z).sum()


@dataclass(frozen=True)
class Workload:
    torch: Callable[..., Tensor]
    jax: Callable[..., jax.Array] | None  # None: JAX has no reverse mode for a data-dependent while
    inputs: Inputs

    def arrays(self) -> dict[str, np.ndarray]:
        rng = np.random.default_rng(0)
        return {n: rng.normal(0, spread, shape).astype(np.float32) for n, (shape, spread) in self.inputs.items()}


WORKLOADS = {
    "rnn": Workload(rnn_torch, rnn_jax, INPUTS["rnn"]),
    "lstm": Workload(lstm_torch, lstm_jax, INPUTS["lstm"]),
    "sinkhorn": Workload(sinkhorn_torch, sinkhorn_jax, INPUTS["sinkhorn"]),
    "pendulum": Workload(pendulum_torch, pendulum_jax, INPUTS["pendulum"]),
    "equilibrium": Workload(equilibrium_torch, None, INPUTS["equilibrium"]),
}


if __name__ == "__main__":
    for name, workload in WORKLOADS.items():
        export(name, workload.torch, {key: torch.from_numpy(array) for key, array in workload.arrays().items()})
