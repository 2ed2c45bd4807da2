"""One framework's side. torch's keeps its results in a folder, and Paddle's compares its own with them."""

import os
import pickle
import random
import resource
import signal
import sys
import traceback
from collections import Counter
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import porter_runtime.prefer_paddle_v2  # noqa: F401  # isort: skip
import numpy as np
import torch

ON_PADDLE = os.environ["PORTER_BACKEND"] == "paddle"
TOLERANCE = 2e-3

if torch.__version__.endswith("+cpu"):
    # PyPI's torchvision is built for CUDA, and a CPU build of real torch cannot import it without these.
    for operator in ("nms", "qnms"):
        torch.library.define(f"torchvision::{operator}", "(Tensor boxes, Tensor scores, float threshold) -> Tensor")


def _in_a_fork(work: Callable[[], str]) -> str:
    """A model that crashes, hangs or fills the memory costs only its own result."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        signal.alarm(3600)
        resource.setrlimit(resource.RLIMIT_CPU, (600 if ON_PADDLE else 60,) * 2)
        resource.setrlimit(resource.RLIMIT_DATA, (8 * 2**30,) * 2)
        try:
            said = work()
        except BaseException as error:
            last = [frame for frame in traceback.extract_tb(error.__traceback__) if "site-packages" in frame.filename]
            where = " ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in last[-3:])
            said = f"raises {type(error).__name__}: {' '.join(str(error).split())[:300]} ({where})"
        os.write(writing, said.encode())
        os._exit(0)
    os.close(writing)
    with os.fdopen(reading, "rb") as pipe:
        said = pipe.read().decode()
    status = os.waitpid(child, 0)[1]
    return said or f"raises: the process died with status {status}"


def _results(suite: Any, name: str) -> dict[str, Any]:
    torch.manual_seed(0)
    found = suite.run(name)
    return {key: value.detach().double().numpy() if torch.is_tensor(value) else value for key, value in found.items()}


def _record(suite: Any, name: str, path: Path) -> str:
    results = _results(suite, name)
    if not all(np.isfinite(value).all() for value in results.values() if isinstance(value, np.ndarray)):
        return "raises: torch's own result is not finite"
    path.write_bytes(pickle.dumps(results))
    return "recorded"


def _compare(suite: Any, name: str, path: Path) -> str:
    expected, actual = pickle.loads(path.read_bytes()), _results(suite, name)
    if expected.keys() != actual.keys():
        return f"differs in which results it has: {sorted(expected.keys() ^ actual.keys())[:4]}"
    # A gradient that is zero but for rounding is judged against the model's largest.
    largest = max(
        (np.abs(value).max(initial=0) for key, value in expected.items() if key.startswith("grad")), default=0
    )
    for key, wanted in expected.items():
        if not isinstance(wanted, np.ndarray):
            if wanted != actual[key]:
                return f"differs in {key}: {actual[key]}, not {wanted}"
        elif wanted.shape != actual[key].shape:
            return f"differs in the shape of {key}"
        else:
            scale = max(np.abs(wanted).max(initial=0), 1e-3 * largest * key.startswith("grad"), 1e-12)
            if not (error := np.abs(wanted - actual[key]).max(initial=0) / scale) <= TOLERANCE:
                return f"differs in {key} by {error:.2g} of its largest value"
    return "matches"


def _side(title: str, wanted: str, folder: Path, seed: int) -> bool:
    suite = import_module(f".{title}_suite", __package__)
    names = sorted(suite.names()) if wanted.isdigit() else wanted.split(",")
    random.Random(seed).shuffle(names)
    counts: Counter[str] = Counter()
    for name in names:
        path, refused = folder / f"{name.replace('/', '--')}.pickle", folder / f"{name.replace('/', '--')}.refused"
        is_new = not (ON_PADDLE or path.exists() or (refused.exists() and wanted.isdigit()))
        if is_new and (said := _in_a_fork(partial(_record, suite, name, path))) != "recorded":
            refused.write_text(said)
            if not wanted.isdigit():
                raise SystemExit(f"{title} {name} on torch: {said}")
        if path.exists():
            said = _in_a_fork(partial(_compare, suite, name, path)) if ON_PADDLE else "matches"
            counts[said.split()[0].rstrip(":")] += 1
            if said != "matches":
                print(f"{title} {name}: {said}", flush=True)
        if wanted.isdigit() and counts.total() == int(wanted):
            break
    if ON_PADDLE:
        others = f"{counts['raises']} raise, {counts['differs']} differ"
        print(f"{title}: {counts['matches']} of {counts.total()} match, {others}")
    return bool(counts["matches"]) and not counts["differs"]


if __name__ == "__main__":
    seed, *jobs = sys.argv[1:]
    outcomes = [_side(*jobs[at : at + 2], Path(jobs[at + 2]), int(seed)) for at in range(0, len(jobs), 3)]
    sys.exit(not all(outcomes))
