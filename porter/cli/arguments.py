"""The commands and their flags. Each names its handler, which is imported only if it runs."""

import argparse
from typing import Any

from .. import __version__


def parser() -> argparse.ArgumentParser:
    """The parser of `porter`."""
    top = argparse.ArgumentParser(
        prog="porter",
        description="Rewrite a project that assumes CUDA so that it also runs on other stacks.",
        epilog="Exit status: 0 nothing is left to do, 1 findings remain, 2 a file or the call is at fault.",
    )
    top.add_argument("--version", action="version", version=f"porter {__version__}")
    commands = top.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, handler: str, summary: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary.capitalize() + ".", allow_abbrev=False)
        sub.set_defaults(handler=handler)
        return sub

    apply = command("apply", "port:apply", "port files in place, and report what is left")
    _add_selection(apply)
    destination = apply.add_mutually_exclusive_group()
    destination.add_argument("--diff", action="store_true", help="print a patch, and write nothing")
    destination.add_argument("--out", metavar="DIR", help="port into a copy")
    _add_selection(command("check", "port:check", "report what assumes CUDA, and write nothing"))
    command("rules", "explain:rules", "list the rules").add_argument("--target", help="only the rules of this target")
    command("rule", "explain:rule", "explain one rule").add_argument("name", metavar="NAME")
    command("doctor", "explain:doctor", "say which stack the runtime finds, and which workarounds are active")
    return top


def _add_selection(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("paths", nargs="*", metavar="PATH", help="files and folders, or - for standard input (default: .)")
    add("--target", help="portable (default), musa, rocm, paddle, triton or accelerator")
    add("--unsafe-fixes", action=argparse.BooleanOptionalAction, help="also make the fixes that may change behaviour")
    add("--select", action="extend", type=_names, metavar="RULES", help="run only these rules or families")
    add("--ignore", action="extend", type=_names, metavar="RULES", help="do not run these rules or families")
    add("--exclude", action="extend", type=_names, metavar="PATTERNS", help="skip paths, in .gitignore's syntax")
    add("--force-exclude", action="store_true", default=None, help="skip excluded paths even when they are named")
    add("-j", "--jobs", type=_count, metavar="N", help="processes to use (default: all cores, where that pays)")
    add("--no-cache", action="store_true", help="neither read nor write the cache of unchanged files")
    add("--stdin-filename", metavar="PATH", help="the file that standard input stands for")


def overrides(arguments: argparse.Namespace) -> dict[str, Any]:
    """The settings that the command line gives."""
    keys = ("target", "unsafe-fixes", "select", "ignore", "exclude", "force-exclude")
    return {key: value for key in keys if (value := getattr(arguments, key.replace("-", "_"), None)) is not None}


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"`{text}` is not a whole number above 0")
    return int(text)
