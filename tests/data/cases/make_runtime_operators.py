"""Writes onnx-runtime/: models of ONNX Runtime's own operators, with what ONNX Runtime computes for them."""

import numpy as np
import onnx
import onnxruntime
from case_files import case_folder, write_case
from onnx import helper, numpy_helper

RANDOM = np.random.default_rng(0)


def floats(*shape, scale=1.0):
    return (RANDOM.standard_normal(shape) * scale).astype("f4")


def levels(*shape, dtype="u1"):
    limits = np.iinfo(dtype)
    return RANDOM.integers(limits.min // 2, limits.max // 2, shape).astype(dtype)


def int32(*rows):
    return np.array(rows, "i4")


def grid(scale, zero, dtype="u1"):
    return np.array(scale, "f4"), np.array(zero, dtype)


class Model:
    """Nodes side by side. The first operand of each is an input, and the others are stored."""

    def __init__(self):
        self.nodes, self.inputs, self.stored, self.outputs = [], {}, [], []

    def add(self, op, *operands, outputs=(0,), domain="com.microsoft", **attributes):
        stem = f"{op}_{len(self.nodes)}"
        names = ["" if operand is None else f"{stem}_{index}" for index, operand in enumerate(operands)]
        self.inputs[names[0]] = operands[0]
        self.stored += [
            numpy_helper.from_array(x, name) for name, x in zip(names[1:], operands[1:], strict=True) if name
        ]
        results = [f"{stem}_y{index}" if index in outputs else "" for index in range(max(outputs) + 1)]
        self.nodes.append(helper.make_node(op, names, results, stem, domain=domain, **attributes))
        self.outputs += [name for name in results if name]

    def write(self, name, about):
        inputs = [
            helper.make_tensor_value_info(key, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for key, x in self.inputs.items()
        ]
        outputs = [helper.make_empty_tensor_value_info(key) for key in self.outputs]
        model = helper.make_model(
            helper.make_graph(self.nodes, name, inputs, outputs, self.stored),
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)],
            ir_version=9,
        )
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        results = onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, self.inputs)
        folder = case_folder(name, "onnx-runtime")
        onnx.save(model, folder / "model.onnx")
        expected = {f"output.{index}": result for index, result in enumerate(results)}
        write_case(folder, about, self.inputs, expected, {"model.onnx": []})


def fused_layers():
    m = Model()
    image, kernel = floats(2, 3, 5, 5), floats(4, 3, 3, 3)
    m.add("FusedConv", image, kernel, floats(4), floats(2, 4, 5, 5), activation="Relu", pads=[1, 1, 1, 1])
    m.add("FusedConv", image, kernel, activation="Clip", activation_params=[0.0, 6.0], strides=[2, 2])
    m.add("FusedConv", image, kernel, activation="HardSigmoid", activation_params=[0.1, 0.4])
    m.add("FusedGemm", floats(3, 4), floats(5, 4), floats(5), transB=1, activation="LeakyRelu", activation_alpha=0.2)
    m.add("FusedGemm", floats(3, 4), floats(4, 5), activation="Tanh", alpha=0.5)
    m.add("FusedMatMul", floats(2, 4, 3), floats(2, 5, 4), transA=1, transB=1, alpha=0.25)
    m.add("FusedMatMul", floats(3, 2, 6, 4), floats(5, 2, 6, 4), transBatchA=1, transBatchB=1, transB=1)
    x = floats(2, 3, 4)
    m.add("Gelu", x)
    m.add("BiasGelu", x, floats(4))
    m.add("FastGelu", x, floats(4))
    m.add("QuickGelu", x)
    m.add("SkipLayerNormalization", x, floats(2, 3, 4), floats(4), floats(4), floats(4), outputs=(0, 3))
    m.add("SkipLayerNormalization", x, floats(3, 4), floats(4), epsilon=0.1)
    m.add("SkipSimplifiedLayerNormalization", x, floats(2, 3, 4), floats(4), outputs=(0, 3), epsilon=0.1)
    m.add("SimplifiedLayerNormalization", x, floats(4), domain="", axis=-1, epsilon=0.1)
    m.write("fused_layers", "Layers that the optimiser has fused with an activation, a bias or a residual.")


