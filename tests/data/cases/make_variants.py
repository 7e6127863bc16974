"""Writes the PyTorch cases in variants/: familiar loops, spelt as other people spell them. Needs torch and onnx."""

import copy
import warnings
from typing import Any

import onnx
import torch
from case_files import Arrays, case_folder, write_case
from torch import Tensor, nn


class ColumnWrites(nn.Module):
    """Reads x[:, t] and writes out[:, t]."""

    def __init__(self) -> None:
        super().__init__()
        self.mix = nn.Linear(7, 4)

    def forward(self, x: Tensor) -> Tensor:
        h = torch.zeros(x.size(0), 4, dtype=x.dtype)
        out = torch.zeros(x.size(0), x.size(1), 4, dtype=x.dtype)
        for t in range(x.size(1)):
            h = torch.tanh(self.mix(torch.cat([x[:, t], h], dim=1)))
            out[:, t] = h
        return out


class SlidingWindow(nn.Module):
    """Reads x[t:t+1] and a window of three, and joins a list with cat."""

    def __init__(self) -> None:
        super().__init__()
        self.taps = nn.Parameter(torch.randn(3, 1, 1))

    def forward(self, x: Tensor) -> Tensor:
        pieces = []
        for t in range(x.size(0) - 2):
            pieces.append(torch.sin((x[t : t + 3] * self.taps).sum(0, keepdim=True)) * x[t : t + 1])
        return torch.cat(pieces)


class StackedRnn(nn.Module):
    """A bidirectional nn.RNN of two layers with ReLU, of which only the last step is used."""

    def __init__(self) -> None:
        super().__init__()
        self.rnn = nn.RNN(3, 4, num_layers=2, nonlinearity="relu", bidirectional=True, batch_first=True)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        y, h = self.rnn(x)
        return y[:, -1], h


class LstmInLoop(nn.Module):
    """Calls nn.LSTM on its own output, inside a loop."""

    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(3, 3)

    def forward(self, x: Tensor) -> Tensor:
        for _ in range(x.size(1)):
            x = x + self.lstm(x)[0]
        return x


class EarlyExit(nn.Module):
    """A for loop with continue and break."""

    def forward(self, x: Tensor) -> tuple[Tensor, int]:
        total = torch.zeros_like(x[0])
        used = 0
        for t in range(x.size(0)):
            if t % 3 == 1:
                continue
            total = total * 0.9 + x[t] * x[t]
            used += 1
            if bool(total.sum() > 14):
                break
        return total, used


class JacobiSolver(nn.Module):
    """A while loop on the norm of a residual."""

    def __init__(self) -> None:
        super().__init__()
        self.coupling = nn.Parameter(0.2 * torch.randn(3, 3))

    def forward(self, x: Tensor) -> Tensor:
        b = x.mean(dim=[0, 1])
        z = torch.zeros_like(b)
        residual = b
        while bool(torch.linalg.norm(residual) > 1e-3):
            z = z + residual
            residual = b - z - torch.mv(self.coupling, z)
        return z * z


class BackwardReturns(nn.Module):
    """Counts down, and accumulates into a slice."""

    def __init__(self) -> None:
        super().__init__()
        self.discount = nn.Parameter(torch.tensor(0.9))

    def forward(self, x: Tensor) -> Tensor:
        returns = x.clone()
        for t in range(x.size(0) - 2, -1, -1):
            returns[t] += self.discount * returns[t + 1].clone()
        return returns.tanh()


class SoftAlignment(nn.Module):
    """Nested loops fill a table element by element."""

    def forward(self, x: Tensor) -> Tensor:
        cost = (x * x).sum(-1)
        table = torch.zeros(cost.size(0) + 1, cost.size(1) + 1, dtype=x.dtype)
        for i in range(cost.size(0)):
            for j in range(cost.size(1)):
                before = torch.stack([table[i, j], table[i + 1, j], table[i, j + 1]])
                table[i + 1, j + 1] = cost[i, j] - torch.logsumexp(-before, dim=0)
        return table[-1, -1]


class GrowingPrefix(nn.Module):
    """Attends to x[:t+1], so that shapes change on every trip."""

    def __init__(self) -> None:
        super().__init__()
        self.query = nn.Linear(3, 3)

    def forward(self, x: Tensor) -> Tensor:
        rows = []
        for t in range(x.size(0)):
            past = x[: t + 1].permute(1, 0, 2)
            weights = torch.softmax(torch.bmm(past, self.query(x[t]).unsqueeze(2)), dim=1)
            rows.append((weights * past).sum(1))
        return torch.stack(rows, dim=-1)


