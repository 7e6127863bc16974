"""Follows the Python stack from call to call, and interns its places and trips."""

from __future__ import annotations

import dis
import inspect
import os
import sys
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

from .archive import Json
from .loops import FrameTrips, Loop, Run, TripCounter
from .sources import OWN_FOLDER, describe_files

_CACHE, _PRECALL = dis.opmap.get("CACHE"), dis.opmap.get("PRECALL")
_RESUMABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


class Activation:
    """One call of a Python function. `place` and `trip` are where it was last seen, or -1."""

    __slots__ = ("bound", "caller", "frame", "is_user", "module", "number", "place", "progress", "seen_at", "trip")

    def __init__(self, frame: FrameType, caller: Activation | None, number: int, is_user: bool) -> None:
        self.frame, self.caller, self.number, self.is_user = frame, caller, number, is_user
        self.module: int = caller.module if caller else -1
        self.place = self.trip = -1
        self.seen_at = self.progress = (-1, -1)
        self.bound: Json = {}


class Stacks:
    """`on_enter` is told of each new activation, and `on_progress` when a user's one may have bound variables."""

    def __init__(
        self,
        framework_folder: str,
        is_plumbing: Callable[[CodeType], bool],
        on_enter: Callable[[Activation], None],
        on_progress: Callable[[Activation], None],
    ) -> None:
        self.counter = TripCounter()
        self.live: list[Activation] = []
        self._framework_folder = framework_folder + os.sep
        self._is_plumbing, self._on_enter, self._on_progress = is_plumbing, on_enter, on_progress
        self._outside: set[FrameType] = set()
        self._by_frame: dict[FrameType, Activation] = {}
        self._activations = 0
        self._codes: dict[int, tuple[bool, CodeType]] = {}
        self._place_numbers: dict[tuple[int, int, int], int] = {}
        self._places: list[tuple[int, CodeType, int, int]] = []
        self._trip_numbers: dict[tuple[int, Run, int], int] = {}
        self._trips: list[tuple[int, Run, int, int, CodeType]] = []

    def start(self, root: FrameType) -> None:
        """Frames that called `root` are no part of the recording."""
        frame = root.f_back
        while frame is not None:
            self._outside.add(frame)
            frame = frame.f_back
        running, frame = [], sys._getframe()
        while frame is not None and frame not in self._outside:
            if not frame.f_code.co_filename.startswith(OWN_FOLDER):
                running.append(frame)
            frame = frame.f_back
        self.counter.start(running)

    def stop(self) -> None:
        self.counter.stop()
        self.live.clear()
        self._by_frame.clear()
        self._outside.clear()

    def locate(self, innermost: FrameType | None = None) -> Activation | None:
        """The innermost activation. Only the frames that are new since the last time are looked at."""
        new: list[FrameType] = []
        known, frame = None, innermost or sys._getframe().f_back
        while frame is not None and frame not in self._outside:
            code = frame.f_code
            entry = self._codes.get(id(code))
            if entry is None:
                entry = (code.co_filename.startswith(OWN_FOLDER) or self._is_plumbing(code), code)
                self._codes[id(code)] = entry
            if not entry[0]:
                # A generator may be resumed from another place each time.
                if not code.co_flags & _RESUMABLE and (known := self._by_frame.get(frame)):
                    break
                new.append(frame)
            frame = frame.f_back
        while self.live and self.live[-1] is not known:
            ended = self.live.pop()
            del self._by_frame[ended.frame]
            if ended.is_user:
                self._on_progress(ended)
        if known:
            self._update(known)
        for frame in reversed(new):
            is_user = not frame.f_code.co_filename.startswith(self._framework_folder)
            known = self._by_frame[frame] = Activation(frame, known, self._activations, is_user)
            self._activations += 1
            self.live.append(known)
            self._on_enter(known)
            self._update(known)
        return known

    def _update(self, activation: Activation) -> None:
        frame, caller = activation.frame, activation.caller
        trips = frame.f_trace if type(frame.f_trace) is FrameTrips else None
        progress = (frame.f_lasti, trips.lines if trips else 0)
        if progress == activation.progress:
            return
        activation.progress = progress
        outer, trip = (caller.place, caller.trip) if caller else (-1, -1)
        code, offset = frame.f_code, frame.f_lasti
        place = self._place_numbers.get((outer, id(code), offset))
        if place is None:
            place = self._add_place(outer, frame)
        line = self._places[place][2]
        if trips:
            trips.move_to(offset)
            for run in trips.runs:
                around, trip = trip, self._trip_numbers.setdefault((trip, run, run.trip), len(self._trips))
                if trip == len(self._trips):
                    self._trips.append((around, run, run.trip, outer, code))
        if activation.is_user and activation.seen_at != (line, trip):
            if activation.place < 0:
                activation.place, activation.trip = place, trip
            self._on_progress(activation)
            activation.seen_at = (line, trip)
        activation.place, activation.trip = place, trip

    def _add_place(self, caller: int, frame: FrameType) -> int:
        # The offset of one call varies with how Python has specialised it: it may point into the caches that follow
        # the instruction, or in Python 3.11 at the instruction before.
        code, offset = frame.f_code, frame.f_lasti
        while offset > 0 and code.co_code[offset] == _CACHE:
            offset -= 2
        if code.co_code[offset] == _PRECALL:
            offset += 4
        place = self._place_numbers.setdefault((caller, id(code), offset), len(self._places))
        if place == len(self._places):
            self._places.append((caller, code, frame.f_lineno or 0, offset))
        self._place_numbers[caller, id(code), frame.f_lasti] = place
        return place

    def tables(self, events: list[Json]) -> tuple[Json, dict[str, str]]:
        """The header's `files`, `places`, `loops` and `trips`, and the sources. Renumbers the trips of `events`."""
        files: dict[str, int] = {}
        places = [
            [outer, files.setdefault(code.co_filename, len(files)), line, code.co_name, offset]
            for outer, code, line, offset in self._places
        ]
        loops, trips = self._loop_tables(events, files)
        listed, sources = describe_files(files, lambda file: file.startswith(self._framework_folder))
        return {"files": listed, "places": places, "loops": loops, "trips": trips}, sources

    def _loop_tables(self, events: list[Json], files: dict[str, int]) -> tuple[list[Json], list[list[int]]]:
        """Leaves out the loops that the whole step lies in one trip of, such as the training loop."""
        used = {event["trip"] for event in events if "trip" in event and event["is"] != "bind"}
        for index in reversed(range(len(self._trips))):
            if index in used:
                used.add(self._trips[index][0])
        repeated = {run for index, (_, run, number, _, _) in enumerate(self._trips) if number and index in used}
        loops: dict[tuple[int, Loop], Json] = {}
        loop_numbers: dict[tuple[int, Loop], int] = {}
        runs: dict[tuple[int, Run], int] = {}
        trips: list[list[int]] = []
        renumbered = {-1: -1}
        for index, (around, run, number, caller, code) in enumerate(self._trips):
            outer = renumbered[index] = renumbered[around]
            if index in used and (run in repeated or not run.was_running):
                key = (caller, run.loop)
                loops[key] = _describe(run.loop, caller, files[code.co_filename], code)
                loop = loop_numbers.setdefault(key, len(loop_numbers))
                renumbered[index] = len(trips)
                trips.append([outer, loop, runs.setdefault((outer, run), len(runs)), number])
        for event in events:
            if "trip" in event:
                event["trip"] = renumbered[event["trip"]]
        return list(loops.values()), trips


def _describe(loop: Loop, caller: int, file: int, code: CodeType) -> dict[str, Any]:
    lines = [loop.first_line, loop.last_line]
    return {"kind": loop.kind, "caller": caller, "file": file, "function": code.co_name, "lines": lines}
