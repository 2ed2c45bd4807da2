"""Trains a small model on the GPU if there is one, and prints what it saw as JSON."""

import json

import torch
from torch.cuda.amp import GradScaler, autocast

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
PREFERRED = torch.device("cuda")


class Double(torch.autograd.Function):
    @staticmethod
    @torch.cuda.amp.custom_fwd(cast_inputs=torch.float32)
    def forward(ctx, x):
        return x * 2

    @staticmethod
    @torch.cuda.amp.custom_bwd
    def backward(ctx, grad):
        return grad * 2


def train():
    torch.manual_seed(0)
    torch.cuda.manual_seed_all(0)
    model = torch.nn.Linear(8, 1).to(DEVICE)
    inputs = torch.randn(32, 8).to(DEVICE)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
    scaler = GradScaler(init_scale=4.0)
    for _ in range(20):
        with autocast():
            outputs = model(inputs)
            loss = (Double.apply(outputs).float() - inputs.sum(1, keepdim=True)).square().mean()
        optimizer.zero_grad()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
    torch.cuda.empty_cache()
    return {
        "loss": loss.item(),
        "device": loss.device.type,
        "dtype": str(outputs.dtype),
        "scale": scaler.get_scale(),
        "is on the card": loss.is_cuda,
        "is preferred": loss.device.type == PREFERRED.type,
        "cards": torch.cuda.device_count(),
        "memory": [torch.cuda.memory_allocated(), torch.cuda.max_memory_reserved(), len(torch.cuda.memory_stats())],
        "states": len(torch.cuda.get_rng_state_all()),
    }


def last_card():
    last = torch.cuda.device_count() - 1
    torch.cuda.set_device(device=last)
    torch.cuda.reset_peak_memory_stats()
    torch.cuda.reset_accumulated_memory_stats()
    stream, done = torch.cuda.Stream(), torch.cuda.Event()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        total = torch.ones(4, device="cuda") + torch.ones(4).cuda() + torch.ones(4, device=f"cuda:{last}")
        done.record()
    done.synchronize()
    with torch.cuda.device(0):
        inner = torch.cuda.current_device()
    torch.cuda.synchronize()
    torch.cuda.manual_seed(7)
    state = torch.cuda.get_rng_state()
    draw = torch.rand(2, device="cuda")
    torch.cuda.set_rng_state(state)
    return {
        "total": [str(total.device), total.sum().item()],
        "current": [inner, torch.cuda.current_device()],
        "first": str(torch.ones(1).cuda(0).device),
        "repeats": [torch.cuda.initial_seed(), torch.equal(draw, torch.rand(2, device="cuda"))],
        "capacity": torch.cuda.mem_get_info()[1],
        "name": torch.cuda.get_device_name(),
    }


if __name__ == "__main__":
    results = train()
    try:
        results.update(last_card())
    except (AssertionError, AttributeError, RuntimeError):
        results["total"] = "needs a card"
    print(json.dumps(results))
