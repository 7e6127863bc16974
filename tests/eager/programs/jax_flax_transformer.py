"""A Flax Linen transformer with dropout, pooled by attention over the tokens that are no padding."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax

# The fault: one sequence is all padding.
FINDING = {"kind": "nonfinite", "phase": "forward", "ops": ["softmax"], "line": "weights = nn.softmax("}


class Classifier(nn.Module):
    @nn.compact
    def __call__(self, tokens):
        x = nn.Embed(20, 16)(tokens)
        for _ in range(2):
            attention = nn.MultiHeadDotProductAttention(2, dropout_rate=0.1, deterministic=False)
            x = x + attention(nn.LayerNorm()(x), mask=nn.make_causal_mask(tokens))
            x = x + nn.Dropout(0.1, deterministic=False)(nn.Dense(16)(nn.gelu(nn.Dense(32)(nn.RMSNorm()(x)))))
        scores = jnp.where(tokens > 0, nn.Dense(1, use_bias=False)(x)[..., 0], -jnp.inf)
        weights = nn.softmax(scores)
        return nn.Dense(3)(jnp.einsum("bt,btd->bd", weights, x))


def loss_fn(params, tokens, labels, key):
    logits = Classifier().apply({"params": params}, tokens, rngs={"dropout": key})
    return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean()


def build(faulty):
    key = jax.random.key(0)
    tokens = jax.random.randint(key, (4, 6), 1, 20).at[1, 0 if faulty else 4 :].set(0)
    params = jax.jit(Classifier().init)({"params": key, "dropout": key}, tokens)["params"]
    return loss_fn, (params, tokens, jnp.array([0, 2, 1, 1]), key)
