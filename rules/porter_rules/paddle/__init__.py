"""Running on PaddlePaddle: its set-up, its compiler, and what it lacks."""

TARGETS = ("paddle",)

TORCH_LIBRARIES = (
    *("accelerate", "deepspeed", "diffusers", "einops", "kornia", "lightning", "peft", "pytorch_lightning", "timm"),
    *("torch_geometric", "torchaudio", "torchmetrics", "torchtext", "torchvision", "transformers"),
)
"""Packages that import torch themselves."""
