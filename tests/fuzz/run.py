#!/usr/bin/env python3
"""Fuzzes each reader until it has lasted ten minutes of the processor's time with no finding.

A ledger keeps the clean minutes between calls, and a finding sets its reader's back to zero.
"""

import argparse
import hashlib
import os
import re
import resource
import subprocess
import sys
import time
from pathlib import Path

import seeds

LONGEST_INPUT = 32768


def read_ledger(path):
    rows = [line.split() for line in path.read_text().splitlines()[1:]] if path.exists() else []
    return {name: (float(minutes), int(executions)) for name, minutes, executions in rows}


def record(path, reader, minutes, executions):
    rows = sorted({**read_ledger(path), reader: (minutes, executions)}.items())
    lines = [f"{name:14}{minutes:14.2f}{executions:12}\n" for name, (minutes, executions) in rows]
    path.write_text(f"{'reader':14}{'clean minutes':>14}{'executions':>12}\n" + "".join(lines))


def prepare(reader, folder):
    """Gives the arguments that name the reader's files."""
    corpus = folder / "corpus" / reader
    corpus.mkdir(parents=True, exist_ok=True)
    for seed in seeds.seeds_of(reader):
        if len(seed) <= LONGEST_INPUT:
            (corpus / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    words = folder / f"{reader}.words"
    words.write_text("\n".join(seeds.words_of(reader)))
    (folder / "findings").mkdir(exist_ok=True)
    return [f"--reader={reader}", f"--words={words}", f"-artifact_prefix={folder}/findings/{reader}-", corpus]


def processor_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def fuzz(reader, seconds, options):
    """Gives the minutes and the executions that it lasted, or None on a finding."""
    log = options.folder / f"{reader}.log"
    flags = [f"-max_len={LONGEST_INPUT}", f"-timeout={options.timeout}", "-malloc_limit_mb=1024", "-mutate_depth=3"]
    command = [options.fuzzer, *flags, "-print_final_stats=1", *prepare(reader, options.folder)]
    environment = {"UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1", **os.environ}
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with log.open("w") as output:
        process = subprocess.Popen(command, stderr=output, env=environment, cwd=options.folder / "findings")
    while process.poll() is None and processor_seconds(process.pid) < seconds:
        time.sleep(0.5)
    process.terminate()
    process.wait()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    text = log.read_text(errors="replace")
    executions = re.search(r"number_of_executed_units: (\d+)", text)
    if "run interrupted" not in text or "SUMMARY:" in text or not executions:
        return None
    return (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime) / 60, int(executions[1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("readers", nargs="*", help="by default all")
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--timeout", type=int, default=20, help="the seconds after which one input is a hang")
    parser.add_argument("--fuzzer", type=os.path.abspath, default=seeds.ROOT / "build/asan/bin/fuzz")
    parser.add_argument("--folder", type=lambda name: Path(name).resolve(), default=seeds.ROOT / "build/fuzzing")
    options = parser.parse_args()

    ledger = options.folder / "ledger.txt"
    status = 0
    for reader in options.readers or subprocess.check_output([options.fuzzer], text=True).split():
        minutes, executions = read_ledger(ledger).get(reader, (0, 0))
        if minutes >= options.minutes:
            continue
        if lasted := fuzz(reader, 60 * (options.minutes - minutes), options):
            record(ledger, reader, minutes + lasted[0], executions + lasted[1])
        else:
            record(ledger, reader, 0, 0)
            print(f"{reader} has a finding: see {options.folder / reader}.log", flush=True)
            status = 1
    print(ledger.read_text(), end="")
    return status


if __name__ == "__main__":
    sys.exit(main())
