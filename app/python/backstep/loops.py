"""Finds a function's loops in its bytecode, and counts their trips with a trace function."""

from __future__ import annotations

import dis
import functools
import itertools
import sys
from dataclasses import dataclass
from types import CodeType, FrameType
from typing import Any

_JUMPS = frozenset(dis.hasjrel + dis.hasjabs)
_NO_NEXT = frozenset(
    ("JUMP_ABSOLUTE", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT", "JUMP_FORWARD")
    + ("RAISE_VARARGS", "RERAISE", "RETURN_CONST", "RETURN_VALUE")
)
_COLLECTS = frozenset(("LIST_APPEND", "MAP_ADD", "SET_ADD"))


@dataclass(eq=False)
class Loop:
    """`start` and `end` are the offsets of its first and last instructions."""

    start: int
    end: int
    kind: str
    first_line: int = 0
    last_line: int = 0


@dataclass(eq=False)
class Run:
    """One execution of a loop. `was_running` is set if it began before the recording did."""

    loop: Loop
    was_running: bool = False
    trip: int = 0


def _successors(instructions: list[dis.Instruction], end: int) -> dict[int, list[int]]:
    """Where control can go from each offset without an exception."""
    successors: dict[int, list[int]] = {end: []}
    for instruction, following in zip(instructions, [i.offset for i in instructions[1:]] + [end], strict=True):
        targets = [instruction.argval] if instruction.opcode in _JUMPS else []
        successors[instruction.offset] = targets if instruction.opname in _NO_NEXT else [*targets, following]
    return successors


def _reached(successors: dict[int, list[int]], starts: list[int]) -> set[int]:
    reached, pending = set(starts), list(starts)
    while pending:
        new = [offset for offset in successors[pending.pop()] if offset not in reached]
        reached.update(new)
        pending += new
    return reached


def _find_loops(code: CodeType, instructions: list[dis.Instruction], successors: dict[int, list[int]]) -> list[Loop]:
    loops: list[Loop] = []
    for jump in instructions:
        if jump.opcode not in _JUMPS or jump.argval > jump.offset or jump.opname.endswith("NO_INTERRUPT"):
            continue
        # An exception handler may lie at the end of the function and jump back, which is no loop.
        if jump.offset not in _reached(successors, [jump.argval]):
            continue
        # A `continue` jumps to the same head as the loop's end does, or in a `while` to just before it.
        same = [loop for loop in loops if loop.start <= jump.argval <= loop.end]
        loops = [loop for loop in loops if loop not in same]
        loops.append(Loop(min([jump.argval] + [loop.start for loop in same]), jump.offset, "while"))
    for loop in loops:
        names = [i.opname for i in instructions if loop.start <= i.offset <= loop.end and i.opname != "EXTENDED_ARG"]
        if names[0] == "FOR_ITER":
            loop.kind = "comprehension" if code.co_name == "<genexpr>" or names[-2] in _COLLECTS else "for"
        lines = [line for start, end, line in code.co_lines() if line and start <= loop.end and end > loop.start]
        loop.first_line, loop.last_line = min(lines, default=0), max(lines, default=0)
    return sorted(loops, key=lambda loop: loop.start)


@functools.lru_cache(maxsize=16384)
def loops_by_offset(code: CodeType) -> dict[int, tuple[Loop, ...]]:
    """The loops around each instruction outside exception handlers, outermost first. Empty if there is no loop."""
    if _JUMPS.isdisjoint(code.co_code[::2]):
        return {}
    instructions = list(dis.get_instructions(code))
    if not any(i.opcode in _JUMPS and i.argval <= i.offset for i in instructions):
        return {}
    successors = _successors(instructions, len(code.co_code))
    loops = _find_loops(code, instructions, successors)
    reached = _reached(successors, [0] + [loop.start for loop in loops]) if loops else set()
    return {
        offset: tuple(loop for loop in loops if loop.start <= start <= loop.end)
        for start, end in itertools.pairwise(sorted(successors))
        if start in reached
        for offset in range(start, end, 2)
    }


class FrameTrips:
    """The local trace function of one frame. It passes every event on to the one that the frame would have had."""

    def __init__(self, counter: TripCounter, loops: dict[int, tuple[Loop, ...]], other: Any) -> None:
        self.counter, self.loops, self.other = counter, loops, other
        self.around: tuple[Loop, ...] = ()
        self.runs: list[Run] = []
        self.offset = -1
        self.lines = 0

    def move_to(self, offset: int, is_new_line: bool = False) -> None:
        around = self.loops.get(offset)
        if around is None:
            return
        has_changed = around != self.around
        if has_changed:
            self.runs = [run for run in self.runs if run.loop in around]
        # Python reports a line after every backward jump, even within one line.
        if is_new_line and offset <= self.offset and self.runs:
            self.runs[-1].trip += 1
        if has_changed:
            self.runs += [Run(loop) for loop in around[len(self.runs) :]]
        self.around, self.offset = around, offset

    def __call__(self, frame: FrameType, event: str, argument: Any) -> Any:
        if event == "line":
            self.lines += 1
            self.move_to(frame.f_lasti, True)
        if self.other is not None:
            self.other = self.counter.call_other(self.other, frame, event, argument) or self.other
        return self


class TripCounter:
    """Traces this thread between `start` and `stop`, on top of a debugger's or a coverage tool's trace function."""

    def __init__(self) -> None:
        self._other: Any = None
        self._trace = self._on_call
        self._is_on = False
        # The entries keep their code objects alive, so an id is never reused.
        self._loops: dict[int, tuple[dict[int, tuple[Loop, ...]], CodeType]] = {}

    def start(self, frames: list[FrameType]) -> None:
        """`frames` are running already."""
        for frame in frames:
            if loops := loops_by_offset(frame.f_code):
                frame.f_trace = trips = FrameTrips(self, loops, frame.f_trace)
                trips.move_to(frame.f_lasti)
                for run in trips.runs:
                    run.was_running = True
        self._is_on = True
        self.resume()

    def stop(self) -> None:
        if not self._is_on:
            return
        self._is_on = False
        self.pause()
        frame: FrameType | None = sys._getframe()
        while frame is not None:
            if isinstance(frame.f_trace, FrameTrips) and frame.f_trace.counter is self:
                frame.f_trace = frame.f_trace.other
            frame = frame.f_back

    def pause(self) -> bool:
        """False if something else, such as `breakpoint()`, has taken the trace function over."""
        is_ours = sys.gettrace() is self._trace
        if is_ours:
            sys.settrace(self._other)
        return is_ours

    def resume(self) -> None:
        if self._is_on and sys.gettrace() is not self._trace:
            self._other = sys.gettrace()
            sys.settrace(self._trace)

    def call_other(self, other: Any, frame: FrameType, event: str, argument: Any) -> Any:
        """Debuggers and coverage tools install and remove themselves from within their trace functions."""
        was_ours = sys.gettrace() is self._trace
        result = other(frame, event, argument)
        if was_ours:
            self.resume()
        return result

    def _on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        code, resumed = frame.f_code, frame.f_trace
        other = None if self._other is None else self.call_other(self._other, frame, event, argument)
        entry = self._loops.get(id(code))
        if entry is None:
            entry = self._loops[id(code)] = (loops_by_offset(code), code)
        if not entry[0]:
            return other
        if isinstance(resumed, FrameTrips) and resumed.counter is self:
            resumed.other = other
            return resumed
        return FrameTrips(self, entry[0], other)
