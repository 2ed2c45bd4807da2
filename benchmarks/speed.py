"""Times Porter beside a bare `ast.parse`, pyupgrade and ruff, on any folder of Python.

    python benchmarks/speed.py FOLDER [--runs N] [--quick]

Every figure is the median of a whole process and its workers, on a fresh copy of the folder. Each ratio is given in CPU
time and in wall time. The commands take turns, so that a busy spell slows them alike. A peer that is not installed is
left out. growth.py measures how the time grows with the size of one file.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

PARSE = "import ast, pathlib\nfor path in pathlib.Path().rglob('*.py'): ast.parse(path.read_bytes())"
CLEAN = "import torch\n\n\ndef double(x: torch.Tensor) -> torch.Tensor:\n    return 2 * x\n"

RATIOS = [
    ("apply", "bare parse"),
    ("pyupgrade", "apply"),
    ("apply, paddle", "bare parse"),
    ("report", "apply --diff"),
    ("check again", "ruff"),
    ("hook on one file", "bare Python"),
    ("apply, 10 trees", "apply"),
]


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float
    """Of the largest process."""


def tool(name: str) -> str:
    return shutil.which(name, path=os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])) or ""


def measure(command: list[str], folder: Path) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 1):
        sys.exit(f"{' '.join(command[:6])} ended with status {process.returncode}")
    return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss / 1024)


def commands(source: Path, work: Path, is_quick: bool) -> Iterator[tuple[str, list[str]]]:
    """Each command, yielded once `work` is ready for it."""
    porter = tool("porter") or sys.exit("porter is not installed")
    apply = [porter, "apply", "--no-cache", "."]

    def fresh(copies: int = 1) -> None:
        shutil.rmtree(work, ignore_errors=True)
        work.mkdir()
        for index in range(copies):
            shutil.copytree(source, work / f"copy{index}")
        os.sync()

    fresh()
    yield "bare parse", [sys.executable, "-c", PARSE]
    yield "apply --diff", [*apply, "--diff"]
    yield "report", [porter, "report", "--no-cache", ".", "--output", "../report.html"]
    yield "apply", apply
    fresh()
    yield "apply, paddle", [*apply, "--target", "paddle"]
    if is_quick:
        return
    fresh()
    if ruff := tool("ruff"):
        yield "ruff", [ruff, "check", "--no-cache", "--isolated", "."]
    measure([porter, "check", "."], work)
    yield "check again", [porter, "check", "."]
    if pyupgrade := tool("pyupgrade"):
        yield "pyupgrade", [pyupgrade, "--py310-plus", *map(str, work.rglob("*.py"))]
    fresh(10)
    yield "apply, 10 trees", apply
    fresh(0)
    for index in range(7):
        (work / "one.py").write_text(f"{CLEAN}# {index} {time.time()}\n")
        yield "hook on one file", [porter, "apply", "--force-exclude", "one.py"]
        yield "bare Python", [sys.executable, "-c", "pass"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--quick", action="store_true", help="only the ports and the report, beside the bare parse")
    arguments = parser.parse_args()
    results = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["PORTER_CACHE_DIR"] = os.path.join(scratch, "cache")
        work = Path(scratch, "work")
        for _ in range(arguments.runs):
            for name, command in commands(arguments.folder, work, arguments.quick):
                results[name].append(measure(command, work))
    costs = {name: Cost(*map(statistics.median, zip(*runs, strict=True))) for name, runs in results.items()}
    print(f"{'':36}{'CPU':>8}{'wall':>8}")
    for name, cost in costs.items():
        print(f"{name:36}{cost.cpu:8.3f}{cost.wall:8.3f} s{cost.megabytes:6.0f} MB")
    print()
    for name, peer in RATIOS:
        if name in costs and peer in costs:
            own, other = costs[name], costs[peer]
            print(f"{name + ' / ' + peer:36}{own.cpu / other.cpu:8.2f}{own.wall / other.wall:8.2f}")


if __name__ == "__main__":
    main()
