"""What each reader's fuzzing starts from: inputs made of the test data, and the words in the reader's source."""

import io
import json
import re
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests/data"
ONNX_TESTS = Path("/usr/share/libonnx-testdata/data")

EXPRESSIONS = [
    "norm(grad(h)) > 1e3 and not any(isnan(r))",
    "xs[0, 1:3] ** 2 % 3 - -xs[..., ::-1][1, :2] / 0",
    "hs[trip - 1][-1] + trip(outer) * len(hs)",
    "grad(k@1,0) <= max(abs(x@0)) or shape(xs)[0] != 2",
    'mean("none") == nan or sum(log10(i)) >= inf',
]
COMMANDS = [
    "step 3\nnext\ntrip 1\nfinish\nwhere\nrs 2\nrn\nrt\nrf\nrc\ninfo locals",
    "break r if trip == 1\nbreak grad k\nbreak op mul\ncontinue 2\ndisable 1\nenable\ndelete 2\ninfo breakpoints\nrun",
    "break model.py:3\nbreak nonfinite\nc\nc\norigin r@1\norigin grad xs\ndiagnose",
    "goto x@1\nset x[0:2] = [4, 9]\nset h = normal()\ninfo whatifs\ncontinue\nprint grad(w)\nunset 1\nrestart",
    "watch grad g\nwatch hs\ngoto grad k@1,0\ninfo watches\ninfo loops\ninfo memory\nunwatch g\nhelp step\n\nquit",
]
# The first letter chooses the parser.
VALUES = [
    "v[[1, 2], [3, 4.5e-3]]",
    "v(True, false, -inf)",
    "vnormal(2,8)",
    "tlist<f32[batch=2,?]>",
    "tf32[2,3] strides[(1,T,1) (0,T,?)]",
    'a"a\\x41"',
    "afloats[]",
    "ef64[2]{1, nan_7ff8000000000001}",
    "s%y = add(%x, 1) @sum\n%z: f32[2] = call(%y) { body(%v) { return mul(%v, %x) } }",
]
TABLES = [
    "a,b\n1,2.5\n3,nan\n",
    '\ufeffTitle\r\n\r\n;"x";y\r\n0;1,5;2\r\n1;3;4e1\r\n',
    "# note\n0\t1\nTrue\tfalse\n",
    "1 2  3\n4|5|6",
]
SOURCES = {
    "project": ["core/project/file", "core/formats/jax", "core/formats/recording", "core/formats/torch/recorded"],
    "graph": ["core/ir", "core/tensor"],
    "torchscript": ["core/formats/torch/script", "core/formats/torch/aten"],
    "torch-export": ["core/formats/torch/exported", "core/formats/torch/aten"],
    "onnx": ["core/formats/onnx"],
    "tensorflow": ["core/formats/tensorflow"],
    "saved-model": ["core/formats/tensorflow"],
    "debugger": ["core/debug/language", "core/prompt"],
    "engine": ["core/ops", "core/tensor"],
}


def words_of(reader):
    folders = SOURCES.get(reader, ["core/formats/arrays"])
    sources = [path.read_text() for folder in folders for path in (ROOT / folder).rglob("*.cpp")]
    return sorted({word for source in sources for word in re.findall(r'"([\w.:]+)[("]', source)})


def files(*patterns, folder=DATA):
    return [path.read_bytes() for pattern in patterns for path in sorted(folder.rglob(pattern))]


def joined(members):
    """An archive in the unpacked form of Readers.cpp."""
    return b"".join(b"\n#member %s\n%s" % (name.encode(), data) for name, data in members.items())


def unpacked(archive):
    with zipfile.ZipFile(io.BytesIO(archive)) as opened:
        return joined({name: opened.read(name) for name in opened.namelist()})


def saved_model_files(model):
    """In the form of Readers.cpp."""
    variables = model.with_name("variables")
    return b"\n#file\n".join([*files("*.index", "*.data-*", folder=variables), model.read_bytes()])


def recorded_cases(pattern):
    return [json.loads(line) for text in files(pattern) for line in text.splitlines()]


def operator_graph(case):
    """Floats are inputs, so that they get gradients."""
    inputs, operands = [], []
    for tensor in case.get("inputs", []):
        kind, *elements = (tensor or "none").split()
        literal = kind + "{" + ",".join(elements) + "}" if tensor else kind
        if kind.startswith("f"):
            operands.append(f"%x{len(inputs)}")
            inputs.append(f"{operands[-1]}: {kind}")
        else:
            operands.append(literal)
    operands += [f"{name}={json.dumps(value)}" for name, value in case.get("attributes", {}).items()]
    results = ", ".join(f"%y{index}" for index in range(len(case.get("outputs", [0]))))
    return f"graph g({', '.join(inputs)}) {{\n{results} = {case['op']}({', '.join(operands)})\nreturn {results} }}"


def aten_script(case):
    values = ["x" if re.match(r"\w+\[", value) else value for value in map(str, case.get("values", []))]
    code = "class M(Module):\n  def forward(self: __torch__.M, x: Tensor) -> Tensor:\n"
    code += f"    return torch.{case['op'].split('.')[0]}({', '.join(values[: case.get('positional')])})\n"
    pickles = {"m/data.pkl": b"\x80\2c__torch__\nM\n)\x81}b.", "m/constants.pkl": b"\x80\2)."}
    return joined({**pickles, "m/code/__torch__.py": code.encode()})


def findings_of(reader):
    """In findings.txt, ~0A stands for the byte 0x0A."""
    rows = [line.split(b"\t") for line in (DATA / "findings.txt").read_bytes().splitlines()]
    inputs = [text for name, _, text in rows if name.decode() == reader]
    return [re.sub(rb"~(..)", lambda digits: bytes([int(digits[1], 16)]), text) for text in inputs]


def seeds_of(reader):
    graphs = files("*.bir") + files("*.bir", folder=ROOT / "resources")
    makers = {
        "project": lambda: map(unpacked, files("*.backstep")),
        "graph": lambda: graphs + ["@" + value for value in VALUES],
        "numpy": lambda: files("*.npy", "arrays/*.npz") + [unpacked(each) for each in files("arrays/*.npz")],
        "safetensors": lambda: files("*.safetensors"),
        "shard-index": lambda: files("*.index.json"),
        "csv": lambda: files("*.csv") + TABLES,
        "pickle": lambda: [
            unpacked(each) for each in files("torch/*.pt") + files("saved/*.pt") if each.startswith(b"PK")
        ],
        "torchscript": lambda: [
            *map(unpacked, files("model.pt")),
            *files("*.ir"),
            *map(aten_script, recorded_cases("aten*.jsonl")),
        ],
        "torch-export": lambda: map(unpacked, files("*.pt2")),
        "onnx": lambda: files("*.onnx") + files("node/*/model.onnx", folder=ONNX_TESTS),
        "tensorflow": lambda: files("*.pb"),
        "saved-model": lambda: map(saved_model_files, sorted(DATA.rglob("saved_model.pb"))),
        "debugger": lambda: COMMANDS + ["=" + expression for expression in EXPRESSIONS],
        "engine": lambda: graphs + [operator_graph(case) for case in recorded_cases("*.jsonl") if "inputs" in case],
    }
    return [seed.encode() if isinstance(seed, str) else seed for seed in makers[reader]()] + findings_of(reader)
