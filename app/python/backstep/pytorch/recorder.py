"""Sees every call at PyTorch's dispatcher, and puts those of the forward pass on the tape."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from types import FrameType
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from ..archive import Json
from ..step import warn
from . import draws
from .operators import BLANK, Operator, describe, spell, spell_each
from .tape import Detach, Tape
from .values import Value, tensors_in

Result = TypeVar("Result")

MOST_EVENTS = 2_000_000
_recorders: weakref.WeakSet[Recorder] = weakref.WeakSet()


def _disown_recorders() -> None:
    for recorder in _recorders:
        recorder._thread = None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_recorders)


class Recorder(TorchDispatchMode):  # type: ignore[misc]
    """After a backward pass it rests, until the next forward pass begins. That leaves out clipping and the update."""

    supports_higher_order_operators = True

    def __init__(self) -> None:
        super().__init__()
        self.tape: Tape | None = None
        self.failure: Exception | None = None
        self.is_resting = self.is_suspended = False
        # Within a reentrant checkpoint: whether gradients would be on without it, and the values that would have one.
        self.checkpoint_grad: bool | None = None
        self.checkpoint_tracked: set[int] = set()
        # Autograd replaces an argument that a Function returns with a view of it, which stands for this result.
        self.returned_arguments: list[tuple[Tensor, Value]] = []
        self.inline_depth = 0
        self.raised: tuple[BaseException, Json] | None = None
        self.on_update: Callable[[], None] | None = None
        self.on_replayed: Callable[[Json, list[Tensor], list[Tensor]], None] = lambda *_: None
        self.unsettled: Callable[[], None] | None = None
        self._calls_by_node: dict[int, Json] = {}
        self._thread: int | None = threading.get_ident()
        _recorders.add(self)

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False

    def begin(self, tape: Tape, is_resting: bool) -> None:
        self.tape, self.failure, self.raised, self.unsettled, self.is_resting = tape, None, None, None, is_resting
        self._calls_by_node.clear()
        self.checkpoint_tracked.clear()
        if not is_resting:
            self.wake()

    def wake(self) -> None:
        self.is_resting = False
        self.guarded(Tape.start)

    @property
    def is_active(self) -> bool:
        return self.tape is not None and not self.is_suspended and self.is_here

    @property
    def is_here(self) -> bool:
        """Other threads, and a data loader's forked workers, are not recorded."""
        return self._thread == threading.get_ident()

    @contextlib.contextmanager
    def suspended(self, is_suspended: bool = True) -> Iterator[None]:
        before, self.is_suspended = self.is_suspended, is_suspended
        try:
            yield
        finally:
            self.is_suspended = before

    def guarded(self, work: Callable[..., Result], *arguments: Any) -> Result | None:
        """Runs `work(tape, ...)` unrecorded. If it fails, the recording ends and the program goes on."""
        tape = self.tape
        if tape is None:
            return None
        before, self.is_suspended = self.is_suspended, True
        try:
            return work(tape, *arguments)
        except Exception as error:
            self.tape, self.failure = None, error
            tape.stacks.stop()
            warn(f"this step cannot be recorded: {type(error).__name__}: {error}")
            return None
        finally:
            self.is_suspended = before

    def settle(self, tape: Tape) -> None:
        """Finishes what had to wait until autograd had seen the last call's results."""
        if self.unsettled:
            work, self.unsettled = self.unsettled, None
            work()

    def __torch_dispatch__(self, function: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None) -> Any:
        kwargs, tape = kwargs or {}, self.tape
        if tape is None or self.is_suspended or self._thread != threading.get_ident():
            return function(*args, **kwargs)
        if self.is_resting:
            if not (torch.is_grad_enabled() and self.guarded(_begins_forward_pass, function, args)):
                self._rest(function, args, kwargs)
                return function(*args, **kwargs)
            self.wake()
        # The recorder's own Python code runs several times faster untraced.
        is_traced = tape.stacks.counter.pause()
        try:
            if not is_traced:
                tape.note_gap("Trips were not counted after a debugger took over Python's trace function.")
            call = self.guarded(self._before, function, args, kwargs, sys._getframe().f_back)
            try:
                result = function(*args, **kwargs)
            except Exception as error:
                if call:
                    call.event["raised"] = True
                    self.raised = (error, call.event)
                raise
            if call:
                self.guarded(self._after, call, result)
            return result
        finally:
            if is_traced:
                tape.stacks.counter.resume()

    def _rest(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        """What is written now will be taken from outside again, if the step goes on to use it."""

        def overwritten(tape: Tape) -> list[Any]:
            operator = describe(function)
            storages = map(tape.values.storage_of, _written(operator, operator.named(args, kwargs)))
            return [storage for storage in storages if storage]

        def forget(tape: Tape) -> None:
            for storage in overwritten(tape):
                tape.values.before_write(storage)
                storage.is_forgotten = True

        if storages := self.guarded(overwritten):
            if self.on_update and any(storage.borrowed for storage in storages):
                self.on_update()
            self.guarded(forget)

    def _before(self, tape: Tape, function: Any, args: Any, kwargs: Any, caller: FrameType | None) -> _Call | None:
        if self.unsettled:
            self.settle(tape)
        operator = describe(function)
        if not operator.is_known and operator.name.startswith(("profiler::", "prim::")):
            return None
        call = _Call(tape, operator, tape.event("call", caller), self.checkpoint_tracked)
        if self.returned_arguments:
            tensor, value = self.returned_arguments.pop(0)
            if operator.bare in ("view", "detach", "alias") and args[0] is tensor:
                call.stands_for = value
                return call
            self.returned_arguments.clear()
        if len(tape.events) > MOST_EVENTS:
            raise OverflowError(f"it has more than {MOST_EVENTS:,} calls and assignments")
        if not operator.is_plain:
            self._prepare(tape, call, function, operator.named(args, kwargs))
        event = call.event
        event["op"] = tape.operators.setdefault(operator.name, len(tape.operators))
        event["args"] = spell_each(args, call.operand)
        if kwargs:
            event["kwargs"] = {key: spell(item, call.operand) for key, item in kwargs.items()}
        if not (torch.is_grad_enabled() or self.checkpoint_grad):
            event["no_grad"] = True
            call.tracked.clear()
        if call.tracked or self.inline_depth:
            self._link_to_autograd(call)
        tape.events.append(event)
        tape.calls += 1
        return call

    def _prepare(self, tape: Tape, call: _Call, function: Any, named: dict[str, Any]) -> None:
        operator = call.operator
        if operator.bare == "lift_fresh":
            tape.value(named["self"], "literal")
        elif operator.bare == "detach":
            call.detaches = _detached_from(tape, named["self"])
        call.written = _written(operator, named)
        values = [tape.value(tensor) for tensor in call.written]
        for value in values:
            tape.values.before_write(value.storage)
        if values:
            call.event["writes"] = [value.number for value in values]
        call.is_random = operator.is_random and not draws.draws_nothing(operator, named)
        if call.is_random and draws.is_fused_attention(operator):
            call.event["kept"] = tape.values.store_later(draws.attention_mask(function, named))
            call.is_random = False
        if call.is_random or not operator.is_known:
            operands = {tape.value(tensor).number: tensor for tensor in _deciding_operands(operator, named)}
            call.event["operands"] = [[number, tape.values.store(tensor)] for number, tensor in operands.items()]

    def _link_to_autograd(self, call: _Call) -> None:
        node = torch._C._current_autograd_node() if self.inline_depth else None
        if node is not None and node._sequence_nr() in self._calls_by_node:
            call.event["differentiates"] = self._calls_by_node[node._sequence_nr()]
        if call.tracked and not call.detaches:
            # Autograd has made the call's node just before the call reaches the dispatcher.
            self._calls_by_node.setdefault(torch._C._autograd._get_sequence_nr() - 1, call.event)

    def _after(self, tape: Tape, call: _Call, result: Any) -> None:
        values, operator, event = tape.values, call.operator, call.event
        if call.stands_for:
            values.rebind(result, call.stands_for)
            return
        event["out"] = call.result(result) if type(result) is Tensor else spell(result, call.result)
        if call.detaches:
            tape.unused_detaches[event["out"]["t"]] = Detach(event, call.detaches, call.detaches.storage.writes)
        elif self.checkpoint_grad and call.tracked:
            differentiable = [t for t in tensors_in(result) if t.is_floating_point() or t.is_complex()]
            self.checkpoint_tracked.update(tape.value(tensor).number for tensor in differentiable)
        if operator.bare in BLANK:
            storage = tape.value(result).storage
            storage.is_blank = storage.was_blank = True
        if operator.is_known and not call.is_random:
            return
        results = list({id(tensor): tensor for tensor in tensors_in([result, call.written])}.values())
        if operator.name.startswith("c10d::"):
            _wait_for_collective(result)
        # A fused recurrent layer hides its dropout masks, so only its results can be kept.
        if operator.is_known and "dropout" not in operator.arguments:
            event["drew"] = [[tape.value(t).number, values.store(data)] for t, data in draws.drawn(operator, results)]
            return
        event["results"] = [[tape.value(tensor).number, values.store(tensor)] for tensor in results]
        if call.tracked:
            self.on_replayed(event, call.tracked, results)


class _Call:
    """`tracked` are the operands that a gradient will flow back to."""

    written: Sequence[Tensor] = ()
    is_random = False
    detaches: Value | None = None
    stands_for: Value | None = None

    def __init__(self, tape: Tape, operator: Operator, event: Json, also_tracked: set[int]) -> None:
        self.tape, self.operator, self.also_tracked = tape, operator, also_tracked
        self.event = event
        self.tracked: list[Tensor] = []

    def operand(self, tensor: Tensor) -> Json:
        tape = self.tape
        value = self.detaches or tape.value(tensor)
        if value.storage.is_blank and not (self.operator.is_view or self.operator.bare in BLANK):
            tape.read(tensor)
        if tensor.requires_grad or value.number in self.also_tracked:
            self.tracked.append(tensor)
            return {"g": value.number}
        return {"t": value.number}

    def result(self, tensor: Tensor) -> Json:
        return {"t": self.tape.values.add(tensor).number}


def _detached_from(tape: Tape, tensor: Tensor) -> Value:
    """Skips a detach that nothing else has read, so that a chain of autograd's own can be dropped whole."""
    value = tape.values.find(tensor)
    earlier = tape.unused_detaches.get(value.number) if value and not tensor.requires_grad else None
    return earlier.operand if earlier else tape.value(tensor)


def _written(operator: Operator, named: dict[str, Any]) -> list[Tensor]:
    if operator.bare.endswith("batch_norm") and named.get("training") is False:
        return []
    return tensors_in([named.get(name) for name in operator.written])


def _deciding_operands(operator: Operator, named: dict[str, Any]) -> list[Tensor]:
    """Those whose elements a replayed result or a draw depends on."""
    ignored = {"out"}
    is_draw = operator.is_known and "dropout" not in operator.arguments
    if (is_draw and operator.bare.endswith(("_", "_like", "dropout"))) or operator.bare in BLANK:
        ignored |= {"self", "input"}
    return tensors_in([item for name, item in named.items() if name not in ignored])


def _begins_forward_pass(tape: Tape, function: Any, args: tuple[Any, ...]) -> bool:
    """Reading a loss, or adding an earlier step's to a total, begins none."""
    is_tracked = any(t.requires_grad and (t.is_leaf or tape.values.find(t)) for t in tensors_in(args))
    return is_tracked and describe(function).bare not in ("detach", "_local_scalar_dense")


def _wait_for_collective(result: Any) -> None:
    for item in result if isinstance(result, tuple) else (result,):
        if isinstance(item, torch.ScriptObject):
            torch.distributed.Work.unbox(item).wait()
