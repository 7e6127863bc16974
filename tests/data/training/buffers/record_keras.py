"""Writes a Keras model with batch normalisation as the manual does, and its weights after six steps on data.npz."""

from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

FOLDER = Path(__file__).parent


def main() -> None:
    keras.utils.set_random_seed(0)
    layers, norm = keras.layers, keras.layers.BatchNormalization(momentum=0.75)
    start = keras.Input((2, 5))
    hidden = norm(layers.Dense(3, activation="tanh")(layers.Flatten()(start)))
    model = keras.Model(start, layers.Dense(1)(norm(layers.Dense(3, activation="tanh")(hidden))))
    state = [[(v.numpy(), v.path) for v in vs] for vs in (model.trainable_variables, model.non_trainable_variables)]

    def step(x: tf.Tensor, y: tf.Tensor) -> Any:
        constants = [[tf.constant(value, name=path) for value, path in variables] for variables in state]
        return tf.reduce_mean(tf.square(model.stateless_call(*constants, x, training=True)[0][:, 0] - y))

    specs = tf.TensorSpec((4, 2, 5), tf.float32, "x"), tf.TensorSpec((4,), tf.float32, "y")
    tf.io.write_graph(tf.function(step).get_concrete_function(*specs).graph, str(FOLDER), "keras.pb", as_text=False)

    data = np.load(FOLDER / "data.npz")
    model.compile(keras.optimizers.SGD(0.05), "mse")
    model.fit(data["x"], data["y"][:, None], batch_size=4, epochs=2, shuffle=False, verbose=0)
    np.savez_compressed(
        FOLDER / "keras.npz", allow_pickle=False, **{f"keras.pb:{v.path}": v.numpy() for v in model.weights}
    )


if __name__ == "__main__":
    main()
