"""Checks `diagnose` on faults that make no NaN, and on healthy programs that look like them, in eager PyTorch.

    python tests/eager/silent_faults.py BACKSTEP FOLDER [--device NAME] [--only NAME...] [--onnx]

One step of each program is recorded into FOLDER, unless it is there already. A faulty one must get exactly one
finding, of its kind and at one of its operators, and a healthy one none and at most two notes. With --onnx, each is
also traced to ONNX, where that can say what the program does.
"""

import argparse
import copy
import json
import subprocess
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import nn, randn


@dataclass
class Case:
    build: object
    kind: str | None
    operators: tuple
    exports: bool


CASES = {}


def case(kind=None, *operators, exports=True):
    """A case gives its layers, a function of those and the inputs that computes the loss, and the inputs."""

    def register(build):
        CASES[build.__name__] = Case(build, kind, operators, exports)
        return build

    return register


def linears(*widths, bias=True):
    return nn.ModuleList(nn.Linear(a, b, bias=bias) for a, b in zip(widths, widths[1:], strict=False))


def through(layers, x, activation=torch.tanh):
    for layer in layers[:-1]:
        x = activation(layer(x))
    return layers[-1](x)


def filled(module, weight=None, bias=None):
    for name, value in {"weight": weight, "bias": bias}.items():
        if value is not None:
            nn.init.constant_(getattr(module, name), value)
    return module


def labels(count=16, classes=4):
    return torch.randint(classes, (count,))


def regression(net, x, y):
    return F.mse_loss(net(x), y)


# Exploding and vanishing.


@case("exploding")
def relu_stack_with_unit_weights():
    net = linears(8, 32, 48, 32, 48, 32, 48, 32, 48, 32, 48, 32, 48, 32, 32, 1)
    for layer in net:
        nn.init.normal_(layer.weight)
    return net, lambda net, x: through(net, x, F.relu).abs().mean(), [randn(16, 8)]


@case("exploding")
def padding_through_rms_norms():
    net = nn.ModuleList([nn.Embedding(9, 16, padding_idx=0), linears(*[16] * 6, bias=False)])

    def loss(net, tokens):
        h = net[0](tokens)
        for layer in net[1]:
            h = h + layer(h * torch.rsqrt(h.square().mean(-1, keepdim=True) + 1e-6))
        return (h - 1).square().mean()

    return net, loss, [torch.tensor([[3, 4, 0, 0], [1, 2, 5, 6]])]


@case("exploding")
def short_burst_in_long_loop():
    def loss(net, gains):
        h = net(torch.ones(2))
        for gain in gains:
            h = h * gain
        return h.abs().sum()

    gains = torch.ones(1500)
    gains[700:704] = 100
    return nn.Linear(2, 2), loss, [gains]


@case("exploding")
def state_that_doubles_under_a_square():
    def loss(net, x):
        h = net(x)
        for _ in range(30):
            h = 2 * h + x
        return h.square().mean()

    return nn.Linear(2, 2), loss, [randn(2)]


@case("vanishing")
def sigmoid_convolutions_with_pools():
    layers = []
    for index in range(12):
        layers += [nn.Conv2d(4, 4, 3, padding=1), nn.Sigmoid()] + [nn.AvgPool2d(2)] * (index % 4 == 3)
    net = nn.Sequential(*layers, nn.Flatten(), nn.Linear(16, 4))
    return net, lambda net, x, y: F.cross_entropy(net(x), y), [randn(4, 4, 16, 16), labels(4)]


@case("vanishing")
def tiny_weights_in_one_tower():
    net = nn.ModuleList([linears(8, 16, 16, 16, 16, 16, 16, 4, bias=False), linears(8, 16, 4)])
    for layer in net[0]:
        nn.init.normal_(layer.weight, std=0.005)
    return net, lambda net, x, y: F.cross_entropy(through(net[0], x) + through(net[1], x), y), [randn(16, 8), labels()]


