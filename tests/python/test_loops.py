"""Each function says which trips it is on, and the counter must agree. No framework is needed."""

import sys

import pytest

from backstep.loops import FrameTrips, TripCounter


def nested(at):
    at()
    for i in range(3):
        at(i)
        for j in range(i):
            at(i, j)
        at(i)
    at()


def skipping(at):
    for i in range(6):
        if i % 3:
            continue
        at(i)


def while_with_continue(at):
    i = -1
    while i < 5:
        i += 1
        if i == 2:
            continue
        at(i)
    at()


def endless(at):
    i = 0
    while True:
        at(i)
        i += 1
        if i == 3:
            break
        at(i - 1)
    at()


def with_handlers(at):
    try:
        raise KeyError
    except KeyError:
        at()
    at()
    for i in range(4):
        try:
            at(i)
            if i % 2:
                raise KeyError
        except KeyError:
            at(i)
        at(i)


def one_after_another(at):
    for i in range(2):
        at(i)
    for i in range(2):
        at(i)


def comprehension(at):
    return [at(i) for i in range(3)]


def generator(at):
    def numbers():
        for i in range(3):
            at(i)
            yield i

    for i in numbers():
        at(i)


@pytest.mark.parametrize(
    "function",
    [nested, skipping, while_with_continue, endless, with_handlers, one_after_another, comprehension, generator],
)
def test_trips(function):
    said, counted = [], []

    def at(*trips):
        frame = sys._getframe(1)
        said.append(list(trips))
        assert isinstance(frame.f_trace, FrameTrips)
        frame.f_trace.move_to(frame.f_lasti)
        counted.append([run.trip for run in frame.f_trace.runs])

    counter = TripCounter()
    counter.start([])
    try:
        function(at)
    finally:
        counter.stop()
    assert counted == said
