"""The places at which a device's name enters a program as it runs. Translated there, it needs nothing further on."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Iterator

from porter.rule import PythonFile, Site, SourceFile

from ..._facts.libraries import COMMAND_MAKERS, Library, kind_of
from ..context import assumes_cuda, is_scripted, may_call_runtime
from ..device_literals import read_literal
from ..modules import remembered
from ..naming import names_device, names_settings
from ..objects import Function, Objects, name_of
from ..syntax import call_taking, called, in_runtime, words
from ..values import reads
from .arguments import lookup_key
from .leads import ENTRY, ITEM, Fact, Kind, Step, Value, key_of
from .options import Option, is_translated, options_named
from .origins import origin
from .saved import is_loaded, is_saved_device
from .settings import commands_of_project, is_reader, reads_device_of, takes_device_from_settings
from .storage import references
from .verdicts import Judgement, Verdict, foreign_taker, judge_stored, judge_value

_UNDECIDED = Judgement(Verdict.KEEP)
_NAMES = ("dev", "device", "devices", "location", "map", "name", "str", "string", "type")
"""The last words of parameters that hold a device's name, unlike `device_id` and `device_mesh`."""
_READERS_BY_SUFFIX = {
    **dict.fromkeys((".yaml", ".yml"), (b"yaml", b"OmegaConf", b"hydra", b"fromfile", b"merge_from_file")),
    ".json": (b"json.load",),
    ".toml": (b"toml.load", b"tomllib", b"tomli", b"tomlkit"),
    ".py": (b"fromfile", b"run_path", b"exec("),
}
_MERGES = ("merge_with_cli", "merge_with_dotlist", "merge_from_file", "merge_from_list", "merge_from_dict")
_SETS_GLOBALS = r"(?<![\w.])exec\(|globals\(\)(\.update|\[[^]'\"]*\] *=[^=])"
_TAKES_A_NAME = r"\b(?:str|Any|\w*Device\w+|Device)\b|Literal"


def of_parameter(file: PythonFile, parameter: ast.arg) -> Judgement:
    """What to do about a parameter: `PORT` if a command line, or code outside the project, may say `cuda` in it."""
    return _of_parameter(file.memo(Objects), file, parameter)


@remembered
def _of_parameter(objects: Objects, file: PythonFile, parameter: ast.arg) -> Judgement:
    function = next(node for node in file.ancestors(parameter) if isinstance(node, Function | ast.Lambda))
    if isinstance(function, ast.Lambda) or not names_device(parameter.arg) or not _may_be_a_name(file, parameter):
        return _UNDECIDED
    uses = list(reads(file, parameter, parameter.arg))
    if not uses or not may_call_runtime(file, uses[0]) or is_scripted(file, uses[0], "torch.jit."):
        return _UNDECIDED
    is_an_object = any(getattr(file.parent(use), "attr", "") == "type" for use in uses)
    if is_an_object and len(_binders(file, uses[0])) == 1 and not file.nodes_with("isinstance", function)[1:]:
        return _UNDECIDED
    if any(option.command is function for option in options_named(file, parameter.arg)):
        return _UNDECIDED
    is_command = _is_command(file, function)
    if not is_command and not _is_open_to_callers(objects, file, function, parameter):
        return _UNDECIDED
    judgement = judge_stored(file, Value(file, parameter))
    is_done = any(name_of(file.parent(use) or use) == "translate" for use in uses)
    if judgement.verdict is Verdict.PORT and (is_command or is_done or Fact(Kind.TORCH) in judgement.facts):
        return judgement
    return judgement if is_command else _UNDECIDED


def is_handed_on(file: PythonFile, use: ast.Name) -> bool:
    """Whether a use needs no translation: it is only tested for being given, or goes to a helper or another entry."""
    parent, call = file.parent(use), call_taking(file, use)
    if isinstance(parent, ast.Compare):
        return all(getattr(side, "value", ...) is None for side in parent.comparators)
    if call is None:
        return False
    slot = parent.arg if isinstance(parent, ast.keyword) else call.args.index(use)
    callees = file.memo(Objects).callees(file, call.func)
    takers = [(callee.file, callee.parameter(slot)) for callee in callees if slot is not None]
    if takers and all(isinstance(taker, ast.arg) and taker not in _binders(file, use) for _, taker in takers):
        return all(
            of_parameter(home, taker).verdict is Verdict.PORT for home, taker in takers if isinstance(taker, ast.arg)
        )
    return in_runtime(file, call) or (file.resolve(call.func) or "").startswith("torch.cuda.")


def _binders(file: PythonFile, name: ast.Name) -> list[ast.AST]:
    return [binding.node for binding in file.bindings(name)]


