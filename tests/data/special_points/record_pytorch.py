"""Writes pytorch.pt and pytorch.pt2, and what PyTorch computes for them."""

import zipfile
from collections.abc import Iterator
from functools import partial
from io import BytesIO

import numpy as np
import sweep
import torch
import torch.nn.functional as F
from sweep import FEW, FINITE, FINITE_ROWS, NOT_INF, POINTS, ROWS, SINGULAR, Case, grid
from torch import Tensor
from torch.jit._script import script
from torch.jit._serialization import save
from torch.jit._trace import is_tracing, trace

NUMBERS = [x for x in POINTS if np.isfinite(x)]


def functions() -> Iterator[Case]:
    names = """abs acos acosh asin asinh atan atanh ceil cos erf exp exp2 expm1 floor frac lgamma log log10 log1p log2
        reciprocal relu round rsqrt sigmoid sign sin sqrt square tan tanh trunc"""
    for name in names.split():
        yield Case(name, getattr(torch, name), [POINTS])
    for name in ("logit", "nan_to_num", "sinc"):
        yield Case(name, getattr(torch, name), [POINTS], incoming=NOT_INF)
    yield Case("erfc", torch.erfc, [[*POINTS, *np.linspace(-1, 9, 32)]], absolute=1e-37, incoming=NOT_INF)
    for name in ("hardshrink", "softshrink"):
        yield Case(name, getattr(F, name), [NUMBERS])
    names = """celu elu gelu hardsigmoid hardswish hardtanh leaky_relu logsigmoid mish relu6 selu silu softplus
        softsign tanhshrink"""
    for name in names.split():
        yield Case(name, getattr(F, name), [POINTS])
    yield Case("logit_eps", lambda x: torch.logit(x, 0.5**2), [[*NUMBERS, 0.25, 0.75]])
    yield Case("logit_eps_crossed", lambda x: torch.logit(x, 0.6), [[0, 0.3, 0.5, 0.7, 1]])
    yield Case("softplus_threshold", lambda x: F.softplus(x, 2, 2), [POINTS])
    yield Case("threshold", lambda x: F.threshold(x, 1, 3), [POINTS])
    for exponent in (0, 0.5, -0.5, 1, 2, -1):
        yield Case(f"pow_{exponent}", lambda x, exponent=exponent: x**exponent, [np.add(NUMBERS, 0)], incoming=NOT_INF)
    yield Case("log2_of_powers", lambda x: x.log2().detach(), [2.0 ** np.arange(-126, 128)], 0, 0, [1])
    yield Case("log10_of_powers", lambda x: x.log10().detach(), [10.0 ** np.arange(-37, 39)], 0, 0, [1])
    yield Case("exp2_of_integers", lambda x: x.exp2().detach(), [np.arange(-126, 128)], 0, 0, [1])


def limits() -> Iterator[Case]:
    yield Case("clamp", lambda x: x.clamp(-1, 1), [POINTS])
    yield Case("clamp_to_a_point", lambda x: x.clamp(1, 1), [POINTS])
    yield Case("clamp_below", lambda x: x.clamp(min=0), [POINTS])
    yield Case("clamp_min", lambda x: x.clamp_min(0), [POINTS])
    yield Case("clamp_max", lambda x: x.clamp_max(1), [POINTS])
    yield Case("clamp_tensors", torch.clamp, grid([0, 1, 2, np.nan], 3))
    yield Case("clamp_tensor_below", lambda x, low: x.clamp(min=low), grid(FEW))
    yield Case("clamp_tensor_above", lambda x, high: x.clamp(max=high), grid(FEW))
    names = """atan2 clamp_max clamp_min div fmax fmin fmod maximum minimum pow remainder xlogy"""
    for name in names.split():
        yield Case(name, getattr(torch, name), grid(FEW))
    for name in ("copysign", "hypot"):
        yield Case(name, getattr(torch, name), grid(FINITE), incoming=NOT_INF)
    yield Case("logaddexp", torch.logaddexp, grid([0, 1, -np.inf, np.nan]))
    yield Case("lerp_to_the_end", lambda x, y: torch.lerp(x, y, 1.0), grid([1, 1e10]), incoming=NOT_INF)
    yield Case("hypot_of_extremes", torch.hypot, grid([3e-30, 4e-30, 3e30, 4e30]), 0, incoming=NOT_INF)
    yield Case("lerp", torch.lerp, grid([0, 0.25, 1, 1e10], 3), incoming=NOT_INF)


