"""The programs that make_half.py saves. Each meets numbers that half precision barely holds."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Kernels(nn.Module):
    """Operators that are one kernel in PyTorch. What lies inside each would overflow float16, or lose its digits."""

    def forward(self, x: Tensor) -> list[Tensor]:
        spike = x * (x > 399)
        heads = x.reshape(1, 1, 4, 16)
        return [
            x.std(),
            spike.var(),
            torch.var_mean(spike, 1)[0],
            torch.addcmul(x, x, x, value=1e-3),
            torch.addcdiv(x, x, x, value=500.0),
            torch.add(x * -100, x, alpha=200),
            torch.lerp(x * 150, x * -150, 0.25),
            torch.hypot(x, x),
            torch.logaddexp(x, x.flip(0)),
            torch.round(x, decimals=3),
            F.softplus(x, beta=1000.0),
            F.scaled_dot_product_attention(heads, heads, heads),
            torch.baddbmm(x[None, :, :4], x[None], x.t()[None], alpha=1e-3),
            F.huber_loss(x * 0.8, x * 0, reduction="none", delta=1000.0),
            F.smooth_l1_loss(x, x * 0, beta=1000.0),
            F.layer_norm(x, [16]),
            F.group_norm(x, 2),
            F.avg_pool1d(x * 150, 4),
            F.cosine_similarity(x, x.flip(0)),
            F.log_softmax(x, 1),
            torch.linalg.vector_norm(x),
            torch.logsumexp(x, 1),
            (x * 150).mean(),
            torch.logit(x.abs() / 512),
            # Python's numbers and counts are not rounded.
            x * 1e-3 * 1e-3 * 1e5,
            x * 100 / 1e6,
            x.sum() / (x.numel() * 5000),
            # These overflow in PyTorch too.
            x * x,
            F.mse_loss(x, x * 0),
            (x * 100).abs().sum(),
            x @ x.t(),
        ]


class RMSNorm(nn.Module):
    """Normalizes in float32, whatever the type of the model."""

    def __init__(self) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.rand(16) + 0.5)

    def forward(self, h: Tensor) -> Tensor:
        input_dtype = h.dtype
        h = h.to(torch.float32)
        h = h * torch.rsqrt(h.pow(2).mean(-1, keepdim=True) + 1e-6)
        return self.weight * h.to(input_dtype)


class Upcasts(nn.Module):
    """Casts that keep a model finite, and overflows just beside them."""

    def __init__(self) -> None:
        super().__init__()
        self.norm = RMSNorm()

    def forward(self, x: Tensor) -> list[Tensor]:
        normal = self.norm(x)
        residual = (x + normal) * 200
        scores = x * 2
        weights = F.softmax(scores, -1, dtype=torch.float32).to(x.dtype)
        y = x + 1
        scaled = (y.float() * y.float().pow(2).mean().rsqrt()).type_as(y)
        positions = (torch.arange(4) + 70000).float()
        total = torch.zeros(4, 16)
        total = total + x * 150 + x * 150
        written = x * 100
        written += x.flip(0).float() * 100
        results = [normal, residual, weights * 1e5, scaled, scaled * 1e5, y * y, positions.sin(), total, written]
        return results + [(x * 3).float().square()]


class Spread(nn.Module):
    def forward(self, x: Tensor) -> list[Tensor]:
        many = x.repeat(40, 40)
        return [many.std(), (many * (many > 399)).var()]


class Regions(nn.Module):
    """Autocast inside the model, with a region that turns it off again."""

    def __init__(self) -> None:
        super().__init__()
        self.layer = nn.Linear(16, 4)

    def forward(self, x: Tensor) -> list[Tensor]:
        with torch.autocast("cpu", dtype=torch.float16):
            hidden = self.layer(x)
            scores = x @ x.t()
            with torch.autocast("cpu", enabled=False):
                wide = x @ x.t()
        with torch.autocast("cpu"):
            coarse = x @ x.t()
        return [hidden * 0.5, hidden * 1000, hidden.float() * 1000, scores, wide, coarse]


class Recurrent(nn.Module):
    """Under autocast its first state is in float32, and the others are not. Its gradients need a loss scale."""

    def __init__(self) -> None:
        super().__init__()
        self.drive = nn.Linear(16, 4)
        self.echo = nn.Linear(4, 4)

    def forward(self, x: Tensor) -> list[Tensor]:
        states = [torch.zeros(4)]
        h = states[0]
        for t in range(x.shape[0]):
            h = torch.tanh(self.drive(x[t] / 400) + self.echo(h))
            states.append(h)
        history = torch.stack(states)
        return [F.mse_loss(history, torch.ones(5, 4)) * 1e-7, h * 1e5, history]
