import contextlib
import ctypes
import random
import sys
import weakref
from pathlib import Path

import programs
import pytest
import torch
from replay import Recording, Replay
from torch import nn

import backstep
from backstep.pytorch.tape import Tape

pytestmark = pytest.mark.filterwarnings("error::backstep.RecordingWarning")
WHOLE = [name for name in programs.PROGRAMS if name != "raises"]
STORED = Path(programs.__file__).parent


def gradients(model):
    return {name: parameter.grad for name, parameter in model.named_parameters() if parameter.grad is not None}


def record(name):
    model, x = programs.build(name)
    with backstep.capture():
        model.step(x)
    return Recording("step.backstep")


@pytest.mark.parametrize("name", WHOLE)
@pytest.mark.parametrize("is_stored", [False, True])
def test_a_replay_gives_the_gradients_of_a_plain_run(name, is_stored):
    recording = Recording(STORED / f"{name}.backstep") if is_stored else record(name)
    model, x = programs.build(name)
    model.step(x)
    expected = gradients(model)
    torch.testing.assert_close(Replay(recording).gradients, expected, equal_nan=True)
    names = {entry["value"]: entry["name"] for entry in recording.header["outside"]}
    evidence = {names[entry["value"]]: entry for entry in recording.header["gradients"]}
    assert evidence.keys() == expected.keys()
    for key, gradient in expected.items():
        # A bias before a batch normalisation has a gradient of 0, so its norm is only rounding.
        assert float(evidence[key]["norm"]) == pytest.approx(float(gradient.norm()), rel=1e-4, abs=1e-6, nan_ok=True)
        assert evidence[key]["nonfinite"] == (~gradient.isfinite()).sum()
    assert recording.header["gaps"] == []


@pytest.mark.parametrize("name", WHOLE)
def test_recording_changes_no_bit(name):
    def outcome(context):
        model, x = programs.build(name)
        with context:
            loss = model.step(x)
        return [loss, gradients(model), model.state_dict(), torch.get_rng_state()]

    python_state = random.getstate()
    recorded, plain = outcome(backstep.capture()), outcome(contextlib.nullcontext())
    torch.testing.assert_close(recorded, plain, rtol=0, atol=0, equal_nan=True)
    assert random.getstate() == python_state


def test_calls_have_lines_trips_and_modules():
    recording = record("recurrent")
    assert [recording.trips(call) for call in recording.calls("tanh")] == [[t] for t in range(5)]
    assert len({call["place"] for call in recording.calls("tanh")}) == 1
    scaled = [call for call in recording.calls("mul") if recording.line(call) == "state = state * (0.5 + t)"]
    assert [(recording.trips(call), call["args"][1]) for call in scaled] == [([1], {"f": 1.5}), ([3], {"f": 3.5})]
    modules = [recording.header["modules"][call["module"]] for call in recording.calls("addmm")[:2]]
    assert modules == [{"path": "inp", "class": "Linear"}, {"path": "rec", "class": "Linear"}]
    assert list(recording.outside("input")) == ["x"]
    assert recording.calls("detach") == []


def test_variables_are_bound_over_time():
    recording = record("root_of_zero")
    replay, binds = Replay(recording), recording.of_kind("bind")
    bound = {recording.trips(e)[0]: e["names"]["distance"]["t"] for e in binds if "distance" in e["names"]}
    model, x = programs.build("root_of_zero")
    assert list(bound) == [0, 1, 2, 3, 4]
    torch.testing.assert_close(replay.values[bound[2]], model.inp(x[2]).norm())


def test_tensors_from_outside_are_kept_before_they_are_written():
    recording, (model, _) = record("views"), programs.build("views")
    for kind, name in [("parameter", "inp.weight"), ("buffer", "norm.running_mean")]:
        entry = recording.outside(kind)[name]
        assert torch.equal(recording.stored(entry["data"], entry["value"]), model.state_dict()[name])


def test_an_update_is_left_out():
    recording, (model, _) = record("accumulation"), programs.build("accumulation")
    entry = recording.outside("parameter")["rec.weight"]
    assert torch.equal(recording.stored(entry["data"], entry["value"]), model.rec.weight)
    assert len(recording.of_kind("backward")) == 2 and recording.events[-1]["is"] == "backward"
    assert recording.header["loss_scale"] == 8


def test_an_inner_gradient_names_the_call_that_it_differentiates():
    recording = record("inner_gradient")
    (call,) = recording.calls("tanh_backward")
    assert recording.events[call["differentiates"]] is recording.calls("tanh")[0]


def test_recomputation_is_left_out():
    assert len(record("checkpoints").calls("addmm")) == 5


def test_a_hook_that_only_looks_is_marked():
    blocks = [block for block in record("hooks").of_kind("gradient") if "hook" in block]
    assert [block.get("unchanged", False) for block in blocks] == [False, True, False]


def test_an_exception_goes_on_and_names_its_call():
    with pytest.raises(torch.linalg.LinAlgError):
        record("raises")
    recording = Recording("step.backstep")
    call = recording.events[recording.header["exception"]["event"]]
    assert call["raised"] and recording.trips(call) == [2] and "cholesky" in recording.line(call)


