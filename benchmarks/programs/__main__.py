"""Runs public programs on the stand-in for MUSA, with no network, and tells what became of each.

    python -m benchmarks.programs FOLDER [--ways apply run torchada] [--only NAME...] [--python PATH]

FOLDER holds the checkouts, with their data in place, and `programs.toml`:

    [nanoGPT]
    checkout = "nanoGPT"
    command = "train.py --max_iters=4 --device={device}"  # after `python`
    gpu = "cuda"                                          # `{device}` on the GPU, and
    cpu = "cpu"                                           # for the unedited program's result on the CPU
    result = 'loss ([0-9.]+)'                             # what to compare, in all that it prints
    folder = "."                                          # where it runs, in the checkout

Only `command` and `result` are needed. The CPU's results are kept in FOLDER/.results, and each run's output too.
Delete that folder after editing a checkout.
"""

import argparse
import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import tomlkit

from tests.support import musa

from .verdicts import GPU, agree, verdict

OFFLINE = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
PORTER = [sys.executable, "-m", "porter"]


def execute(program, copy, launcher, device, environment):
    """The status, and all that was printed."""
    path = [str(copy), str(Path(__file__).with_name("start").resolve()), environment.get("PYTHONPATH")]
    environment = environment | {"PYTHONPATH": os.pathsep.join(filter(None, path)), "OMP_NUM_THREADS": "1"}
    command = [*OFFLINE, "timeout", "600", *launcher, *shlex.split(program["command"].replace("{device}", device))]
    folder = copy / program.get("folder", ".")
    done = subprocess.run(command, cwd=folder, env=environment, input="", capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


class Bench:
    def __init__(self, folder, scratch, python):
        self.folder, self.scratch, self.python = folder, scratch, python
        self.kept = folder / ".results"
        self.kept.mkdir(exist_ok=True)
        self.findings = {}

    def copy(self, name, program, way):
        checkout = program.get("checkout", name)
        copy = self.scratch / way / checkout
        if not copy.exists():
            shutil.copytree(self.folder / checkout, copy, ignore=shutil.ignore_patterns(".git"))
            if way == "apply":
                done = subprocess.run([*PORTER, "apply", "--format", "json", "."], cwd=copy, capture_output=True)
                if done.returncode not in (0, 1):
                    print(f"The port of {checkout} had errors:\n{done.stderr.decode()[-1500:]}", file=sys.stderr)
                self.findings[copy] = json.loads(done.stdout)["findings"]
        return copy

    def on_cpu(self, name, program):
        kept = self.kept / f"{name}.{hashlib.sha256(repr(program).encode()).hexdigest()[:8]}.txt"
        if not kept.exists():
            copy = self.copy(name, program, "cpu")
            status, output = execute(program, copy, [self.python], program.get("cpu", "cpu"), dict(os.environ))
            if status or not re.search(program["result"], output):
                print(f"{name} gives no result on the CPU:\n{output[-1500:]}", file=sys.stderr)
                return None
            kept.write_text(output)
        return re.findall(program["result"], kept.read_text())

    def on_gpu(self, name, program, way, expected):
        copy, mark = self.copy(name, program, way), self.scratch / f"{name}.{way}"
        extra = {"MUSA_DEVICE_MARK": str(mark), "MUSA_VISIBLE_DEVICES": "0"}
        extra |= {"TORCHADA_FORCE_CUDA_AVAILABLE": "1"} if way == "torchada" else {}
        environment = musa.environment(extra=extra)
        launcher = [*PORTER, "run", self.python] if way == "run" else [self.python]
        status, output = execute(program, copy, launcher, program.get("gpu", "cuda"), environment)
        (self.kept / f"{name}.{way}.log").write_text(output)
        is_right = agree(re.findall(program["result"], output), expected)
        return verdict(
            status, output, mark.exists(), is_right, self.findings.get(copy, []), copy, program.get("folder", ".")
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--ways", nargs="*", choices=["apply", "run", "torchada"], default=["apply", "run", "torchada"])
    parser.add_argument("--only", nargs="+")
    parser.add_argument("--python", default=sys.executable, help="has the programs' dependencies, and the runtime")
    arguments = parser.parse_args()
    programs = tomlkit.parse((arguments.folder / "programs.toml").read_text()).unwrap()
    totals = {way: Counter() for way in arguments.ways}
    print(f"{'':28}", *(f"{way:26}" for way in totals))
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.folder.resolve(), Path(scratch), arguments.python)
        for name in arguments.only or programs:
            if expected := bench.on_cpu(name, programs[name]):
                row = {way: bench.on_gpu(name, programs[name], way, expected) for way in totals}
                for way, outcome in row.items():
                    totals[way][outcome] += 1
                print(f"{name:28}", *(f"{outcome:26}" for outcome in row.values()), flush=True)
            else:
                print(f"{name:28} not counted: it gives no result on the CPU", flush=True)
    for way, counts in totals.items():
        print(f"{way}: {counts[GPU]} of {counts.total()} on the GPU; {dict(counts)}")


main()
