"""Checks for a rule's tests.

Every case is also checked for free: the output compiles, the bytes outside the edits are equal, a second run changes
nothing, and the result is the same without the prefilter and with CRLF, a byte order mark, tabs, and non-ASCII text.

Sources are dedented, and lose a leading newline. Each check takes `rule` (a rule, a name, or several with commas;
None for all of the target's), `target`, `filename` (which gives the language), `unsafe`, and `files` (the project's
other files, by relative path).
"""

import codecs
import os
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from textwrap import dedent
from typing import Any

from .core.files.write import replace_file
from .core.filetypes import language_of
from .core.findings import Finding, Safety
from .core.options import Options
from .core.project import Project
from .core.rules import Rule
from .core.splice import Splice
from .engine import plugins, registry
from .engine.passes import Mode, Ported, port
from .languages.readers import open_document
from .run.plan import Plan
from .run.run import Run
from .run.settings import SettingsFinder
from .run.work import Worker

_WIDE = "é漢 = 0; ".encode()
_ROOT = os.path.abspath(os.path.join(os.sep, "porter-test-project"))
_EXAMPLE = r"(?ms)^(Given|Before|After|Reported)(?: \(`([^`]+)`\))?:\n+```(\w*)\n(.*?)^```"
_EXAMPLE_FILES = {
    **dict.fromkeys(("cpp", "cuda", "c"), "example.cu"),
    **dict.fromkeys(("sh", "bash", "shell"), "example.sh"),
    **dict.fromkeys(("make", "makefile"), "Makefile"),
    "python": "example.py",
    "cmake": "CMakeLists.txt",
    "toml": "pyproject.toml",
    "text": "requirements.txt",
}


def assert_ports(before: str | bytes, after: str | bytes, **case: Any) -> list[Finding]:
    """Check that `before` becomes `after`, and return the findings that remain."""
    expected = _bytes(after)
    assert _bytes(before) != expected, "before and after are the same; use assert_unchanged or assert_reports"
    result, remaining = ported(before, **case)
    assert result == expected, (
        f"expected:\n{expected.decode(errors='replace')}\ngot:\n{result.decode(errors='replace')}"
    )
    return remaining


def assert_unchanged(source: str | bytes, **case: Any) -> None:
    """Check a near miss: nothing is fixed and nothing is reported."""
    result, remaining = ported(source, **case)
    assert result == _bytes(source), f"changed to:\n{result.decode(errors='replace')}"
    assert not remaining, f"reported: {[finding.message for finding in remaining]}"


def assert_reports(source: str | bytes, *words: str, **case: Any) -> list[Finding]:
    """Check that the source stays and is reported, with each of `words` in a message or remedy."""
    result, remaining = ported(source, **case)
    assert result == _bytes(source), f"changed to:\n{result.decode(errors='replace')}"
    said = "\n".join(f"{finding.message} {finding.remedy}" for finding in remaining)
    assert remaining, "nothing was reported"
    for word in words:
        assert word in said, f"{word!r} is not in:\n{said}"
    return remaining


def ported(
    source: str | bytes,
    *,
    rule: str | Rule | None = None,
    target: str = "portable",
    filename: str = "example.py",
    unsafe: bool = False,
    files: Mapping[str, str | bytes] | None = None,
) -> tuple[bytes, list[Finding]]:
    """The ported source and the findings that remain, after the checks that every case gets."""
    options = Options(target=target, unsafe_fixes=unsafe, plugins=plugins.installed(), keeps_imports=True)
    if isinstance(rule, Rule):
        if rule.name not in registry.known_rules(options):
            options = options._replace(plugins=(f"{rule.check.__module__}:{rule.check.__name__}",))
        rule = rule.name
    options = options._replace(select=tuple(rule.split(",")) if rule else ())
    registry.check_names(options.select, options, "rule=")
    path = os.path.join(_ROOT, filename)
    language = language_of(path)
    assert language, f"Porter does not read {filename}"
    others = {os.path.join(_ROOT, name): _bytes(content) for name, content in (files or {}).items()}

    def run(data: bytes, prefilter: bool = True) -> tuple[bytes, Ported]:
        project = Project(_ROOT, {**others, path: data})
        passes: list[Splice] = []
        outcome = port(data, path, language, options, project, prefilter=prefilter, passes=passes)
        if outcome.content is None:
            return data, outcome
        before, after = (open_document(stored, path, language).data for stored in (data, outcome.content))
        _assert_keeps_other_bytes(before, after, passes)
        assert outcome.content.startswith(codecs.BOM_UTF8) == data.startswith(codecs.BOM_UTF8), "the mark has changed"
        return outcome.content, outcome

    data = _bytes(source)
    result, outcome = run(data)
    if language == "python" and result != data:
        _assert_compiles(data, result)
    assert run(result)[0] == result, "a second run changes the file again"
    assert run(data, prefilter=False) == (result, outcome), "the trigger words miss a site"
    for finding in outcome.remaining:
        assert finding.remedy or finding.safety is Safety.SAFE, f"no remedy for: {finding.message}"
    for name, save in _ways_to_save(data, language):
        if save(result).count(_WIDE) != save(data).count(_WIDE):
            # The port adds an assignment of its own, which would get the text too.
            continue
        again, other = run(save(data))
        assert again == save(result), f"with {name} the result is:\n{again!r}"
        assert len(other.remaining) == len(outcome.remaining), f"with {name} other findings remain"
    return result, list(outcome.remaining)


