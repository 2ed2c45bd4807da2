"""Run after `python setup.py build_ext --inplace`."""

import torch  # isort: skip
import running

x = torch.tensor([[1.0, -2.0, 0.5], [0.0, 3.0, -1.0]])
print(running.total(x).tolist(), running.total(torch.tensor([[1, 2], [3, 4]]).t()).tolist())
print(torch.allclose(torch.ops.running.gated_total(x), torch.cumsum(x, 1) * torch.sigmoid(x) + 1))
