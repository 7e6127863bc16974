"""Records applications of `autograd.Function` and modules' backward hooks, and sees through checkpoints."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import BackwardCFunction
from torch.utils import checkpoint
from torch.utils.hooks import BackwardHook

from ..archive import Json
from .backward import Backward
from .patches import patched
from .tape import Tape
from .values import Value

_APPLICATION = "_backstep_application"


@dataclass
class _Application:
    """For a reentrant checkpoint, `inner` has the Functions that were applied within it, in order."""

    tape: Tape
    event: Json = field(default_factory=dict)
    saved: list[Value | None] = field(default_factory=list)
    inner: list[_Application] | None = None


class Functions:
    def __init__(self, backward: Backward) -> None:
        self._backward, self._recorder = backward, backward.recorder
        self._applied = 0
        self._in_checkpoints: list[list[_Application]] = []
        self._recomputed: list[_Application] = []

    def reset(self) -> None:
        self._applied = 0

    def install(self, stack: contextlib.ExitStack) -> None:
        context_class, recorder = BackwardCFunction, self._recorder
        save, saved = context_class.save_for_backward, context_class.saved_tensors
        apply_on_tensors = BackwardHook._apply_on_tensors

        def save_for_backward(context: Any, *tensors: Any) -> None:
            application = self._application_of(context)
            if application and recorder.is_active:
                recorder.guarded(self._save, application, tensors)
            save(context, *tensors)

        def saved_tensors(context: Any) -> Any:
            tensors, application = saved.__get__(context), self._application_of(context)
            if application and recorder.is_active:
                recorder.guarded(self._unpack, application, tensors)
            return tensors

        def hook_module(owner: Any, attach: Any, args: Any) -> Any:
            def register(node: Any, hook: Any) -> Any:
                return node.register_hook(self._recorded_module_hook(node, hook))

            return apply_on_tensors(
                owner, lambda node: attach(SimpleNamespace(register_hook=functools.partial(register, node))), args
            )

        # `apply` is often bound to a name long before, but every application makes a context first.
        stack.enter_context(patched(context_class, "__init__", lambda context: self._on_context(context)))
        stack.enter_context(patched(context_class, "save_for_backward", save_for_backward))
        stack.enter_context(patched(context_class, "saved_tensors", property(saved_tensors)))
        stack.enter_context(patched(BackwardHook, "_apply_on_tensors", hook_module))
        for name in ("apply", "apply_boxed"):
            if hasattr(context_class, name):
                stack.enter_context(patched(context_class, name, self._recorded_backward(getattr(context_class, name))))
        stack.enter_context(patched(checkpoint, "_recomputation_hook", self._recomputation_hook()))

    def _application_of(self, context: Any) -> _Application | None:
        application: _Application | None = vars(context).get(_APPLICATION)
        return application if application and application.tape is self._recorder.tape else None

    def _on_context(self, context: Any) -> None:
        recorder, function = self._recorder, context._forward_cls
        if not recorder.is_here or recorder.tape is None or not (torch.is_grad_enabled() or recorder.checkpoint_grad):
            return
        if recorder.is_suspended:
            if self._recomputed:
                vars(context)[_APPLICATION] = self._recomputed.pop(0)
            return
        application = _Application(recorder.tape)
        for inner in self._in_checkpoints[-1:]:
            inner.append(application)
        forward, restore = function.forward, contextlib.ExitStack()

        @functools.wraps(forward)
        def recorded(*args: Any, **kwargs: Any) -> Any:
            if not recorder.is_here:
                return forward(*args, **kwargs)
            restore.close()
            if recorder.is_resting:
                recorder.wake()
            vars(context)[_APPLICATION] = application
            if function is checkpoint.CheckpointFunction:
                return self._run_checkpoint(application, forward, *args)
            arguments = args[1:] if args and args[0] is context else args
            return self._run_forward(application, context, arguments, lambda: forward(*args, **kwargs))

        restore.enter_context(patched(function, "forward", staticmethod(recorded)))

    def _run_forward(self, application: _Application, context: Any, arguments: Any, run: Callable[[], Any]) -> Any:
        recorder = self._recorder
        recorder.guarded(self._open, application, context._forward_cls.__name__, arguments)
        before, recorder.checkpoint_grad = recorder.checkpoint_grad, None
        try:
            returned = run()
        except BaseException:
            if application.event:
                recorder.guarded(lambda tape: tape.events.append(tape.event("end") | {"raised": True}))
            raise
        finally:
            recorder.checkpoint_grad = before
        if application.event:
            recorder.guarded(self._close, application, context, arguments, returned)
        return returned

    def _open(self, tape: Tape, application: _Application, name: str, arguments: Any) -> None:
        self._recorder.settle(tape)
        event = tape.event("function")

        def operand(tensor: Tensor) -> Json:
            number = tape.value(tensor).number
            return {"g" if tensor.requires_grad or number in self._recorder.checkpoint_tracked else "t": number}

        operands = [operand(item) if isinstance(item, Tensor) else None for item in arguments]
        if any(item and "g" in item for item in operands):
            application.event = event | {"function": self._applied, "name": name, "args": operands, "saved": []}
            tape.events.append(application.event)
            self._applied += 1

    def _close(self, tape: Tape, application: _Application, context: Any, arguments: Any, returned: Any) -> None:
        parts = returned if isinstance(returned, tuple) else (returned,)
        end = tape.event("end")
        end["out"] = [tape.number_or_none(part) for part in parts]
        end["as"] = []
        dirty, constant = context.dirty_tensors or (), context.non_differentiable or ()
        for part in parts:
            if not isinstance(part, Tensor):
                end["as"].append(None)
                continue
            inner, result = tape.value(part), tape.values.add(part)
            has_gradient = (part.is_floating_point() or part.is_complex()) and not any(part is t for t in constant)
            end["as"].append({"g" if has_gradient else "t": result.number})
            if has_gradient and self._recorder.checkpoint_grad:
                self._recorder.checkpoint_tracked.add(result.number)
            if any(part is item for item in arguments) and not any(part is item for item in dirty):
                tape.values.rebind(part, inner)
                self._recorder.returned_arguments.append((part, result))
            else:
                application.saved = [result if value is inner else value for value in application.saved]
        tape.events.append(end)

    def _save(self, tape: Tape, application: _Application, tensors: Any) -> None:
        application.saved = [tape.read(tensor) if isinstance(tensor, Tensor) else None for tensor in tensors]
        if application.event:
            application.event["saved"] = [value and value.number for value in application.saved]

    def _unpack(self, tape: Tape, application: _Application, tensors: Any) -> None:
        """A saved tensor may come back as a copy, recomputed or from other memory."""
        for tensor, value in zip(tensors, application.saved, strict=False):
            if value and tensor is not None and value.reference() is not tensor:
                tape.values.rebind(tensor, value)

    def _recorded_backward(self, apply: Any) -> Callable[..., Any]:
        def recorded(context: Any, *args: Any) -> Any:
            application = self._application_of(context)
            if application and application.inner is not None:
                before, self._recomputed = self._recomputed, list(application.inner)
                try:
                    return apply(context, *args)
                finally:
                    self._recomputed = before
            if not application or not application.event:
                return apply(context, *args)
            incoming = list(args[0]) if apply.__name__ == "apply_boxed" else args
            subject = {"function": application.event["function"]}
            return self._backward.block(application.tape, subject, incoming, lambda: apply(context, *args))

        return recorded

    def _recorded_module_hook(self, node: Any, hook: Any) -> Any:
        """PyTorch puts a module's hooks behind identity Functions around its arguments and its results."""
        application = self._application_of(node)
        if not application or not application.event:
            return hook
        subject = {"function": application.event["function"], "after": True}
        return lambda given, taken: self._backward.block(application.tape, subject, given, lambda: hook(given, taken))

    def _run_checkpoint(self, application: _Application, forward: Any, context: Any, run: Any, *args: Any) -> Any:
        """Records the calls as if gradients were on, as they will be when PyTorch makes them again."""
        inner: list[_Application] = []
        application.inner = inner

        def transparent(*arguments: Any) -> Any:
            self._in_checkpoints.append(inner)
            try:
                with self._following_no_grad():
                    return run(*arguments)
            finally:
                self._in_checkpoints.pop()

        returned = forward(context, transparent, *args)
        context.run_function = run
        for part in returned if isinstance(returned, tuple) else (returned,):
            if isinstance(part, Tensor) and any(part is item for item in args):
                self._recorder.guarded(
                    lambda tape, t: self._recorder.returned_arguments.append((t, tape.value(t))), part
                )
        return returned

    @contextlib.contextmanager
    def _following_no_grad(self) -> Iterator[None]:
        recorder, enter, leave = self._recorder, torch.no_grad.__enter__, torch.no_grad.__exit__
        outer = [recorder.checkpoint_grad]

        def on_enter(manager: Any) -> None:
            if recorder.is_here:
                outer.append(recorder.checkpoint_grad)
                recorder.checkpoint_grad = False
            enter(manager)

        def on_exit(manager: Any, *raised: Any) -> None:
            if recorder.is_here:
                recorder.checkpoint_grad = outer.pop()
            leave(manager, *raised)

        recorder.checkpoint_grad = True
        try:
            with patched(torch.no_grad, "__enter__", on_enter), patched(torch.no_grad, "__exit__", on_exit):
                yield
        finally:
            recorder.checkpoint_grad = outer[0]

    def _recomputation_hook(self) -> type:
        backward, recorder = self._backward, self._recorder
        original: Any = checkpoint._recomputation_hook

        class Recomputation(original):  # type: ignore[misc]
            """It must save the same tensors as the first run, so it too runs under a dispatch mode, but unrecorded."""

            def __enter__(self) -> Any:
                self.stack = contextlib.ExitStack()
                if recorder.is_active and recorder.inline_depth and recorder.tape:
                    recorder.tape.note_gap("autograd.grad went through a checkpoint, whose values count as inputs.")
                if recorder.is_here:
                    self.stack.enter_context(backward.mode(True))
                    self.stack.enter_context(recorder.suspended())
                return super().__enter__()

            def __exit__(self, *raised: Any) -> Any:
                with self.stack:
                    return super().__exit__(*raised)

        return Recomputation
