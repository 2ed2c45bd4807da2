from collections.abc import Collection, Iterator

from ...core.filetypes import LANGUAGES
from ...core.findings import Finding, Safety
from ...core.profile import profile
from ...core.rules import OBSERVED, Rule
from ...core.source import SourceFile
from ..suppressions import UNUSED, Suppressions


def unused_suppression(
    file: SourceFile, suppressions: Suppressions, known: Collection[Rule], running: Collection[Rule]
) -> Iterator[Finding]:
    """Reports a `# porter: ignore` that hides nothing, or that names no known rule.

    It runs with `--report-unused-suppressions`, or the setting of that name. A comment is judged only by the rules that
    ran: one that names a rule of another target stays unreported, and so does a bare one under `--select`.

    Reported:
    ```python
    total = 1 + 2  # porter: ignore
    ```
    """
    for comment, hidden in suppressions.uses():
        if comment.names is None:
            if not hidden and not file.options.select:
                yield file.report(comment, "this suppression hides nothing", "remove the comment")
            continue
        if not comment.names:
            yield file.report(comment, "this suppression names no rule", "remove the brackets, or the comment")
        for name in (name for name in comment.names if name not in (*hidden, UNUSED, *profile().retired)):
            meant = [rule for rule in known if rule.is_among((name,))]
            if not meant:
                remedy = "correct it or remove it; `porter rules` lists the names"
                yield file.report(comment, f"this suppression names `{name}`, which is no rule", remedy)
            elif all(rule in running or {file.language, OBSERVED}.isdisjoint(rule.languages) for rule in meant):
                yield file.report(comment, f"this suppression hides nothing of `{name}`", "remove the name")


def declared() -> Rule:
    """The rule."""
    return Rule(UNUSED, tuple(profile().targets), (b"porter:",), Safety.MANUAL, LANGUAGES, unused_suppression)
