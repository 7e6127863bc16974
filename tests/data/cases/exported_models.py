"""The programs that make_exports.py exports."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch._higher_order_ops import map as map_rows
from torch._higher_order_ops import scan


class KalmanScan(nn.Module):
    """A Kalman filter as a scan, over any number of readings."""

    def __init__(self) -> None:
        super().__init__()
        self.motion = nn.Parameter(torch.eye(3) + 0.1 * torch.randn(3, 3))
        self.sensor = nn.Parameter(torch.randn(2, 3))
        self.register_buffer("noise", 0.5 * torch.eye(2))

    def forward(self, readings: Tensor, mean: Tensor, spread: Tensor) -> tuple[Tensor, Tensor]:
        def step(state: tuple[Tensor, Tensor], reading: Tensor) -> tuple[tuple[Tensor, Tensor], Tensor]:
            x, p = self.motion @ state[0], self.motion @ state[1] @ self.motion.T
            gain = p @ self.sensor.T @ torch.linalg.inv(self.sensor @ p @ self.sensor.T + self.noise)
            error = reading - self.sensor @ x
            return (x + gain @ error, p - gain @ self.sensor @ p), error.square().sum()

        (final, _), errors = scan(step, (mean, spread), readings)
        return errors, final


class WritesThroughViews(nn.Module):
    """Changes a tensor through views of views, and reads views that were taken before."""

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        y = x * 2
        first, corner = y[0], y[1:, :2]
        y[:, 1] += x[:, 0].sin()
        corner.t()[0].mul_(3)
        left = y.narrow(1, 0, 2)
        y[:, 2:].sub_(x[:, :2].tanh())
        y.view(-1)[-1] = 5.0
        y[x > 1] = 0.5
        apart = y.t().reshape(-1)
        apart.mul_(0.5)
        y.diagonal().add_(apart[:3])
        return y * first + left.sum(), corner.clone()


class AnyBatchDecoder(nn.Module):
    """Sizes, masks and positions that follow a dynamic batch and length."""

    def __init__(self) -> None:
        super().__init__()
        self.tokens = nn.Embedding(7, 4, padding_idx=0)
        self.layer = nn.TransformerEncoderLayer(4, 2, 6, batch_first=True)
        self.head = nn.Linear(4, 7, bias=False)
        self.head.weight = self.tokens.weight

    def forward(self, ids: Tensor, scale: float = 2.0) -> Tensor:
        length = ids.shape[1] - 1
        x = self.tokens(ids[:, :-1]) * scale + torch.arange(length)[:, None].sin() / length
        x = self.layer(x, src_mask=torch.ones(length, length, dtype=torch.bool).triu(1))
        return F.cross_entropy(self.head(x).flatten(0, 1), ids[:, 1:].reshape(-1), ignore_index=0)


class DecomposedUNet(nn.Module):
    """Convolutions down and up, lowered to the core operators, with a buffer that the model changes."""

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.Sequential(nn.Conv2d(1, 2, 3, padding=1), nn.BatchNorm2d(2), nn.ReLU6(), nn.MaxPool2d(2))
        self.up = nn.Sequential(nn.ConvTranspose2d(2, 2, 2, stride=2), nn.GroupNorm(1, 2), nn.SiLU())
        self.cell = nn.GRUCell(4, 3)
        self.register_buffer("calls", torch.ones(()))

    def forward(self, image: Tensor) -> Tensor:
        self.get_buffer("calls").add_(1)
        low = self.down(image)
        both = torch.cat([self.up(low), F.interpolate(low, scale_factor=2.0, mode="bilinear")], dim=1)
        pooled = F.layer_norm(F.adaptive_avg_pool2d(both, 1).flatten(1), [4])
        return F.log_softmax(self.cell(pooled) * self.get_buffer("calls"), dim=1)[:, 0]


class NewtonRows(nn.Module):
    """A map over rows, a loop to a tolerance, a part without gradients and a data-dependent size."""

    def __init__(self) -> None:
        super().__init__()
        self.gain = nn.Parameter(torch.rand(3) + 1)

    def forward(self, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        squares = map_rows(lambda row, gain: row.square() * gain + 1, batch["rows"], self.gain)
        with torch.no_grad():
            scale = squares.mean()

        def is_rough(trips: Tensor, root: Tensor) -> Tensor:
            return ((root * root - squares).abs().max() > 1e-3) & (trips < 20)

        def improve(trips: Tensor, root: Tensor) -> tuple[Tensor, Tensor]:
            return trips + 1, (root + squares / root) / 2

        if torch.compiler.is_exporting():
            trips, root = torch.while_loop(is_rough, improve, (torch.tensor(0), squares + batch["offset"]))
        else:
            trips, root = torch.tensor(0), squares + batch["offset"]
            while is_rough(trips, root):
                trips, root = improve(trips, root)
        large = root[root > 1.5]
        return large.sum() / scale + large.shape[0], trips


class IndefiniteSystem(nn.Module):
    """Has an operator that is not supported."""

    def forward(self, x: Tensor) -> Tensor:
        return torch.linalg.ldl_solve(x.tanh(), torch.arange(1, 3, dtype=torch.int32), x) * 2
