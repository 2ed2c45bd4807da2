"""C++ and its build files, whose cost follows their GPU code rather than their size."""

import re
from itertools import islice

from ..core.document import Document
from ..core.errors import FileError
from ..core.profile import profile

MAX_GPU_WORDS = 50_000
_SHORTEST_WORD = 4


class CompiledDocument(Document):
    """A large table of data, or a vendored library for the CPU, is cheap. Each word of GPU code may be a finding."""

    def check(self) -> None:
        super().check()
        pattern = profile().gpu_words if len(self.data) > MAX_GPU_WORDS * _SHORTEST_WORD else b""
        if pattern and any(islice(re.finditer(pattern, self.data), MAX_GPU_WORDS, None)):
            raise FileError(f"is larger than the limit of {MAX_GPU_WORDS:,} words of GPU code; split or exclude it")
