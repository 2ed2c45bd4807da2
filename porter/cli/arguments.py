"""The commands and their flags. Each names its handler, which is imported only if it runs."""

import argparse
from typing import Any

from ..core import __version__
from ..core.options import Options
from ..core.profile import profile

FORMATS = ("full", "concise", "json", "sarif", "github")
_SETTINGS = (
    *("target", "unsafe-fixes", "select", "ignore", "exclude", "force-exclude"),
    *("runtime-module", "report-unused-suppressions", "run-only", "run-skip", "gpus", "toolkits"),
)


def parser(only: str = "") -> argparse.ArgumentParser:
    """The parser of `porter`. The hooks' commands, `apply` and `check`, start sooner as the `only` one."""
    top = argparse.ArgumentParser(
        prog="porter",
        description="Rewrite a project that assumes CUDA so that it also runs on other backends.",
        epilog="Exit status: 0 nothing is left to do, 1 findings remain, 2 a file or the call is at fault.",
    )
    top.add_argument("--version", action="version", version=f"porter {__version__}")
    commands = top.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, handler: str, summary: str) -> argparse.ArgumentParser:
        description = f"{summary[0].upper()}{summary[1:]}."
        sub = commands.add_parser(name, help=summary, description=description, allow_abbrev=False)
        sub.set_defaults(handler=handler)
        return sub

    if only != "check":
        _add_apply(command("apply", "port:apply", "port files in place, and report what is left"))
    if only != "apply":
        _add_porting(check := command("check", "port:check", "report what assumes CUDA, and write nothing"))
        _add_dependencies(check)
    if only in ("apply", "check"):
        return top

    _add_run(command("run", "launch:run", "run a program, and port it and its dependencies as they are imported"))
    _add_verify(command("verify", "verify:verify", "run a program, and check that it is on the GPU and right"))

    report = command("report", "report:report", "size up a port for each target, in HTML or Markdown")
    report.add_argument("paths", nargs="*", metavar="PATH", help="files and folders (default: .)")
    report.add_argument("-o", "--output", metavar="FILE", help="an .html or .md file (default: Markdown on stdout)")
    report.add_argument(
        "--target", dest="targets", action="extend", type=_names, metavar="TARGETS", help="only these (default: all)"
    )
    _add_selection(report)
    _add_dependencies(report)

    _add_merge(command("merge", "merge:merge", "merge upstream into a ported fork, with both sides ported first"))

    init = command("init", "init:init", "write the settings and the pre-commit entry")
    init.add_argument("folder", nargs="?", default=".", metavar="DIR", help="the project's root (default: .)")
    init.add_argument("--target", help=_target_help())
    _add_runtime_module(init)
    init.add_argument(
        "--hook",
        choices=("porter", "porter-check", "none"),
        default="porter",
        help="the hook that fixes (default), the one that only checks, or none",
    )

    vendor = command("vendor", "vendor:vendor", "copy the runtime into your package")
    vendor.add_argument("folder", metavar="DIR", help="a new folder for the copy, or your package to put it in")
    vendor.add_argument("--target", help="also copy the part that only this target needs (default: the project's)")

    command("rules", "explain:rules", "list the rules").add_argument("--target", help="only the rules of this target")
    command("rule", "explain:rule", "explain one rule").add_argument("name", metavar="NAME")
    command("doctor", "explain:doctor", "show the backend that the runtime finds, and its workarounds")
    completion = command("completion", "completion:completion", "print a completion script for a shell")
    completion.add_argument("shell", choices=("bash", "zsh", "fish", "tcsh"))
    return top


def _add_apply(command: argparse.ArgumentParser) -> None:
    _add_porting(command)
    destination = command.add_mutually_exclusive_group()
    destination.add_argument("--diff", action="store_true", help="print a patch, and write nothing")
    destination.add_argument("--out", metavar="DIR", help="port into a copy")
    command.add_argument("-i", "--interactive", action="store_true", help="accept or skip each fix")


