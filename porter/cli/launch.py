"""`porter run`."""

import os
import shutil
import signal
import sys
from argparse import Namespace
from importlib.util import find_spec

from ..core.errors import UsageError
from ..core.filetypes import language_of_script
from ..core.profile import profile
from ..launch.prepare import environment
from .arguments import overrides


def run(arguments: Namespace) -> int:
    """Become the program, so that its streams, signals and exit status are its own."""
    command, folder = command_of(arguments)
    variables = environment(folder, overrides(arguments), plugins=not arguments.no_plugins)
    if not variables and find_spec(framework := profile().framework.name) is None:
        print(
            f"porter: warning: nothing is ported, since Porter's Python has no {framework} to tell the GPU by: "
            "install Porter beside the program, or set PORTER_BACKEND",
            file=sys.stderr,
        )
    sys.stdout.flush()
    if os.name == "nt":
        import subprocess

        return subprocess.call(command, env=os.environ | variables)
    # Python ignores these, and a program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execve(command[0], command, os.environ | variables)


def command_of(arguments: Namespace) -> tuple[list[str], str]:
    """The command, and the folder whose settings hold."""
    if arguments.module:
        # argparse ends the module's share at a `--`.
        return [sys.executable, "-m", *arguments.module, *arguments.program], os.getcwd()
    words = arguments.program[arguments.program[:1] == ["--"] :]
    if not words:
        raise UsageError("name a script, a command, or `-m MODULE`")
    # A command such as another environment's torchrun names its own Python.
    is_command = os.sep in words[0] and os.access(words[0], os.X_OK)
    is_script = words[0].endswith((".py", ".pyw")) or (not is_command and language_of_script(words[0]) == "python")
    if is_script and os.path.isfile(words[0]):
        return [sys.executable, *words], os.path.dirname(os.path.abspath(words[0]))
    path = os.pathsep.join([*os.get_exec_path(), os.path.dirname(sys.executable)])
    program = shutil.which(words[0], path=path)
    if program is None:
        raise UsageError(f"{words[0]}: no such {'file' if is_script else 'command'}")
    return [program, *words[1:]], os.getcwd()
