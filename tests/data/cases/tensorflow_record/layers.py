"""Keras models."""

import keras
from keras import layers
from program import BOTH, integers, program

TOKENS = integers([3, 1, 4, 1, 0], [5, 2, 0, 0, 0])


def chain(shape, *steps, dtype="float32"):
    return keras.Sequential([keras.Input(shape, dtype=dtype), *steps])


@program({"tokens": TOKENS}, files=BOTH, is_keras=True, open_shapes=True)
def keras_masked_lstm():
    """An Embedding that masks padding, a bidirectional LSTM and a GRU."""
    return chain(
        (5,),
        layers.Embedding(6, 3, mask_zero=True),
        layers.Bidirectional(layers.LSTM(2, return_sequences=True)),
        layers.GRU(3, reset_after=False),
        layers.Dense(2, "gelu"),
        dtype="int32",
    )


@program({"x": (2, 9, 8, 2)}, is_keras=True, open_shapes=True)
def keras_images():
    """Convolutions of every kind, pooling and batch normalisation."""
    return chain(
        (9, 8, 2),
        layers.Conv2D(3, (3, 2), strides=2, padding="same"),
        layers.BatchNormalization(),
        layers.ReLU(6),
        layers.Conv2DTranspose(2, 3, strides=2, padding="same", activation="swish"),
        layers.DepthwiseConv2D(3, depth_multiplier=2, padding="same"),
        layers.MaxPooling2D(3, 2, "same"),
        layers.UpSampling2D(interpolation="bilinear"),
        layers.SeparableConv2D(4, 2, dilation_rate=2, activation="elu"),
        layers.GroupNormalization(2),
        layers.ZeroPadding2D(((1, 0), (0, 2))),
        layers.AveragePooling2D(3, 2, "same"),
        layers.UpSampling2D(),
        layers.Cropping2D(1),
        layers.Dropout(0.5),
        layers.GlobalAveragePooling2D(),
        layers.Dense(3, "tanh"),
    )


@program({"x": (2, 8, 3)}, is_keras=True, open_shapes=True)
def keras_signals():
    """Causal and dilated Conv1D, and layers that reshape."""
    return chain(
        (8, 3),
        layers.Conv1D(4, 2, padding="causal", dilation_rate=2),
        layers.PReLU(shared_axes=[1]),
        layers.Conv1DTranspose(2, 3, strides=2),
        layers.MaxPooling1D(2),
        layers.TimeDistributed(layers.Dense(3, "selu")),
        layers.Permute((2, 1)),
        layers.Reshape((3, 2, 4, 1)),
        layers.Conv3D(2, 2, padding="same", activation="hard_sigmoid"),
        layers.AveragePooling3D((1, 2, 2)),
        layers.Flatten(),
        layers.RepeatVector(2),
        layers.UnitNormalization(),
        layers.LeakyReLU(0.1),
    )


@program({"tokens": TOKENS}, is_keras=True, open_shapes=True)
def keras_transformer():
    """Masked causal attention, layer normalisation and the older attention layers."""
    tokens = keras.Input((5,), dtype="int32")
    x = layers.Embedding(6, 4, mask_zero=True)(tokens)
    x = layers.LayerNormalization()(layers.Add()([x, layers.MultiHeadAttention(2, 3)(x, x, use_causal_mask=True)]))
    y = layers.Dense(4, "softplus")(x)
    x = layers.Concatenate()([layers.Attention()([x, y]), layers.AdditiveAttention()([y, x])])
    return keras.Model(tokens, layers.Dense(2, "mish")(layers.GlobalAveragePooling1D()(x)))


@program({"x": (1, 3, 4, 4, 1)}, files=BOTH, is_keras=True)
def keras_conv_lstm():
    """A ConvLSTM2D, then a stack of cells that runs backwards."""
    return chain(
        (3, 4, 4, 1),
        layers.ConvLSTM2D(1, 3, return_sequences=True),
        layers.Reshape((3, 4)),
        layers.RNN([layers.SimpleRNNCell(3), layers.GRUCell(2)], go_backwards=True),
    )