def _may_be_a_name(file: PythonFile, parameter: ast.arg) -> bool:
    holder = file.parent(parameter)
    if words(parameter.arg)[-1] not in _NAMES or parameter in (
        getattr(holder, "vararg", 0),
        getattr(holder, "kwarg", 0),
    ):
        return False
    return parameter.annotation is None or re.search(_TAKES_A_NAME, file.text(parameter.annotation)) is not None


def _is_command(file: PythonFile, function: Function) -> bool:
    """Whether typer, fire or the like fills the function's parameters from the command line."""
    if any(name_of(item) in ("command", "callback") for item in function.decorator_list):
        return True
    owner = file.parent(function)
    names = {function.name, name_of(owner)} if isinstance(owner, ast.ClassDef) else {function.name}
    if any(not given or not names.isdisjoint(given) for given in file.memo(_commands)):
        return True
    return not names.isdisjoint(commands_of_project(file))


def _commands(file: PythonFile) -> list[set[str]]:
    """The names that each maker of a command is given. With none, fire takes the whole module."""
    nodes = (
        node for word in ("run", "Fire", "cli", "CLI", "auto_cli", "dispatch_command") for node in file.nodes_with(word)
    )
    calls = (
        node
        for node in nodes
        if isinstance(node, ast.Call) and re.fullmatch(COMMAND_MAKERS, file.resolve(node.func) or "")
    )
    return [{name_of(part) for given in call.args[:1] for part in file.walk(given)} for call in calls]


def _is_open_to_callers(objects: Objects, file: PythonFile, function: Function, parameter: ast.arg) -> bool:
    """Whether a function is public, and shows that it takes names or has no caller in the project."""
    is_hidden = function.name.startswith(("_", "test")) and function.name not in ("__init__", "__call__")
    if is_hidden or function.name == "forward" or isinstance(file.scope(function), Function) or not assumes_cuda(file):
        return False
    default = next(
        (each.value for each in file.names_in(function).get(parameter.arg, ()) if each.node is parameter), None
    )
    if parameter.annotation or isinstance(key_of(default), str):
        return True
    is_ported = any(in_runtime(file, node) for node in file.nodes_with("DEVICE_TYPE", function))
    if is_ported or any(read_literal(file, node) for node in file.nodes_with("cuda", function)):
        return True
    return (
        not isinstance(file.parent(function), ast.ClassDef) and next(references(objects, file, function), None) is None
    )


def of_read(file: PythonFile, node: ast.AST) -> Judgement:
    """What to do about one value of the command line, the terminal, the environment, absl's flags or a checkpoint."""
    is_spread = name_of(node) == "argv" and isinstance(getattr(file.parent(node), "targets", [None])[0], ast.Tuple)
    is_outside = is_spread or _is_outside_read(file, node) or is_saved_device(file, node)
    if not is_outside or not may_call_runtime(file, node):
        return _UNDECIDED
    judgement = judge_value(file, Value(file, node, (Step(ITEM),) if is_spread else ()))
    is_named = Fact(Kind.NAMED) in judgement.facts and judgement.verdict is Verdict.PORT and assumes_cuda(file)
    return judgement if Fact(Kind.TORCH) in judgement.facts or is_named else _UNDECIDED


def _is_outside_read(file: PythonFile, node: ast.AST) -> bool:
    match node:
        case ast.Subscript(value=holder, ctx=ast.Load(), slice=index) if not isinstance(index, ast.Slice):
            return file.resolve(holder) in ("sys.argv", "os.environ") and "VISIBLE" not in file.text(index)
        case ast.Call(func=function) if file.resolve(function) in ("os.getenv", "os.environ.get"):
            return "VISIBLE" not in file.text(node)
        case ast.Call(func=function) if file.resolve(function) == "builtins.input":
            return True
        case ast.Attribute(value=holder, attr=name, ctx=ast.Load()) if not called(file, node):
            if not file.lines_with("flags"):
                return False
            is_flags = name_of(holder) == "FLAGS" or file.resolve(holder) == "absl.flags.FLAGS"
            flag = str(key_of(holder.slice)) if isinstance(holder, ast.Subscript) else name_of(holder)
            return names_device(name if is_flags else flag if name == "value" else "")
    return False


def of_settings(file: PythonFile, node: ast.AST) -> Judgement:
    """What to do about a whole configuration: the call that reads it, or the parameter of Hydra's main function."""
    return _of_settings(file.memo(Objects), file, node)


