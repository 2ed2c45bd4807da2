"""One step forwards: what the code around an expression does with its value."""

import ast
from collections.abc import Iterable, Iterator

from ..context import is_guarded
from ..device_literals import read_whole
from ..modules import remembered
from ..naming import names_device
from ..objects import Function, Objects, name_of
from ..syntax import call_taking
from ..vendor_tests import is_gpu_query
from .arguments import passed
from .leads import (
    BESIDE_CPU,
    ENTRY,
    FEW,
    ITEM,
    KEY,
    SAME_STRING,
    SEARCHES,
    SPLITS,
    Fact,
    Kind,
    Lead,
    Met,
    Step,
    Stored,
    Value,
    cut,
    has_labels,
    key_of,
)

_LOOKS_FOR = {KEY: ("get", "pop", "setdefault"), ITEM: ("count", "index", "remove")}


@remembered
def uses(objects: Objects, value: Value) -> Iterable[Lead]:
    """Where the value goes next."""
    file, node = value.file, value.node
    parent = file.parent(node)
    if not value.shape and read_whole(file, node) and is_guarded(file, node, _asks_torch):
        yield Fact(Kind.CHOSEN)
    match parent:
        case ast.IfExp(test=test) if node is test:
            pass
        case ast.IfExp() | ast.BoolOp() | ast.Await():
            yield value.at(parent)
        case ast.Lambda():
            is_factory = getattr(file.parent(parent), "arg", "") == "default_factory"
            yield value.at(parent) if is_factory else Fact(Kind.ESCAPES)
        case ast.NamedExpr(target=target):
            yield from (value.at(parent), Stored(value.at(target)))
        case ast.Assign(targets=targets):
            yield from (Stored(value.at(target)) for target in targets)
        case ast.AnnAssign(target=target) | ast.AugAssign(target=target):
            yield Stored(value.at(target))
        case ast.For(target=target, iter=source) | ast.comprehension(target=target, iter=source) if node is source:
            if value.shape and value.shape[0].kind != ENTRY:
                yield Stored(value.taken_out(target))
        case ast.Return() | ast.Yield():
            if isinstance(function := file.scope(parent), Function):
                is_fixture = any(name_of(item) == "fixture" for item in function.decorator_list)
                as_item = [Step(ITEM)] if isinstance(parent, ast.Yield) and not is_fixture else []
                yield Stored(value.at(function, *as_item))
        case ast.arguments():
            yield Stored(value.at(defaulted(parent, node))._replace(fixed=False))
        case ast.Call() | ast.keyword():
            yield from passed(objects, value)
        case ast.Compare():
            yield from _compared(value, parent)
        case ast.Match(cases=cases):
            patterns = (found for case in cases for found in file.walk(case.pattern))
            yield from (Met(value.at(found.value)) for found in patterns if isinstance(found, ast.MatchValue))
        case ast.MatchValue():
            yield from _matched(value, parent)
        case ast.Subscript():
            yield from _subscripted(value, parent)
        case ast.Attribute():
            call = file.parent(parent)
            if isinstance(call, ast.Call) and call.func is parent:
                yield from (_container_method if value.shape else _string_method)(value, parent.attr, call)
            elif value.shape and value.shape[0] == Step(ENTRY, parent.attr):
                yield value.taken_out(parent)
        case ast.FormattedValue() | ast.BinOp():
            yield _joined(value, parent)
        case ast.expr():
            yield from _contained(value, parent)


def _asks_torch(test: ast.expr) -> bool:
    return is_gpu_query(getattr(test, "func", test))


def _contained(value: Value, parent: ast.expr) -> Iterator[Lead]:
    node = value.node
    assert isinstance(node, ast.expr)
    if not value.shape and has_labels(parent):
        yield Fact(Kind.LABEL)
    match parent:
        case ast.Tuple(elts=items) if len(items) <= FEW and not any(isinstance(item, ast.Starred) for item in items):
            yield value.at(parent, Step(ITEM, items.index(node)))
        case ast.Tuple() | ast.List() | ast.Set() | ast.ListComp() | ast.SetComp() | ast.GeneratorExp():
            yield value.at(parent, Step(ITEM))
        case ast.Starred() if value.shape and value.shape[0].kind != ENTRY:
            yield value.taken_out(parent)
        case ast.Dict(keys=keys) if node in keys:
            yield from (
                BESIDE_CPU if "cpu" in map(key_of, keys[:FEW]) else Fact(Kind.FIELD),
                value.at(parent, Step(KEY)),
            )
        case ast.DictComp(key=key):
            yield value.at(parent, Step(KEY if node is key else ENTRY))
        case ast.Dict(keys=keys, values=values):
            label = keys[values.index(node)]
            yield value.at(parent, Step(ENTRY, key_of(label))) if label else value.at(parent)
            if names_device(str(key_of(label))):
                yield Fact(Kind.NAMED)


def defaulted(arguments: ast.arguments, default: ast.AST) -> ast.arg:
    """The parameter that has this default."""
    positional = [*arguments.posonlyargs, *arguments.args]
    parameters = [*positional[len(positional) - len(arguments.defaults) :], *arguments.kwonlyargs]
    return parameters[[item is default for item in (*arguments.defaults, *arguments.kw_defaults)].index(True)]


