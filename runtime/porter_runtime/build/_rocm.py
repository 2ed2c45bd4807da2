"""The one builder that needs help on ROCm."""

import inspect
import os
from typing import Any

from torch.utils import cpp_extension

__all__ = ["load"]


def load(*args: Any, **keywords: Any) -> Any:
    """torch's `load`. It compiles `cuda/a.cu` as `hip/a.hip`, away from the portable header that lay beside it."""
    options = inspect.signature(cpp_extension.load).bind(*args, **keywords).arguments
    sources = [options["sources"]] if isinstance(options["sources"], str) else options["sources"]
    folders = dict.fromkeys(os.path.dirname(os.path.abspath(source)) for source in sources)
    options["extra_include_paths"] = [*(options.get("extra_include_paths") or ()), *folders]
    return cpp_extension.load(**options)
