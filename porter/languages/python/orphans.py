"""The imports of the framework and of the standard library that a pass of fixes leaves with no use."""

import ast
import re
import sys
from collections.abc import Collection, Iterator, Sequence

from ...core.filetypes import is_notebook
from ...core.findings import Edit
from .moves import ImportMove
from .order import Import
from .parsed import ParsedFile
from .placement import statements_with
from .scopes import imported_names
from .statements import is_docstring

_READS_BY_NAME = rb"(?<![\w.])(?:eval|exec|globals|locals)\(|>>> |# type: (?!ignore)"
_GUARDED = rb"(?:try|with .*suppress.*):(?=.*((?:\n[ \t].*){1,6}))"
_NEEDS_IT_LOADED = rb"\bctypes\b|\benviron\b|\bimportlib\b"


def orphans(file: ParsedFile, edits: Sequence[Edit], moved: Collection[ast.alias]) -> Iterator[ImportMove | Edit]:
    """Drops each such name. An import that later code may count on to load the framework stays, and says so."""
    if file.options.keeps_imports or file.options.at_import or is_notebook(file.path):
        return
    statements = [node for node in statements_with(file, "import") if isinstance(node, Import)]
    bound = [(node, *each) for node in statements for each in imported_names(node)]
    packages = {alias: dotted.partition(".")[0] for _, _, alias, dotted in bound if alias not in moved}
    ours = {alias for alias, package in packages.items() if package == file.framework}
    replaced = b" ".join(file.data[start:end] for start, end, _ in edits)
    lost = {
        alias: statement
        for statement, name, alias, _ in bound
        if (alias in ours or packages.get(alias) in sys.stdlib_module_names) and name.encode() in replaced
        if _loses_its_uses(file, name, alias, edits) and _is_private(file, statement, name)
    }
    staying = {statement for statement, _, alias, _ in bound if alias in ours and alias not in lost}
    for alias, statement in lost.items():
        if alias not in ours or not _is_counted_on(file, statement, statements, staying):
            yield ImportMove(alias, None)
        elif alias is statement.names[0] and statement.lineno == statement.end_lineno:
            end = file.span(statement)[1]
            if not file.data[end : file.lines.end(end)].strip():
                staying.add(statement)
                yield file.insert(end, "  # noqa: F401")


def _loses_its_uses(file: ParsedFile, name: str, alias: ast.alias, edits: Sequence[Edit]) -> bool:
    """Whether the edits replace what an import is for, and leave its name in prose and in imports alone."""
    word = _whole(name)
    # `import a.b` is for `a.b`, or else it is there to load that.
    used_as = _whole(alias.asname or alias.name)
    if not any(used_as.search(file.data, start, end) for start, end, _ in edits):
        return False
    if any(word.search(edit.text) for edit in edits):
        return False
    starts = (match.start() for match in word.finditer(file.data))
    is_replaced = bytearray(len(file.data))
    for start, end, _ in edits:
        is_replaced[start:end] = b"\1" * (end - start)
    return all(is_replaced[at] or _is_no_use(file, at) for at in starts)


def _whole(name: str) -> re.Pattern[bytes]:
    """A pattern that starts with a literal is searched for many times faster than one that looks behind first."""
    return re.compile(rb"%(name)b(?<![\w.]%(name)b)\b" % {b"name": re.escape(name.encode())})


def _is_no_use(file: ParsedFile, offset: int) -> bool:
    node = file.syntax.innermost(offset)
    if isinstance(node, ast.Name):
        return False
    if isinstance(node, ast.Constant | ast.JoinedStr):
        return is_docstring(file.statement(node))
    return True


def _is_private(file: ParsedFile, statement: Import, name: str) -> bool:
    """Whether an import is no probe for the framework, and nothing but the file's plain code can read its name."""
    line = file.data[file.span(statement)[0] : file.lines.end(file.span(statement)[1])]
    is_probe = any(isinstance(node, ast.Try | ast.With) for node in file.ancestors(statement))
    if is_probe or b"#" in line or re.search(_READS_BY_NAME, file.data):
        return False
    if file.scope(statement) is not file.tree:
        return True
    module, member = (re.escape(each.encode(errors="replace")) for each in (file.module_name, name))
    imports = rb" +import +(?:\*|(?:[^\n(]*|\([^)]*)\b%b\b)" % member
    reads = rb"""(?:\.%b\b|["']?,[^)]*(?:["']%b["']|\b%b=)|%b)""" % (member, member, member, imports)
    reads = rb"%b(?<!\w%b)%b" % (module, module, reads)
    is_package = file.path.endswith(("__init__.py", ".pyi"))
    word = file.module_name.encode(errors="replace")
    if is_package or file.project.search("python", reads, word):
        return False
    # Whoever imports this module in a `try` may be probing for the framework through it.
    probes = file.project.search("python", _GUARDED, b"try:", b"suppress")
    guarded = (probe[1] for probe in probes if word in probe[1])
    return not any(re.search(rb"(?m)^[ \t]+(?:from|import)\b.*\b%b\b" % module, lines) for lines in guarded)


def _is_counted_on(file: ParsedFile, statement: Import, statements: list[Import], staying: Collection[Import]) -> bool:
    """Whether what follows may need the framework loaded, as an extension module needs its libraries."""
    if any(each in staying and file.parent(each) is file.tree for each in statements[: statements.index(statement)]):
        return False
    harmless = {*sys.stdlib_module_names, file.framework}
    for later in statements[statements.index(statement) :]:
        if later in staying and file.parent(later) is file.parent(statement):
            return False
        names = (f"{dotted}." for _, _, dotted in imported_names(later))
        if any(
            name.partition(".")[0] not in harmless and not name.startswith(f"{file.options.runtime_module}.")
            for name in names
        ):
            return True
    return re.search(_NEEDS_IT_LOADED, file.data) is not None