def _compared(value: Value, test: ast.Compare) -> Iterator[Lead]:
    sides = [test.left, *test.comparators]
    for left, operator, right in zip(sides, test.ops, sides[1:], strict=False):
        if value.node not in (left, right):
            continue
        if not isinstance(operator, ast.In | ast.NotIn):
            yield Met(value.at(right if value.node is left else left))
        elif value.node is left:
            yield from (Met(value.at(right, *outer)) for outer in ([], [Step(ITEM)], [Step(KEY)]))
        elif not value.shape:
            yield Met(value.at(left))
        elif value.shape[0].kind != ENTRY:
            yield Met(value.taken_out(left))


def _matched(value: Value, pattern: ast.MatchValue) -> Iterator[Lead]:
    holder = next(node for node in value.file.ancestors(pattern) if not isinstance(node, ast.MatchOr | ast.MatchAs))
    statement = value.file.statement(pattern)
    assert isinstance(statement, ast.Match)
    if isinstance(holder, ast.match_case):
        yield Met(value.at(statement.subject))
    elif isinstance(holder, ast.MatchSequence) and isinstance(statement.subject, ast.Tuple):
        pairs = zip(holder.patterns, statement.subject.elts, strict=False)
        yield from (Met(value.at(item)) for part, item in pairs if pattern in value.file.walk(part))
    elif isinstance(holder, ast.MatchClass) and value.file.resolve(holder.cls) == "torch.device":
        yield Fact(Kind.TORCH)
    else:
        yield Fact(Kind.ESCAPES)


def _subscripted(value: Value, parent: ast.Subscript) -> Iterator[Lead]:
    index = parent.slice
    if value.node is index:
        if not value.shape:
            yield from (Fact(Kind.FIELD), Met(value.at(parent.value, Step(KEY))))
            if isinstance(parent.ctx, ast.Store):
                yield Stored(value.at(parent.value, Step(KEY)))
    elif not value.shape:
        yield from cut(value.file, parent)
    elif isinstance(index, ast.Slice):
        yield value.taken_out(parent).at(parent, Step(ITEM))
    elif value.shape[0].kind == KEY:
        yield Met(value.taken_out(index))
    elif isinstance(parent.ctx, ast.Load) and value.shape[0].fits(Step(value.shape[0].kind, key_of(index))):
        yield value.taken_out(parent)


def _string_method(value: Value, method: str, call: ast.Call) -> Iterator[Lead]:
    if method in SAME_STRING or method == "replace":
        yield value.at(call)
    if method in SPLITS:
        yield value.at(call, Step(ITEM, 0))
    if method in SEARCHES and call.args:
        first = call.args[0]
        for needle in first.elts if isinstance(first, ast.Tuple) else [first]:
            yield Met(value.at(needle))
    if method == "upper":
        yield Fact(Kind.TEXT)


def _container_method(value: Value, method: str, call: ast.Call) -> Iterator[Lead]:
    outer, inner = value.shape[0], value.taken_out(call)
    first = call.args[0] if call.args else None
    if method == "copy":
        yield value.at(call)
    elif method == "items" and outer.kind != ITEM:
        yield inner.at(call, Step(ITEM), Step(ITEM, int(outer.kind == ENTRY)))
    elif (method, outer.kind) in (("keys", KEY), ("values", ENTRY)):
        yield inner.at(call, Step(ITEM))
    elif first and method in _LOOKS_FOR.get(outer.kind, ()):
        yield Met(inner.at(first))
    elif method in ("get", "pop", "setdefault") and outer.fits(Step(outer.kind, key_of(first))):
        yield inner


def _joined(value: Value, parent: ast.FormattedValue | ast.BinOp) -> Lead:
    """A device type with a GPU after it is still a device. Any other string that is built from it is text."""
    whole = value.file.parent(parent)
    built = whole if isinstance(whole, ast.JoinedStr) else parent
    if not value.shape and (taker := call_taking(value.file, built)) and name_of(taker) in ("getattr", "import_module"):
        return Fact(Kind.RIGID, f"`{value.file.text(built)}` makes a name of it")
    match parent, whole:
        case ast.FormattedValue(), ast.JoinedStr(values=[first, *rest]) if first is parent and not value.shape:
            if not rest or _opens_card(rest[0]):
                return value.at(whole)
        case ast.BinOp(op=ast.Mod(), left=template), _ if template is not value.node:
            if str(key_of(template)).startswith("%s:%") and value.shape == (Step(ITEM, 0),):
                return value.taken_out(parent)
        case ast.BinOp(left=left, right=right, op=operator), _:
            is_card = isinstance(operator, ast.Mod) or (isinstance(operator, ast.Add) and _opens_card(right))
            if value.shape or (left is value.node and is_card):
                return value.at(parent)
    return Fact(Kind.TEXT)


def _opens_card(node: ast.expr) -> bool:
    """Whether `node` is `":"`, `":0"`, `f":{n}"`, or what may follow a colon."""
    if isinstance(node, ast.JoinedStr) and node.values:
        return _opens_card(node.values[0])
    if isinstance(node, ast.Constant):
        return str(node.value).rstrip("0123456789") == ":"
    return name_of(node) == "str"
