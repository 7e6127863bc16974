"""An Equinox language model, written for one sequence and mapped over the batch."""

import equinox as eqx
import jax
import jax.numpy as jnp

# The fault: token 5 of one sequence is not in the vocabulary, and `jnp.take` gives NaN for it.
FINDING = {"kind": "nonfinite", "phase": "forward", "trip": 5, "line": "jnp.take(", "says": "out of range"}

grad = eqx.filter_grad


class Model(eqx.Module):
    table: jax.Array
    cell: eqx.nn.GRUCell
    dropout: eqx.nn.Dropout
    head: eqx.nn.MLP

    def __call__(self, tokens, key):
        def step(state, token):
            embedded = jnp.take(self.table, token, axis=0)
            state = self.cell(embedded, state)
            return state, state

        _, states = jax.lax.scan(step, jnp.zeros(8), tokens)
        return jax.vmap(self.head)(self.dropout(states, key=key))


@eqx.filter_jit
def loss_fn(model, tokens, key):
    logits = jax.vmap(model)(tokens[:, :-1], jax.random.split(key, len(tokens)))
    return -(jax.nn.log_softmax(logits) * jax.nn.one_hot(tokens[:, 1:], 11)).sum(-1).mean()


def build(faulty):
    keys = jax.random.split(jax.random.key(0), 5)
    cell, head = eqx.nn.GRUCell(6, 8, key=keys[0]), eqx.nn.MLP(8, 11, 12, 1, key=keys[1])
    model = Model(jax.random.normal(keys[2], (11, 6)), cell, eqx.nn.Dropout(0.1), head)
    tokens = jax.random.randint(keys[3], (3, 10), 0, 11)
    return loss_fn, (model, tokens.at[2, 5].set(11) if faulty else tokens, keys[4])
