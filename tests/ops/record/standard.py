"""Cases for the rest of ONNX's standard operators: bits, quantisation, signals, selections and optimisers."""

from collections.abc import Iterator
from dataclasses import replace
from math import inf, nan

import numpy as np
import torch
import torch.nn.functional as F
from case import Array, Case, and_empty, at_edges, f32, f64, flags, floats, i32, i64, integers, positive

BEYOND_THE_RUNTIME = {"adagrad", "adam", "bit_cast", "grouped_matmul", "log_cumsum_exp", "momentum", "pack", "unpack"}


def whole_range(dtype: str, *shape: int) -> Array:
    """Both ends of the dtype first, then any of its values. Those of uint64 stay within int64."""
    limits = np.iinfo(dtype)
    highest = min(limits.max, 2**63 - 1)
    values = integers(*shape, low=limits.min, high=highest).astype(dtype)
    values.ravel()[:2] = [limits.min, highest][: values.size]
    return values


def bits() -> Iterator[Case]:
    for dtype in ("int8", "uint32", "int64"):
        for op in ("bitwise_and", "bitwise_or", "bitwise_xor"):
            yield Case(op, [whole_range(dtype, 2, 3), whole_range(dtype, 3)[::-1]])
        yield Case("bitwise_not", [whole_range(dtype, 4)])
    for direction in ("LEFT", "RIGHT"):
        distances = np.array([[0], [3], [7]], "uint8")
        yield Case("bit_shift", [whole_range("uint8", 4), distances], attributes={"direction": direction})
    shifts = {"LEFT": torch.bitwise_left_shift, "RIGHT": torch.bitwise_right_shift}
    for direction, shift in shifts.items():
        operands = [i32([[-7], [5]]), i32([0, 1, 30, 31, 32, -1])]
        yield Case("bit_shift", operands, shift, {"direction": direction}, in_onnx=False)

    for real, whole in (("float16", "int16"), ("float32", "int32"), ("float64", "int64")):
        limits = np.finfo(real)
        edges = np.array([0, -0.0, 1, -1.5, 0.1, 3000, limits.max, -limits.tiny, inf, -inf, nan], real)
        yield Case("bit_cast", [edges], attributes={"to": whole}, smooth=False)
        yield Case("bit_cast", [edges.view(whole)], attributes={"to": real})
    yield Case("bit_cast", [whole_range("int8", 4)], attributes={"to": "uint8"})

    codes = integers(2, 7, low=0, high=3).astype("uint8")
    yield Case("pack", [codes], attributes={"bits": 3})
    yield Case("pack", [codes.T], attributes={"radix": 3, "group_size": 5, "axis": 0, "output_type": "uint32"})
    yield Case("unpack", [whole_range("uint8", 2, 3), i64(7)], attributes={"bits": 3})
    yield Case("unpack", [np.array([[200, 17]], "uint32"), i64(4)], attributes={"radix": 3, "group_size": 5, "axis": 0})


def quantization() -> Iterator[Case]:
    x = floats(2, 5) * 9
    halves = f32([0.5, 1.5, 2.5, -0.5, -1.5, 1e9, -1e9])
    yield Case("quantize_linear", [halves, f32(1), np.array(1, "int8")])
    yield Case("quantize_linear", [x, f32(0.05)])
    yield Case("quantize_linear", [x, positive(2) / 999, whole_range("uint16", 2)], attributes={"axis": 0})
    yield Case("quantize_linear", [x, positive(2, 3)], attributes={"block_size": 2, "output_dtype": "int16"})

    levels = whole_range("int8", 2, 5)
    yield Case("dequantize_linear", [levels, f32(0.25), np.array(-3, "int8")], lambda x, s, z: (x.int() - z) * s)
    yield Case("dequantize_linear", [levels, positive(5), whole_range("int8", 5)], lambda x, s, z: (x.int() - z) * s)
    yield Case(
        "dequantize_linear",
        [levels, positive(2, 3)],
        lambda x, s: x * s.repeat_interleave(2, 1)[:, :5],
        {"block_size": 2},
    )
    for values in (x, positive(4), f32([0, 0])):
        yield Case("dynamic_quantize_linear", [values], outputs=3, smooth=False)

    a, b = whole_range("uint8", 2, 2, 3), whole_range("int8", 3, 4)
    zero_of_a, zeros_of_b = np.array(100, "uint8"), integers(4).astype("int8")
    yield Case("matmul_integer", [a, b, zero_of_a, zeros_of_b])
    # Beyond the whole numbers that a float32 holds.
    yield Case("matmul_integer", [np.full((1, 301), 255, "uint8"), np.full((301, 1), 255, "uint8")])
    requantizing = [f32(0.7), np.array(120, "uint8")]
    yield Case("qlinear_matmul", [a, f32(0.02), zero_of_a, b, positive(4) / 9, zeros_of_b, *requantizing])

    image, weight = whole_range("uint8", 1, 2, 3, 3), whole_range("uint8", 4, 1, 2, 2)
    window = {"group": 2, "pads": [1, 0, 0, 1], "strides": [2, 1]}
    yield Case("conv_integer", [image, weight, zero_of_a, np.array(7, "uint8")], attributes=window)
    scaled = [image, f32(0.02), zero_of_a, weight, positive(4) / 9, np.full(4, 128, "uint8")]
    yield Case("qlinear_conv", [*scaled, *requantizing, i32([900, -900, 0, 5000])], attributes=window)


