"""What the project's tests put in the place of torch."""

import ast

from porter.rule import PythonFile

from .syntax import identifier

_BY_PATH = rb"""(?:patch|setattr)\(\s*f?["'](?:[\w.{}]+\.|\{)??(\w+)(?:\.__name__\})?\.torch["']"""
_BY_KEYWORD = rb"""patch\.multiple\(\s*["']?(?:[\w.]+\.)?(\w+)["']?,[^)]*\btorch="""
_BY_OBJECT = rb"""(?:patch\.object|setattr)\(\s*(?:[\w.]+\.)?(\w+)\s*,\s*["']torch["']"""
_FAKES = rb"Mock\(|(?:patch|patch\.object|setattr)\(\s*[^)]*(?:\bcuda\b|\.gpu\b)"
_WORDS = (b"mock", b"monkeypatch")


def is_patched(file: PythonFile, path: ast.expr) -> bool:
    """Whether a string is the dotted path of what a mock replaces."""
    call = file.parent(path)
    is_first = isinstance(call, ast.Call) and call.args[:1] == [path]
    return is_first and identifier(call or path) in ("patch", "setattr", "multiple")


def has_mocked_torch(file: PythonFile) -> bool:
    """Whether a test replaces this module's name `torch`. For `file.memo`."""
    return file.module_name in _mocked_modules(file)


def may_fake_gpu(file: PythonFile) -> bool:
    """Whether any test pretends that there is a GPU or a tensor, and so may run code for one without it."""
    return bool(file.project.search("python", _FAKES, *_WORDS) or _mocked_modules(file))


def _mocked_modules(file: PythonFile) -> set[str]:
    found = file.project.search("python", b"|".join((_BY_PATH, _BY_OBJECT, _BY_KEYWORD)), *_WORDS)
    return {match[match.lastindex or 0].decode() for match in found}
