"""Stands for an installed library that nobody ported, and that wraps `cuda` as transformers does."""

import functools

import torch


class Pretrained(torch.nn.Linear):
    @functools.wraps(torch.nn.Module.cuda)
    def cuda(self, *args, **kwargs):
        return super().cuda(*args, **kwargs)
