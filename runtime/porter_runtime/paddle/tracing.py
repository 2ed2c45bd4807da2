"""Keeps torch's meanings under `paddle.jit.to_static`."""

import sys
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any, get_args

import paddle
from paddle.jit.dy2static import program_translator
from paddle.jit.dy2static.transformers.call_transformer import CallTransformer
from paddle.jit.sot.opcode_translator.executor.opcode_executor import OpcodeExecutorBase
from paddle.jit.sot.utils import FallbackError

from . import callers, pytree
from .tensors import members
from .tensors.dtypes import TENSOR
from .tensors.size import Size
from .tensors.writing import OVERWRITTEN

_FOLDER = Path(__file__).parents[1]


def install() -> None:
    _adapt_source_translator()
    _adapt_converters()
    _adapt_bytecode_tracer()
    _show_free_sizes()
    _check_overwritten_values()


def _adapt_source_translator() -> None:
    """`full_graph=True` runs a rewritten function in a copy of its module's globals."""
    rebuild = program_translator.ast_to_func

    def rebuild_in_kind(tree: Any, function: Any, *args: Any, **kwargs: Any) -> Any:
        rebuilt, path = rebuild(tree, function, *args, **kwargs)
        callers.inherit(rebuilt.__globals__, function)
        return rebuilt, path

    program_translator.ast_to_func = rebuild_in_kind
    # The runtime branches only on shapes and dtypes, and rewriting would break it. Paddle skips what lies below a
    # module's path. Given a real module, it also scans all its members on each call.
    folder = ModuleType("runtime")
    folder.__file__ = str(_FOLDER / "__init__.py")
    paddle.jit.ignore_module([folder])


def _adapt_converters() -> None:
    """Rewritten code calls Paddle's helpers for `x.shape` and `int(x)`, and is made to for `type` and `isinstance`."""
    helpers, kind = paddle.jit.dy2static, paddle.pir.Value
    shape, as_number, converted = helpers.Shape, helpers.AsDtype, helpers.Call
    is_left_alone = CallTransformer._no_need_convert_call
    CallTransformer._no_need_convert_call = lambda self, call: (
        (getattr(call.func, "id", None), len(call.args)) not in (("type", 1), ("isinstance", 2))
        and is_left_alone(self, call)
    )

    def by_caller(torchs: Any, paddles: Any) -> Any:
        return lambda *args: (torchs if callers.is_torch_frame(sys._getframe(1)) else paddles)(*args)

    helpers.Shape = by_caller(lambda x: Size(shape(x)) if isinstance(x, TENSOR) else x.shape, shape)
    helpers.AsDtype = by_caller(lambda x, to: as_number(x.detach() if type(x) is kind else x, to), as_number)
    helpers.Call = by_caller(
        lambda callee: _class_of if callee is type else _is_instance if callee is isinstance else converted(callee),
        converted,
    )


def _class_of(*args: Any, **options: Any) -> Any:
    return paddle.Tensor if len(args) == 1 and type(args[0]) is paddle.pir.Value else type(*args, **options)


def _is_instance(value: Any, kinds: Any) -> bool:
    """To torch code a value of a static program is a tensor."""
    if type(value) is paddle.pir.Value and _names_tensor(kinds):
        return not _is_free_size(value)
    return isinstance(value, kinds)


def _names_tensor(kinds: Any) -> bool:
    return kinds is paddle.Tensor or any(map(_names_tensor, kinds if isinstance(kinds, tuple) else get_args(kinds)))


def _is_runtime(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith(str(_FOLDER))


def _is_free_size(value: Any) -> bool:
    if not isinstance(value, paddle.pir.Value) or (op := value.get_defining_op()).name() != "pd_op.slice":
        return False
    return bool(op.operand_source(0).get_defining_op().name().startswith("pd_op.shape"))


def _show_free_sizes() -> None:
    """Paddle gives -1 for the size of a free dimension, and the runtime would compute with that. So it gets a value.

    Arithmetic on that is right. It equals any other free size and no number, and any other test of it raises.
    """
    kind = paddle.pir.Value
    shape = vars(kind)["shape"]

    def get_shape(self: Any) -> Any:
        if callers.is_torch_frame(sys._getframe(1)):
            return Size(paddle.jit.dy2static.Shape(self))
        sizes = shape.__get__(self, kind)
        return paddle.jit.dy2static.Shape(self) if _is_runtime(sys._getframe(1)) and -1 in sizes else sizes

    def comparison(name: str) -> Any:
        torchs, paddles = members.OPERATORS[name], getattr(kind, name)

        def compare(self: Any, other: Any) -> Any:
            caller = sys._getframe(1)
            if _is_runtime(caller) and _is_free_size(self) and (type(other) is int or _is_free_size(other)):
                return _is_free_size(other) == (name == "__eq__")
            return (torchs if callers.is_torch_frame(caller) else paddles)(self, other)

        return compare

    kind.shape, kind.__eq__, kind.__ne__ = (
        property(get_shape, shape.__set__),
        comparison("__eq__"),
        comparison("__ne__"),
    )


def _check_overwritten_values() -> None:
    """A write makes a new value, to which Paddle redirects names. A list, say, would still hold the old one."""
    make = program_translator.ConcreteProgram.__init__

    def make_unless_stale(self: Any, inputs: Any, outputs: Any, *args: Any, **kwargs: Any) -> None:
        overwritten, returned = OVERWRITTEN.copy(), pytree.tree_leaves(outputs)
        OVERWRITTEN.clear()
        for old, uses, program in overwritten:
            is_returned = any(isinstance(value, paddle.pir.Value) and value.is_same(old) for value in returned)
            if program is kwargs.get("main_program") and (is_returned or len(old.all_used_ops()) > uses):
                raise NotImplementedError("in a static program, a tensor in a container misses writes to it. Clone it.")
        make(self, inputs, outputs, *args, **kwargs)

    program_translator.ConcreteProgram.__init__ = make_unless_stale


def _adapt_bytecode_tracer() -> None:
    """`full_graph=False` interprets tensor methods itself, with Paddle's meanings. So torch code runs eagerly."""
    run = OpcodeExecutorBase.run

    def run_unless_torch(self: Any) -> Any:
        names = self.vframe.globals.proxy.original_data
        is_torch = callers.verdict_at(names, self.vframe.code.co_firstlineno)
        if is_torch or self.vframe.code.co_filename.startswith(str(_FOLDER)):
            raise FallbackError("torch code runs eagerly", disable_eval_frame=True)
        return run(self)

    OpcodeExecutorBase.run = run_unless_torch
    paddle.framework.core.eval_frame_skip_file_prefix((str(_FOLDER / "paddle" / "dispatch.py"), callers.__file__))
