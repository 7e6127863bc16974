"""Cases for attention, for detection, and for the layers that resample images."""

from collections.abc import Iterator
from dataclasses import replace
from math import inf, nan

import numpy as np
import torch
import torch.nn.functional as F
from case import Case, and_empty, at_edges, f32, flags, floats, i64, positive


def attention() -> Iterator[Case]:
    q, k, v = floats(2, 4, 2, 2), floats(2, 2, 3, 2), floats(2, 2, 3, 1)

    def reference(*operands, **options):
        return F.scaled_dot_product_attention(*operands, enable_gqa=True, **options)

    plain = Case("attention", [q, k, v], reference)
    yield plain
    yield replace(plain, torch=lambda *xs: reference(*xs, is_causal=True), attributes={"is_causal": 1})
    yield replace(plain, torch=lambda *xs: reference(*xs, scale=0.3), attributes={"scale": 0.3})
    yield replace(plain, inputs=[q, k, v, floats(4, 2, 3)])
    # The first query sees no key.
    yield at_edges(plain, q, k, v, np.array([[False, False, False], [True, False, True]]))
    yield at_edges(plain, q, k, v, f32([[-inf, -inf, -inf], [0, -inf, 1]]))

    packed = [floats(1, 2, 4), floats(1, 2, 2), floats(1, 2, 3)]
    past = [floats(1, 1, 1, 2), floats(1, 1, 1, 3)]
    heads = {"q_num_heads": 2, "kv_num_heads": 1, "is_causal": 1}
    for stage in range(4):
        # ONNX's reference caps stage 0 too, against the specification. Stage 2 holds the mask's -inf.
        options = {**heads, "qk_matmul_output_mode": stage} | ({"softcap": 1.5} if stage else {})
        yield Case("attention", [*packed, floats(2, 3), *past], None, options, 4, smooth=stage != 2, opset=25)
    yield Case("attention", [q, k, v, floats(2, 2), None, None, i64([2, 1])], opset=24)
    yield Case("attention", [q, k, v, None, None, None, i64([3, 1])], attributes={"is_causal": 1})
    long = [floats(1, 1, 5, 1) for _ in range(3)]
    yield Case("attention", long, attributes={"left_window_size": 2, "right_window_size": 1}, opset=25)

    tables = [floats(5, 2), floats(5, 2), i64([[4, 0, 4]])]
    for interleaved in (0, 1):
        yield Case("rotary_embedding", [floats(1, 2, 3, 4), *tables], attributes={"interleaved": interleaved})
        partial = {"interleaved": interleaved, "num_heads": 2, "rotary_embedding_dim": 4}
        yield Case("rotary_embedding", [floats(2, 1, 12), floats(2, 1, 2), floats(2, 1, 2)], attributes=partial)


def convolutions() -> Iterator[Case]:
    x, weight = floats(1, 2, 3, 3), floats(2, 2, 2, 2)
    yield Case("deform_conv", [x, weight, floats(1, 8, 2, 2)])
    options = {"group": 2, "offset_group": 2, "pads": [1, 0, 0, 1], "strides": [2, 1], "dilations": [1, 2]}
    operands = [floats(2, 2, 3, 3), floats(2, 1, 1, 2), floats(2, 8, 2, 2), floats(2), floats(2, 4, 2, 2)]
    yield Case("deform_conv", operands, attributes=options)
    yield Case(
        "col2im",
        [floats(1, 8, 4), i64([3, 4]), i64([2, 2])],
        lambda x, *_: F.fold(x, (3, 4), 2, (1, 2), (1, 0), (2, 1)),
        {"dilations": [1, 2], "pads": [1, 0, 1, 0], "strides": [2, 1]},
    )
    yield Case("col2im", [floats(2, 2, 4), i64([2, 1, 3]), i64([1, 1, 2])])

    def causal(x, weight, bias, past):
        history = torch.cat([past, x], 2)
        return F.silu(F.conv1d(history, weight, bias, dilation=2, groups=2)), history[..., -4:]

    operands = [floats(1, 2, 3), floats(2, 1, 3), floats(2), floats(1, 2, 4)]
    yield Case("causal_conv_with_state", operands, causal, {"dilation": 2, "activation": "silu"}, 2, opset=29)
    yield Case("causal_conv_with_state", [floats(2, 2, 3), floats(2, 1, 2)], outputs=2, opset=27)


