"""The names that torch and libtorch have on Paddle. `python -m tests.paddle.names` writes their lists."""

from functools import cache
from pathlib import Path

_REMEDIES = {
    "torch.distributed": "only collectives and DistributedDataParallel carry over; use `paddle.distributed` for this",
    "torch.distributions": "use `paddle.distribution`, or sample with torch's random functions",
    "torch.export": "export with `paddle.jit.save`",
    "torch.fx": "Paddle cannot trace torch's graphs; keep this on the torch path",
    "torch.jit": "code runs eagerly on Paddle; save a `state_dict`, or export with `paddle.jit.save`",
    "torch.onnx": "export with `paddle.onnx.export`",
    "torch.ops.aten": "call the public function of the same name",
    "torch.profiler": "use `paddle.profiler`",
    "torch.utils.tensorboard": "write the logs with tensorboardX or VisualDL",
}


@cache
def listed(filename: str) -> dict[str, frozenset[str]]:
    """The words under each heading of a list."""
    blocks = (block.split() for block in Path(__file__).with_name(filename).read_text().split("\n\n"))
    return {module.removesuffix(":"): frozenset(names) for module, *names in blocks}


def first_missing(dotted: str) -> str | None:
    """The shortest start of a dotted name that Paddle lacks, if there is one."""
    module, *parts = dotted.rstrip(".").split(".")
    if dotted.startswith("torch.ops.aten."):
        return ".".join([module, *parts[:3]])
    for part in parts if module == "torch" else ():
        if f"{module}.{part}" not in listed("torch.txt"):
            return None if part in listed("torch.txt")[module] or part.endswith("__") else f"{module}.{part}"
        module = f"{module}.{part}"
    return None


def remedy(missing: str) -> str:
    """What to do without it."""
    general = "rewrite it with names that Paddle has, or keep it behind a `hasattr` test"
    return next((text for start, text in _REMEDIES.items() if f"{missing}.".startswith(f"{start}.")), general)