def test_what_python_reads_is_kept():
    x = torch.tensor([3, 4])
    with backstep.capture():
        y = x + 1
        read = y[0].item(), bool(y.sum() > 99), y.tolist()
    recording = Recording("step.backstep")
    assert read == (4, False, [4, 5])
    assert [call["out"] for call in recording.calls("_local_scalar_dense")] == [4, False]
    assert [recording.stored(e["data"], e["value"]).tolist() for e in recording.of_kind("read")] == [[4, 5]]


def test_memory_that_a_foreign_kernel_filled_is_kept():
    with backstep.capture():
        y = torch.empty(2, dtype=torch.uint8)
        ctypes.memset(y.data_ptr(), 7, 2)
        y + 1
    recording = Recording("step.backstep")
    assert Replay(recording).values[recording.calls("add")[0]["out"]["t"]].tolist() == [8, 8]


def test_a_backward_within_a_backward_reaches_the_parameters():
    model = nn.Linear(3, 3)

    class Recompute(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return model(x).tanh()

        @staticmethod
        def backward(ctx, gradient):
            x = ctx.saved_tensors[0].detach().requires_grad_()
            with torch.enable_grad():
                model(x).tanh().backward(gradient)
            return x.grad

    x = torch.randn(2, 3)
    with backstep.capture():
        Recompute.apply(model(x)).sum().backward()
    torch.testing.assert_close(Replay(Recording("step.backstep")).gradients, gradients(model))


def test_several_models_go_by_their_variables():
    encoder, decoder, gain = nn.Linear(2, 2), nn.Linear(2, 2, bias=False), nn.Parameter(torch.ones(2))
    batch = {"features": torch.ones(2)}
    with backstep.capture():
        (decoder(encoder(batch["features"])) * gain).sum().backward()
    recording = Recording("step.backstep")
    assert set(recording.outside("parameter")) == {"encoder.weight", "encoder.bias", "decoder.weight", "gain"}
    assert list(recording.outside("input")) == ["features"]


def test_a_compiled_module_runs_eagerly_and_compiles_afterwards():
    graphs, (model, x) = [], programs.build("root_of_zero")
    compiled = torch.compile(model, fullgraph=True, backend=lambda graph, _: graphs.append(graph) or graph)
    with backstep.capture():
        compiled(x).backward()
    recording = Recording("step.backstep")
    assert not graphs and len(recording.calls("sqrt")) == 5 and "inp.weight" in recording.outside("parameter")
    compiled(x)
    assert len(graphs) == 1


def test_another_trace_function_sees_the_same_lines():
    def lines(context):
        seen, (model, x) = [], programs.build("recurrent")

        def trace(frame, event, argument):
            if frame.f_code.co_filename == programs.__file__:
                seen.append((event, frame.f_lineno))
                return trace

        before = sys.gettrace()
        sys.settrace(trace)
        try:
            with context:
                model.step(x)
            assert sys.gettrace() is trace
        finally:
            sys.settrace(before)
        return seen

    assert lines(backstep.capture()) == lines(contextlib.nullcontext())
    recording = Recording("step.backstep")
    assert recording.trips(recording.calls("tanh")[-1]) == [4]


def test_results_are_not_kept_alive():
    with backstep.capture():
        result = weakref.ref(torch.ones(3) + 1)
        assert result() is None


def test_the_recorders_failure_ends_nothing(monkeypatch, recwarn):
    monkeypatch.setattr(Tape, "read", lambda *_: 1 / 0)
    model, x = programs.build("custom_gradient")
    with backstep.capture() as step:
        model.step(x)
    assert model.inp.weight.grad is not None and not step.written and not step.path.exists()
    assert "ZeroDivisionError" in str(recwarn.pop(backstep.RecordingWarning).message)


def test_a_file_that_cannot_be_written_ends_nothing():
    Path("folder").mkdir()
    with pytest.warns(backstep.RecordingWarning), backstep.capture("folder") as step:
        torch.ones(2)
    assert not step.written and [path.name for path in Path().iterdir()] == ["folder"]


def test_pytorch_is_left_as_it_was():
    owners = [torch.Tensor, nn.Module, torch.autograd, torch.autograd.function.BackwardCFunction, programs.Spike]
    record("custom_gradient")
    before = [dict(vars(owner)) for owner in owners]
    model, x = programs.build("hooks")
    hooks = dict(model.inp.bias._backward_hooks)
    with backstep.capture():
        model.step(x)
    record("custom_gradient")
    assert [dict(vars(owner)) for owner in owners] == before and model.inp.bias._backward_hooks == hooks


def test_a_solver_that_wraps_its_caller_adds_nothing_to_key_paths():
    class Solver(nn.Module):
        def __init__(self, model):
            super().__init__()
            self.base = model

        def forward(self, x):
            return self.base.drift(x).sin()

    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.drift = nn.Linear(2, 1)

        def forward(self, x):
            return Solver(self)(x).sum()

    model = Model()
    with backstep.capture():
        model(torch.ones(2)).backward()
    outside = Recording("step.backstep").header["outside"]
    assert {entry["name"] for entry in outside if entry["kind"] == "parameter"} == {"drift.weight", "drift.bias"}
