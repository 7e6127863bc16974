"""Times a whole `backstep diagnose` beside a whole `backstep grad`, with a fault and without.

    python tests/bench/diagnosis.py --backstep PROGRAM FOLDER [--only NAME...] [--device NAME]

Each step is recorded into FOLDER, unless it is there already. That needs PyTorch, the backstep package, and for
flan-t5-small transformers and its model hub. It exits with 1 if a diagnosis takes over 8 times the time or 3 times
the memory of the gradient.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

TIME_LIMIT = 8
MEMORY_LIMIT = 3


def transformer(faulty):
    """The fault: one token is blank, and is divided by its norm."""
    import torch

    layer = torch.nn.TransformerEncoderLayer(256, 4, 1024, 0.0, batch_first=True, norm_first=True)
    model = torch.nn.TransformerEncoder(layer, 20, enable_nested_tensor=False)
    for weight in model.parameters():
        if weight.dim() == 2:
            torch.nn.init.xavier_uniform_(weight)
    tokens, target = torch.randn(2, 4, 128, 256)
    tokens[1, 3] *= not faulty
    return lambda: torch.nn.functional.mse_loss(model(tokens / tokens.norm(dim=-1, keepdim=True)), target)


def lstm(faulty):
    """The fault: the logarithm of a reading of 0, at step 3 of 1,000."""
    import torch

    model = torch.nn.LSTM(32, 128)
    readings, target = torch.rand(1000, 16, 32) + 0.1, torch.randn(1000, 16, 128)
    readings[3, 2] *= not faulty
    return lambda: torch.nn.functional.mse_loss(model(readings.log())[0], target)


def convolutions(faulty):
    """The fault: the square root of features that a mask has set to 0."""
    import torch

    layers = [torch.nn.Conv2d(3, 32, 3, padding=1)]
    for _ in range(12):
        layers += [torch.nn.Conv2d(32, 32, 3, padding=1), torch.nn.BatchNorm2d(32), torch.nn.ReLU()]
    model, images = torch.nn.Sequential(*layers), torch.randn(8, 3, 48, 48)
    target, mask = torch.rand(8, 32, 48, 48), torch.ones(8, 1, 48, 48)
    mask[5, :, 40:] = not faulty

    def loss():
        return torch.nn.functional.mse_loss(((model(images).square() + 1e-3) * mask).sqrt(), target)

    return loss


def flan_t5(faulty):
    """Under autocast to float16. The fault: the weights of one layer are so large that its product overflows."""
    import torch
    import transformers

    model = transformers.AutoModelForSeq2SeqLM.from_pretrained("google/flan-t5-small")
    tokenize = transformers.AutoTokenizer.from_pretrained("google/flan-t5-small")
    batch = tokenize(["Translate to German: the cat sits on the mat. " * 4] * 2, return_tensors="pt")
    labels = tokenize(["Die Katze sitzt auf der Matte. " * 4] * 2, return_tensors="pt").input_ids
    for name, weight in model.named_parameters():
        if name.endswith("DenseReluDense.wo.weight"):
            # As published, the model overflows float16 here.
            weight.data *= 1000 if faulty and "encoder.block.2" in name else 0.1

    def loss():
        with torch.autocast("cpu", torch.float16):
            return model(**batch, labels=labels).loss

    return loss


STEPS = {step.__name__: step for step in (transformer, lstm, convolutions, flan_t5)}


def record(name, faulty, path):
    import torch

    import backstep

    torch.manual_seed(0)
    loss = STEPS[name](faulty)
    with backstep.capture(path):
        loss().backward()


def measure(line):
    """Seconds, peak megabytes and the JSON of one run."""
    start = time.perf_counter()
    with subprocess.Popen([*line, "--json"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        output = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    return time.perf_counter() - start, usage.ru_maxrss / 1024, json.loads(output)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--backstep", required=True)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--only", nargs="+", choices=STEPS, default=list(STEPS))
    parser.add_argument("--repeats", type=int, default=3, help="the quickest run counts; 0 only records")
    args = parser.parse_args()

    args.folder.mkdir(parents=True, exist_ok=True)
    paths = {
        (name, faulty): args.folder / f"{name}-{'faulty' if faulty else 'healthy'}.backstep"
        for name in args.only
        for faulty in (False, True)
    }
    missing = [(name, faulty, path) for (name, faulty), path in paths.items() if not path.exists()]
    for step in missing:
        record(*step)
    if missing and args.repeats > 0:
        # A child's peak memory starts from that of its parent, which now holds PyTorch.
        os.execv(sys.executable, [sys.executable, *sys.argv])

    is_within_limits = True
    for path in paths.values() if args.repeats > 0 else []:
        runs = {
            command: min(
                (measure([args.backstep, command, path, "--device", args.device]) for _ in range(args.repeats)),
                key=lambda run: run[0],
            )
            for command in ("grad", "diagnose")
        }
        (seconds, megabytes, _), (all_seconds, all_megabytes, verdict) = runs.values()
        is_within_limits &= all_seconds <= TIME_LIMIT * seconds and all_megabytes <= MEMORY_LIMIT * megabytes
        print(
            f"{path.stem:22} grad {seconds:5.2f} s {megabytes:5.0f} MB   "
            f"diagnose {all_seconds:5.2f} s (x{all_seconds / seconds:.1f}) "
            f"{all_megabytes:5.0f} MB (x{all_megabytes / megabytes:.1f})   "
            f"{[finding['kind'] for finding in verdict['findings']]}",
            flush=True,
        )
    sys.exit(not is_within_limits)


if __name__ == "__main__":
    main()
