"""Cases for the operators that make, reshape, slice and index tensors."""

from collections.abc import Iterator
from math import inf, nan

import numpy as np
import torch
import torch.nn.functional as F
from case import FEW_EDGES, Case, and_empty, at_edges, exploded, f32, flags, floats, i32, i64, integers

HIGHEST, LOWEST = 2**63 - 1, -(2**63)


def creation() -> Iterator[Case]:
    for value in (floats(2, 3), i64(HIGHEST), flags(3), floats(0)):
        yield Case("constant", [], attributes={"value": value})
    yield from and_empty(Case("constant_of_shape", [i64([2, 3])]))
    yield Case("constant_of_shape", [i64([2, 0])], attributes={"value": f32([1.5])})
    yield Case("constant_of_shape", [i64([9, 8])], attributes={"value": i64([2**60 + 1])})
    yield from and_empty(Case("eye_like", [floats(3, 4)]))
    yield Case("eye_like", [floats(3, 4)], attributes={"k": -1, "dtype": "int64"})
    for bounds in [(0, 5, 1), (10, 3, -3), (2, 9, 7), (4, 4, 1), (5, 0, 2), (5, 4, 3), (0, 200, 2)]:
        yield Case("range", [i64(x) for x in bounds])
    yield Case("range", [i32(1), i32(6), i32(2)])
    for real_bounds in [(0, 1, 0.3), (1, -1, -0.5), (1, 0, 1)]:
        yield Case("range", [f32(x) for x in real_bounds], smooth=False)
    yield from and_empty(Case("one_hot", [i64([[0, 2], [-1, 5]]), i64(3), floats(2)]))
    yield Case("one_hot", [i64([1, -4, -3]), i64([3]), i64([0, 1])], attributes={"axis": 0})


def shapes() -> Iterator[Case]:
    x = floats(2, 3, 2)
    for shape in ([3, 4], [-1], [0, -1], [2, 1, -1, 3], [2, 3, 2]):
        yield Case("reshape", [x, i64(shape)])
    yield Case("reshape", [floats(1, 1), i64([])])
    yield Case("reshape", [floats(0, 3), i64([3, 0])], attributes={"allowzero": 1})
    yield from and_empty(Case("flatten", [x], lambda x: x.flatten(1)))
    for axis in (0, -1, 3):
        yield Case("flatten", [x], attributes={"axis": axis})
    yield from and_empty(Case("squeeze", [floats(2, 1, 3, 1)], torch.squeeze))
    yield Case("squeeze", [floats(1, 2, 1), i64([-1])], lambda x, _: x.squeeze(-1))
    yield from and_empty(Case("unsqueeze", [floats(2, 3), i64([-1, 0])], lambda x, _: x[None, ..., None]))
    yield Case("unsqueeze", [floats(), i64([0])])
    yield from and_empty(Case("transpose", [x], lambda x: x.permute(1, 2, 0), {"perm": [1, 2, 0]}))
    yield Case("transpose", [x])
    yield from and_empty(Case("expand", [floats(3, 1), i64([2, 1, 4])], lambda x, _: x.expand(2, -1, 4)))
    yield Case("expand", [floats(2, 3), i64([3])])
    yield from and_empty(Case("tile", [floats(2, 3), i64([2, 3])], lambda x, _: x.repeat(2, 3)))
    for repeats in ([1, 2, 1], [1, 0, 1], [1, 1, 1]):
        yield Case("tile", [x, i64(repeats)])
    yield from and_empty(Case("shape", [x]))
    for window in ({"start": -2}, {"end": -1}, {"start": 2, "end": 1}, {"start": -9, "end": 9}):
        yield Case("shape", [x], attributes=dict(window))
    yield Case("shape", [floats()])
    yield from and_empty(Case("size", [x]))


def slicing() -> Iterator[Case]:
    x = floats(4, 5)
    yield from and_empty(Case("slice", [x, i64([1, 0]), i64([3, -1])], lambda x, *_: x[1:3, :-1]))
    ranges = [(0, HIGHEST, 1), (-2, HIGHEST, 1), (1, 100, 2), (3, 1, 1), (5, 9, 1), (LOWEST, 2, 1), (1, 5, HIGHEST)]
    ranges += [(-1, LOWEST, -1), (HIGHEST, 0, -2), (3, -9, -3), (1, 3, -1), (-9, -9, -1), (4, 0, LOWEST + 1)]
    for start, end, step in ranges:
        yield Case("slice", [x, i64([start]), i64([end]), i64([-1]), i64([step])])
    yield Case("slice", [x, i32([4, 1]), i32([0, 2**31 - 1]), i32([1, 0]), i32([-2, 2])])
    yield Case("slice", [integers(6), i64([1]), i64([5]), None, i64([2])])

    parts = [floats(2, 1), floats(2, 0), floats(2, 3)]
    yield from and_empty(Case("concat", parts, lambda *xs: torch.cat(xs, -1), {"axis": -1}), 0, 1, 2)
    yield Case("concat", [integers(2), integers(1)], attributes={"axis": 0})
    yield Case("concat", [flags(9, 4), flags(9, 5)], attributes={"axis": 1})
    yield Case("concat", [x], attributes={"axis": 0})
    yield from and_empty(Case("split", [x, i64([2, 0, 3])], lambda x, _: x.split([2, 0, 3], 1), {"axis": 1}, 3))
    yield Case("split", [x], lambda x: x.chunk(3, 1), {"axis": -1, "num_outputs": 3}, 3)
    yield Case("split", [x], lambda x: x.chunk(2), {"num_outputs": 2}, 2)

    small = floats(2, 3)
    yield from and_empty(Case("pad", [small, i64([1, 2, 0, 1])], lambda x, _: F.pad(x, (2, 1, 1, 0))))
    yield Case("pad", [small, i64([-1, 2]), floats(), i64([-1])])
    yield Case("pad", [floats(3), i64([-4, 2]), floats()])
    for mode, name in {"reflect": "reflect", "edge": "replicate", "wrap": "circular"}.items():
        yield Case("pad", [small, i64([0, 2, 0, 1])], lambda x, _, m=name: F.pad(x, (2, 1), m), {"mode": mode})
        yield Case("pad", [x, i64([1, -1, 2, 2])], attributes={"mode": mode})

    yield from and_empty(Case("trilu", [floats(2, 3, 3)], torch.triu))
    yield Case("trilu", [x, i64(-1)], lambda x, _: x.tril(-1), {"upper": 0})
    yield Case("trilu", [flags(9, 9), i64(1)], lambda x, _: x.triu(1))
    yield exploded(Case("trilu", [f32([[1, inf], [nan, 2]])], torch.triu))