def attention():
    m = Model()
    x, weights, bias = floats(2, 3, 8), floats(8, 24, scale=0.3), floats(24)
    flags = int32([1, 1, 0], [0, 1, 1])
    for mask in (None, int32(3, 2), flags, np.tril(np.ones((2, 3, 3), "i4"))):
        m.add("Attention", x, weights, bias, mask, num_heads=2)
    m.add("Attention", x, floats(8, 20), floats(20), None, None, floats(1, 2, 3, 3), num_heads=2,
          qkv_hidden_sizes=[8, 8, 4], scale=0.1)  # fmt: skip
    m.add("Attention", x, weights, bias, int32([0, 1, 1, 1, 1], [1, 1, 1, 1, 1]), floats(2, 2, 2, 2, 4),
          outputs=(0, 1), num_heads=2, unidirectional=1)  # fmt: skip
    m.add("MultiHeadAttention", x, floats(2, 5, 8), floats(2, 5, 8), bias, int32(5, 3), num_heads=2)
    m.add("MultiHeadAttention", x, floats(2, 2, 5, 4), floats(2, 2, 5, 4), num_heads=2)
    m.add("MultiHeadAttention", x, floats(2, 3, 8), floats(2, 3, 8), None, None, floats(2, 2, 3, 5),
          floats(2, 2, 2, 4), floats(2, 2, 2, 4), outputs=(0, 1, 2), num_heads=2, unidirectional=1)  # fmt: skip

    angles = floats(8, 8)
    tables = np.cos(angles), np.sin(angles)
    m.add("RotaryEmbedding", floats(2, 3, 32), np.array([2]), *tables)
    m.add("RotaryEmbedding", floats(2, 2, 3, 16), np.array([[0, 1, 2], [4, 5, 7]]), *tables, interleaved=1)
    m.add("RotaryEmbedding", floats(2, 3, 40), np.array([1]), *tables, num_heads=2, rotary_embedding_dim=16)

    def grouped(length, past, last, packed=False, **attributes):
        parts = [floats(2, length, 64), None, None] if packed else [floats(2, length, n) for n in (32, 16, 16)]
        caches = [floats(2, 1, past, 16) for _ in range(2)] if past else [None, None]
        rotation = tables if attributes.get("do_rotary") else ()
        m.add("GroupQueryAttention", *parts, *caches, int32(*last), np.array(past + length, "i4"), *rotation,
              outputs=(0, 1, 2), num_heads=2, kv_num_heads=1, **attributes)  # fmt: skip

    grouped(4, 0, (3, 3), do_rotary=1)
    grouped(4, 0, (3, 3), packed=True, local_window_size=2, softcap=2.0)
    grouped(1, 3, (3, 3), do_rotary=1, rotary_interleaved=1, scale=0.1)

    tokens, segments = int32([1, 4, 2], [0, 3, 3]), int32([0, 0, 1], [0, 1, 1])
    m.add("EmbedLayerNormalization", tokens, segments, floats(5, 4), floats(6, 4), floats(2, 4), floats(4), floats(4),
          int32([1, 1, 0], [1, 1, 1]), outputs=(0, 1, 2))  # fmt: skip
    m.add("EmbedLayerNormalization", tokens, None, floats(5, 4), floats(6, 4), None, floats(4), floats(4), None,
          int32([5, 2, 0], [1, 1, 3]), outputs=(0, 1))  # fmt: skip
    m.write("attention", "Attention with every form of mask and cache, rotations, and embeddings.")