def pools() -> Iterator[Case]:
    for p in (1, 2, 3):
        window = {"kernel_shape": [2, 2], "strides": [2, 1], "p": p}
        case = Case("lp_pool", [floats(1, 2, 4, 3)], lambda x, p=p: F.lp_pool2d(x.abs(), p, 2, (2, 1)), window)
        yield case
        yield at_edges(case, f32([[[[0, 0, 1], [0, 0, -2]]]]))
        yield Case("global_lp_pool", [floats(2, 2, 3)], attributes={"p": p})
    rounded = {"kernel_shape": [2], "strides": [2], "dilations": [2], "pads": [1, 0], "ceil_mode": 1}
    yield Case("lp_pool", [floats(1, 1, 7)], attributes=rounded)
    halving = {"kernel_shape": [2], "strides": [2]}
    yield Case("max_unpool", [floats(1, 2, 2), i64([[[1, 2], [4, 7]]])], attributes=halving)
    yield Case("max_unpool", [floats(1, 2, 2), i64([[[1, 2], [5, 8]]]), i64([1, 2, 5])], attributes=halving)


def normalizations() -> Iterator[Case]:
    options = {"size": 3, "alpha": 0.5, "beta": 0.6, "bias": 1.5}
    yield from and_empty(
        Case("lrn", [floats(1, 4, 1, 2)], lambda x: F.local_response_norm(x, 3, 0.5, 0.6, 1.5), options)
    )

    # PyTorch leans an even window the other way.
    def mirrored(x):
        return F.local_response_norm(x.flip(1), 2, 0.5).flip(1)

    yield Case("lrn", [floats(1, 3, 2)], mirrored, {"size": 2, "alpha": 0.5}, in_onnx=False)

    def standardized(x, axes):
        return (x - x.mean(axes, True)) / (x.std(axes, False, True) + 1e-9)

    yield Case("mean_variance_normalization", [floats(2, 2, 1, 3)], lambda x: standardized(x, (0, 2, 3)))
    yield Case("mean_variance_normalization", [floats(2, 4)], lambda x: standardized(x, 1), {"axes": [1]})


def pixels() -> Iterator[Case]:
    deep, wide = floats(1, 8, 1, 2), floats(1, 2, 2, 4)
    rows_first = {"blocksize": 2, "mode": "CRD"}
    yield Case("depth_to_space", [deep], lambda x: F.pixel_shuffle(x, 2), rows_first)
    yield Case("depth_to_space", [deep[:0]], attributes=rows_first)
    yield Case("space_to_depth", [wide], lambda x: F.pixel_unshuffle(x, 2), rows_first, opset=28)
    yield Case("depth_to_space", [deep], attributes={"blocksize": 2})
    yield Case("space_to_depth", [wide], attributes={"blocksize": 2})
    yield Case("center_crop_pad", [floats(5, 2), i64([2, 5])])
    yield Case("center_crop_pad", [floats(2, 4, 1), i64([3, 1])], attributes={"axes": [-1, 1]})


def resizes() -> Iterator[Case]:
    row = floats(1, 1, 1, 10)
    transformation = "coordinate_transformation_mode"

    def scaled(factor, torch=None, **attributes):
        return Case("resize", [row, None, f32([1, 1, 1, factor])], torch, attributes, smooth=False, fixed=[2])

    # The length is rounded before the corners are aligned.
    aligned = {"mode": "linear", transformation: "align_corners"}
    yield scaled(0.65, lambda x, _: F.interpolate(x, (1, 6), mode="bilinear", align_corners=True), **aligned)
    # In float32 these are a little less than 0.7 and a little more than 0.6.
    for factor in (0.7, 0.6):
        yield scaled(factor, nearest_mode="floor", **{transformation: "asymmetric"})
    yield scaled(0.4, **{transformation: "tf_half_pixel_for_nn"})
    for mode, name in (("linear", "bilinear"), ("cubic", "bicubic")):
        yield Case(
            "resize",
            [floats(1, 1, 2, 7), None, None, i64([1, 1, 3, 3])],
            lambda x, _, name=name: F.interpolate(x, (3, 3), mode=name, antialias=True),
            {"mode": mode, "antialias": 1, "exclude_outside": 1, "cubic_coeff_a": -0.5},
        )
    for policy in ("not_larger", "not_smaller"):
        attributes = {"mode": "linear", "axes": [3, 2], "keep_aspect_ratio_policy": policy}
        yield Case("resize", [floats(1, 1, 3, 4), None, None, i64([5, 2])], attributes=attributes)
    crop = [floats(1, 1, 3, 4), f32([0, 0, 0.3, -0.2, 1, 1, 1.2, 0.9]), None, i64([1, 1, 4, 3])]
    for mode in ("nearest", "linear"):
        attributes = {"mode": mode, transformation: "tf_crop_and_resize", "extrapolation_value": 9.0}
        yield Case("resize", crop, attributes=attributes, smooth=False)


