"""What rules hand to the engine, in every language."""

from collections.abc import Iterable
from enum import Enum
from typing import NamedTuple

Site = tuple[str, int]
"""A file's path, and an offset in it."""


class Safety(Enum):
    """Whether a finding's fix is applied."""

    SAFE = "safe"
    """Applied."""
    UNSAFE = "unsafe"
    """Applied with `--unsafe-fixes`."""
    MANUAL = "manual"
    """Only reported."""


class Edit(NamedTuple):
    """Replace the bytes from `start` up to `end`. Equal offsets insert."""

    start: int
    end: int
    text: bytes


class Request:
    """A change that the language merges with others of its kind before it becomes an `Edit`."""

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))


class Replacement(NamedTuple):
    """An edit as other tools take it: by line and column."""

    line: int
    column: int
    end_line: int
    end_column: int
    text: str


class Finding(NamedTuple):
    """One CUDA dependency, with its fix or its remedy. Make one with `file.fix` or `file.report`."""

    start: int
    end: int
    message: str
    remedy: str = ""
    edits: tuple[Edit | Request, ...] = ()
    safety: Safety = Safety.MANUAL
    blocker: bool = False
    """The code cannot work on the target until somebody rewrites it."""

    # The engine fills in the rest. Lines and columns count from 1, columns in characters.
    rule: str = ""
    path: str = ""
    line: int = 0
    column: int = 0
    end_line: int = 0
    end_column: int = 0
    cell: int | None = None
    excerpt: str = ""
    """The source line on which the finding starts."""
    stored_line: int = 0
    """In a notebook, the line of the JSON file."""
    replacements: tuple[Replacement, ...] | None = None
    """The whole fix, imports and all. Only with the option `keep_edits`."""
    preview: tuple[str, ...] | None = None
    """The lines that the fix removes and adds, each after its `-` or `+`. Only for `accept`."""

    # A rule sets these with `needing` and `once_for`.
    needs: tuple[Site, ...] = ()
    otherwise: str = ""
    topic: str = ""

    edited: tuple[tuple[int, int], ...] = ()
    """The engine's again: the offsets that a fix which was made has changed, in the file as it was."""

    def needing(self, sites: Iterable[Site], otherwise: str = "") -> "Finding":
        """This finding, fixed only together with the findings that start at `sites`, where there are any.

        `otherwise` is a clause that says what the program will do if the fix has to wait. That is then a blocker.
        """
        # A tuple that is added to an empty one stays the same object, which `Groups` goes through only once.
        return self._replace(needs=self.needs + tuple(sites), otherwise=otherwise or self.otherwise)

    def once_for(self, topic: str) -> "Finding":
        """This finding, of which a run shows the first for each topic, with a count of the others."""
        return self._replace(topic=topic)

    def withheld(self, remedy: str) -> "Finding":
        """This finding without its fix."""
        return self._replace(edits=(), safety=Safety.MANUAL, remedy=remedy)


class _Removed(bytes):
    """Empty, and told from other empty bytes by `is`."""


REMOVED: bytes = _Removed()


class Generated(NamedTuple):
    """A whole file that a project rule wants in the user's project."""

    path: str
    """Absolute, and inside the project's root."""
    content: bytes
    """`REMOVED` for a file that is to go."""
    message: str
