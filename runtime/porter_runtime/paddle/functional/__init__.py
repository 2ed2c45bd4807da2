"""`torch.nn.functional`. Paddle's kernels do the work wherever they mean the same; the rest is composed."""
