"""What decides how one file is ported."""

from typing import NamedTuple


class Diagnostic(NamedTuple):
    """A compiler's error in a file as it was once ported."""

    compiler: str
    line: int
    column: int
    """In bytes, from 1."""
    message: str
    hints: tuple[tuple[int, int, str], ...] = ()
    """The compiler's own fix, as columns of that line and their new text."""


class Options(NamedTuple):
    """The settings that can change a result. They are part of the cache's key."""

    target: str = "portable"
    select: tuple[str, ...] = ()
    """Rule or family names. Empty means every rule of the target."""
    ignore: tuple[str, ...] = ()
    unsafe_fixes: bool = False
    runtime_module: str = "porter_runtime"
    plugins: tuple[str, ...] = ()
    """The modules that hold the project's own rules: absolute paths, or names to import."""
    renames: tuple[tuple[str, str], ...] = ()
    report_unused_suppressions: bool = False
    lines: tuple[tuple[int, int, int], ...] | None = None
    """The only lines to speak of, as sorted `(cell, first, last)`, with cell 0 outside a notebook."""
    keep_edits: bool = False
    """Give each finding that remains its `replacements`."""
    at_import: bool = False
    """The port is for `porter run`: nobody reads it, and devices are translated as the program uses them."""
    dependencies: bool = False
    """Rules may read the packages that are installed."""
    gpus: tuple[str, ...] = ()
    toolkits: tuple[str, ...] = ()
    """Each as a vendor, a dash and a version."""
    compiled: tuple[bytes, tuple[Diagnostic, ...]] | None = None
    """With `--compile`: the file as the compilers saw it, and their errors."""
    keeps_imports: bool = False
    """An import stays when the fixes take its last use, so that a rule's test shows that rule's edits alone."""