def as_complex(x: torch.Tensor) -> torch.Tensor:
    return torch.view_as_complex(x) if x.shape[-1] == 2 else x[..., 0]


def signals() -> Iterator[Case]:
    for op in ("hann_window", "hamming_window", "blackman_window"):
        window = getattr(torch, op)
        yield Case(op, [i64(6)], lambda n, w=window: w(int(n)), in_onnx=op != "hamming_window")
        yield Case(
            op,
            [i32(5)],
            lambda n, w=window: w(int(n), False, dtype=torch.float64),
            {"periodic": 0, "output_datatype": "float64"},
            in_onnx=False,
        )

    def spectrum(transform, **options):
        return lambda x, *_: torch.view_as_real(transform(as_complex(x), **options))

    yield Case("dft", [floats(2, 5, 1)], spectrum(torch.fft.fft))
    yield Case("dft", [floats(1, 3, 2, 2), i64(4), i64(1)], spectrum(torch.fft.ifft, n=4, dim=1), {"inverse": 1})
    yield Case("dft", [floats(1, 7, 1), i64(6)], spectrum(torch.fft.rfft, n=6), {"onesided": 1})
    # By the library, with small factors and without.
    for length in (70, 67):
        yield Case("dft", [f64(floats(1, 3, 2)), i64(length)], spectrum(torch.fft.fft, n=length), smooth=False)
    for length in (4, 7):
        yield Case(
            "dft",
            [floats(1, 3, 2), i64(length)],
            lambda x, n: torch.fft.irfft(as_complex(x), int(n))[..., None],
            {"inverse": 1, "onesided": 1},
            in_onnx=False,
        )
    yield Case(
        "stft",
        [floats(2, 9, 1), i64(2), floats(4)],
        lambda x, _, w: torch.view_as_real(torch.stft(x[..., 0], 4, 2, 4, w, False, return_complex=True).mT),
    )
    yield Case(
        "stft",
        [floats(1, 7, 2), i64(3), None, i64(3)],
        lambda x, *_: torch.view_as_real(torch.fft.fft(as_complex(x).unfold(1, 3, 3))),
        {"onesided": 0},
        in_onnx=False,
    )
    yield Case("mel_weight_matrix", [i64(4), i64(32), i64(16000), f32(80), f32(7600)], smooth=False)