def reductions() -> Iterator[Case]:
    names = "amax amin cumsum log_softmax logsumexp mean softmax sum"
    for name in names.split():
        yield Case(name, lambda x, name=name: getattr(torch, name)(x, -1), [ROWS])
    for name in ("nanmean", "nansum", "std"):
        yield Case(name, lambda x, name=name: getattr(torch, name)(x, -1), [ROWS], incoming=NOT_INF)
    for name in ("cumprod", "prod", "var"):
        yield Case(name, lambda x, name=name: getattr(torch, name)(x, -1), [FINITE_ROWS], incoming=NOT_INF)
    yield Case("prod_without_zeros", lambda x: x.prod(-1), [ROWS[len(FINITE_ROWS) :]])
    for name in ("max", "min", "median", "sort"):
        yield Case(name, lambda x, name=name: getattr(torch, name)(x, -1)[0], [ROWS])
    for p in (0, 0.5, 1, 2, 3, np.inf, -np.inf):
        yield Case(f"norm_{p}", lambda x, p=p: torch.linalg.vector_norm(x, p, -1), [ROWS])
    yield Case("normalize", lambda x: F.normalize(x, dim=-1), [ROWS])
    yield Case("cosine_similarity", lambda x, y: F.cosine_similarity(x, y, -1), [ROWS, np.ones_like(ROWS)])
    yield Case("cdist", lambda x: torch.cdist(x, x), [ROWS[:4]], incoming=NOT_INF)
    yield Case("layer_norm", lambda x: F.layer_norm(x, [4]), [ROWS], 1e-4, incoming=NOT_INF)
    yield Case("rms_norm", lambda x: F.rms_norm(x, [4]), [ROWS], incoming=NOT_INF)
    for name in ("max_pool1d", "avg_pool1d", "adaptive_max_pool1d", "adaptive_avg_pool1d"):
        yield Case(name, lambda x, name=name: getattr(F, name)(x, 2), [ROWS])
    yield Case("lp_pool1d", lambda x: F.lp_pool1d(x, 2, 2), [ROWS])


def losses() -> Iterator[Case]:
    names = """huber_loss kl_div l1_loss mse_loss poisson_nll_loss smooth_l1_loss"""
    for name in names.split():
        yield Case(name, lambda x, y, name=name: getattr(F, name)(x, y, reduction="none"), grid(FEW))
    for name in ("soft_margin_loss", "hinge_embedding_loss"):
        yield Case(name, lambda x, name=name: getattr(F, name)(x, -torch.ones_like(x), reduction="none"), [POINTS])
    labelled = [FEW, [0, 1] * 4]
    logits = partial(F.binary_cross_entropy_with_logits, reduction="none")
    yield Case("bce_with_logits", logits, labelled, incoming=NOT_INF)
    yield Case("bce", lambda p, y: F.binary_cross_entropy(p, y, reduction="none"), grid([0, 1e-30, 0.5, 1]))
    yield Case("ranking", lambda x, y: F.margin_ranking_loss(x, y, torch.ones_like(x), reduction="none"), grid(FINITE))

    def entropy(x: Tensor) -> Tensor:
        return F.cross_entropy(x.mT, torch.ones(x.shape[:2], dtype=torch.int64), reduction="none")

    yield Case("cross_entropy", entropy, [ROWS])


