"""Writes snippets from torch's own sample inputs, ports them, and compares Paddle's results with torch's.

An operator matches when every one of its cases does, in value, shape, dtype and gradient. The exit status is 1 when a
ported case differs silently in a way that `limits` does not list.
"""

import argparse
import sys
from collections import Counter
from contextlib import closing
from fnmatch import fnmatchcase
from pathlib import Path

from . import reference
from .case import Case
from .compare import judge
from .limits import is_stated
from .worker import Verdict, Worker

_WORST_FIRST = ("differs", "raises", "reported", "match")


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.paddle_differential", description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="operators to run, such as 'linalg.*'")
    parser.add_argument("--skip", action="append", default=[], metavar="PATTERN", help="operators to leave out")
    parser.add_argument("--suite", action="append", choices=reference.SUITES, help="default: all")
    parser.add_argument("--route", action="append", choices=("ported", "bare"), help="default: both")
    parser.add_argument("--dtypes", default="float32,int64,bool", help="default: %(default)s")
    parser.add_argument("--samples", type=int, default=12, help="per variant and float dtype; half for other dtypes")
    parser.add_argument("--show", type=int, default=0, metavar="N", help="print N failing cases of each operator")
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache" / "porter-paddle-differential")
    return parser.parse_args()


def _show(name: str, cases: list[Case], verdicts: list[Verdict], limit: int) -> None:
    failing = [(verdict, case) for verdict, case in zip(verdicts, cases, strict=True) if verdict[0] != "match"]
    distinct = {(kind, detail[:24]): (kind, detail, case) for (kind, detail), case in reversed(failing)}
    for kind, detail, case in sorted(distinct.values(), key=lambda item: item[0])[:limit]:
        inputs = " ".join(f"{array.dtype}{list(array.data.shape)}" for array in case.inputs)
        print(
            f"{name} ({len(failing)}/{len(cases)}) {case.body.replace(chr(10), '; ')} | {inputs}\n    {kind}: {detail}"
        )


def _summary(counts: Counter[str]) -> str:
    rest = ", ".join(f"{counts[kind]} {kind}" for kind in reversed(_WORST_FIRST[:-1]))
    return f"{counts['match']} of {counts.total()} match ({counts['match'] / counts.total():.1%}), {rest}"


def main() -> int:
    options = _arguments()

    def wanted(name: str) -> bool:
        selected = any(fnmatchcase(name, pattern) for pattern in options.patterns)
        return selected and not any(fnmatchcase(name, pattern) for pattern in options.skip)

    silent = False
    for route in options.route or ("ported", "bare"):
        with closing(Worker(route)) as worker:
            for suite in options.suite or reference.SUITES:
                by_operator: Counter[str] = Counter()
                by_case: Counter[str] = Counter()
                for name, cases in reference.cases(
                    suite, wanted, options.dtypes.split(","), options.samples, options.cache
                ):
                    verdicts = judge(cases, worker, port=route == "ported")
                    by_case.update(kind for kind, _ in verdicts)
                    by_operator[min((kind for kind, _ in verdicts), key=_WORST_FIRST.index)] += 1
                    differing = (case for case, (kind, _) in zip(cases, verdicts, strict=True) if kind == "differs")
                    silent |= route == "ported" and not all(map(is_stated, differing))
                    _show(name, cases, verdicts, options.show)
                if by_case:
                    print(f"{route}, {suite}: {_summary(by_operator)}\n    cases: {_summary(by_case)}", flush=True)
    return int(silent)


if __name__ == "__main__":
    sys.exit(main())
