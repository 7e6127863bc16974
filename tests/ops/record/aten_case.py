"""How calls of ATen operators are written down: `aten.add(f(2, 3), 1, alpha=2)`, or `aten.add.Scalar(...)`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from case import flags, floats, integers


@dataclass
class Call:
    name: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any] = field(default_factory=dict)
    # For a builtin: the same in Python, in place of PyTorch.
    python: Callable[..., Any] | None = None
    # For a kernel that needs CUDA: the same results from PyTorch's unfused operators.
    unfused: Callable[..., Any] | None = None
    # The positions of the results that only the kernel's own gradient reads. The table gives None for them.
    private: tuple[int, ...] = ()
    # The mean and standard deviation of a random result, from mathematics.
    moments: tuple[float, float] | None = None
    # It is refused, or less exact, unless ranks and dtypes are known.
    needs_types: bool = False
    # Its list mixes dtypes or ranks, which a list that is built at run time may not when it is joined.
    is_mixed: bool = False


CALLS: list[Call] = []


@dataclass
class Namespace:
    path: str = ""

    def __getitem__(self, name: str) -> "Namespace":
        return Namespace(f"{self.path}.{name}".lstrip("."))

    def __getattr__(self, name: str) -> "Namespace":
        return self[name]

    def __call__(self, *args: Any, **kwargs: Any) -> Call:
        CALLS.append(Call(self.path, args, kwargs))
        return CALLS[-1]


aten = Namespace()


def each(names: str, *args: Any, **kwargs: Any) -> list[Call]:
    return [aten[name](*args, **kwargs) for name in names.split()]


def builtin(names: str, python: Callable[..., Any], *args: Any) -> None:
    CALLS.extend(Call(name, args, python=python) for name in names.split())


def f(*shape: int, low: float = -2, high: float = 2) -> torch.Tensor:
    return torch.tensor(floats(*shape, low=low, high=high), requires_grad=True)


def p(*shape: int) -> torch.Tensor:
    """Positive."""
    return f(*shape, low=0.2, high=3)


def u(*shape: int) -> torch.Tensor:
    """Between 0 and 1."""
    return f(*shape, low=0.05, high=0.95)


def w(*shape: int) -> torch.Tensor:
    """Small, as weights are."""
    return f(*shape, low=-0.7, high=0.7)


def i(*shape: int, low: int = -9, high: int = 10) -> torch.Tensor:
    return torch.tensor(integers(*shape, low=low, high=high))


def b(*shape: int) -> torch.Tensor:
    return torch.tensor(flags(*shape))


def t(data: Any, dtype: torch.dtype | None = None) -> torch.Tensor:
    x = torch.tensor(data, dtype=dtype)
    return x.requires_grad_(x.is_floating_point())


def fixed(x: torch.Tensor) -> torch.Tensor:
    return x.detach()