@remembered
def _of_settings(objects: Objects, file: PythonFile, node: ast.AST) -> Judgement:
    is_hydras = isinstance(node, ast.arg) and is_hydra_main(file, file.parent(file.parent(node) or node))
    if not (is_hydras or is_reader(file, node)) or not may_call_runtime(file, node):
        return _UNDECIDED
    names = [node.arg] if isinstance(node, ast.arg) else list(_names_given_to(file, node))
    start = Value(file, node, (Step(ENTRY, "device"),))
    judgement = (judge_stored if isinstance(node, ast.arg) else judge_value)(file, start)
    reaches_torch = any(fact.kind is Kind.TORCH for fact in judgement.facts)
    called_so = {word for name in names for word in words(name) if names_settings(word)} | (
        {"cfg"} if is_hydras else set()
    )
    has_sinks = file.uses_framework and re.search(rb"\.to\(|device ?=|torch\.device\(", file.data)
    is_read = reaches_torch or (has_sinks and any(reads_device_of(file, name) for name in names if name.isidentifier()))
    if not is_read and not (called_so and takes_device_from_settings(file, called_so)):
        return _UNDECIDED
    if not objects.uses_torch():
        return _UNDECIDED
    if reason := _needs_its_words(file, node, names):
        return Judgement(Verdict.CONFLICT, reason) if is_read else _UNDECIDED
    if judgement.verdict is Verdict.CONFLICT or any(fact.kind is Kind.FOREIGN for fact in judgement.facts):
        return judgement
    if library := foreign_taker(file):
        return Judgement(Verdict.UNSURE, f"the project also gives a device setting to `{library}`")
    return judgement._replace(verdict=Verdict.PORT)


def translates_settings(file: SourceFile) -> bool:
    """Whether the project translates configurations of this file's format as it reads them, or will once ported."""
    project, words = file.project, _READERS_BY_SUFFIX.get(os.path.splitext(file.path)[1], ())

    def search() -> bool:
        opener = PythonFile(b"", file.path, "python", file.options, project)
        paths = dict.fromkeys(path for word in words for path in project.holding("python", word))
        return any(_has_entry(other) for other in map(opener.open, paths) if other)

    return project.memo(("entries", words, file.options.runtime_module), search)


def _has_entry(file: PythonFile) -> bool:
    lines = sorted(
        {line for word in (b"load", b"from", b"compose", b"run_path", b"def ") for line in file.lines.holding(word)}
    )
    nodes = (node for node in file.nodes_on(lines) if isinstance(node, ast.Call | ast.arg))
    is_read = any(of(file, node).verdict is Verdict.PORT for node in nodes for of in (of_settings, of_merge))
    return is_read or any(overwritten_globals(file, statement) for statement in file.tree.body)


def is_hydra_main(file: PythonFile, function: ast.AST | None) -> bool:
    """Whether Hydra calls the function with the configuration."""
    decorators = getattr(function, "decorator_list", ())
    return any(isinstance(item, ast.Call) and file.resolve(item.func) == "hydra.main" for item in decorators)


def _names_given_to(file: PythonFile, call: ast.AST) -> Iterator[str]:
    """What the result of a call is stored as, or returned from, and what it is read from."""
    statement = file.statement(call)
    targets = getattr(statement, "targets", None) or [getattr(statement, "target", None)]
    yield from (name_of(target) for target in targets if target)
    if isinstance(function := file.scope(call), Function) and not isinstance(statement, ast.Expr):
        yield f"{function.name}()"
        yield from ["config()"] if "yaml" in words(function.name) else []
        yield from [f"{owner.name}()"] if isinstance(owner := file.parent(function), ast.ClassDef) else []
    opened = next((node for node in file.ancestors(call) if isinstance(node, ast.With)), None)
    yield from (f"{file.text(item.context_expr)} " for item in (opened.items if opened else ()))
    yield from (f"{file.text(given)} " for given in getattr(call, "args", ())[:1])


def _needs_its_words(file: PythonFile, node: ast.AST, names: list[str]) -> str | None:
    """Why the configuration must go on saying `cuda`, as a clause."""
    calls = [each for each in file.walk(file.scope(node)) if isinstance(each, ast.Call)]
    opened = [file.text(call.args[0]) for call in calls if name_of(call) == "open" and call.args]
    is_saved = any(name_of(call).endswith("dump") and call.args and name_of(call.args[0]) in names for call in calls)
    if is_saved and (len(set(opened)) < len(opened) or not file.uses_framework):
        return "they are saved again"
    if file.lines_with("jsonschema") or re.search(rb"""Literal\[[^]]*["']cuda""", file.data):
        return "they are checked against a list of names"
    foreign = (call for call in calls if any(keyword.arg is None for keyword in call.keywords))
    libraries = (file.memo(Objects).library_of(file, call.func) or "" for call in foreign)
    return next((f"they are unpacked for `{name}`" for name in libraries if kind_of(name) is Library.FOREIGN), None)


