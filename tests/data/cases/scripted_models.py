"""The models behind torchscript/ and ../torch/. The tests refer to some of these lines by their text."""

# TorchScript compiles the annotations, and needs them spelled this way.
# ruff: noqa: UP006, UP007, UP035, UP045

import enum
from typing import Dict, List, NamedTuple, Optional, Tuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.jit._script import script


class InPlaceRelaxation(nn.Module):
    def __init__(self):
        super().__init__()
        self.gain = nn.Parameter(torch.rand(6))

    def forward(self, source, sweeps: int):
        u = source * self.gain
        interior = u[1:-1]
        for _ in range(sweeps):
            interior += 0.25 * (u[:-2] + u[2:])
            u[0] *= 0.5
            u[-1] = u[1].tanh()
            interior.clamp_(-2.0, 2.0)
        return u, interior


class WritesThroughViews(nn.Module):
    def __init__(self):
        super().__init__()
        self.mix = nn.Linear(4, 4)

    def forward(self, x):
        grid = torch.zeros(x.size(0), 4, 4)
        flipped = grid.transpose(1, 2)
        for i in range(4):
            flipped[:, i] = torch.sin(self.mix(x)) * (i + 1)
            grid.view(x.size(0), -1)[:, 5 * i] += x[:, i]
        left, right = grid[:, :, :2], grid.narrow(2, 2, 2)
        left.mul_(2.0)
        right[right > 1.0] = 1.0
        grid.reshape(-1)[3] = 7.0
        weights = torch.ones_like(grid)
        upper, lower = weights.chunk(2, dim=1)
        lower.mul_(3.0)
        rows = weights.unbind(0)
        rows[1].sub_(0.5)
        grid.diagonal(0, 1, 2).add_(x)
        return flipped * weights, left, upper + rows[2].sum()


class NestedSearch(nn.Module):
    def __init__(self):
        super().__init__()
        self.step = nn.Linear(3, 3)

    def forward(self, x, bound: float):
        total = torch.zeros(3)
        visits = 0
        for row in x:
            if row.sum() < -1.0:
                continue
            h = row
            for depth in range(1, 9, 2):
                h = h + torch.tanh(self.step(h)) / depth
                visits += 1
                if h.abs().max() > bound:
                    break
            total = total + h
            if visits > 9:
                break
        return total, visits