def selections() -> Iterator[Case]:
    places = i64([[0, 2], [0, 1], [0, 2]])
    for reduction, name in {"mul": "prod", "max": "amax", "min": "amin"}.items():
        reducing = Case(
            "scatter_elements",
            [floats(3, 2), places, floats(3, 2)],
            lambda x, i, v, n=name: x.scatter_reduce(0, i, v, n),
            {"reduction": reduction},
        )
        yield reducing
        yield at_edges(reducing, f32([[1, 2], [3, 0], [2, 2]]), places, f32([[1, 2], [0, 3], [1, 2]]))
        for tuples in (i64([[1]]), i64([[1], [-2], [0]])):
            yield Case("scatter_nd", [floats(3, 2), tuples, floats(len(tuples), 2)], None, {"reduction": reduction})

    cache, update = floats(2, 4, 2), floats(2, 2, 2)
    yield Case("tensor_scatter", [cache, update])
    yield Case("tensor_scatter", [cache, update, i64([2, 0])])
    yield Case("tensor_scatter", [cache, update, i64([3, 5])], attributes={"mode": "circular", "axis": 1})

    x = floats(3, 4)
    yield Case("compress", [x, np.array([False, True, True])], lambda x, c: x[:, :3][:, c], {"axis": -1})
    yield Case("compress", [x, flags(12)], lambda x, c: x.flatten()[c])
    yield Case("compress", [x, np.zeros(3, bool)], attributes={"axis": 0})
    yield Case("reverse_sequence", [floats(4, 3), i64([4, 1, 2])])
    yield Case("reverse_sequence", [floats(2, 3, 2), i64([2, 3])], attributes={"batch_axis": 0, "time_axis": 1})

    for is_sorted in (0, 1):
        yield Case("unique", [f32([[2, 1, 1], [3, 4, 3]])], None, {"sorted": is_sorted}, 4, smooth=False)
        yield Case("unique", [i64([[1, 0, 1, 1], [5, 7, 5, 2]])], None, {"sorted": is_sorted, "axis": -1}, 4)
    yield Case("unique", [floats(5)])

    pool = {"pool_int64s": [2, 3, 5, 5, 6, 3, 5], "ngram_counts": [0, 3], "ngram_indexes": [4, 0, 1, 2, 3]}
    lengths = {"min_gram_length": 1, "max_gram_length": 2, "max_skip_count": 1}
    tokens = i64([[3, 5, 5, 6, 3], [5, 2, 6, 3, 9]])
    yield Case("tf_idf_vectorizer", [tokens], attributes={**pool, **lengths, "mode": "TF"})
    weights = f32([0.5, 2, 3, 4, 5])
    for mode in ("IDF", "TFIDF"):
        in_order = {**pool, "ngram_indexes": [0, 1, 2, 3, 4], "weights": weights}
        yield Case("tf_idf_vectorizer", [tokens[0]], attributes={**in_order, **lengths, "mode": mode})


def functions() -> Iterator[Case]:
    yield from and_empty(Case("det", [floats(2, 3, 3)], torch.linalg.det))
    # Singular, where PyTorch's own gradient is not that of the formula.
    for singular in (f32([[1, 2], [2, 4]]), f32([[0, 3], [0, 1]]), f32([[0, 0], [0, 0]])):
        yield Case("det", [singular], lambda a: a[0, 0] * a[1, 1] - a[0, 1] * a[1, 0])
    running = Case("log_cumsum_exp", [floats(2, 5)], lambda x: x.logcumsumexp(1), {"axis": 1})
    yield running
    yield at_edges(running, f32([[-100, 100, 100, 20]]))
    yield Case("log_cumsum_exp", [f32([-inf, -inf, 1, inf, inf, nan, 1])], smooth=False)
    groups = i64([[0, 2], [2, 2], [1, 0]])
    yield Case(
        "grouped_matmul",
        [floats(3, 2), floats(3, 4, 2), groups, floats(3, 4)],
        lambda x, w, g, b: torch.einsum("mk,msnk->msn", x, w[g]) + b[g],
        {"transB": 1},
    )
    yield Case("hardmax", [f32([[1, 3, 3], [2, -1, 0]])], smooth=False)
    yield Case("hardmax", [floats(3, 2)], attributes={"axis": 0})
    yield Case("shrink", [floats(9)], F.hardshrink)
    yield Case("shrink", [floats(9)], lambda x: F.softshrink(x, 0.75), {"lambd": 0.75, "bias": 0.75})
    yield Case("shrink", [i32([-3, -1, 0, 2])], attributes={"lambd": 1.0, "bias": 1.0})
    # Classes 0 and 2 come with probabilities 1/4 and 3/4.
    logits = f32([[0, -inf, np.log(3)]])
    yield Case("multinomial", [logits], attributes={"sample_size": 4000}, moments=(1.5, 0.75**0.5))


def optimizers() -> Iterator[Case]:
    for step in (0, 3):
        tensors = [f32(0.1), i64(step), floats(3), floats(3)]
        for mode in ("standard", "nesterov"):
            settings = {"alpha": 0.75, "beta": 0.5, "norm_coefficient": 0.25, "mode": mode}
            yield Case("momentum", [*tensors, floats(3)], None, settings, 2)
        yield Case("adagrad", [*tensors, positive(3)], None, {"decay_factor": 0.5, "norm_coefficient": 0.25}, 2)
        settings = {"alpha": 0.75, "beta": 0.875, "norm_coefficient_post": 0.125}
        yield Case("adam", [*tensors, floats(3), positive(3)], None, settings, 3)


def cases() -> Iterator[Case]:
    for family in (bits, quantization, signals, selections, functions, optimizers):
        for case in family():
            yield replace(case, opset=29) if case.op in BEYOND_THE_RUNTIME else case
