"""What `capture_jax` writes. tests/app/JaxTest.cpp tests what Backstep makes of it."""

import json
import subprocess
import sys
import zipfile

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx
from jax.extend.core import Primitive

import backstep

X = np.array([0.5, -1.0, 2.0], np.float32)


class Recording:
    def __init__(self, path="step.backstep"):
        with zipfile.ZipFile(path) as archive:
            self.header = json.loads(archive.read("recording.json"))
            self.equations = [json.loads(line) for line in archive.read("recording.jsonl").splitlines()]

    @classmethod
    def of(cls, function, *args, **kwargs):
        step = backstep.capture_jax("step.backstep", function, *args, **kwargs)
        assert step.written
        return cls(step.path)

    def kinds(self):
        return {entry["name"]: entry["kind"] for entry in self.header["outside"] if entry["kind"] != "literal"}

    def find(self, primitive, equations=None):
        found = []
        for equation in self.equations if equations is None else equations:
            found += [equation] * (equation["primitive"] == primitive)
            for inner in [equation, *equation.get("blocks", [])]:
                found += self.find(primitive, inner.get("equations", []))
        return found


def test_arguments_go_by_tree_path_and_other_values_stay_as_they_are():
    def loss_fn(params, batch, power, *, scale):
        assert power == 2
        return jnp.sum((params["layers"][0] * batch["x"] + params["bias"]) ** power * scale), {"first": batch["x"][0]}

    recording = Recording.of(loss_fn, {"layers": [X], "bias": 1.0}, {"x": X, "id": "a"}, 2, scale=X)
    assert recording.kinds() == {"layers.0": "parameter", "bias": "parameter", "batch.x": "input", "scale": "input"}
    assert [name for _, name in recording.header["outputs"]] == ["loss", "aux.first"]
    assert recording.header["loss"] == pytest.approx(np.sum((X * X + 1) ** 2 * X))
    norms = [abs(np.sum(2 * (X * X + 1) * X)), np.linalg.norm(2 * (X * X + 1) * X * X)]
    assert [gradient["norm"] for gradient in recording.header["gradients"]] == pytest.approx(norms)


def test_an_nnx_model_has_shared_parameters_once_and_its_statistics_as_buffers():
    norm = nnx.BatchNorm(1, use_bias=False, rngs=nnx.Rngs(0))
    recording = Recording.of(lambda model, x: model(x).sum(), nnx.Sequential(norm, norm), X[:, None])
    kinds = {"layers.0.scale": "parameter", "layers.0.mean": "buffer", "layers.0.var": "buffer", "x": "input"}
    assert recording.kinds() == kinds
    assert norm.mean[...] == 0


def test_a_place_is_the_users_line_within_its_scopes():
    def loss_fn(model, x):
        with jax.named_scope("encoder"):
            hidden = model(x)
        return hidden.sum()

    recording = Recording.of(loss_fn, eqx.nn.Linear(3, 2, key=jax.random.key(0)), X)
    header, (product,) = recording.header, recording.find("dot_general")
    place = header["places"][product["place"]]
    while header["files"][place[1]]["framework"]:
        place = header["places"][place[0]]
    assert place[2:4] == [loss_fn.__code__.co_firstlineno + 2, "loss_fn"]
    assert header["modules"][product["module"]]["path"] == "encoder.Linear"
    assert dict(header["variables"])[recording.find("add")[0]["out"][0]] == "hidden"


def test_a_custom_gradient_is_recorded_once_a_loop_has_carried_a_parameter_to_it():
    @jax.custom_jvp
    def steep(x):
        return x

    steep.defjvps(lambda tangent, _, x: tangent * jnp.cosh(x))

    def loss_fn(w):
        return jax.lax.fori_loop(0, 3, lambda _, c: (steep(c[1]), c[0] + w), (0.0, 0.0))[0]

    recording = Recording.of(loss_fn, 1.0)
    (custom,) = recording.find("custom_gradient")
    assert recording.find("cosh", custom["blocks"][1]["equations"])


def test_a_librarys_primitive_is_traced_through_its_implementation():
    twice = Primitive("twice")
    twice.def_impl(lambda x: x + x)
    twice.def_abstract_eval(lambda x: x)
    jax.interpreters.mlir.register_lowering(twice, jax.interpreters.mlir.lower_fun(twice.impl, multiple_results=False))
    recording = Recording.of(lambda w, x: w * twice.bind(x).sum(), 1.0, np.arange(3))
    assert recording.find("add") and not recording.find("twice")


def test_a_loop_around_a_callback_is_replayed_whole():
    def loss_fn(w, xs):
        return w * jax.lax.map(lambda x: jax.pure_callback(np.sin, x, x), xs).sum()

    recording = Recording.of(loss_fn, 2.0, X)
    assert recording.find("pure_callback")[0]["results"] and not recording.find("scan")
    assert recording.header["loss"] == pytest.approx(2 * np.sin(X).sum())


def test_a_function_that_reads_its_batch_gets_it_as_constants():
    recording = Recording.of(lambda w, x: w[x > 0].sum(), X, jnp.asarray(X))
    assert recording.kinds() == {"w": "parameter"} and recording.header["loss"] == 2.5
    assert "constants" in recording.header["gaps"][0]


def test_a_rule_may_close_over_the_batch():
    def loss_fn(w, x):
        masked = jax.custom_vjp(lambda y: y)
        masked.defvjp(lambda y: (y, None), lambda _, gradient: (gradient * x,))
        return masked(w).sum()

    assert Recording.of(loss_fn, X, X).header["gradients"][0]["norm"] == pytest.approx(np.linalg.norm(X))


def test_the_switches_for_hunting_a_nan_change_nothing():
    with jax.debug_nans(True), jax.disable_jit():
        recording = Recording.of(lambda w: jax.lax.map(jnp.log, w).sum(), X)
    assert recording.header["loss"] == "nan" and recording.find("scan")


def test_a_step_that_raises_is_written_and_raises():
    with pytest.raises(Exception, match="it is negative"):
        backstep.capture_jax("step.backstep", lambda w: eqx.error_if(w, w.min() < 0, "it is negative").sum(), X)
    recording = Recording()
    assert recording.header["exception"]["message"] == "it is negative"
    assert recording.find("error")[0]["settings"] == {"messages": ["it is negative"]}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: backstep.capture_jax("step.backstep", jnp.sum), "first argument"),
        (lambda: backstep.capture_jax("step.backstep", lambda w: {"loss": w}, X), "must return a real loss"),
        (lambda: jax.jit(lambda w: backstep.capture_jax("step.backstep", jnp.sum, w))(X), "outside jit"),
        (lambda: backstep.capture_jax("step.backstep", lambda w: jax.new_ref(w)[0], X), "no plain array"),
        (lambda: backstep.capture_jax("step.backstep", lambda w, x: w, 1.0, X.astype(jnp.float8_e5m2)), "float8_e5m2"),
    ],
)
def test_what_cannot_be_recorded_is_named(call, message):
    with pytest.raises(TypeError, match=message):
        call()


def test_it_needs_no_pytorch():
    script = "import sys; sys.modules['torch'] = None; import backstep; backstep.capture_jax('a.backstep', abs, 1.0)"
    subprocess.run([sys.executable, "-c", script], check=True)
