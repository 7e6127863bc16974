"""Records backward passes: their seeds, the gradients of leaves, and the Python code that runs within them."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import _disable_current_modes, _get_current_dispatch_mode_stack

from ..archive import Json
from .patches import patched
from .recorder import Recorder
from .tape import Tape
from .values import Value


class Backward:
    """The recorder is off during `backward()`, which Backstep works out itself, and on in the user's own gradients."""

    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self.is_in_engine = False
        self._cleanup = contextlib.ExitStack()
        self._hooks = 0
        self._is_in_block = False
        self._new_leaves: list[Callable[[Tape], None]] = []
        recorder.on_replayed = self._keep_gradients_later

    def install(self, stack: contextlib.ExitStack) -> None:
        run, register = torch.autograd._engine_run_backward, Tensor.register_hook

        def run_backward(*args: Any, **kwargs: Any) -> Any:
            return self._run_engine(run, *args, **kwargs)

        def register_hook(tensor: Tensor, hook: Any) -> Any:
            handle = register(tensor, hook)
            if self.recorder.is_active:
                self.recorder.guarded(self._on_new_hook, tensor)
            return handle

        stack.enter_context(patched(torch.autograd, "_engine_run_backward", run_backward))
        stack.enter_context(patched(Tensor, "register_hook", register_hook))

    @contextlib.contextmanager
    def mode(self, is_on: bool) -> Iterator[None]:
        """Some of PyTorch's formulas round differently under any dispatch mode, so being off means being absent."""
        modes = _get_current_dispatch_mode_stack()
        with contextlib.ExitStack() as stack:
            if is_on and self.recorder not in modes:
                stack.enter_context(self.recorder)
            elif not is_on and modes == [self.recorder]:
                stack.enter_context(_disable_current_modes())
            yield

    def _run_engine(self, run: Any, outputs: Any, seeds: Any, *args: Any, **kwargs: Any) -> Any:
        recorder = self.recorder
        if not recorder.is_active:
            return run(outputs, seeds, *args, **kwargs)
        if recorder.is_resting:
            recorder.wake()
        recorder.guarded(recorder.settle)
        if kwargs.get("accumulate_grad"):
            recorder.guarded(self._attach_to_leaves)
        # On one thread, a device's backward pass has the caller's stack, trace function and numbering of nodes.
        with torch.autograd.set_multithreading_enabled(False):
            if self._is_in_block or not kwargs.get("accumulate_grad"):
                recorder.inline_depth += 1
                try:
                    return run(outputs, seeds, *args, **kwargs)
                finally:
                    recorder.inline_depth -= 1
            recorder.guarded(self._begin, outputs, seeds, args[2])
            self.is_in_engine = True
            try:
                with self.mode(False), recorder.suspended():
                    return run(outputs, seeds, *args, **kwargs)
            finally:
                self.is_in_engine, recorder.is_resting = False, True

    def _begin(self, tape: Tape, outputs: Sequence[Tensor], seeds: Sequence[Tensor], only: Sequence[Tensor]) -> None:
        event = tape.event("backward")
        event["losses"] = [
            {"value": tape.read(loss).number, "data": tape.values.store(loss), "seed": tape.number_or_none(seed)}
            for loss, seed in zip(outputs, seeds, strict=True)
        ]
        if only:
            event["only"] = [tape.value(tensor).number for tensor in only]
        tape.events.append(event)
        tape.backward_calls += 1

    def on_outside(self, tensor: Tensor, value: Value) -> None:
        """Sums the gradients that arrive, since `.grad` may hold earlier steps' or other ranks' too."""
        tape = self.recorder.tape
        assert tape is not None
        self._wrap_hooks(tape, tensor, value)

        def add(tape: Tape, gradient: Tensor) -> None:
            if self._is_in_block:
                tape.events.append({"is": "accumulate", "value": value.number, "gradient": tape.read(gradient).number})
            before = tape.gradients.get(value.number)
            tape.gradients[value.number] = gradient.detach().clone() if before is None else before + gradient.detach()

        def arrived(gradients: tuple[Tensor | None, ...]) -> None:
            is_current = self.recorder.tape is tape and not value.storage.is_forgotten
            if is_current and self.is_in_engine and gradients[0] is not None:
                self.recorder.guarded(add, gradients[0])

        def attach(tape: Tape) -> None:
            if not tensor.requires_grad:
                return
            node = torch.autograd.graph.get_gradient_edge(tensor).node
            # The callback also keeps the node alive, so that later calls of the step use the same one.
            handle = node.register_prehook(arrived)
            self._cleanup.callback(lambda: (handle.remove(), node))

        if tensor.is_leaf:
            self._new_leaves.append(attach)

    def _attach_to_leaves(self, tape: Tape) -> None:
        """Autograd cannot be reached from within the dispatcher, where leaves are first seen."""
        while self._new_leaves:
            self._new_leaves.pop()(tape)

    def reset(self) -> None:
        """Takes the step's hooks off the program's tensors."""
        self._cleanup.close()
        self._new_leaves.clear()
        self._hooks = 0

    def _on_new_hook(self, tape: Tape, tensor: Tensor) -> None:
        # A tensor that the step has not used yet has its hooks wrapped when it does.
        if tape.values.find(tensor):
            self._wrap_hooks(tape, tensor, tape.value(tensor))

    def _wrap_hooks(self, tape: Tape, tensor: Tensor, value: Value) -> None:
        hooks = tensor._backward_hooks or {}
        for key, hook in list(hooks.items()):
            if not hasattr(hook, "is_backsteps"):
                event = tape.event("hook") | {"hook": self._hooks, "value": value.number, "name": name_of(hook)}
                tape.events.append(event)
                hooks[key] = self._recorded_hook(tape, hook, self._hooks)
                self._hooks += 1
                if tensor.is_leaf:
                    self._cleanup.callback(_restore, hooks, key, hook)

    def _recorded_hook(self, tape: Tape, hook: Callable[[Tensor], Any], number: int) -> Callable[[Tensor], Any]:
        def recorded(gradient: Tensor) -> Any:
            return self.block(tape, {"hook": number}, [gradient], lambda: hook(gradient))

        recorded.is_backsteps = True  # type: ignore[attr-defined]
        return recorded

    def block(self, owner: Tape, subject: Json, incoming: Sequence[Any], run: Callable[[], Any]) -> Any:
        """Runs a Function's `backward` or a hook, and records it if `backward()` itself has called it."""
        recorder = self.recorder
        is_ours = recorder.tape is owner and recorder.is_here
        if not is_ours or not self.is_in_engine or self._is_in_block:
            return run()
        storages = len(owner.values.storages)
        start = recorder.guarded(self._open_block, subject, incoming)
        self._is_in_block, returned, has_raised = True, None, True
        try:
            with self.mode(True), recorder.suspended(False):
                returned, has_raised = run(), False
            return returned
        finally:
            self._is_in_block = False
            recorder.guarded(self._close_block, start, returned, has_raised)
            owner.values.forget_since(storages)

    def _open_block(self, tape: Tape, subject: Json, incoming: Sequence[Any]) -> int:
        event = tape.event("gradient") | subject
        # The engine may hand the same tensor to several nodes, but each block has its own.
        event["in"] = [tape.values.add(g, is_separate=True).number if isinstance(g, Tensor) else None for g in incoming]
        tape.events.append(event)
        return len(tape.events) - 1

    def _close_block(self, tape: Tape, start: int, returned: Any, has_raised: bool) -> None:
        opening = tape.events[start]
        end = tape.event("end")
        if has_raised:
            end["raised"] = True
        elif returned is None and ("hook" in opening or "after" in opening):
            end["out"] = opening["in"]
        else:
            parts = returned if isinstance(returned, (tuple, list)) else [returned]
            end["out"] = [tape.number_or_none(part) for part in parts]
        if end.get("out") == opening["in"] and not any("writes" in event for event in tape.events[start:]):
            opening["unchanged"] = True
        tape.events.append(end)

    def _keep_gradients_later(self, event: Json, operands: list[Tensor], results: list[Tensor]) -> None:
        """An unknown operator's node exists only once the call has returned to autograd."""
        tape = self.recorder.tape
        assert tape is not None
        edges = [(_edge(tensor), number) for tensor, number in zip(operands, _tracked_numbers(event), strict=True)]
        numbers = [tape.value(tensor).number for tensor in results]

        def keep(tape: Tape, sources: list[int | None], targets: list[int | None], given: Any, returned: Any) -> None:
            def stored(values: list[int | None], gradients: Any) -> list[list[int]]:
                pairs = zip(values, gradients, strict=False)
                return [[value, tape.values.store(g)] for value, g in pairs if value is not None and g is not None]

            entry = {
                "backward": tape.backward_calls - 1,
                "in": stored(sources, given),
                "out": stored(targets, returned),
            }
            event.setdefault("gradients", []).append(entry)

        def attach() -> None:
            node = next((tensor.grad_fn for tensor in results if tensor.grad_fn is not None), None)
            if node is None:
                return
            by_output = {t.output_nr: n for t, n in zip(results, numbers, strict=True) if t.grad_fn is node}
            sources = [by_output.get(index) for index in range(max(by_output) + 1)]
            reached = [(getattr(target, "variable", target), index) for target, index in node.next_functions]
            targets = [
                next((n for (e, i), n in edges if e is target and i == index), None) for target, index in reached
            ]

            def hook(returned: Any, given: Any) -> None:
                if self.recorder.tape is tape and self.is_in_engine and not self._is_in_block:
                    self.recorder.guarded(keep, sources, targets, given, returned)

            node.register_hook(hook)

        self.recorder.unsettled = attach


def name_of(function: object) -> str:
    return str(getattr(function, "__name__", type(function).__name__))


def _edge(tensor: Tensor) -> tuple[Any, int]:
    return (tensor, 0) if tensor.grad_fn is None else (tensor.grad_fn, tensor.output_nr)


def _tracked_numbers(item: Any) -> list[int]:
    if isinstance(item, list):
        return [number for part in item for number in _tracked_numbers(part)]
    if isinstance(item, dict) and "args" in item:
        return _tracked_numbers([item["args"], list(item.get("kwargs", {}).values())])
    return [item["g"]] if isinstance(item, dict) and "g" in item else []


def _restore(hooks: dict[int, Any], key: int, hook: Any) -> None:
    if key in hooks:
        hooks[key] = hook