class OptionalArguments(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = nn.LSTMCell(3, 4)

    def forward(
        self,
        x,
        mask: Optional[Tensor] = None,
        state: Optional[Tuple[Tensor, Tensor]] = None,
        bias: Optional[Tensor] = None,
        scale: float = 2.0,
        limit: Optional[int] = None,
    ):
        outputs = []
        for t in range(x.size(0) if limit is None else limit):
            state = self.cell(x[t], state)
            outputs.append(state[0] if mask is None else state[0] * mask[t])
        return F.linear(torch.stack(outputs) * scale, self.cell.weight_hh, bias)


class Estimate(NamedTuple):
    mean: Tensor
    spread: Tensor


def shrink(value, threshold: float = 0.1):
    if threshold <= 0.0:
        return value
    return torch.sign(value) * F.relu(value.abs() - threshold)


class HelperMethods(nn.Module):
    def __init__(self):
        super().__init__()
        self.drift = nn.Linear(3, 3)

    def predict(self, belief: Estimate) -> Estimate:
        return Estimate(shrink(self.drift(belief.mean)), belief.spread + 0.1)

    def settle(self, belief: Estimate, reading) -> Estimate:
        for _ in range(10):
            gain = belief.spread / (belief.spread + 1)
            belief = Estimate(belief.mean + gain * (reading - belief.mean), (1 - gain) * belief.spread)
            if bool(belief.spread.max() < 0.3):
                return belief
        return Estimate(shrink(belief.mean, 0.0), belief.spread)

    def forward(self, readings, prior: Estimate) -> Dict[str, Tensor]:
        belief = prior
        for reading in readings.unbind():
            belief = self.settle(self.predict(belief), reading)
        return {"mean": belief.mean, "spread": belief.spread}


class StackedLayers(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(7, 4, padding_idx=0)
        self.cells = nn.ModuleList([nn.GRUCell(4, 4) for _ in range(2)])
        self.gains = nn.ParameterList([nn.Parameter(torch.rand(4)) for _ in range(2)])
        self.post = nn.ModuleDict(
            {"norm": nn.LayerNorm(4), "act": nn.Sequential(nn.Dropout(0.5), nn.ELU(inplace=True))}
        )
        self.head = nn.Linear(4, 7, bias=False)
        self.head.weight = self.embed.weight

    def forward(self, tokens):
        states = [torch.zeros(tokens.size(1), 4) for _ in range(2)]
        logits = torch.empty(tokens.size(1), tokens.size(0), 7)
        for t in range(tokens.size(0)):
            h = self.embed(tokens[t])
            for level, cell in enumerate(self.cells):
                h = cell(h, states[level])
                states[level] = h
            for gain in self.gains:
                h = h * gain
            for layer in self.post.values():
                h = layer(h)
            logits[:, t] = self.head(h)
        return logits.softmax(-1) * logits


class RunningBuffers(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(3, 3)
        self.register_buffer("average", torch.rand(3))
        self.register_buffer("recent", torch.zeros(2, 3))
        self.calls = 0
        self.carry = torch.ones(3)

    def observe(self, h):
        with torch.no_grad():
            self.average.mul_(0.9).add_(h, alpha=0.1)
            self.recent[self.calls % 2] = h
        self.calls += 1

    def forward(self, x):
        total = torch.zeros(3)
        for t in range(x.size(0)):
            h = self.layer(x[t] - self.average) + self.carry
            self.observe(h)
            self.carry = torch.tanh(h)
            total += h + self.recent.sum(0)
        with torch.no_grad():
            total.clamp_(-3.0, 3.0)
        return total / self.calls, self.average + 0


class ListWork(nn.Module):
    def forward(self, x, widths: List[int], batch: Dict[str, Tensor]):
        window = [x[0], x[1]]
        sizes: List[float] = []
        totals = {"even": batch["start"], "odd": batch["start"] * 2}
        for t in range(2, x.size(0)):
            window.append(torch.tanh(window[-1] + 0.5 * window[-2]) * x[t])
            if len(window) > 3:
                window.pop(0)
            sizes.append(float(window[-1].abs().sum()))
            if t % 2 == 0:
                totals["even"] = totals["even"] + window[0]
            else:
                totals["odd"] = totals["odd"] - window[0]
        parts = torch.stack(window).split(widths, dim=1)
        del window[0]
        result = parts[1].sum() * window[0]
        for key in ["even", "odd"]:
            result = result * totals[key]
        return result, torch.tensor(sizes), len(parts)


class Squash(enum.Enum):
    TANH = 1
    SIGMOID = 2


@script
class Accumulator:
    def __init__(self, start: Tensor):
        self.total = start
        self.count = 0

    def add(self, value: Tensor):
        self.total = self.total + value
        self.count += 1


class ClassesAndModes(nn.Module):
    def __init__(self):
        super().__init__()
        self.squash = Squash.SIGMOID
        self.reduction = "mean"
        self.weight = nn.Parameter(torch.randn(3, 3))

    def forward(self, x):
        assert x.dim() == 2, "x must be a matrix"
        accumulator = Accumulator(torch.zeros(3))
        best: Optional[Tensor] = None
        t = x.size(0)
        while t > 0:
            t -= 1
            y = x[t] @ self.weight
            accumulator.add(torch.tanh(y) if self.squash == Squash.TANH else torch.sigmoid(y))
            if best is None or bool(y.sum() > best.sum()):
                best = y
        assert isinstance(best, Tensor)
        if self.reduction in ["mean", "average"]:
            return best + accumulator.total / accumulator.count
        return best + accumulator.total


class PendulumWithEvents(nn.Module):
    def __init__(self):
        super().__init__()
        self.friction = nn.Parameter(torch.tensor(0.3))

    def forward(self, state, dt: float):
        angle, speed = state[0].clone(), state[1].clone()
        time = 0.0
        path = state.new_zeros(8, 2)
        step = 0
        while time < 1.0 and step < 8:
            speed = speed - dt * (9.8 * torch.sin(angle) + self.friction * speed)
            angle = angle + dt * speed
            if angle < 0.0:
                speed = speed * 1.0
                speed.neg_()
                angle = -angle
            angle, speed = angle.clone(), speed.clone()
            path[step, 0] = angle
            path[step, 1] = speed
            time += dt
            step += 1
        return path


class Attending(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.TransformerEncoderLayer(4, 2, 6, batch_first=True)
        self.attention = nn.MultiheadAttention(4, 2)

    def forward(self, x, padding):
        y = self.layer(x, src_key_padding_mask=padding).transpose(0, 1)
        mixed, weights = self.attention(y, y * 2, x.transpose(0, 1))
        return mixed * y, weights


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(2, 2, 3, padding=1)
        self.norm = nn.BatchNorm2d(2)
        self.act = nn.ReLU(inplace=True)
        self.pool = nn.AdaptiveAvgPool2d((1, 1))

    def forward(self, image):
        out = self.norm(self.conv(image))
        out += image
        return torch.flatten(self.pool(self.act(out)), 1)


@script
def decay(h, steps: int):
    for _ in range(steps):
        h = 0.9 * torch.sin(h)
    return h


class TracedRecurrence(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = nn.Linear(3, 3)
        self.rnn = nn.GRU(3, 3)

    def forward(self, x):
        offset = torch.tensor([0.1, 0.2, 0.3])
        out = torch.zeros(x.size(0), x.size(1), 3)
        h = torch.zeros_like(x[0])
        for t in range(3):
            h = torch.tanh(self.cell(h) + x[t] * 0.5 + offset)
            out[t] = decay(h, 2)
        y, last = self.rnn(out)
        return y.view(x.size(0) * x.size(1), -1), last


def bisection(target, tolerance: float):
    low, high = torch.zeros_like(target), target + 1
    trail = torch.zeros(20)
    for step in range(20):
        middle = (low + high) / 2
        above = middle * middle > target
        low, high = torch.where(above, low, middle), torch.where(above, middle, high)
        trail[step] = (high - low).max()
        if float(trail[step]) < tolerance:
            break
    return low * high, trail


class Guarded(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = nn.Linear(2, 2)

    def halve(self, value):
        return value / 2

    def forward(self, x):
        h = x[0]
        for t in range(x.size(0)):
            if x[t].max() > 100:
                raise ValueError(f"reading {t} is out of range")
            h1 = self.halve(self.halve(self.cell(h)))
            h = torch.sqrt(h1 * 0 + x[t])
        return h


def unknown_operator(x):
    y = torch.exp(x)
    return torch.special.airy_ai(y) + 1


def written_after_a_branch(x, y):
    z = x if x.sum() > 0 else y
    z.add_(1)
    return x


def written_after_reshape(x):
    y = x * 2
    y.t().reshape(-1).zero_()
    return y


def written_after_append(x):
    h = x * 1
    seen = []
    for _ in range(x.size(0)):
        h += 1
        seen.append(h)
    return torch.stack(seen)


def written_on_the_next_trip(x):
    a, b = x * 1, x * 2
    for _ in range(x.size(0)):
        a += 1
        a = b = a + b
    return b


def appended_after_a_branch(x):
    first, second = [x], [x, x]
    chosen = first if x.sum() > 0 else second
    chosen.append(x)
    return torch.stack(first)


class Cells(nn.Module):
    def __init__(self):
        super().__init__()
        self.gated, self.long = nn.GRUCell(3, 4), nn.LSTMCell(4, 2)

    def forward(self, x):
        h, c = self.long(self.gated(x[1], self.gated(x[0])))
        return (h @ torch.eye(h.size(1))).var() + c.std()


def rows_without_gradient(x):
    y = x * 2
    with torch.no_grad():
        rows = y.unbind(0)
    return torch.stack(rows) * x