def _add_merge(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("revision", metavar="REF", help="the branch, tag or commit to merge")
    add("paths", nargs="*", metavar="PATH", help="the files and folders that you port (default: the whole repository)")
    add("--target", help=_target_help())
    add("--no-commit", action="store_true", help="stop before the commit, as `git merge --no-commit` does")
    _add_selection(command, since=False)


def _add_run(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    names: dict[str, Any] = {"action": "extend", "type": _names}
    add("--target", help=_target_help())
    add("--only", dest="run_only", metavar="PACKAGES", help="of the installed packages, port only these", **names)
    add("--skip", dest="run_skip", metavar="MODULES", help="load these packages and modules as they are", **names)
    add("--ignore", metavar="RULES", help="do not run these rules or families", **names)
    add("--no-plugins", action="store_true", help="load no rules but Porter's own")
    add("-m", dest="module", nargs=argparse.REMAINDER, help="run a module, as `python -m` does")
    add("program", nargs=argparse.REMAINDER, metavar="SCRIPT|COMMAND ...", help="what to run, with its arguments")


def _add_verify(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--steps", type=_count, metavar="N", help="stop the program after N optimizer steps")
    add(
        "--checks",
        type=lambda text: 0 if text == "all" else _count(text),
        metavar="N|all",
        help="how often to check each site, for each shape and dtype (default: 3)",
    )
    add("--reproduce", metavar="DIR", help="write a script for each bad operator, which runs without the project")
    traces = command.add_mutually_exclusive_group()
    traces.add_argument("--record", metavar="FILE", help="write fingerprints of the program's values")
    traces.add_argument("--against", metavar="FILE", help="name the first value that diverges from a recording")
    add("--trace", action="extend", type=_names, metavar="PACKAGES", help="also record within these installed ones")
    add("--format", choices=FORMATS, help="how to print findings (default: full on a terminal, else concise)")
    _add_run(command)


def _add_dependencies(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--dependencies", action="store_true", help="also read the installed packages that are imported"
    )


def _add_porting(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("paths", nargs="*", metavar="PATH", help="files and folders, or - for standard input (default: .)")
    add("--target", help=_target_help())
    add("--format", choices=FORMATS, help="how to print findings (default: full on a terminal, else concise)")
    _add_selection(command)
    add("--compile", action="store_true", help="also run the target's compiler on the ported C++, syntax only")
    add("--stdin-filename", metavar="PATH", help="the file that standard input stands for")


def _add_selection(command: argparse.ArgumentParser, since: bool = True) -> None:
    add = command.add_argument
    switch = argparse.BooleanOptionalAction
    add("--unsafe-fixes", action=switch, help="also make the fixes that may change behaviour")
    if since:
        add("--since", metavar="REF", help="only the lines changed since a git revision, and new files")
    add("--select", action="extend", type=_names, metavar="RULES", help="run only these rules or families")
    add("--ignore", action="extend", type=_names, metavar="RULES", help="do not run these rules or families")
    add("--exclude", action="extend", type=_names, metavar="PATTERNS", help="skip paths, in .gitignore's syntax")
    add("--force-exclude", action="store_true", default=None, help="skip excluded paths even when they are named")
    add("--report-unused-suppressions", action=switch, help="report each `porter: ignore` that hides nothing")
    add("--gpus", action="extend", type=_names, metavar="GPUS", help="what the C++ is built for, such as gfx942")
    add("--toolkits", action="extend", type=_names, metavar="TOOLKITS", help="what builds it, such as rocm-6.4")
    _add_runtime_module(command)
    add("--no-plugins", action="store_true", help="load no rules but Porter's own, as for code you do not trust")
    add("--no-cache", action="store_true", help="neither read nor write the cache of unchanged files")
    add("-j", "--jobs", type=_count, metavar="N", help="processes to use (default: all cores, where that pays)")


def _add_runtime_module(command: argparse.ArgumentParser) -> None:
    command.add_argument("--runtime-module", metavar="MODULE", help="where ported code imports the runtime from")


def overrides(arguments: argparse.Namespace) -> dict[str, Any]:
    """The settings that the command line gives."""
    given = {key: getattr(arguments, key.replace("-", "_"), None) for key in _SETTINGS}
    return {key: value for key, value in given.items() if value is not None}


def _target_help() -> str:
    return f"one of {', '.join(profile().targets)} (default: {Options().target})"


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"`{text}` is not a whole number above 0")
    return int(text)
