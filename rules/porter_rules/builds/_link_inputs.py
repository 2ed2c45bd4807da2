"""A Makefile's command that compiles sources and links objects at once."""

import re
from collections.abc import Iterator, Mapping, Sequence

from porter.rule import Finding, SourceFile

from .._facts.vendor import Compiler

VARIABLE = r"\$[({](?:[^(){}]|[({][^(){}]*[)}])*[)}]"
REFERENCE = r"\$[({]([\w.-]+)[)}]"
WORD = re.compile(rf"""(?:{VARIABLE}|"[^"\r\n]*"|'[^'\r\n]*'|\\(?![\r\n])|[^\s\\;&|()])+""")
DEEPEST = 4
"""How far a variable is followed through others."""

_SOURCE, _OBJECT = "source", "object"
_KINDS = {
    _OBJECT: re.compile(r"\.(?:o|a|so)[)}]*$|,\s*[^,\s]*%\.o,|^\$[({]\w*OBJ"),
    _SOURCE: re.compile(r"\.(?:c|cc|cpp|cxx|cu)[)}]*$"),
}
_TAKES_FILE = ("-o", "-include", "-MF", "-MT", "-Xlinker")
_OBJECTS = "%.o %.a %.so"


def automatic(inputs: list[str]) -> dict[str, list[str]]:
    """What make's own variables hold, in a rule with these prerequisites."""
    return {"$<": inputs[:1], "$^": inputs, "$+": inputs, "$?": inputs}


class LinkInputs:
    """Tells sources from objects, with all that any line gives a variable."""

    def __init__(self, values: Mapping[str, list[str]]) -> None:
        self._values = values
        self._known: dict[tuple[str, int], set[str]] = {}

    def findings(
        self, file: SourceFile, words: list[re.Match[str]], inputs: list[str], compiler: Compiler
    ) -> Iterator[Finding]:
        """hipcc puts `-x` before a source, which holds for each later input. Once it is given `-x`, it adds none."""
        texts = [word[0] for word in words]
        if "-x" in texts:
            return
        pairs = (pair for pair in zip(["", *texts], words, strict=False) if pair[0] not in _TAKES_FILE)
        kinds = [(word, self._kinds(automatic(inputs).get(word[0], [word[0]]), DEEPEST)) for _, word in pairs]
        sources = [index for index, (_, kind) in enumerate(kinds) if _SOURCE in kind]
        first = next((at for at, (_, kind) in enumerate(kinds) if sources and at >= sources[0] and _OBJECT in kind), -1)
        if first < 0:
            return
        word, message = kinds[first][0], f"{compiler.name} would compile an object that follows a source"
        if first < sources[-1]:
            yield file.report(word, message, "put the sources first, and `-x none` after them")
        elif first == sources[-1]:
            split = f"$(filter-out {_OBJECTS},{word[0]}) -x none $(filter {_OBJECTS},{word[0]})"
            yield file.fix(word, message, file.replace(word, split))
        else:
            yield file.fix(word, message, file.insert(word.start(), "-x none "))

    def _kinds(self, words: Sequence[str], depth: int) -> set[str]:
        found: set[str] = set()
        for before, word in zip(["", *words], words, strict=False):
            reference = re.fullmatch(REFERENCE, word)
            if word.startswith("-") or before in _TAKES_FILE:
                continue
            if reference and depth and reference[1] in self._values:
                if (key := (reference[1], depth)) not in self._known:
                    self._known[key] = self._kinds(WORD.findall(" ".join(self._values[reference[1]])), depth - 1)
                found |= self._known[key]
            else:
                found.update([kind for kind, pattern in _KINDS.items() if pattern.search(word)][:1])
        return found