def assert_examples(rule: Rule) -> None:
    """Run the examples on a rule's page.

    An example is a fenced block under `Before:` and one under `After:`, or one under `Reported:`. The label may name a
    target or a file, as in ``Before (`--target musa`):`` or ``Reported (`setup.py`):``. A block under
    ``Given (`name`):`` is another file of the project, for the examples that follow.
    """
    examples = iter(re.findall(_EXAMPLE, rule.page))
    count = 0
    files = {}
    for kind, note, fence, source in examples:
        if kind == "Given":
            files[note] = source
            continue
        target = re.search(r"--target (\w+)", note)
        case = {
            "rule": rule,
            "target": target[1] if target else rule.targets[0],
            "filename": note if note and not note.startswith("-") else _EXAMPLE_FILES[fence],
            "unsafe": kind == "Before",
            "files": files,
        }
        if kind == "Reported":
            assert_reports(source, **case)
        else:
            assert_ports(source, next(examples)[3], **case)
        count += 1
    assert count, f"the page of `{rule.name}` has no example"


def port_tree(folder: str | Path, target: str = "portable", *, unsafe: bool = False) -> Run:
    """Port a folder in place, as `porter apply` does. Checks that there is no error and no second change."""
    runs = []
    for _ in range(2):
        plan = Plan([str(folder)], SettingsFinder({"target": target, "unsafe-fixes": unsafe}), in_place=True)
        runs.append(run := Run(Worker(Mode.APPLY), replace_file, processes=1))
        run.go(plan.jobs)
        assert not plan.errors + run.errors, plan.errors + run.errors
    assert not runs[1].changes, f"a second run changes {[result.job.path for result in runs[1].changes]}"
    return runs[0]


def _bytes(source: str | bytes) -> bytes:
    return source if isinstance(source, bytes) else dedent(source).removeprefix("\n").encode()


def _assert_compiles(before: bytes, after: bytes) -> None:
    try:
        compile(before, "<before>", "exec", dont_inherit=True)
    except SyntaxError:
        return
    compile(after, "<after>", "exec", dont_inherit=True)


def _assert_keeps_other_bytes(before: bytes, after: bytes, passes: list[Splice]) -> None:
    """Replays the edits by other means than the engine's, with None for each byte that one of them wrote."""
    kept: list[int | None] = list(before)
    for splice in passes:
        for start, end, text in reversed(splice.edits):
            kept[start:end] = [None] * len(text)
    is_same = len(kept) == len(after) and all(old in (None, new) for old, new in zip(kept, after, strict=True))
    assert is_same, f"bytes outside the edits have changed:\n{after!r}"


def _ways_to_save(data: bytes, language: str) -> Iterator[tuple[str, Callable[[bytes], bytes]]]:
    if b"\r" in data or b"\n" not in data or data.startswith(codecs.BOM_UTF8) or b"coding" in data[:200]:
        return
    yield "CRLF", lambda text: text.replace(b"\n", b"\r\n")
    yield "a byte order mark", lambda text: codecs.BOM_UTF8 + text
    if language == "python" and not re.search(rb"(?m)^(?: {4})* {1,3}\S|\t", data):
        yield "tabs", lambda text: re.sub(rb"(?m)^(?: {4})+", lambda indent: b"\t" * (len(indent[0]) // 4), text)
    if language == "cpp":
        yield "non-ASCII text", lambda text: re.sub(rb"(?m)^(?=[ \t]+\w.*;$)", "/* é 漢 */".encode(), text)
    elif not data.startswith(b"#!"):
        yield "non-ASCII text", lambda text: "# é 漢\n\n".encode() + text
    if language == "python" and b'"""' not in data:
        # `ast` counts columns in bytes, so the text has to stand on the site's own line too.
        yield "non-ASCII text on the line", lambda text: re.sub(rb"(?m)^(?=\w+ = )", _WIDE, text)