def gathering() -> Iterator[Case]:
    x = floats(3, 4, 2)
    for indices in (i64(1), i64(-1), i64([[2]]), i64([3, 0, -1, 3]), i32([[0, 1], [1, 1]]), i64([])):
        yield from and_empty(Case("gather", [x, indices], lambda x, i: x[:, i.long()], {"axis": 1}))
    yield Case("gather", [floats(4), integers(70, low=-4, high=4)], lambda x, i: x[i])
    yield Case("gather", [integers(4), i64(2)])
    for chosen in (i64(2), i64([1, 5, 1, 7])):
        yield exploded(Case("gather", [f32(FEW_EDGES), chosen], lambda x, i: x[i]))

    picks = integers(3, 5, 2, low=0, high=4)
    yield from and_empty(Case("gather_elements", [x, picks], lambda x, i: x.gather(1, i), {"axis": 1}), 0, 1)
    yield Case("gather_elements", [x, picks[:2, :, :1]], lambda x, i: x.gather(1, i), {"axis": -2})
    yield Case("gather_elements", [floats(3, 2), i32([[-1, 0], [-3, 2]])])

    pairs = i64([[0, 1], [-1, -2], [0, 1]])
    yield from and_empty(Case("gather_nd", [x, pairs], lambda x, i: x[i[:, 0], i[:, 1]]), 1)
    for tuples in (i64([2]), i64([[1, -1]]), i64([[[2, 3, 1]], [[0, 0, 0]]])):
        yield Case("gather_nd", [x, tuples])
    yield Case("gather_nd", [x, i64([[1], [0], [-1]])], attributes={"batch_dims": 1})
    yield Case("gather_nd", [x, integers(3, 2, 2, low=0, high=2)], attributes={"batch_dims": 1})

    for mask in (f32([[0, 1.5, nan], [-0.0, 0, -2]]), flags(3, 5, 6), i64([0, 0]), floats(0, 2)):
        yield Case("non_zero", [mask], lambda x: x.nonzero().T, smooth=False)


def scattering() -> Iterator[Case]:
    x = floats(3, 4)
    places = i64([[3, 0], [1, 2], [0, 1]])
    replacing = Case("scatter_elements", [x, places, floats(3, 2)], lambda x, i, v: x.scatter(1, i, v), {"axis": 1})
    yield from and_empty(replacing, 0, 1, 2)
    yield exploded(replacing)
    yield at_edges(replacing, x, places[:2], floats(2, 2))
    repeated = [x, i64([[0, 2], [0, 1], [0, 2]]), floats(3, 2)]
    yield Case("scatter_elements", repeated, lambda x, i, v: x.scatter_add(0, i, v), {"reduction": "add"})
    yield Case("scatter_elements", [integers(70), i32([-1, 3]), i64([5, 6])])

    for tuples in (i64([[1]]), i64([[-1, 2]]), i64([[2], [0]]), i64([[0, 1], [-1, -1], [1, 0]])):
        inputs = [floats(3, 4, 2), tuples, floats(len(tuples), *(3, 4, 2)[tuples.shape[1] :])]
        writing = Case("scatter_nd", inputs, lambda x, i, v: x.index_put(tuple(i.T), v))
        yield from and_empty(writing, 1, 2)
        yield exploded(writing)
    for tuples in (i64([[1]]), i64([[1], [1], [0]])):
        adding = [x, tuples, floats(len(tuples), 4)]
        yield Case("scatter_nd", adding, lambda x, i, v: x.index_put(tuple(i.T), v, True), {"reduction": "add"})
    yield Case("scatter_nd", [x, i64([2, 3]), floats()])
    yield Case("scatter_nd", [np.zeros((9, 9), bool), i64([[[1, 2]], [[8, 0]]]), np.ones((2, 1), bool)])


def cases() -> Iterator[Case]:
    for family in (creation, shapes, slicing, gathering, scattering):
        yield from family()