def warps() -> Iterator[Case]:
    image, grid = floats(2, 2, 3, 4), floats(2, 1, 4, 2)
    for mode, name in (("linear", "bilinear"), ("nearest", "nearest"), ("cubic", "bicubic")):
        for padding in ("zeros", "border", "reflection"):
            for aligns in (0, 1):
                case = Case(
                    "grid_sample",
                    [image[:, :1], grid],
                    lambda x, grid, options=(name, padding, aligns == 1): F.grid_sample(x, grid, *options),
                    {"mode": mode, "padding_mode": padding, "align_corners": aligns},
                )
                yield case
                if mode == "linear" and aligns == 1:
                    yield at_edges(case, image[:1], f32([[[[-1, -1], [1, 1], [1, 0]]]]))
    plain = Case("grid_sample", [image, grid / 2], lambda x, grid: F.grid_sample(x, grid, align_corners=False))
    yield plain
    yield replace(plain, inputs=[floats(1, 1, 2, 3, 2), floats(1, 1, 2, 2, 3, low=-1, high=1)])
    # What lies outside is 0, and not 0 times an element.
    yield at_edges(plain, f32([[[[inf, 1, 2], [nan, 3, 4]]]]), f32([[[[1.2, 0], [3, 3]]]]))
    for size in ([2, 1, 2, 3], [1, 1, 2, 3, 2]):
        for aligns in (0, 1):
            yield Case(
                "affine_grid",
                [floats(size[0], len(size) - 2, len(size) - 1), i64(size)],
                lambda theta, size, aligns=aligns: F.affine_grid(theta, size.tolist(), aligns == 1),
                {"align_corners": aligns},
            )


def detection() -> Iterator[Case]:
    images = floats(2, 2, 4, 5)
    regions = [f32([[0.31, 0.43, 7.17, 5.29], [-3.13, 2.21, 2.07, 10.39], [1.13, 1.27, 1.51, 1.93]]), i64([1, 0, 1])]
    bins = {"output_height": 2, "output_width": 1, "spatial_scale": 0.5}
    for transformation in ("half_pixel", "output_half_pixel"):
        for ratio, mode in ((0, "avg"), (2, "avg"), (0, "max")):
            options = {"coordinate_transformation_mode": transformation, "sampling_ratio": ratio, "mode": mode}
            yield Case("roi_align", [images, *regions], attributes={**bins, **options}, smooth=mode == "avg")
    yield Case("roi_align", [images, floats(0, 4), i64([])], attributes=bins)
    numbered = f32([[1.2, 0.3, 0.4, 7.1, 5.2], [0.2, -3.2, 2.2, 2.1, 12.3], [0.2, 20.2, 1.2, 22.3, 3.2]])
    yield Case("max_roi_pool", [images, numbered], attributes={"pooled_shape": [2, 3], "spatial_scale": 0.5})

    boxes, scores = positive(2, 6, 4), floats(2, 2, 6)
    for centred in (0, 1):
        for limits in ([i64([3])], [i64([9]), f32([0.2]), f32([-1])]):
            yield Case("non_max_suppression", [boxes, scores, *limits], attributes={"center_point_box": centred})
    yield Case("non_max_suppression", [boxes, scores])
    yield Case("non_max_suppression", [boxes, f32(flags(2, 1, 6)), i64([2]), f32([0.5])])


def cases() -> Iterator[Case]:
    for family in (attention, convolutions, pools, normalizations, pixels, resizes, warps, detection):
        yield from family()
