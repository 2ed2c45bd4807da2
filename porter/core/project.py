"""A rule's read-only view of the files around the one that it ports."""

import os
import re
from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeVar

from .bundled import COPY_MARK
from .errors import FileError
from .files.read import read_file
from .files.walk import walk
from .filetypes import is_bulk_data, is_notebook, language_of
from .options import Options

T = TypeVar("T")

_MANY = 32
_VENDORED = f"# {COPY_MARK}".encode()

NOWHERE = os.path.abspath(os.path.join(os.sep, "<porter>"))
"""The root for source that is ported on its own: it has no other file."""

Question = tuple[str, str]
"""Something that a rule asked about the project: a method's name and its argument."""


class Project:
    """The files below one root, less the folder `out`. Every question is recorded, for the cache to ask again."""

    def __init__(
        self, root: str, overlay: Mapping[str, bytes] | None = None, paths: tuple[str, ...] = (), *, out: str = ""
    ) -> None:
        self.root = root
        """Absolute: the nearest folder with `pyproject.toml`, `setup.py` or `.git`, or else the folder given."""
        self.paths = paths
        """For a project rule: the files of this run, changed or not."""
        self.asked: set[Question] = set()
        self._overlay = overlay or {}
        self._out = out
        self._answers: dict[Question, Any] = {}
        self._memos: dict[Hashable, tuple[Any, set[Question]]] = {}

    def read(self, path: str) -> bytes | None:
        """The bytes of a file, or None. A relative path starts at the root."""
        content: bytes | None = self.answer(("read", self._absolute(path)))
        return content

    def exists(self, path: str) -> bool:
        """Whether there is a file at `path`."""
        return bool(self.answer(("exists", self._absolute(path))))

    def files(self, language: str) -> tuple[str, ...]:
        """The absolute paths of the project's files in a language, sorted, less notebooks and what git ignores."""
        paths: tuple[str, ...] = self.answer(("files", language))
        return paths

    def holding(self, language: str, word: bytes) -> list[str]:
        """Those of `files(language)` in which `word` stands, less a vendored runtime. Quicker than reading each."""
        contents: dict[str, bytes] = self.answer(("contents", language))
        return [path for path, content in contents.items() if word in content]

    def search(self, language: str, pattern: bytes, *words: bytes) -> list[re.Match[bytes]]:
        """Every match of `pattern` in those of `files(language)` that hold one of `words`. It is searched for once."""

        def scan() -> list[re.Match[bytes]]:
            contents: dict[str, bytes] = self.answer(("contents", language))
            holders = (content for content in contents.values() if any(word in content for word in words))
            return [match for content in holders for match in re.finditer(pattern, content)]

        return self.memo((re.Match, language, pattern, words), scan)

    def memo(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Compute something from the project once a process, however many files need it."""

        def with_questions() -> tuple[T, set[Question]]:
            outer, self.asked = self.asked, set()
            try:
                return compute(), self.questions()
            finally:
                self.asked = outer

        value, asked = self.keep(self._memos, key, with_questions)
        self.asked |= asked
        return value

    def keep(self, store: dict[Any, Any], key: Hashable, compute: Callable[[], T], is_analysis: bool = False) -> T:
        """The engine's side of every memo, which a project for several targets overrides, as it does `target_of`."""
        if key not in store:
            store[key] = compute()
        value: T = store[key]
        return value

    def target_of(self, options: Options) -> str:
        """The target of a view that has these options."""
        return options.target

    def apart(self) -> "Project":
        """The same files, with memos of their own."""
        other = Project(self.root, self._overlay, self.paths, out=self._out)
        other._answers = self._answers
        return other

    def questions(self) -> set[Question]:
        """What was asked, with one question in place of the many reads of a search through a language's files."""
        if len(self.asked) > _MANY:
            for language in {argument for kind, argument in self.asked if kind in ("files", "contents")}:
                contents = self.answer(("contents", language))
                self.asked = {(kind, path) for kind, path in self.asked if kind != "read" or path not in contents}
        return self.asked

    def answer(self, question: Question) -> Any:
        """Answer a question, the same way throughout a run."""
        self.asked.add(question)
        if question not in self._answers:
            kind, argument = question
            ask = {"read": self._read, "exists": self._exists, "files": self._files, "contents": self._contents}[kind]
            self._answers[question] = ask(argument)
        return self._answers[question]

    def _absolute(self, path: str) -> str:
        return path if ("read", path) in self._answers else os.path.normpath(os.path.join(self.root, path))

    def _exists(self, path: str) -> bool:
        return path in self._overlay or os.path.isfile(path)

    def _read(self, path: str) -> bytes | None:
        try:
            return self._overlay[path] if path in self._overlay else read_file(path)
        except FileError:
            return None

    def _contents(self, language: str) -> dict[str, bytes]:
        outer, self.asked = self.asked, set()
        try:
            # A vendored runtime is full of CUDA's names, and says nothing about the project.
            contents = ((path, self.read(path) or b"") for path in self.files(language))
            return {path: content for path, content in contents if not content.startswith(_VENDORED)}
        finally:
            self.asked = outer

    def _files(self, language: str) -> tuple[str, ...]:
        entries = walk(self.root, lambda path, _: path == self._out) if os.path.isdir(self.root) else ()
        found = (entry.path for entry in entries)
        inside = (path for path in self._overlay if path.startswith(os.path.join(self.root, "")))
        paths = (path for path in {*found, *inside} if language_of(path) == language)
        return tuple(sorted(path for path in paths if not is_notebook(path) and not is_bulk_data(path, language)))
