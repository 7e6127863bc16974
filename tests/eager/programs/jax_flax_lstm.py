"""A bidirectional Flax Linen LSTM over sequences of several lengths, trained by Optax's CTC loss."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax

# The fault: a silent frame has no logarithm.
FINDING = {"kind": "nonfinite", "phase": "forward", "ops": ["log"], "line": "features = jnp.log("}


class Recogniser(nn.Module):
    @nn.compact
    def __call__(self, audio, lengths):
        features = jnp.log(jnp.abs(jnp.fft.rfft(audio * self.param("window", nn.initializers.ones, 8))))
        features = nn.Conv(6, (3,), padding="CAUSAL")(features)
        both = nn.Bidirectional(nn.RNN(nn.OptimizedLSTMCell(5)), nn.RNN(nn.GRUCell(5)))
        return nn.Dense(4)(both(features, seq_lengths=lengths))


def loss_fn(variables, audio, lengths, labels):
    padding = (jnp.arange(audio.shape[1]) >= lengths[:, None]).astype(jnp.float32)
    return optax.ctc_loss(Recogniser().apply(variables, audio, lengths), padding, labels, 0.0 * labels).mean()


def build(faulty):
    audio = jax.random.normal(jax.random.key(0), (2, 9, 8)).at[1, 3].mul(0 if faulty else 1)
    lengths = jnp.array([9, 6])
    variables = jax.jit(Recogniser().init)(jax.random.key(1), audio, lengths)
    return loss_fn, (variables, audio, lengths, jnp.array([[1, 2, 2], [3, 1, 2]]))