@case("vanishing")
def gradient_underflows_over_depth():
    net = linears(*[4] * 70)
    return net, lambda net, x: through(net, x, torch.sigmoid).square().mean(), [randn(16, 4)]


@case()
def residual_stack_with_layer_scale():
    net = nn.ModuleList(linears(16, 32, 32, 16) for _ in range(12))

    def loss(net, h):
        for block in net:
            h = h + 1e-7 * through(block, F.layer_norm(h, (16,)), F.gelu)
        return h.square().mean()

    return net, loss, [randn(16, 16)]


@case()
def deep_relu_stack_with_kaiming_weights():
    net = linears(*[32] * 30)
    for layer in net:
        nn.init.kaiming_normal_(layer.weight)
    return net, lambda net, x: 1e9 * through(net, x, F.relu).square().mean(), [randn(16, 32)]


@case()
def fixed_point_iteration():
    def loss(net, x):
        z = net[0](x)
        for _ in range(30):
            z = torch.tanh(0.5 * net[1](z) + x)
        return z.square().mean()

    return linears(8, 8, 8), loss, [randn(16, 8)]


@case()
def series_in_a_small_number():
    def loss(net, x):
        small = 1e-3 * net(x)
        return (1 + small * (1 + small / 2 * (1 + small / 3 * (1 + small / 4)))).sum()

    return nn.Linear(8, 1), loss, [randn(16, 8)]


@case()
def position_summed_over_many_steps():
    def loss(net, x):
        speed, place, total = net(x), torch.zeros(1), torch.zeros(1)
        for _ in range(1500):
            place = place + speed
            total = total + place
        return total.sum()

    return nn.Linear(2, 1), loss, [randn(2)]


# Spikes.


def with_blank_row(*sizes):
    x = randn(*sizes)
    x[3] = 0
    return x


@case("spike", "div", exports=False)
def cosine_of_blank_row():
    net = filled(nn.Linear(8, 8), bias=0)
    return net, lambda net, x, y: F.cosine_similarity(net(x), y).mean(), [with_blank_row(16, 8), randn(16, 8)]


@case("spike", "layer_normalization")
def layer_norm_of_blank_row():
    net = nn.Sequential(filled(nn.Linear(8, 8), bias=0), nn.LayerNorm(8, eps=1e-16), nn.Linear(8, 1))
    return net, regression, [with_blank_row(16, 8), randn(16, 1)]


@case("spike", "div")
def blank_frame_late_in_loop():
    def loss(net, frames):
        h = torch.zeros(2, 8)
        for frame in frames:
            h = 0.99 * h + F.normalize(net(frame))
        return h.square().mean()

    frames = randn(100, 2, 8)
    frames[77, 1] = 0
    return filled(nn.Linear(8, 8), bias=0), loss, [frames]


@case("spike", "log")
def logarithm_of_tiny_rate():
    net = filled(nn.Linear(8, 1), 0.1, 0)
    return net, lambda net, x: -(net(x) + 1e-10).log().mean(), [with_blank_row(16, 8).abs()]


@case("spike", "div")
def division_by_empty_count():
    counts = torch.ones(16, 1)
    counts[5] = 0
    return nn.Linear(8, 4), lambda net, x, n: (net(x) / (n + 1e-9)).abs().mean(), [randn(16, 8), counts]


@case()
def scaled_loss():
    return nn.Linear(8, 1), lambda net, x, y: regression(net, x, y) * 2.0**30, [randn(16, 8), randn(16, 1)]


@case()
def logarithm_of_unlikely_class():
    net = nn.Linear(8, 4)
    net.bias.data[0] = 20
    return net, lambda net, x, y: F.nll_loss(net(x).softmax(1).log(), y), [randn(16, 8), labels()]


@case()
def blank_row_that_is_masked():
    def loss(net, x, y):
        return ((F.normalize(net(x)) - y).square() * (x.abs().sum(1, keepdim=True) > 0)).mean()

    return filled(nn.Linear(8, 8), bias=0), loss, [with_blank_row(16, 8), randn(16, 8)]


