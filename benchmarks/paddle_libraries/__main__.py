"""Runs timm, transformers and fla-core as installed, on torch and then on Paddle, and compares outputs and gradients.

The exit status is 1 when a result differs without an error, or a suite has none that matches.
"""

import argparse
import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

_PACKAGES = {"timm": "timm", "transformers": "transformers", "fla": "fla-core", "pretrained": "transformers"}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.paddle_libraries", description=__doc__)
    parser.add_argument("suites", nargs="+", metavar="SUITE[=COUNT|=NAME,...]", help=", ".join(_PACKAGES))
    parser.add_argument("--seed", type=int, default=0, help="picks the sample")
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache" / "porter-paddle-libraries")
    options = parser.parse_args()
    jobs = []
    for suite, _, wanted in (text.partition("=") for text in options.suites):
        if suite not in _PACKAGES:
            parser.error(f"there is no suite `{suite}`")
        folder = options.cache / f"{suite}-{version(_PACKAGES[suite])}-{version('torch')}"
        folder.mkdir(parents=True, exist_ok=True)
        jobs += [suite, wanted or "1000", str(folder)]
    for backend in ("cpu", "paddle"):
        variables = {"PORTER_BACKEND": backend, "TRITON_INTERPRET": "1", "OMP_NUM_THREADS": "1"}
        # transformers would otherwise fetch compiled kernels from the hub.
        variables["USE_HUB_KERNELS"] = "0"
        command = [sys.executable, "-W", "ignore", "-m", f"{__package__}.side", str(options.seed), *jobs]
        if status := subprocess.run(command, env=os.environ | variables, check=False).returncode:
            return status
    return 0


if __name__ == "__main__":
    sys.exit(main())
