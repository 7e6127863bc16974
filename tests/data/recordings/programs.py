"""Small training steps, each of which needs another part of the recording format. A step returns its loss."""

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.checkpoint import checkpoint


class Step(nn.Module):
    def __init__(self):
        super().__init__()
        self.inp = nn.Linear(3, 4)
        self.rec = nn.Linear(4, 4)

    def step(self, x):
        loss = self(x)
        loss.backward()
        return loss


class Recurrent(Step):
    """Dropout in a loop, a branch that some trips skip, and a list."""

    def forward(self, x):
        state = torch.zeros(2, 4)
        errors = []
        for t in range(x.shape[0]):
            state = torch.tanh(self.inp(x[t]) + self.rec(F.dropout(state, 0.25)))
            if t % 2:
                state = state * (0.5 + t)
            errors.append(state.pow(2).mean())
        return torch.stack(errors).sum()


class RootOfZero(Step):
    """The gradient turns NaN on trip 3."""

    def forward(self, x):
        mask = torch.tensor([1.0, 1.0, 1.0, 0.0, 1.0])
        total = 0
        for t in range(x.shape[0]):
            distance = (self.inp(x[t]) * mask[t]).pow(2).sum().sqrt()
            total = total + distance
        return total


class Views(Step):
    """Writes through views, `as_strided`, `.data`, `detach`, `no_grad`, and a buffer that the step updates."""

    def __init__(self):
        super().__init__()
        self.norm = nn.BatchNorm1d(4)

    def forward(self, x):
        self.inp.weight.data.mul_(0.5)
        hidden = self.norm(self.inp(x).flatten(0, 1))
        table = torch.zeros(3, 4)
        row = table[1]
        table[1:] = hidden[:2]
        table[2].mul_(2)
        with torch.no_grad():
            scale = hidden.abs().max()
        corner = table.as_strided((2, 2), (4, 1), 5)
        return (corner * hidden.detach()[:2, :2] + hidden.data[0, 0] * row.sum() / scale).sum()


class FixedPoint(Step):
    """Python decides on a tensor's value, and a shape depends on the data."""

    def forward(self, x):
        z = torch.zeros(2, 4)
        change = 1.0
        while change > 0.02:
            last, z = z, torch.tanh(self.rec(z) + self.inp(x[0]))
            change = (z - last).norm().item()
        return z[z > 0].sum() if z.max() > 0 else z.sum()


class Spike(torch.autograd.Function):
    @staticmethod
    def forward(ctx, potential, slope):
        ctx.save_for_backward(potential)
        ctx.slope = slope
        return (potential > 0).float()

    @staticmethod
    def backward(ctx, gradient):
        (potential,) = ctx.saved_tensors
        for _ in range(2):
            gradient = gradient / (1 + ctx.slope * potential.abs())
        return gradient, None


class Reverse(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x

    @staticmethod
    def backward(ctx, gradient):
        return -gradient


spike = Spike.apply


class CustomGradient(Step):
    """A Function with a loop in its backward, applied in a loop, and one that returns its argument."""

    def forward(self, x):
        fired = torch.zeros(2, 4)
        for frame in x:
            fired = spike(self.inp(frame) + self.rec(fired), 2.0)
        hidden = self.inp(x[0])
        return (fired * Reverse.apply(hidden) + 3 * hidden).sum()


class Hooks(Step):
    """Hooks on a parameter, on a result and on a module, and one that only looks."""

    def __init__(self):
        super().__init__()
        self.inp.bias.register_hook(lambda gradient: gradient * 3)
        self.rec.register_full_backward_pre_hook(lambda module, gradients: (gradients[0] + 1,))
        self.rec.register_full_backward_hook(lambda module, inputs, outputs: (inputs[0] * 0.5,))
        self.seen = []

    def forward(self, x):
        hidden = self.inp(x).tanh()
        hidden.register_hook(lambda gradient: gradient.clamp(-0.1, 0.1))
        hidden.register_hook(lambda gradient: self.seen.append(gradient.norm().item()))
        return self.rec(hidden).pow(2).sum()


class InnerGradient(Step):
    """A penalty on a gradient."""

    def forward(self, x):
        points = x[0].clone().requires_grad_()
        height = torch.tanh(self.inp(points)).sum()
        (slope,) = torch.autograd.grad(height, points, create_graph=True)
        return slope.pow(2).sum()


class Checkpoints(Step):
    """Both kinds, around dropout, a Function and `no_grad`."""

    def block(self, hidden):
        with torch.no_grad():
            scale = hidden.abs().max()
        return hidden / scale + F.dropout(spike(self.rec(hidden), 1.0), 0.25)

    def forward(self, x):
        hidden = self.inp(x[0])
        for depth in range(4):
            hidden = checkpoint(self.block, hidden, use_reentrant=depth < 2)
        return hidden.pow(2).mean()


@torch.library.custom_op("example::twice", mutates_args=())
def twice(x: torch.Tensor) -> torch.Tensor:
    return 2 * x


twice.register_autograd(lambda context, gradient: 2 * gradient)


class UnknownOperators(Step):
    """An extension's operator, and one of PyTorch's that the table lacked when the stored recording was made."""

    def forward(self, x):
        return torch.special.i1e(twice(self.inp(x[0]))).sum()


class ReplayedGradient(Step):
    """One of PyTorch's operators that the table lacks, and whose gradient is recorded too."""

    def forward(self, x):
        return torch.as_strided_copy(self.inp(x[0]), (2, 2), (1, 2)).square().sum()


class Sampled(Step):
    """Reparameterised draws, and an input that the step itself makes a leaf."""

    def forward(self, x):
        x = x.detach().requires_grad_()
        gamma = torch.distributions.Gamma(self.inp.bias.exp(), 2.0).rsample((3,))
        beta = torch.distributions.Beta(self.rec.bias.exp(), 2.0).rsample((3,))
        return gamma.sum() + beta.sum() + 3 * x.sum()


class Accumulation(Step):
    """Two backward calls under autocast and a GradScaler, and then clipping and an update, which are left out."""

    def step(self, x):
        scaler, optimizer = torch.amp.GradScaler("cpu", init_scale=8.0), torch.optim.SGD(self.parameters(), 0.1)
        total = 0.0
        for part in x[:2]:
            with torch.autocast("cpu", dtype=torch.bfloat16):
                loss = self.rec(self.inp(part)).float().pow(2).mean()
            scaler.scale(loss).backward()
            total += loss.item()
        scaler.step(optimizer)
        for parameter in self.parameters():
            parameter.grad *= 8
        return torch.tensor(8 * total)


class Raises(Step):
    """PyTorch raises on trip 2."""

    def forward(self, x):
        variance = self.rec.bias.abs() + 1.5
        for _ in range(4):
            factor = torch.linalg.cholesky(torch.diag(variance))
            variance = variance - 1
        return factor.sum()


PROGRAMS = {
    "recurrent": Recurrent,
    "root_of_zero": RootOfZero,
    "views": Views,
    "fixed_point": FixedPoint,
    "custom_gradient": CustomGradient,
    "hooks": Hooks,
    "inner_gradient": InnerGradient,
    "checkpoints": Checkpoints,
    "unknown_operators": UnknownOperators,
    "replayed_gradient": ReplayedGradient,
    "accumulation": Accumulation,
    "sampled": Sampled,
    "raises": Raises,
}


def build(name):
    torch.manual_seed(0)
    return PROGRAMS[name](), torch.randn(5, 2, 3)
