"""A Flax NNX convolutional encoder with batch statistics and dropout, trained to make two views agree."""

import jax
import jax.numpy as jnp
from flax import nnx

# The fault: a large negative bias has switched off every unit of the head.
FINDING = {"kind": "nonfinite", "phase": "forward", "ops": ["div"], "line": "return z / jnp.linalg.norm"}


def grad(loss_fn):
    return nnx.jit(nnx.grad(loss_fn))


class Encoder(nnx.Module):
    def __init__(self, bias, rngs):
        self.stem = nnx.Conv(3, 4, (3, 3), use_bias=False, rngs=rngs)
        self.norm = nnx.BatchNorm(4, rngs=rngs)
        self.depthwise = nnx.Conv(4, 4, (3, 3), feature_group_count=4, rngs=rngs)
        self.dropout = nnx.Dropout(0.2, rngs=rngs)
        self.head = nnx.Linear(16, 8, bias_init=nnx.initializers.constant(bias), rngs=rngs)

    def __call__(self, images):
        x = nnx.max_pool(nnx.relu(self.norm(self.stem(images))), (2, 2), (2, 2))
        x = nnx.avg_pool(nnx.silu(self.depthwise(x)), (2, 2), (2, 2))
        z = nnx.relu(self.head(self.dropout(x.reshape(len(x), -1))))
        return z / jnp.linalg.norm(z, axis=-1, keepdims=True)


def loss_fn(model, images):
    similarity = model(images) @ model(images[:, :, ::-1]).T
    return -jnp.diag(nnx.log_softmax(similarity / 0.2)).mean()


def build(faulty):
    return loss_fn, (Encoder(-50 if faulty else 0.5, nnx.Rngs(0)), jax.random.normal(jax.random.key(1), (4, 8, 8, 3)))
