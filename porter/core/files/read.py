"""Reads one file."""

import os
import stat

from ..document import size_limit
from ..errors import FileError


def read_file(path: str) -> bytes:
    """A regular file's bytes, cut one past the size limit so that a huge one costs nothing."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise FileError("is not a regular file")
        limit = size_limit(path)
        with open(path, "rb", buffering=0) as stream:
            return stream.read() if status.st_size <= limit else stream.read(limit + 1)
    except OSError as error:
        raise FileError(f"cannot be read: {error.strerror}") from error
