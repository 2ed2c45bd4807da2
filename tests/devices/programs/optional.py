"""Names CUDA without needing it, until the last line."""

import torch

SPARE = torch.device("cuda:1")
x = torch.ones(1, device="cuda" if torch.cuda.is_available() else "cpu")
print(SPARE, x.device, x.is_cuda)
x.cuda()
