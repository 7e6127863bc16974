"""`python -m backstep`."""

from __future__ import annotations

import argparse
import sys
import traceback
import types
from pathlib import Path


def _step_number(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a step's number; steps count from 0")
    return int(text)


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m backstep",
        description="Runs a PyTorch training script unchanged, and records its first bad step.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--out", type=Path, default=Path("bad-step.backstep"), metavar="FILE", help="default: %(default)s")
    when = parser.add_mutually_exclusive_group().add_argument
    when("--from-step", type=_step_number, default=0, metavar="N", help="run the steps before N unrecorded")
    when("--step", type=_step_number, metavar="N", help="record step N, bad or not")
    add("--spike", type=float, metavar="F", help="a gradient norm of F times its running median is bad too")
    add("--log", type=Path, metavar="FILE.csv", help="write each step's loss, gradient norms and update ratios")
    add("command", nargs=argparse.REMAINDER, metavar="SCRIPT ...", help="the script and its arguments")
    options = parser.parse_args()
    if options.command[:1] == ["--"]:
        del options.command[0]
    if not options.command:
        parser.error("name the script to run")
    if not Path(options.command[0]).is_file():
        parser.error(f"there is no script {options.command[0]}")
    if options.spike is not None and not options.spike > 1:
        parser.error("--spike must be more than 1")
    for path in (options.out, options.log):
        if path and (path.is_dir() or not path.absolute().parent.is_dir()):
            parser.error(f"cannot write {path}: it is a folder, or its folder does not exist")
    return options


def main() -> None:
    options = _parse()
    script = Path(options.command[0]).absolute()
    sys.argv, sys.path[0] = options.command, str(script.resolve().parent)
    code = compile(script.read_bytes(), str(script), "exec", dont_inherit=True)
    # Pickling and multiprocessing look the script's classes up in `__main__`.
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    module.__file__ = str(script)

    from .pytorch.supervisor import Options, Supervisor

    log = options.log and options.log.absolute()
    supervisor = Supervisor(Options(options.out.absolute(), options.from_step, options.step, log, options.spike))
    try:
        supervisor.run(code, vars(module))
    except Exception as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code is not code:
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames or error.__traceback__)
        raise SystemExit(1) from None
    if supervisor.has_stopped:
        raise SystemExit(1)
    if options.step is not None:
        print(f"backstep: there was no step {options.step}; the script made {supervisor.steps}", file=sys.stderr)
        raise SystemExit(2)
    checked = max(supervisor.steps - options.from_step, 0)
    verdict = f"none of {checked} steps was bad" if checked else "no training step was seen in this process"
    print(f"backstep: {verdict}", file=sys.stderr)
