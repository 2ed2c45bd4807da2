"""What one process saw, a line for each event. A line is written at once, so a crash loses nothing before it."""

import json
import os
import time
from collections import defaultdict
from contextlib import suppress
from typing import Any

Event = dict[str, Any]
Events = dict[str, list[Event]]
"""One process's, by their kind."""


def first_sentence(error: Exception) -> str:
    """An error, short enough for a finding."""
    return str(error).strip().partition("\n")[0].partition(". ")[0][:200] or type(error).__name__


class Journal:
    """Safe for threads. A forked process gets a file of its own."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self.restart()

    def restart(self) -> None:
        """Begin another file with the next event."""
        self._path = os.path.join(self._folder, f"{time.time_ns():020}-{os.getpid()}")
        self._said: set[str] = set()

    def write(self, kind: str, /, **fields: Any) -> None:
        """Add an event."""
        self._append(json.dumps([kind, fields]))

    def write_once(self, kind: str, /, **fields: Any) -> None:
        """Add an event, unless the same is there."""
        line = json.dumps([kind, fields])
        if line not in self._said:
            self._said.add(line)
            self._append(line)

    def _append(self, line: str) -> None:
        # No descriptor is kept, since a program may close them all. The folder is gone if it outlives the command.
        with suppress(FileNotFoundError), open(self._path, "ab", buffering=0) as stream:
            stream.write(f"{line}\n".encode())


def read(folder: str) -> list[Events]:
    """Each process's events, in the order in which they started."""
    journals = []
    for name in sorted(os.listdir(folder)):
        events: Events = defaultdict(list)
        with open(os.path.join(folder, name), "rb") as stream:
            for kind, fields in (json.loads(line) for line in stream if line.endswith(b"\n")):
                events[kind].append(fields)
        journals.append(events)
    return journals


def state(events: Events) -> Event:
    """The last account that a process gave of itself."""
    return events["state"][-1] if events["state"] else {}
