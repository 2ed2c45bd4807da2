"""What the tests build or install once for a machine."""

import hashlib
import os
from pathlib import Path


def cached_folder(name, key):
    """A folder that is the same whenever the bytes of `key` are."""
    root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "porter-tests"
    folder = root / f"{name}-{hashlib.sha256(key).hexdigest()[:16]}"
    folder.mkdir(parents=True, exist_ok=True)
    return folder
