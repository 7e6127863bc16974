"""What a TensorFlow case is made from."""

import functools
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import tensorflow as tf

FUNCTIONAL = ("model.pb",)
BOTH = ("model.pb", "frames.pb")
ALL = (*BOTH, "version1.pb")


@dataclass
class Program:
    about: str
    run: Callable
    inputs: dict
    weights: dict = field(default_factory=dict)
    files: tuple = FUNCTIONAL
    # Leaves the first size of every input unknown.
    open_shapes: bool = False
    # For what eager execution cannot differentiate.
    needs_graph: bool = False
    # If so, `run` builds a Keras model from nothing.
    is_keras: bool = False

    def instantiate(self):
        """The function of the inputs, and its trainable variables."""
        if not self.is_keras:
            variables = {name: tf.Variable(value) for name, value in self.weights.items()}
            return functools.partial(self.run, **variables), list(variables.values())
        model = self.run()
        for variable in model.weights:
            variable.assign(variable + tf.random.uniform(variable.shape, -0.2, 0.2))
        return lambda *inputs: model(list(inputs) if len(inputs) > 1 else inputs[0]), [
            variable.value for variable in model.trainable_variables
        ]


PROGRAMS = {}


def arrays(owner, shapes, scale):
    """A shape stands for random floats; anything else is the array itself."""
    generator = np.random.default_rng(zlib.crc32(f"{owner} {scale}".encode()))
    return {
        name: np.asarray(generator.normal(0, scale, given), np.float32) if isinstance(given, tuple) else given
        for name, given in shapes.items()
    }


def program(inputs, weights=None, **options):
    def register(run):
        name = run.__name__
        PROGRAMS[name] = Program(run.__doc__, run, arrays(name, inputs, 1), arrays(name, weights or {}, 0.5), **options)
        return run

    return register


def integers(*values):
    return np.array(values if len(values) > 1 else values[0], np.int32)