def quantised():
    m = Model()
    a, b, y = grid(0.0213, 60), grid(0.0171, 70), grid(0.0331, 120)
    x, image = levels(3, 8), levels(1, 4, 4, 3)
    signed = grid(0.0213, -3, "i1")
    m.add("QLinearAdd", x, *a, levels(8), *b, *y)
    m.add("QLinearMul", levels(3, 8, dtype="i1"), *signed, levels(8, dtype="i1"), *signed, *signed)
    m.add("QLinearSigmoid", x, *a, *grid(0.0039, 0))
    m.add("QLinearLeakyRelu", x, *a, *y, alpha=0.1)
    m.add("QLinearSoftmax", x, *a, *grid(1 / 256, 0), axis=1, opset=13)
    m.add("QLinearAveragePool", image, *a, *y, kernel_shape=[2, 2], channels_last=1)
    m.add("QLinearGlobalAveragePool", image, *a, *y)
    m.add("QLinearConcat", *y, x, *a, levels(2, 8), *b, axis=0)
    m.add("QLinearWhere", floats(3, 8) > 0, x, *a, levels(3, 8), *b, *y)
    m.add("NhwcMaxPool", image, kernel_shape=[2, 2])
    columns = np.abs(floats(5, scale=0.01)), np.zeros(5, "i1")
    m.add("QGemm", x, *a, levels(5, 8, dtype="i1"), *columns, int32(5, -900, 30, 0, 77), *y, transB=1)
    m.add("QGemm", x, *a, levels(8, 5), *b, alpha=0.5)
    m.add("QuantizeLinear", floats(3, 4), *grid(0.001, 30000, "u2"))
    m.add("DequantizeLinear", levels(3, 4, dtype="i2"), *grid(0.001, 3, "i2"))
    m.add("MatMulIntegerToFloat", x, levels(8, 5, dtype="i1"), a[0], columns[0], a[1], columns[1], floats(5))
    m.add("DynamicQuantizeMatMul", floats(2, 3, 8), levels(8, 5), *b, floats(5))
    m.add("QAttention", levels(2, 3, 8), levels(8, 24), floats(24), a[0], b[0], int32(3, 2), a[1], b[1], num_heads=2)
    tables = [levels(*shape) for shape in ((5, 4), (6, 4), (2, 4), (4,), (4,))]
    scales, zeros = zip(*(grid(0.01 * (n + 1), 50 + n) for n in range(5)), strict=True)
    m.add("QEmbedLayerNormalization", int32([1, 4, 2]), int32([0, 0, 1]), *tables, int32([1, 1, 0]),
          *scales, *zeros, outputs=(0, 1))  # fmt: skip
    for scales in (np.full(2, 0.01, "f4"), np.abs(floats(2, 12, scale=0.01))):
        zeros = np.zeros(scales.shape, "i1")
        m.add("DynamicQuantizeLSTM", floats(4, 2, 5), levels(2, 5, 12, dtype="i1"), levels(2, 3, 12, dtype="i1"),
              floats(2, 24), None, None, None, None, scales, zeros, scales, zeros, outputs=(0, 1, 2), hidden_size=3,
              direction="bidirectional")  # fmt: skip
    blocks = {"K": 40, "N": 3, "block_size": 16}
    m.add("MatMulNBits", floats(2, 40), levels(3, 3, 8) * 2 + 1, floats(9), bits=4, **blocks)
    m.add("MatMulNBits", floats(2, 40), levels(3, 3, 8), floats(3, 3), levels(3, 2), None, floats(3), bits=4, **blocks)
    m.add("MatMulNBits", floats(2, 40), levels(3, 3, 8), floats(3, 3), floats(3, 3), bits=4, **blocks)
    # A float comes first, so that the model has a loss.
    m.outputs.reverse()
    m.write("quantised", "What the static, the dynamic and the block quantiser write.")


if __name__ == "__main__":
    fused_layers()
    attention()
    quantised()