def of_merge(file: PythonFile, call: ast.AST) -> Judgement:
    """What to do about a statement such as `cfg.merge_with_cli()`, which changes a configuration in place."""
    is_merge = isinstance(getattr(call, "func", None), ast.Attribute) and name_of(call) in _MERGES
    if not is_merge or not isinstance(file.parent(call), ast.Expr) or not may_call_runtime(file, call):
        return _UNDECIDED
    if not takes_device_from_settings(file, {"cfg"}) or not file.memo(Objects).uses_torch():
        return _UNDECIDED
    if library := foreign_taker(file):
        return Judgement(Verdict.UNSURE, f"the project also gives a device setting to `{library}`")
    return Judgement(Verdict.PORT)


def global_setters(file: PythonFile, statement: ast.stmt) -> list[ast.stmt]:
    """The simple statements in one that may set a global whose name they do not spell, as nanoGPT's `exec` does."""
    if not re.search(_SETS_GLOBALS, file.text(statement)):
        return []
    simple = (each for each in file.walk(statement) if isinstance(each, ast.Expr | ast.Assign))
    setters = (each for each in simple if re.search(_SETS_GLOBALS, file.text(each)))
    return [each for each in setters if file.scope(each) is file.tree or "globals()" in file.text(each)]


def overwritten_globals(file: PythonFile, statement: ast.stmt) -> list[ast.Name]:
    """The device variables that have a value by the time that a top-level statement may set any global."""
    if isinstance(statement, ast.ClassDef) or not global_setters(file, statement):
        return []
    callers = reads(file, statement, statement.name) if isinstance(statement, Function) else ()
    limit = max(file.span(statement), min(map(file.span, callers), default=(0, 0)))
    firsts = (bindings[0].node for name, bindings in file.names_in(file.tree).items() if names_device(name))
    above = (node for node in firsts if isinstance(node, ast.Name) and file.span(node) < limit)
    return [node for node in above if judge_stored(file, Value(file, node)).verdict is Verdict.PORT]


def entries_before(file: PythonFile, node: ast.expr) -> list[Site] | None:
    """The entries at which an expression's value is translated. None if it may also come in some other way."""
    source = origin(file.memo(Objects), Value(file, node))
    # What holds a saved device is no entry itself. The place at which that is taken out is.
    openings = (each for each in source.openings if not (each.shape and is_loaded(each.file, each.node)))
    found = [_entries_at(opening.file, opening.node) for opening in openings]
    return [site for sites in found for site in sites or ()] if found and None not in found else None


def _entries_at(file: PythonFile, node: ast.AST) -> list[Site] | None:
    if of_settings(file, node).verdict is Verdict.PORT or of_read(file, node).verdict is Verdict.PORT:
        return [file.site(node)]
    if isinstance(node, ast.Attribute) and names_settings(name_of(node.value)):
        options = options_named(file, node.attr)
        if options and all(is_translated(file, each) or _will_translate(file, each) for each in options):
            return [file.site(each.call) for each in options]
    if isinstance(node, ast.Name):
        return _entries_of_name(file, node)
    if file.resolve(node) in ("sys.argv", "os.environ"):
        return []
    holder = node.func if isinstance(node, ast.Call) and lookup_key(node) else node
    return _entries_of_holder(file, holder.value) if isinstance(holder, ast.Attribute | ast.Subscript) else None


def _entries_of_holder(file: PythonFile, node: ast.expr) -> list[Site] | None:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    bindings = file.bindings(node) if isinstance(node, ast.Name) else []
    sources = [each.node if isinstance(each.node, ast.arg) else each.value for each in bindings]
    if sources and all(
        each and (in_runtime(file, each) or of_settings(file, each).verdict is Verdict.PORT) for each in sources
    ):
        return [file.site(each) for each in sources]
    return None


def _entries_of_name(file: PythonFile, name: ast.Name) -> list[Site] | None:
    binders = _binders(file, name)
    if parameter := next((node for node in binders if isinstance(node, ast.arg)), None):
        is_translated_here = of_parameter(file, parameter).verdict is Verdict.PORT
        return (
            [file.site(parameter)]
            if is_translated_here or of_settings(file, parameter).verdict is Verdict.PORT
            else None
        )
    setters = [each for each in file.tree.body if any(node in binders for node in overwritten_globals(file, each))]
    return [file.site(each) for each in setters] or None


def _will_translate(file: PythonFile, option: Option) -> bool:
    is_plain = option.takes_text() and all(keyword.arg for keyword in option.call.keywords)
    is_devices = names_device(option.name) or option.spells_cuda(file)
    return is_plain and is_devices and judge_stored(file, option.destination(file)).verdict is Verdict.PORT