@case()
def change_of_units():
    def loss(net, x, y):
        return F.mse_loss(net[1](torch.tanh(net[0](x)) * 1e9 / 1e9), y)

    return linears(8, 8, 1), loss, [randn(16, 8), randn(16, 1)]


# Zero gradients.


@case("zero_gradient", "relu")
def dead_hidden_layer():
    net = linears(8, 16, 16, 16, 1)
    filled(net[1], bias=-9)
    filled(net[2], bias=0)
    return net, lambda net, x, y: F.mse_loss(through(net, x, F.relu), y), [randn(16, 8), randn(16, 1)]


@case("zero_gradient", "relu", "mul", "gemm")
def all_weights_zero():
    net = linears(8, 16, 16, 4)
    for layer in net:
        filled(layer, 0, 0)
    return net, lambda net, x, y: F.cross_entropy(through(net, x, F.relu), y), [randn(16, 8), labels()]


@case("zero_gradient", "layer_normalization")
def layer_norm_of_one_feature():
    return nn.Sequential(nn.Linear(8, 1), nn.LayerNorm(1)), regression, [randn(16, 8), randn(16, 1)]


@case("zero_gradient", "log_softmax")
def cross_entropy_of_one_class():
    return nn.Linear(8, 1), lambda net, x, y: F.cross_entropy(net(x), y), [randn(16, 8), labels(classes=1)]


@case("zero_gradient", "softmax", "attention")
def attention_to_one_key():
    def loss(net, x, context):
        return net(x, context[:, None], context[:, None], need_weights=False)[0].square().mean()

    return nn.MultiheadAttention(8, 2, batch_first=True, kdim=6, vdim=6), loss, [randn(4, 5, 8), randn(4, 6)]


@case("zero_gradient", "clip")
def log_deviation_below_clamp_on_every_step():
    def loss(net, steps):
        total = torch.zeros(())
        for x in steps:
            total = total + (net[0](x) * net[1](x).clamp(-2, 2).exp()).square().mean()
        return total

    return nn.ModuleList([nn.Linear(8, 2), filled(nn.Linear(8, 2), bias=-8)]), loss, [randn(20, 4, 8)]


@case("zero_gradient", "where")
def rectifier_written_by_hand():
    def loss(net, x, y):
        h = net(x)
        return F.mse_loss(torch.where(h > 0, h, 0), y)

    return filled(nn.Linear(8, 1), bias=-9), loss, [randn(16, 8), randn(16, 1)]


@case("zero_gradient", "sub")
def two_views_that_are_one():
    def loss(net, x, y):
        return F.mse_loss(net[1](torch.tanh(net[0](x)) - torch.tanh(net[0](x))), y)

    return linears(8, 8, 1), loss, [randn(16, 8), randn(16, 1)]


@case("zero_gradient", "sub")
def advantage_minus_mean_of_one_action():
    def loss(net, x, y):
        advantage = net[1](x)
        return F.mse_loss(net[0](x) + (advantage - advantage.mean(1, keepdim=True)), y)

    return nn.ModuleList([nn.Linear(8, 1), nn.Linear(8, 1)]), loss, [randn(16, 8), randn(16, 1)]


@case("zero_gradient", "mul")
def weight_of_zero_on_one_head():
    def loss(net, x, y):
        return F.mse_loss(net[0](x), y) + 0.0 * F.mse_loss(net[1](x), y)

    return nn.ModuleList([nn.Linear(8, 1), nn.Linear(8, 1)]), loss, [randn(16, 8), randn(16, 1)]


@case("zero_gradient", "mul", "gemm")
def gate_and_branch_both_zero():
    net = nn.ModuleList([filled(nn.Linear(8, 8), 0, 0), nn.ParameterList([torch.zeros(1)]), nn.Linear(8, 1)])
    return net, lambda net, x: net[2](x + torch.tanh(net[1][0]) * net[0](x)).square().mean(), [randn(16, 8)]


