"""Times what `porter run` adds to an import, on the stand-in for MUSA.

    python -m benchmarks.launch [--python PATH] [--runs N] [CODE]

Each figure is the median CPU time of the whole command, with the process that ports. The commands take turns.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict

from tests.support import musa

CODE = "from transformers import Trainer"


def seconds(command, environment):
    """The process that ports is ended and waited for at exit, so its time counts as a child's."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, env=environment, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("code", nargs="?", default=CODE)
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    plain = [arguments.python, "-c", arguments.code]
    launched = [sys.executable, "-m", "porter", "run", *plain]
    times = defaultdict(list)
    for _ in range(arguments.runs):
        with tempfile.TemporaryDirectory() as folder:
            environment = musa.environment(extra={"PORTER_CACHE_DIR": os.path.join(folder, "cache")})
            for name, command in (("plain", plain), ("cold", launched), ("warm", launched)):
                times[name].append(seconds(command, environment))
    base = statistics.median(times["plain"])
    for name, runs in times.items():
        time = statistics.median(runs)
        print(
            f"{name:6}{time:7.2f} s{time - base:+7.2f} s{time / base:6.2f} times   ({min(runs):.2f} to {max(runs):.2f})"
        )


main()
