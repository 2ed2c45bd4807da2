"""Trains a small classifier in mixed precision, stops halfway, and resumes from a checkpoint."""

import argparse
import tempfile
from pathlib import Path

import torch
from torch import nn
from torch.cuda.amp import GradScaler, autocast


def build(device):
    torch.manual_seed(0)
    torch.cuda.manual_seed_all(0)
    layers = nn.Linear(16, 32), nn.BatchNorm1d(32), nn.ReLU(), nn.Dropout(0.1), nn.Linear(32, 4)
    model = nn.Sequential(*layers).to(device)
    return model, torch.optim.SGD(model.parameters(), lr=0.2, momentum=0.9), GradScaler(init_scale=1024.0)


def train(model, optimizer, scaler, steps):
    for step in steps:
        inputs = torch.randn(64, 16, generator=torch.Generator().manual_seed(step))
        labels = inputs[:, :4].argmax(dim=1).to(torch.cuda.current_device())
        optimizer.zero_grad()
        with autocast():
            logits = model(inputs.cuda(non_blocking=True))
            loss = nn.functional.cross_entropy(logits, labels)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        print(f"step {step}: loss {loss.item():.3f}, logits in {logits.dtype}, scale {scaler.get_scale():g}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    device = torch.device(parser.parse_args().device)
    torch.backends.cudnn.benchmark = True
    torch.backends.cuda.matmul.allow_tf32 = False

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "checkpoint.pt")
        parts = build(device)
        train(*parts, range(4))
        torch.save({"parts": [part.state_dict() for part in parts], "rng": torch.cuda.get_rng_state()}, path)

        parts = build(device)
        checkpoint = torch.load(path, map_location="cuda")
        for part, state in zip(parts, checkpoint["parts"], strict=True):
            part.load_state_dict(state)
        torch.cuda.set_rng_state(checkpoint["rng"].cpu())
        train(*parts, range(4, 8))

    print("on the accelerator:", all(parameter.is_cuda for parameter in parts[0].parameters()))


if __name__ == "__main__":
    main()
