"""Times 200 steps of a small GPT under `porter verify`, against the same under `porter run`.

    python -m benchmarks.verify [--gpu] [--runs N]

The GPT is samples/gpt with 4 layers, width 128, a batch of 4 x 64 tokens and AdamW. It runs on the stand-in for MUSA,
in CPU time, or with `--gpu` on this machine's GPU, in wall time. The commands take turns. Each figure is a median.
"""

import argparse
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

PROGRAM = """
import sys, time
import torch
import torch.nn.functional as F
from gpt import GPT, Config

clock = getattr(time, sys.argv[1])
torch.manual_seed(0)
model = GPT(Config(vocabulary=256, context=64, width=128, layers=4)).to("cuda")
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)
start = clock()
for step in range(200):
    tokens = torch.randint(256, (4, 65)).to("cuda")
    loss = F.cross_entropy(model(tokens[:, :-1]).flatten(0, 1), tokens[:, 1:].flatten())
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
loss.item()
print(clock() - start)
"""
COMMANDS = {"run": ["run"], "verify": ["verify"], "--record": ["verify", "--record", "trace"]}


def children_time() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--gpu", action="store_true")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    if arguments.gpu:
        environment, clock, inner = dict(os.environ), time.perf_counter, "perf_counter"
    else:
        from tests.support import musa

        environment, clock, inner = musa.environment(), children_time, "process_time"
    times = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(Path(__file__).parents[1] / "samples/gpt/train.py", Path(folder, "gpt.py"))
        Path(folder, "main.py").write_text(PROGRAM)
        for _ in range(arguments.runs):
            for name, words in COMMANDS.items():
                command, start = [sys.executable, "-m", "porter", *words, "main.py", inner], clock()
                said = subprocess.check_output(command, cwd=folder, env=environment, text=True)
                times[name].append((float(said), clock() - start))
    medians = {name: [statistics.median(column) for column in zip(*runs, strict=True)] for name, runs in times.items()}
    print(f"{'':10}{'200 steps':>21}{'whole command':>21}")
    for name, pair in medians.items():
        cells = (f"{own:7.2f} s{own / base:6.2f} times" for own, base in zip(pair, medians["run"], strict=True))
        print(f"{name:10}{''.join(cells)}")


main()
