"""Just enough of torch_musa to build extensions: no device, only `utils.musa_extension`."""

import sys

import torch

torch.musa = sys.modules[__name__]


def is_available():
    return False
