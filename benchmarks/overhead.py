"""Times the runtime's helpers beside the expressions that they replace, on the stack in use.

    python benchmarks/overhead.py [--rounds N]

A call's figure is the least time of many short batches, with the original and the port taking turns. The training
step is timed with the card drained, in pairs of alternating order; its figure is the median ratio of a pair, beside
that of the original to itself, which shows the noise. Without a CUDA card, run it under `PORTER_BACKEND=cpu`: the
originals then name the CPU, and the helpers take the path that they take on every stack but CUDA.
"""

import argparse
import statistics
import time
import timeit
from collections.abc import Callable

import torch

import porter_runtime as prt

MOST_NANOSECONDS = 300
MOST_STEP_SHARE = 0.01
KIND = prt.DEVICE_TYPE
ON_CUDA = KIND == "cuda"

CALLS = [
    (f'"{KIND}"', "prt.DEVICE_TYPE"),
    (f'"{KIND}"', "prt.device()"),
    (f'f"{KIND}:{{rank}}"', "prt.device(rank)"),
    (f'f"{KIND}:{{rank}}"', "prt.card(rank)"),
    (f'name == "{KIND}"', "prt.translate(name) == prt.DEVICE_TYPE"),
    (f'"{KIND}"', 'prt.gpu_type(besides=["npu", "xpu"])'),
    ("x.is_cuda", "prt.on_device(x)"),
    ("x.cuda()" if ON_CUDA else f'x.to("{KIND}")', "prt.to_device(x)"),
    (
        "x.cuda(0, non_blocking=True)" if ON_CUDA else f'x.to("{KIND}", non_blocking=True)',
        "prt.to_device(x, 0, non_blocking=True)",
    ),
    ("empty.log_()", "prt.log_(empty)"),
    *((f"torch.{KIND}.{name}()", f"prt.gpu.{name}()") for name in ("is_available", "current_device", "current_stream")),
]


def call_times(statements: tuple[str, str], rounds: int) -> list[float]:
    """Nanoseconds a call. The tensors need no copy and no kernel, whose time would hide the helper's."""
    x = torch.ones(1, device=prt.device())
    names = {"torch": torch, "prt": prt, "rank": 0, "name": "cuda", "x": x, "empty": x[:0]}
    timers = [timeit.Timer(statement, globals=names) for statement in statements]
    batches = [[timer.timeit(500) / 500 * 1e9 for timer in timers] for _ in range(rounds)]
    return [min(column) for column in zip(*batches, strict=True)]


def training_steps() -> tuple[Callable[[], None], Callable[[], None]]:
    """One step of a small classifier, as written for CUDA and as ported."""
    layers = torch.nn.Linear(256, 512), torch.nn.ReLU(), torch.nn.Linear(512, 10), torch.nn.Softmax(-1)
    model = torch.nn.Sequential(*layers).cuda()
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-6)
    inputs, labels = torch.randn(64, 256).pin_memory(), torch.randint(10, (64,)).pin_memory()

    def finish(scores: torch.Tensor, y: torch.Tensor) -> None:
        optimizer.zero_grad()
        torch.nn.functional.nll_loss(scores, y).backward()
        optimizer.step()

    def original() -> None:
        x, y = inputs.cuda(non_blocking=True), labels.to("cuda", non_blocking=True)
        assert x.is_cuda and y.device.type == "cuda"
        with torch.autocast("cuda", dtype=torch.bfloat16):
            scores = model(x + 0.1 * torch.randn(64, 256, device="cuda"))
        finish((scores + 1e-6).log_(), y)
        torch.cuda.synchronize()

    def ported() -> None:
        x, y = prt.to_device(inputs, non_blocking=True), labels.to(prt.device(), non_blocking=True)
        assert prt.on_device(x) and y.device.type == prt.DEVICE_TYPE
        with torch.autocast(prt.DEVICE_TYPE, dtype=torch.bfloat16):
            scores = model(x + 0.1 * torch.randn(64, 256, device=prt.device()))
        finish(prt.log_(scores + 1e-6), y)
        prt.gpu.synchronize()

    return original, ported


def step_ratio(first: Callable[[], None], second: Callable[[], None], pairs: int) -> tuple[float, float]:
    """The median seconds of `first`, and the median ratio of `second` to it."""
    times: list[list[float]] = []
    for pair in range(pairs):
        times.append([0.0, 0.0])
        for which in (0, 1) if pair % 2 else (1, 0):
            start = time.perf_counter()
            (first, second)[which]()
            times[-1][which] = time.perf_counter() - start
    return statistics.median(a for a, _ in times), statistics.median(b / a for a, b in times)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=200)
    rounds = parser.parse_args().rounds
    print(f"torch {torch.__version__} on {prt.gpu.get_device_name()}")
    missed = False
    for statements in CALLS:
        before, after = call_times(statements, rounds)
        missed |= (is_over := after - before > MOST_NANOSECONDS)
        print(f"{statements[1]:<42}{before:>7.0f} ns{after:>7.0f} ns{after - before:>+7.0f} ns{'  over' * is_over}")
    if ON_CUDA:
        original, ported = training_steps()
        noise = step_ratio(original, original, rounds * 5)[1]
        seconds, ratio = step_ratio(original, ported, rounds * 10)
        missed |= ratio - 1 > MOST_STEP_SHARE
        print(f"training step of {seconds * 1e6:.0f} us: {ratio - 1:+.2%} ported, {noise - 1:+.2%} against itself")
    return int(missed)


if __name__ == "__main__":
    raise SystemExit(main())
