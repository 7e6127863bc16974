import copy

import pytest
import torch
from replay import Recording, Replay
from torch import nn

import backstep

pytestmark = pytest.mark.filterwarnings("error::backstep.RecordingWarning")


def build():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Dropout(0.5))


def loss_of(model, factor):
    return (model(torch.randn(6, 3)).pow(2).sum() * factor).sqrt()


def test_a_bad_step_is_run_again_with_the_same_draws():
    def run(decorate):
        model = build()

        @decorate(model)
        def step(factor):
            model.zero_grad()
            loss = loss_of(model, factor)
            loss.backward()
            return loss

        step(1.0)
        try:
            step(0.0)
        except backstep.BadStep as bad:
            assert bad.number == 1 and bad.reproduced and bad.step.written and "not finite" in str(bad)
        return [model.state_dict(), torch.get_rng_state()]

    torch.testing.assert_close(run(backstep.watch), run(lambda model: lambda step: step), rtol=0, atol=0)
    recording, model = Recording("bad-step.backstep"), build()
    loss_of(model, 1.0)
    mean, x = recording.outside("buffer")["1.running_mean"], recording.calls("randn")[0]["drew"][0]
    assert torch.equal(recording.stored(mean["data"], mean["value"]), model[1].running_mean)
    assert torch.equal(recording.stored(x[1], x[0]), torch.randn(6, 3))
    assert recording.header["step"] == 1 and Replay(recording).gradients["0.weight"].isnan().any()


def test_a_step_that_updates_is_stopped_before_it_does():
    model = build()
    optimizer, before = torch.optim.SGD(model.parameters(), 0.1), copy.deepcopy(model[0].weight)

    @backstep.watch(model)
    def step():
        loss_of(model, 0.0).backward()
        optimizer.step()

    with pytest.raises(backstep.BadStep):
        step()
    assert torch.equal(model[0].weight, before)


def test_a_fault_that_does_not_come_back_is_said_not_to():
    model, factors = build(), [1.0, 0.0]
    with pytest.raises(backstep.BadStep, match="was healthy") as raised:
        backstep.watch(model)(lambda: loss_of(model, factors.pop()).backward())()
    assert not raised.value.reproduced


def test_a_spike_is_bad_only_when_asked_for():
    model = build()

    def step(factor):
        model.zero_grad()
        loss_of(model, factor).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 0.1)

    plain, strict = backstep.watch(model)(step), backstep.watch(model, spike=50)(step)
    for _ in range(6):
        plain(1.0), strict(1.0)
    plain(1e8)
    with pytest.raises(backstep.BadStep, match="running median") as raised:
        strict(1e8)
    assert raised.value.reproduced


def test_a_scaler_may_overflow_until_its_scale_is_below_one():
    model = build()
    scaler, optimizer = torch.amp.GradScaler("cpu", init_scale=4.0), torch.optim.SGD(model.parameters(), 0.1)

    @backstep.watch(model)
    def step():
        optimizer.zero_grad()
        loss = loss_of(model, 0.0)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        return loss

    with pytest.raises(backstep.BadStep) as raised:
        for _ in range(9):
            step()
    assert raised.value.number == 3 and scaler.get_scale() == 0.5