@case("zero_gradient", "tanh")
def saturated_by_raw_inputs():
    net = nn.Sequential(filled(nn.Linear(8, 8), weight=0.5), nn.Tanh(), nn.Linear(8, 1))
    return net, regression, [100 + torch.rand(16, 8), randn(16, 1)]


@case()
def chain_of_zero_gates():
    net = nn.ModuleList([linears(8, 8, 8), filled(nn.Linear(8, 8), 0, 0), filled(nn.Linear(8, 1), 0, 0)])

    def loss(net, x, y):
        return F.mse_loss(net[2](x + net[1](x) * through(net[0], x)), y)

    return net, loss, [randn(16, 8), randn(16, 1)]


@case()
def zero_scale_in_last_batch_norm():
    branch = nn.Sequential(nn.Conv2d(4, 4, 1), nn.ReLU(), nn.Conv2d(4, 4, 1), filled(nn.BatchNorm2d(4), weight=0))
    return branch, lambda net, x: F.relu(x + net(x)).square().mean(), [randn(4, 4, 5, 5)]


@case(exports=False)
def expert_with_no_tokens():
    net = nn.ModuleList([nn.Linear(8, 3), *[nn.Linear(8, 8) for _ in range(3)]])
    net[0].bias.data[2] = -50

    def loss(net, x):
        weight, chosen = net[0](x).softmax(1).max(1)
        mixed = torch.zeros_like(x)
        for index, expert in enumerate(net[1:]):
            rows = (chosen == index).nonzero()[:, 0]
            mixed = mixed.index_add(0, rows, expert(x[rows]) * weight[rows, None])
        return mixed.square().mean()

    return net, loss, [randn(16, 8)]


@case()
def expert_left_out_by_top_two():
    net = nn.ModuleList([nn.Linear(8, 3), *[nn.Linear(8, 8) for _ in range(3)]])
    net[0].bias.data[2] = -50

    def loss(net, x):
        scores, chosen = net[0](x).topk(2)
        weights = torch.zeros(16, 3).scatter(1, chosen, scores.softmax(1))
        return sum(weights[:, index, None] * net[1 + index](x) for index in range(3)).square().mean()

    return net, loss, [randn(16, 8)]


@case()
def task_with_no_labels_in_this_batch():
    def loss(net, x, y, known):
        return F.mse_loss(net[0](x), y) + ((net[1](x) - y).square() * known).sum() / known.sum().clamp(min=1)

    return nn.ModuleList([nn.Linear(8, 1), nn.Linear(8, 1)]), loss, [randn(16, 8), randn(16, 1), torch.zeros(16, 1)]


@case(exports=False)
def block_dropped_by_stochastic_depth():
    def loss(net, x):
        return net[1](x + net[0](x) * torch.empty(4, 1).bernoulli_(1e-6)).square().mean()

    return linears(8, 8, 1), loss, [randn(4, 8)]


@case()
def first_step_of_a_decoder():
    def loss(net, x):
        scores = net[0](x) @ net[1](x).transpose(1, 2)
        return (scores.softmax(-1) @ net[2](x)).square().mean()

    return linears(8, 8, 8, 8), loss, [randn(4, 1, 8)]


@case()
def rectifier_on_for_one_step_only():
    def loss(net, steps):
        total = torch.zeros(())
        for x in steps:
            total = total + F.relu(net(x)).sum()
        return total

    steps = -torch.ones(40, 4, 2)
    steps[27] = 1
    return filled(nn.Linear(2, 2), 1, 0), loss, [steps]


@case(exports=False)
def teacher_under_no_grad():
    student = linears(8, 8, 4)

    def loss(net, x):
        with torch.no_grad():
            goal = through(net[1], x + 0.1).softmax(1)
        return F.cross_entropy(through(net[0], x), goal)

    return nn.ModuleList([student, copy.deepcopy(student)]), loss, [randn(16, 8)]


