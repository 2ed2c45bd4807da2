"""Trains a small diffusion UNet to take the noise out of pictures of discs, then samples from it."""

import math

import torch
import torch.nn.functional as F
from torch import nn

SIZE, LEVELS = 16, 20


class Block(nn.Module):
    def __init__(self, inputs, outputs, time):
        super().__init__()
        self.first = nn.Sequential(nn.GroupNorm(4, inputs), nn.SiLU(), nn.Conv2d(inputs, outputs, 3, padding=1))
        self.time = nn.Linear(time, outputs)
        self.second = nn.Sequential(
            nn.GroupNorm(4, outputs), nn.SiLU(), nn.Dropout(0.1), nn.Conv2d(outputs, outputs, 3, padding=1)
        )
        self.skip = nn.Conv2d(inputs, outputs, 1) if inputs != outputs else nn.Identity()

    def forward(self, x, time):
        return self.skip(x) + self.second(self.first(x) + self.time(time)[:, :, None, None])


class Attention(nn.Module):
    def __init__(self, width, heads=2):
        super().__init__()
        self.heads = heads
        self.norm = nn.GroupNorm(4, width)
        self.project = nn.Conv2d(width, 3 * width, 1)
        self.output = nn.Conv2d(width, width, 1)

    def forward(self, x):
        parts = self.project(self.norm(x)).flatten(2).chunk(3, dim=1)
        q, k, v = (part.unflatten(1, (self.heads, -1)).transpose(2, 3).contiguous() for part in parts)
        return x + self.output(F.scaled_dot_product_attention(q, k, v).transpose(2, 3).reshape(x.shape))


class UNet(nn.Module):
    def __init__(self, width=16):
        super().__init__()
        self.register_buffer("rates", torch.exp(-math.log(1000) * torch.arange(width // 2) / (width // 2)))
        self.time = nn.Sequential(nn.Linear(width, width), nn.SiLU())
        self.enter = nn.Conv2d(1, width, 3, padding=1)
        self.high = Block(width, width, width)
        self.down = nn.Conv2d(width, width, 3, stride=2, padding=1)
        self.low = Block(width, 2 * width, width)
        self.attention = Attention(2 * width)
        self.joined = Block(3 * width, width, width)
        self.leave = nn.Sequential(nn.GroupNorm(4, width), nn.SiLU(), nn.Conv2d(width, 1, 3, padding=1))

    def forward(self, x, level):
        angles = level[:, None].float() * self.rates
        time = self.time(torch.cat([angles.sin(), angles.cos()], dim=1))
        high = self.high(self.enter(x), time)
        low = self.attention(self.low(self.down(high), time))
        return self.leave(self.joined(torch.cat([F.interpolate(low, scale_factor=2), high], dim=1), time))


def discs(count):
    line = torch.linspace(-1, 1, SIZE)
    x, y = (torch.rand(2, count, 1, 1, 1) - 0.5).unbind()
    return torch.tanh(8 * (0.2 - (line - x) ** 2 - (line[:, None] - y) ** 2))


def main():
    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    betas = torch.linspace(0.01, 0.3, LEVELS, device=device)
    kept = torch.cumprod(1 - betas, dim=0)
    model = UNet().to(device)
    optimizer = torch.optim.AdamW(model.parameters(), lr=2e-3)
    for step in range(20):
        clean = discs(4).to(device)
        level = torch.randint(LEVELS, (len(clean),), device=device)
        noise, share = torch.randn_like(clean), kept[level].view(-1, 1, 1, 1)
        loss = F.mse_loss(model(share.sqrt() * clean + (1 - share).sqrt() * noise, level), noise)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print(f"step {step} loss {loss.item():.6f}")

    model.eval()
    with torch.no_grad():
        x = torch.randn(2, 1, SIZE, SIZE, device=device)
        for level in reversed(range(LEVELS)):
            noise = model(x, torch.full((len(x),), level, device=device))
            x = (x - betas[level] / (1 - kept[level]).sqrt() * noise) / (1 - betas[level]).sqrt()
            x = x + betas[level].sqrt() * torch.randn_like(x) * bool(level)
    print(f"sample mean {x.mean().item():.4f}")


if __name__ == "__main__":
    main()
