"""CUDA code as people write it. Each function's result is printed on a line."""

import argparse
import copy
import io
import json
import pickle
import zipfile

import torch
from installed import Pretrained
from torch.nn.utils.rnn import pack_sequence

DEVICE = "cuda"


def compiled_before_any_other_use():
    graphs = []

    def backend(graph, inputs):
        graphs.append(graph)
        return graph

    @torch.compile(fullgraph=True, backend=backend)
    def step(x, name):
        y = x.cuda() + torch.ones(2, device="cuda") + x.to("cuda:0") + x.cuda(0) + x.to(torch.device(name))
        return y, y.is_cuda and y.device.type == "cuda"

    step(torch.ones(2), "cuda")
    y, is_there = step(torch.ones(2), "cuda")
    return y.device, is_there, len(graphs)


def compiled_with_the_current_card():
    @torch.compile(fullgraph=True, backend="eager")
    def step(x):
        card = torch.cuda.current_device()
        return x.cuda(card) + x.to(card) + torch.ones(2, device=card)

    with torch.cuda.device(1):
        return [step(torch.ones(2)).device]


def choice():
    x = torch.ones(1, device="cuda" if torch.cuda.is_available() else "cpu")
    return x.device.type, x.device.type == "cuda", x.is_cuda


def cards():
    x, rank = torch.ones(1), 1
    return x.to(f"cuda:{rank}").device, x.cuda(rank).device, x.cuda("cuda:1").device, x.to("cuda:1").device


def late_binding():
    with torch.cuda.device(1):
        return [torch.ones(1, device=DEVICE).device]


def command_line():
    parser = argparse.ArgumentParser()
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    args = parser.parse_args()
    return torch.ones(1).to(args.device).device, args.device == "cuda"


def configuration():
    config = json.loads('{"device": "cuda:1"}')
    return torch.ones(1, device=torch.device(config["device"])).device, config["device"].startswith("cuda")


def memory_format():
    x = torch.ones(1, 2, 3, 4).cuda(memory_format=torch.channels_last)
    return x.device, x.is_contiguous(memory_format=torch.channels_last)


def autocast():
    x = torch.ones(2, 2, device="cuda")
    with torch.autocast("cuda", dtype=torch.bfloat16):
        return [(x @ x).dtype]


def generator():
    with torch.random.fork_rng(devices=[0], device_type="cuda"):
        first = torch.rand(2, device="cuda")
    with torch.random.fork_rng():
        second = torch.rand(2, device="cuda")
    draws = first.tolist(), second.tolist(), torch.rand(2, device="cuda").tolist()
    return torch.Generator("cuda").device.type, draws[0] == draws[1] == draws[2]


def custom_operator():
    @torch.library.custom_op("everyday::double", mutates_args=(), device_types="cuda")
    def double(x: torch.Tensor) -> torch.Tensor:
        return x * 2

    if torch.__version__ >= "2.7":
        double.register_autocast("cuda", torch.float32)
    return [double(torch.ones(1, device="cuda")).tolist()]


def saved_on_cuda():
    """A checkpoint, and a copy of it with the place that a CUDA machine writes."""
    saved, edited = io.BytesIO(), io.BytesIO()
    torch.save(torch.ones(1), saved)
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(edited, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"\x03\0\0\0cpu", b"\x06\0\0\0cuda:1"))
    return saved.getvalue(), edited.getvalue()


def cuda_checkpoint():
    on_cpu, on_card = saved_on_cuda()
    moved = torch.load(io.BytesIO(on_card), map_location={"cuda:1": "cuda:0"})
    return torch.load(io.BytesIO(on_card)).device, torch.load(io.BytesIO(on_cpu)).device, moved.device


def scripted():
    @torch.jit.script
    def step(x: torch.Tensor, rank: int, name: str):
        y = x.cuda() + torch.ones(1, device="cuda")
        return y, x.to(f"cuda:{rank}"), x.to(torch.device(name)), y.is_cuda, y.device.type == "cuda"

    *tensors, is_there, has_type = step(torch.ones(1), 1, "cuda")
    return *(tensor.device for tensor in tensors), is_there, has_type


class Noise(torch.nn.Module):
    def __init__(self, device="cuda"):
        super().__init__()
        self.device = device
        self.scale = torch.nn.Parameter(torch.ones(1, device=device))

    def forward(self):
        return self.scale * torch.ones(1, device=self.device)

    def cuda(self, device=None):
        self.was_moved = True
        return super().cuda(device)


def copies():
    model = Noise()
    return copy.deepcopy(model)().device, pickle.loads(pickle.dumps(model))().device


class Batch:
    def cuda(self):
        return "own"


def overrides():
    model = Noise("cpu").cuda(1)
    return model.scale.device, model.was_moved, Pretrained(1, 1).cuda().weight.device, Batch().cuda()


def torchs_other_objects():
    packed, storage = pack_sequence([torch.ones(2)]).cuda(), torch.ones(2).untyped_storage().cuda()
    return packed.data.device, packed.is_cuda, storage.device, storage.is_cuda


for check in (
    compiled_before_any_other_use,
    compiled_with_the_current_card,
    choice,
    cards,
    late_binding,
    command_line,
    configuration,
    memory_format,
    autocast,
    generator,
    custom_operator,
    cuda_checkpoint,
    scripted,
    copies,
    overrides,
    torchs_other_objects,
):
    try:
        print(f"{check.__name__}:", *check())
    except Exception as error:
        print(f"{check.__name__}:", repr(error))
