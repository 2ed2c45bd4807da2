"""What the project's other modules mean for an import that is added to one."""

import ast
import os
import re

from .parsed import ParsedFile

_SETTINGS_FOLDERS = {"cfg", "cfgs", "conf", "config", "configs"}


def is_data(file: ParsedFile) -> bool:
    """Whether a file only sets names and no module imports it. A loader would take an import for one more setting."""
    body = file.tree.body
    if len(body) == 1 and isinstance(body[0], ast.Expr) and isinstance(body[0].value, ast.Dict | ast.List):
        return True
    is_plain = (isinstance(node, ast.Assign) or isinstance(getattr(node, "value", None), ast.Constant) for node in body)
    if not body or not all(is_plain) or not file.path.endswith(".py"):
        return False
    folder, stem = os.path.split(file.path.removesuffix(".py"))
    is_filed_as_settings = not _SETTINGS_FOLDERS.isdisjoint(os.path.relpath(folder, file.project.root).split(os.sep))
    if stem == "__init__" or (file.project.exists(os.path.join(folder, "__init__.py")) and not is_filed_as_settings):
        return False
    word = os.fsencode(stem)
    imports = rb"(?m)^[ \t]*(?:from|import)\b(?:[^\n(]*|[^\n(]*\([^)]*)\b%b\b" % re.escape(word)
    if file.project.search("python", imports, word):
        return False
    calls = (node.func for node in ast.walk(file.tree) if isinstance(node, ast.Call))
    is_inert = all(getattr(function, "id", "") in ("dict", "list", "tuple", "range", "int") for function in calls)
    is_named = file.project.search("python", rb"""\b%b(?:\.py)?["']""" % re.escape(word), word)
    return is_inert and bool(is_filed_as_settings or is_named or "conf" in stem or "cfg" in stem)


def may_leak(file: ParsedFile, name: str, module: str) -> bool:
    """Whether `import *` could carry `name`, as this file's name for `module`, to where it means something else."""
    search, spelt = file.project.search, re.escape(name.encode())
    binds = rb"^(?:(?:async )?def|class) %b\b|^%b *[:=]|^from .*\b%b\b" % (spelt, spelt, spelt)
    aliases = rb"^import (?!%b\b|[\w.]*_runtime\b).*\b%b\b" % (module.encode(), spelt)
    if not search("python", rb"(?m)%b|%b" % (binds, aliases), name.encode()):
        return False
    starred = rb"\b%b +import +\*" % re.escape(os.fsencode(file.module_name))
    return b"import *" in file.data or bool(search("python", starred, b"import *"))
