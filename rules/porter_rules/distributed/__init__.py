"""NCCL and the other CUDA assumptions of `torch.distributed`."""
