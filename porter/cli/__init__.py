"""The command line."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module

from ..core.errors import UsageError
from ..output.wording import printable
from .arguments import parser

CLEAN, FINDINGS, TROUBLE, INTERRUPTED = 0, 1, 2, 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return the exit status."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="surrogateescape" if "utf" in stream.encoding.lower() else "backslashreplace")
    try:
        try:
            words = sys.argv[1:] if argv is None else argv
            arguments = parser(*words[:1]).parse_args(words)
            module, _, function = arguments.handler.partition(":")
            status: int = getattr(import_module(f".{module}", __name__), function)(arguments)
        except SystemExit as leave:
            status = int(leave.code or CLEAN)
        sys.stdout.flush()
    except UsageError as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        return TROUBLE
    except KeyboardInterrupt:
        print("interrupted: each file is wholly old or wholly new; run again to finish", file=sys.stderr)
        return INTERRUPTED
    except MemoryError:
        print("error: out of memory; each file is wholly old or wholly new", file=sys.stderr)
        return TROUBLE
    except OSError as error:
        # Nothing more can be printed, and the flush at exit must not fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            print(f"error: {error}", file=sys.stderr)
        return TROUBLE
    return status
