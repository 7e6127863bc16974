"""Writes models whose forward pass changes their buffers, and what PyTorch leaves in them after six steps of SGD."""

import copy
import os
import re
import warnings
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.jit._script import script
from torch.jit._serialization import save
from torch.jit._trace import trace
from torch.nn import functional

ROWS = 4
RATE = 0.05


class Norms(nn.Module):
    """Every kind of running statistic, one of them written twice."""

    def __init__(self, momentum: float | None = 0.25) -> None:
        super().__init__()
        self.first = nn.Conv1d(2, 3, 1)
        self.twice = nn.BatchNorm1d(3)
        self.instance = nn.InstanceNorm1d(3, track_running_stats=True, affine=True)
        self.last = nn.BatchNorm1d(3, momentum=momentum, affine=False)

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        h = self.twice(self.twice(self.first(x)).tanh())
        h = self.last((h + self.instance(h * h)).mean(2))
        return functional.mse_loss(h.sum(1), y)


class Averages(nn.Module):
    """Buffers that are written in place, assigned, and written through a view and past the gradient."""

    written: Tensor
    assigned: Tensor
    detached: Tensor
    history: Tensor

    def __init__(self, is_traced: bool = False) -> None:
        super().__init__()
        self.is_traced = is_traced
        self.head = nn.Linear(2, 2)
        for name in ("written", "assigned", "detached"):
            self.register_buffer(name, torch.randn(2))
        self.register_buffer("history", torch.zeros(2, 2))

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        if not self.is_traced:
            with torch.no_grad():
                self.head.bias.mul_(0.9)
        h = self.head(x.mean(2))
        mean = h.detach().mean(0)
        loss = functional.mse_loss((h - self.written - self.assigned - self.detached).sum(1), y)
        with torch.no_grad():
            self.written.mul_(0.9).add_(mean, alpha=0.1)
            self.history[1] += mean
        if not self.is_traced:
            self.assigned = 0.5 * self.assigned + 0.5 * mean
        self.detached.detach().mul_(0.8).add_(mean)
        return loss


class Branching(nn.Module):
    """One batch norm in a loop, and one in a branch that only some batches take."""

    def __init__(self) -> None:
        super().__init__()
        self.cell = nn.Linear(2, 2)
        self.looped = nn.BatchNorm1d(2)
        self.chosen = nn.BatchNorm1d(2)

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        h = torch.zeros(x.size(0), 2)
        for t in range(x.size(2)):
            h = self.looped(self.cell(x[:, :, t] + h)).tanh()
        if bool(y[0] > 0):
            h = self.chosen(h)
        return functional.mse_loss(h.sum(1), y)


class Spectral(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.head = nn.utils.parametrizations.spectral_norm(nn.Linear(10, 3))

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        return functional.mse_loss(self.head(x.flatten(1)).sum(1), y)


class Scalars(nn.Module):
    """A learned scalar, beside literals and a buffer that must stay."""

    offset: Tensor

    def __init__(self, has_buffer: bool) -> None:
        super().__init__()
        self.head = nn.Linear(10, 1)
        self.alpha = nn.Parameter(torch.tensor(0.7))
        if has_buffer:
            self.register_buffer("offset", torch.tensor(0.3))
        else:
            self.offset = torch.tensor(0.3)

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        return ((self.head(x.flatten(1)).squeeze(1) * self.alpha * 0.25 + self.offset - y) ** 2).mean()


class Equal(nn.Module):
    """Fresh layers with equal weights, which the exporter stores once."""

    def __init__(self) -> None:
        super().__init__()
        self.first = nn.LayerNorm(5)
        self.second = nn.LayerNorm(5)

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        return ((self.second(self.first(x).tanh())[:, 0, 0] - y) ** 2).mean()


class Counting(nn.Module):
    """A Python number that the forward pass changes, and a tensor that it only keeps."""

    def __init__(self) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.tensor([0.5]))
        self.calls = 0
        self.seen = torch.zeros(1)

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        self.calls += 1
        self.seen = x
        return functional.mse_loss(self.weight * x[:, 0, 0] / self.calls, y)


def record(file: str, model: nn.Module, batches: list[tuple[Tensor, Tensor]]) -> dict[str, np.ndarray]:
    optimizer = torch.optim.SGD(model.parameters(), RATE)
    for x, y in batches:
        optimizer.zero_grad()
        model(x, y).backward()
        optimizer.step()
    return {f"{file}:{key}": tensor.numpy() for key, tensor in model.state_dict().items()}


def remove_paths(file: str) -> None:
    """Archives name the source files that they came from."""
    with zipfile.ZipFile(file) as archive:
        members = {name: archive.read(name) for name in archive.namelist() if not name.endswith(".debug_pkl")}
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            is_json = name.endswith(".json")
            archive.writestr(name, re.sub(rb"/[\w./-]+/(?=\w+\.py)", b"", content) if is_json else content)


def main() -> None:
    warnings.simplefilter("ignore")
    os.chdir(Path(__file__).parent)
    torch.manual_seed(0)
    x, y = 2 * torch.randn(3 * ROWS, 2, 5) + 1, torch.randn(3 * ROWS)
    y[::ROWS] = torch.tensor([1.0, -1.0, 0.5])
    np.savez("data.npz", x=x.numpy(), y=y.numpy())
    batches = 2 * list(zip(x.split(ROWS), y.split(ROWS), strict=True))
    example = (torch.randn(ROWS, 2, 5), torch.randn(ROWS))

    def scripted(model: nn.Module, file: str) -> None:
        save(script(model), file)

    def traced(model: nn.Module, file: str) -> None:
        state = copy.deepcopy(model.state_dict())
        program = trace(model, example, check_trace=False)
        model.load_state_dict(state)
        save(program, file)

    def exported(model: nn.Module, file: str) -> None:
        program = torch.export.export(model, example)
        torch.export.save(program.run_decompositions() if "decomposed" in file else program, file)

    def to_onnx(model: nn.Module, file: str) -> None:
        torch.onnx.export(model, example, file, dynamo="dynamo" in file, input_names=["x", "y"], external_data=False)
        proto = onnx.load(file)
        for node in proto.graph.node:
            del node.metadata_props[:]
        onnx.save(proto, file)

    cases: list[tuple[str, nn.Module, Callable[[nn.Module, str], None]]] = [
        ("norms.pt", Norms(momentum=None), scripted),
        ("norms-traced.pt", Norms(), traced),
        ("norms.pt2", Norms(), exported),
        ("norms-decomposed.pt2", Norms(), exported),
        ("averages.pt", Averages(), scripted),
        ("averages-traced.pt", Averages(is_traced=True), traced),
        ("averages.pt2", Averages(), exported),
        ("averages-decomposed.pt2", Averages(), exported),
        ("branching.pt", Branching(), scripted),
        ("spectral-traced.pt", Spectral(), traced),
        ("spectral.pt2", Spectral(), exported),
        ("spectral-decomposed.pt2", Spectral(), exported),
        ("scalars.onnx", Scalars(has_buffer=False), to_onnx),
        ("scalars-dynamo.onnx", Scalars(has_buffer=True), to_onnx),
        ("equal.onnx", Equal(), to_onnx),
    ]
    expected: dict[str, np.ndarray] = {}
    for file, model, write in cases:
        write(copy.deepcopy(model), file)
        expected |= record(file, model, batches)
    np.savez_compressed("expected.npz", allow_pickle=False, **expected)
    scripted(Counting(), "counting.pt")
    for path in Path().glob("*.pt*"):
        remove_paths(str(path))


if __name__ == "__main__":
    main()
