"""`backstep.capture`."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from types import TracebackType
from typing import Any

from torch import nn
from torch.optim.optimizer import register_optimizer_step_pre_hook

from ..archive import Json
from ..step import Step
from .session import Session, path_for_rank
from .tape import Tape


class Capture:
    def __init__(self, path: str | os.PathLike[str], models: Sequence[nn.Module] = (), facts: Json | None = None):
        self._step = Step(path_for_rank(path).absolute())
        self._models, self._facts = models, facts or {}
        self._session: Session | None = None

    def __enter__(self) -> Step:
        self._step.written = False
        session = Session()
        if session.open():
            self._session = session
            self._hook = register_optimizer_step_pre_hook(self._before_update)
            tape = session.begin(sys._getframe(1))
            for model in self._models:
                tape.modules.hold(type(model).__name__, model)
        return self._step

    def _before_update(self, *_: Any) -> None:
        """An optimiser from an extension may write to the parameters without passing the dispatcher."""

        def copy_parameters(tape: Tape) -> None:
            for item in tape.values.outside:
                tape.values.before_write(item.value.storage)

        if self._session and self._session.recorder.is_active:
            self._session.recorder.guarded(copy_parameters)

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        session, self._session = self._session, None
        if session:
            try:
                self._step.written = session.write(self._step.path, self._facts, error)
            finally:
                self._hook.remove()
                session.close()
