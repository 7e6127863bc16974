"""Cases for the operators that say what training keeps from one step to the next."""

from collections.abc import Callable, Iterator

import torch
import torch.nn.functional as F
from case import Case, f64, floats, positive


def statistics_after(per_instance: bool, momentum: float) -> Callable[..., tuple[torch.Tensor, torch.Tensor]]:
    def run(x: torch.Tensor, *rest: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        mean, variance = (statistic.detach().clone() for statistic in rest[:2])
        normalize = F.instance_norm if per_instance else F.batch_norm
        normalize(x.detach(), mean, variance, None, None, True, momentum)
        return mean, variance

    return run


def cases() -> Iterator[Case]:
    for per_instance in (False, True):
        inputs = [floats(3, 2, 4), floats(2), positive(2)]
        attributes = {"momentum": 0.25, "per_instance": int(per_instance)}
        after = statistics_after(per_instance, 0.25)
        yield Case("running_statistics", inputs, after, attributes, outputs=2, smooth=False, in_onnx=False)
    with_momentum = [floats(3, 2), floats(2), positive(2), f64(0.5)]
    yield Case(
        "running_statistics", with_momentum, statistics_after(False, 0.5), outputs=2, smooth=False, in_onnx=False
    )
    yield Case("update", [floats(2), floats(2)], lambda _, value: value.detach(), smooth=False, in_onnx=False)
