#!/usr/bin/env python3
"""Times recording a step and opening its file: for fine-tuning distilgpt2, and for loops of 10,000 and 100,000 calls.

Needs the backstep package, torch and transformers. The weights are random, which changes no time.
"""

import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import torch
from transformers import GPT2Config, GPT2LMHeadModel

import backstep


def seconds(work: Callable[[], object], repeat: int = 1) -> float:
    times = []
    for _ in range(repeat):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def fine_tuning_step() -> Callable[[], None]:
    model = GPT2LMHeadModel(GPT2Config(n_layer=6)).train()
    tokens = torch.randint(model.config.vocab_size, (1, 128))

    def step() -> None:
        model.zero_grad()
        model(input_ids=tokens, labels=tokens).loss.backward()

    return step


def loop_step(calls: int) -> Callable[[], None]:
    def step() -> None:
        state = torch.ones(4, requires_grad=True)
        for _ in range(calls // 2):
            state = torch.tanh(state * 1.01)
        state.sum().backward()

    return step


def report(name: str, step: Callable[[], None], program: str, repeat: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "step.backstep")

        def captured() -> None:
            with backstep.capture(file):
                step()

        def command(*words: str) -> None:
            subprocess.run([program, *words, file], stdout=subprocess.DEVNULL, check=True)

        times = [seconds(step, repeat), seconds(captured, repeat)]
        times += [seconds(lambda: command("print", "--no-weights"), repeat), seconds(lambda: command("grad"))]
        print(f"{name:16}" + "".join(f"{each:10.2f}" for each in times) + f"{os.path.getsize(file) / 1e6:10.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backstep", required=True, help="path of the backstep program")
    program = parser.parse_args().backstep
    print(f"{'':16}" + "".join(f"{title:>10}" for title in ("plain s", "captured", "opened", "grad", "file MB")))
    report("distilgpt2", fine_tuning_step(), program, 3)
    for calls in (10_000, 100_000):
        report(f"{calls:,} calls", loop_step(calls), program, 1)


if __name__ == "__main__":
    main()
