"""Finds the sources that a project reads as text and compiles while it runs, away from their folder."""

import os
import re

from porter.rule import CppFile, Project

_COMPILERS = {
    "python": (b"nvrtc", b"RawModule", b"RawKernel", b"SourceModule", b"load_inline", b"_compile_kernel"),
    "cpp": (b"nvrtc", b"jitify"),
}


def is_compiled_from_text(file: CppFile) -> bool:
    """Whether a file that uses such a compiler has this file's name in a string."""
    name = os.fsencode(os.path.basename(file.path))
    return name.endswith(b".cu") and name in file.project.memo(_named, lambda: _named(file.project))


def _named(project: Project) -> set[bytes]:
    names: set[bytes] = set()
    for language, words in _COMPILERS.items():
        for path in project.files(language):
            data = project.read(path) or b""
            if any(word in data for word in words):
                names.update(re.findall(rb"""["'/\\]([\w.-]+\.cu)["']""", data))
    return names