@case("disconnected", "detach", exports=False)
def encoder_detached():
    return linears(8, 8, 8, 1), lambda net, x: net[2](through(net[:2], x).detach()).square().mean(), [randn(16, 8)]


# Broadcasts.


@case("broadcast", "sub", exports=False)
def column_of_targets():
    return nn.Linear(8, 1), lambda net, x, y: F.smooth_l1_loss(net(x).squeeze(1), y), [randn(16, 8), randn(16, 1)]


@case("broadcast", "mul")
def cross_entropy_by_hand_of_a_column():
    def loss(net, x, y):
        p = torch.sigmoid(net(x))
        return -(y * p.log() + (1 - y) * (1 - p).log()).mean()

    return nn.Linear(8, 1), loss, [randn(16, 8), torch.rand(16).round()]


@case("broadcast", "mul")
def dice_with_a_channel_axis():
    def loss(net, x, y):
        p = torch.sigmoid(net(x))
        return 1 - 2 * (p * y).sum() / (p.sum() + y.sum())

    return nn.Conv2d(3, 1, 1), loss, [randn(4, 3, 5, 5), torch.rand(4, 5, 5).round()]


@case("broadcast", "sub")
def chosen_values_against_rewards():
    def loss(net, x, actions, rewards):
        return F.mse_loss(net(x).gather(1, actions.unsqueeze(1)), rewards + 0.9 * net(x + 1).max(1)[0].detach())

    return nn.Linear(8, 4), loss, [randn(16, 8), labels(), randn(16)]


@case("broadcast", "add")
def rewards_against_next_values():
    def loss(net, x, rewards):
        return (net(x) - (rewards + 0.9 * net(x + 1).detach())).square().mean()

    return nn.Linear(8, 1), loss, [randn(16, 8), randn(16)]


@case("broadcast", "sub", exports=False)
def both_sides_reshaped():
    return nn.Linear(8, 1), lambda net, x, y: F.mse_loss(net(x).view(-1), y.view(-1, 1)), [randn(16, 8), randn(16)]


@case()
def every_prediction_against_every_target():
    def loss(net, x, y):
        return (net(x).squeeze(1)[:, None] - y).abs().min(1)[0].mean()

    return nn.Linear(8, 1), loss, [randn(16, 8), randn(16)]


@case()
def distances_from_squared_norms():
    def loss(net, x, y):
        z = net(x)
        return (z.square().sum(1, keepdim=True) + y.square().sum(1) - 2 * z @ y.T).min(1)[0].mean()

    return nn.Linear(8, 4), loss, [randn(16, 8), randn(16, 4)]


@case()
def batch_as_large_as_the_width():
    net = nn.ModuleList([nn.Linear(8, 1), nn.ParameterList([randn(8)])])
    return net, lambda net, x: F.mse_loss(net[0](x) * net[1][0], x), [randn(8, 8)]


# Double activations.


@case("double_activation", "sigmoid")
def sigmoid_before_loss_of_logits():
    def loss(net, x, y):
        return F.binary_cross_entropy_with_logits(net(x).view(-1), y)

    return nn.Sequential(nn.Linear(8, 1), nn.Sigmoid()), loss, [randn(16, 8), torch.rand(16).round()]


@case("double_activation", "softmax", exports=False)
def softmax_of_each_step_stacked():
    def loss(net, steps, y):
        scores = torch.stack([net(x).softmax(-1) for x in steps])
        return F.cross_entropy(scores.permute(1, 2, 0), y, label_smoothing=0.1)

    return nn.Linear(8, 4), loss, [randn(6, 3, 8), torch.randint(4, (3, 6))]


@case("double_activation", "softmax")
def softmax_before_log_sum_exp():
    def loss(net, x, y):
        p = net(x).softmax(1)
        return (p.logsumexp(1) - p.gather(1, y[:, None])[:, 0]).mean()

    return nn.Linear(8, 4), loss, [randn(16, 8), labels()]