def linear_algebra() -> Iterator[Case]:
    yield Case("det", torch.det, [SINGULAR], incoming=NOT_INF)
    yield Case("det_of_three", torch.det, [[[1, 2, 3], [2, 4, 6], [1, 0, 1]]], incoming=NOT_INF)
    yield Case("logdet", lambda x: torch.logdet(x).detach(), [[*SINGULAR, [[0, 1], [1, 0]]]], incoming=[1])
    # Three matrices of three rows, so that one matrix of right-hand sides has the shape of a batch of vectors.
    factors = np.tril(np.cos(np.arange(27)).reshape(3, 3, 3)) + 3 * np.eye(3)
    sides = np.sin(np.arange(9)).reshape(3, 3)
    solvers = {
        "solve_triangular": lambda a, b: torch.linalg.solve_triangular(a, b, upper=False),
        "solve_triangular_right": lambda a, b: torch.linalg.solve_triangular(a, b, upper=False, left=False),
        "solve_triangular_unit": lambda a, b: torch.linalg.solve_triangular(a, b, upper=False, unitriangular=True),
        "cholesky_solve": lambda a, b: torch.cholesky_solve(b, a.tril()),
        "cholesky_solve_gradient": lambda a, b: torch.cholesky_solve(b, a),
        "solve_vectors": torch.linalg.solve,
    }
    for name, solver in solvers.items():
        yield Case(name, lambda a, b, solver=solver: solver(a[0], b[0]), [factors, sides], incoming=[1])


def as_bytes(mask: Tensor) -> Tensor:
    """torch.export refuses a mask of uint8."""
    return mask if torch.compiler.is_exporting() else mask.to(torch.uint8) * 2


def writes() -> Iterator[Case]:
    def capped(x: Tensor) -> Tensor:
        y = x * 2
        with torch.no_grad():
            y.clamp_(-1, 1)
        return y

    def added_to(x: Tensor) -> Tensor:
        return x.index_put([as_bytes(x > 1)], torch.ones(1), accumulate=True)

    # A trace leaves no_grad out, and a script keeps it.
    scripted = script(capped)
    yield Case("write_under_no_grad", lambda x: scripted(x) if is_tracing() else capped(x), [POINTS])
    yield Case(
        "layer_norm_statistics",
        lambda x: torch.native_layer_norm(x, [4], None, None, 0.1)[2] * x,
        [FINITE_ROWS],
        incoming=NOT_INF,
    )
    yield Case("index_fill", lambda x, y: x.index_fill(1, torch.tensor([0, 2, 2]), y[0]), [FINITE, 5], incoming=[1])
    yield Case("uint8_write", added_to, [POINTS])
    yield Case("uint8_read", lambda x: x[:, as_bytes(torch.tensor(POINTS) > 1)], [POINTS], incoming=[1])
    yield Case("uint8_where", lambda x: torch.where(as_bytes(x > 1), x, 0), [POINTS])
    yield Case("uint8_any", lambda x: as_bytes(x > 1).any(-1).add(1).float(), [POINTS])


CASES = [*functions(), *limits(), *reductions(), *losses(), *linear_algebra(), *writes()]


class Model(torch.nn.Module):
    def forward(self, x: Tensor, incoming: Tensor) -> tuple[Tensor, Tensor]:
        y = torch.cat(sweep.results_of(CASES, x, torch.reshape))
        return (y * incoming).sum(), y


def write_compressed(archive: BytesIO, name: str) -> None:
    """The source map is left out, as stack traces are, since it holds the paths of the machine that records."""
    with zipfile.ZipFile(archive) as source, zipfile.ZipFile(sweep.FOLDER / name, "w") as target:
        for member in source.infolist():
            if not member.filename.endswith(".debug_pkl"):
                target.writestr(member, source.read(member), zipfile.ZIP_DEFLATED)


def main() -> None:
    # PyTorch's own kernels, which oneDNN's differ from at Inf.
    torch._C._set_mkldnn_enabled(False)
    x = torch.tensor(sweep.operands_of(CASES), requires_grad=True)
    results = [y.numpy(force=True) for y in sweep.results_of(CASES, x, torch.reshape)]
    incoming = torch.tensor(sweep.incoming_for(CASES, results))
    (gradient,) = torch.autograd.grad(Model()(x, incoming)[0], x)
    sweep.save("pytorch", CASES, results, gradient.numpy())

    traced, exported = BytesIO(), BytesIO()
    save(trace(Model(), (x, incoming), check_trace=False), traced)
    write_compressed(traced, "pytorch.pt")
    program = torch.export.export(Model(), (x.detach(), incoming))
    for module in program.graph_module.modules():
        for node in module.graph.nodes:
            node.meta.pop("stack_trace", None)
    torch.export.save(program, exported)
    write_compressed(exported, "pytorch.pt2")


if __name__ == "__main__":
    main()
