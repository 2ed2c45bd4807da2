"""Finds the line of the user's that led to a call."""

import os
import sys
from itertools import islice
from types import FrameType
from typing import Any

from ..launch.hook import is_installed, is_standard

Place = dict[str, Any]
"""`path`, `span` as lines from 1 and byte columns from 0, and `via`: the library's line, where one made the call."""


class Places:
    """Tells the project's code from libraries, and those from the framework and its kin."""

    def __init__(self, plumbing: list[str]) -> None:
        self._plumbing = plumbing
        self._is_plumbing: dict[str, bool] = {}

    def is_plumbing(self, module: str, path: str) -> bool:
        """Whether a module only passes on what others ask for."""
        if not os.path.isfile(path) or is_standard(path):
            return not path.startswith("<string>")
        is_namesake = os.path.basename(path) == f"{module}.py" and not is_installed(path)
        return not is_namesake and any(f"{module}.".startswith(f"{name}.") for name in self._plumbing)

    def caller(self, frame: FrameType | None, stop: object = None) -> FrameType | None:
        """The nearest frame of the project or a library. None if there is none below the code `stop`."""
        known = self._is_plumbing
        while frame is not None:
            code = frame.f_code
            is_plumbing = known.get(code.co_filename)
            if is_plumbing is None:
                module = str(frame.f_globals.get("__name__"))
                is_plumbing = known[code.co_filename] = self.is_plumbing(module, code.co_filename)
            if not is_plumbing:
                return frame
            if code is stop:
                break
            frame = frame.f_back
        return None

    def of(self, caller: FrameType | None) -> Place:
        """The project's line that led to a caller, or that caller's own if none did."""
        if caller is None:
            return {"path": os.path.abspath(sys.argv[0]), "span": [1, 0, 1, 0], "via": ""}
        own: FrameType | None = caller
        while own and not (is_own(own.f_code.co_filename) and os.path.isfile(own.f_code.co_filename)):
            own = self.caller(own.f_back)
        own = own or caller
        via = "" if own is caller else f"{caller.f_globals.get('__name__')}, line {caller.f_lineno}"
        return {"path": os.path.abspath(own.f_code.co_filename), "span": _span(own), "via": via}

    def here(self) -> Place:
        """The place that led to this call."""
        return self.of(self.caller(sys._getframe(1)))


def is_own(path: str) -> bool:
    """Whether a file is neither an installed module nor an installed command."""
    return not is_installed(path) and os.path.dirname(os.path.abspath(path)) != os.path.dirname(sys.executable)


def _span(frame: FrameType) -> list[int]:
    if sys.version_info >= (3, 11):
        line, end_line, column, end_column = next(islice(frame.f_code.co_positions(), frame.f_lasti // 2, None))
        if line and column is not None and end_line and end_column is not None:
            return [line, column, end_line, end_column]
    return [frame.f_lineno, 0, frame.f_lineno, 0]