@case("double_activation", "softmax", exports=False)
def probabilities_as_logits_of_a_policy():
    def loss(net, x, y):
        return -torch.distributions.Categorical(logits=net(x).softmax(1)).log_prob(y).mean()

    return nn.Linear(8, 4), loss, [randn(16, 8), labels()]


@case("double_activation", "sigmoid", exports=False)
def sigmoid_twice_before_binary_cross_entropy():
    def loss(net, x, y):
        return F.binary_cross_entropy(net(x).sigmoid().sigmoid(), y)

    return nn.Linear(8, 3), loss, [randn(16, 8), torch.rand(16, 3).round()]


@case(exports=False)
def probabilities_as_soft_labels():
    def loss(net, x):
        return F.cross_entropy(net[0](x), net[1](x).softmax(1)) + F.binary_cross_entropy_with_logits(
            net[0](x), net[1](x).sigmoid()
        )

    return nn.ModuleList([nn.Linear(8, 4), nn.Linear(8, 4)]), loss, [randn(16, 8)]


@case()
def sigmoid_as_last_hidden_activation():
    return (
        linears(8, 8, 4),
        lambda net, x, y: F.cross_entropy(through(net, x, torch.sigmoid), y),
        [randn(16, 8), labels()],
    )


@case()
def bounded_deviation_of_a_gaussian():
    def loss(net, x, y):
        deviation = net(x).sigmoid().exp()
        return (deviation.log() + (y / deviation).square()).mean()

    return nn.Linear(8, 1), loss, [randn(16, 8), randn(16, 1)]


class Step(nn.Module):
    def __init__(self, net, loss):
        super().__init__()
        self.net, self.loss = net, loss

    def forward(self, *inputs):
        return self.loss(self.net, *inputs)


def write(build, path):
    torch.manual_seed(0)
    net, loss, inputs = build()
    step = Step(net, loss)
    if path.suffix == ".onnx":
        import numpy as np

        arrays = {f"input{index}": tensor.numpy() for index, tensor in enumerate(inputs)}
        np.savez(path.with_suffix(".npz"), **arrays)
        training = torch.onnx.TrainingMode.PRESERVE
        torch.onnx.export(
            step,
            tuple(inputs),
            path,
            input_names=list(arrays),
            dynamo=False,
            training=training,
            do_constant_folding=False,
        )
    else:
        import backstep

        with backstep.capture(path):
            step(*inputs).backward()


def complaint(expected, path, args):
    inputs = ["--inputs", path.with_suffix(".npz")] if path.suffix == ".onnx" else []
    line = [args.backstep, "diagnose", path, "--json", "--device", args.device, *inputs]
    done = subprocess.run(line, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1):
        return done.stderr.strip() or done.stdout.strip()
    report = json.loads(done.stdout)
    findings = report["findings"]
    is_right = [finding["kind"] for finding in findings] == ([expected.kind] if expected.kind else [])
    if is_right and expected.operators and path.suffix != ".onnx":
        is_right = findings[0]["op"] in expected.operators
    if is_right and len(report["notes"]) <= 2:
        return None
    said = [f"\n    {entry['kind']}, {entry.get('op')}: {entry['message']}" for entry in findings + report["notes"]]
    return f"expected {expected.kind}, got {len(findings)} findings{''.join(said)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("backstep")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--onnx", action="store_true")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    args.folder.mkdir(parents=True, exist_ok=True)

    passed = failed = 0
    for name in args.only:
        for suffix in [".backstep"] + [".onnx"] * (args.onnx and CASES[name].exports):
            path = args.folder / (name + suffix)
            if not path.exists():
                write(CASES[name].build, path)
            if problem := complaint(CASES[name], path, args):
                print(f"{path.name}: {problem}", flush=True)
            passed, failed = passed + (not problem), failed + bool(problem)
    print(f"{passed} passed, {failed} failed")
    sys.exit(failed > 0)


if __name__ == "__main__":
    main()