class RowIteration(nn.Module):
    """Iterates over a tensor itself, and reads the list that it is building."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleList([nn.Linear(3, 3), nn.Linear(3, 3)])

    def forward(self, x: Tensor) -> Tensor:
        states = [x[0], x[1]]
        for row in x:
            h = states[-1] - 0.5 * states[-2] + row
            for layer in self.layers:
                h = nn.functional.silu(layer(h))
            states.append(h)
        return torch.stack(states).mean(0)


class HeatStencil(nn.Module):
    """Steps a field with padding, rolls and shifted slices."""

    def __init__(self) -> None:
        super().__init__()
        self.rate = nn.Parameter(torch.full((3,), 0.1))

    def forward(self, x: Tensor) -> Tensor:
        for _ in range(x.size(0)):
            padded = nn.functional.pad(x, [0, 0, 1, 1])
            flow = padded[:, 2:] + padded[:, :-2] + torch.roll(x, 1, 0) + torch.flip(x, [0]) - 4 * x
            x = torch.clamp(x + self.rate * flow, -1.0, 1.5)
        return x * x


class GreedySelection(nn.Module):
    """Chooses by argmax and topk, looks the choice up, and masks it out."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Embedding(4, 3)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        scores = x.sum(-1)
        total = torch.zeros_like(x[:, 0])
        choice = scores.argmax(1)
        for _ in range(3):
            best, index = scores.topk(1, dim=1)
            choice = index[:, 0]
            total = total + best * self.embed(choice).cumsum(1)
            scores = scores.masked_fill(torch.arange(4).unsqueeze(0) == index, float("-inf"))
        return total, choice


class OldOpsets(nn.Module):
    """No loop: the operators whose attributes became inputs."""

    def __init__(self) -> None:
        super().__init__()
        self.head = nn.Linear(3, 4)

    def forward(self, x: Tensor) -> Tensor:
        a, b = self.head(nn.functional.pad(x, [0, 0, 1, 0], value=0.5)).split([1, 3], dim=2)
        b = torch.softmax(b.clamp(-0.5, 0.5), dim=1)[1:5] + a.squeeze(2).sum(1).unsqueeze(1).unsqueeze(2)[:4]
        return b.topk(2, dim=2)[0] * b.mean(2, keepdim=True) + b.logsumexp(0).max()


def expectations(program: nn.Module, x: Tensor) -> Arrays:
    wide = copy.deepcopy(program).double()
    leaves = {"x": x.double().requires_grad_()} | dict(wide.named_parameters())
    result = wide(leaves["x"])
    outputs = [torch.as_tensor(output) for output in (result if isinstance(result, tuple) else [result])]
    gradients = torch.autograd.grad(outputs[0].sum(), list(leaves.values()), materialize_grads=True)
    expected = {f"output.{index}": output for index, output in enumerate(outputs)}
    expected |= {f"grad.{name}": gradient for name, gradient in zip(leaves, gradients, strict=True)}
    return {key: value.detach().numpy() for key, value in expected.items()}


def write(name: str, kind: type[nn.Module], opsets: tuple[int, ...] = (13, 18), *, traced: bool = False) -> None:
    torch.manual_seed(0)
    program, x = kind().eval(), torch.randn(6, 4, 3)
    expected = expectations(program, x)
    folder = case_folder(name)
    grads_by_model = {}
    for opset in opsets:
        path = folder / f"model.opset{opset}.onnx"
        options: dict[str, Any] = {"input_names": ["x"], "opset_version": opset, "do_constant_folding": False}
        torch.onnx.export(program if traced else torch.jit.script(program), (x,), path, dynamo=False, **options)
        stored = [tensor.name for tensor in onnx.load(path).graph.initializer]
        grads_by_model[path.name] = [leaf for leaf in ["x", *stored] if f"grad.{leaf}" in expected]
    write_case(folder, kind.__doc__ or "", {"x": x.numpy()}, expected, grads_by_model)


def main() -> None:
    warnings.simplefilter("ignore")
    write("column_writes", ColumnWrites)
    write("sliding_window", SlidingWindow, (11, 18))
    write("stacked_rnn", StackedRnn, (9, 18), traced=True)
    write("lstm_in_loop", LstmInLoop, (18,))
    write("early_exit", EarlyExit)
    write("jacobi_solver", JacobiSolver)
    write("backward_returns", BackwardReturns)
    write("soft_alignment", SoftAlignment)
    write("growing_prefix", GrowingPrefix, (11, 18))
    write("row_iteration", RowIteration)
    write("heat_stencil", HeatStencil, (11, 18))
    write("greedy_selection", GreedySelection)
    write("old_opsets", OldOpsets, (9, 10, 12, 20), traced=True)


if __name__ == "__main__":
    main()
