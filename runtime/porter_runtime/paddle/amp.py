"""Mixed precision, through Paddle's `auto_cast`, which acts only on a GPU."""

import warnings
from collections.abc import Callable
from contextlib import ContextDecorator, ExitStack
from functools import partial, wraps
from typing import Any

import paddle

from . import places
from .nn.gradients import grads_of
from .tensors.writing import write

_active: list["autocast"] = []


class autocast(ContextDecorator):
    def __init__(
        self, device_type: str = "cuda", dtype: Any = None, enabled: bool = True, cache_enabled: bool | None = None
    ) -> None:
        self.dtype = dtype or (paddle.bfloat16 if device_type == "cpu" else paddle.float16)
        on_card = device_type != "cpu" and places.ACCELERATOR is not None
        if enabled and not on_card:
            warnings.warn("Paddle has no autocast on the CPU, so this block runs in full precision.", stacklevel=2)
        self.enabled = enabled and on_card and self.dtype != paddle.float32
        self._guards: list[ExitStack] = []

    def __enter__(self) -> "autocast":
        self._guards.append(guard := ExitStack())
        if self.enabled or is_autocast_enabled():
            name = "bfloat16" if self.dtype == paddle.bfloat16 else "float16"
            guard.enter_context(paddle.amp.auto_cast(self.enabled, dtype=name))
        _active.append(self)
        return self

    def __exit__(self, *error: object) -> None:
        _active.pop()
        self._guards.pop().close()


def current() -> autocast:
    """A context that brings back the present setting."""
    return _active[-1] if _active else autocast(enabled=False)


def is_autocast_enabled(device_type: str = "cuda") -> bool:
    return bool(_active) and _active[-1].enabled and device_type != "cpu"


def is_autocast_cpu_enabled() -> bool:
    return is_autocast_enabled("cpu")


def is_autocast_available(device_type: str) -> bool:
    return device_type != "cpu" and places.ACCELERATOR is not None


def get_autocast_dtype(device_type: str = "cuda") -> Any:
    return paddle.bfloat16 if device_type == "cpu" else current().dtype


get_autocast_gpu_dtype = get_autocast_dtype


def card_autocast(enabled: bool = True, dtype: Any = None, cache_enabled: bool = True) -> autocast:
    """`torch.cuda.amp.autocast`."""
    return autocast("cuda", dtype, enabled)


def custom_fwd(fwd: Callable[..., Any] | None = None, *, device_type: str = "cuda", cast_inputs: Any = None) -> Any:
    if fwd is None:
        return partial(custom_fwd, device_type=device_type, cast_inputs=cast_inputs)

    def cast(value: Any) -> Any:
        eligible = isinstance(value, paddle.Tensor) and value.is_floating_point() and value.dtype != paddle.float64
        return value.astype(cast_inputs) if eligible else value

    @wraps(fwd)
    def forward(ctx: Any, *args: Any, **kwargs: Any) -> Any:
        ctx._autocast = current() if cast_inputs is None else autocast(enabled=False)
        if cast_inputs is not None and is_autocast_enabled():
            args, kwargs = tuple(map(cast, args)), {name: cast(value) for name, value in kwargs.items()}
        with ctx._autocast:
            return fwd(ctx, *args, **kwargs)

    return forward


def custom_bwd(bwd: Callable[..., Any] | None = None, *, device_type: str = "cuda") -> Any:
    if bwd is None:
        return custom_bwd

    @wraps(bwd)
    def backward(ctx: Any, *args: Any, **kwargs: Any) -> Any:
        with ctx._autocast:
            return bwd(ctx, *args, **kwargs)

    return backward


class GradScaler:
    """Scales the loss up, and skips each step whose gradients overflow."""

    def __init__(
        self,
        device: str = "cuda",
        init_scale: float = 2.0**16,
        growth_factor: float = 2.0,
        backoff_factor: float = 0.5,
        growth_interval: int = 2000,
        enabled: bool = True,
    ) -> None:
        self._enabled = enabled
        self._state = {
            "scale": init_scale,
            "growth_factor": growth_factor,
            "backoff_factor": backoff_factor,
            "growth_interval": growth_interval,
            "_growth_tracker": 0,
        }
        self._finite: dict[int, bool] = {}

    def is_enabled(self) -> bool:
        return self._enabled

    def get_scale(self) -> float:
        return self._state["scale"] if self._enabled else 1.0

    def scale(self, outputs: Any) -> Any:
        if not self._enabled:
            return outputs
        return (
            type(outputs)(map(self.scale, outputs)) if isinstance(outputs, list | tuple) else outputs * self.get_scale()
        )

    def unscale_(self, optimizer: Any) -> None:
        if not self._enabled:
            return
        if id(optimizer) in self._finite:
            raise RuntimeError("unscale_() has already been called for this optimizer; call update() first")
        grads = grads_of(parameter for group in optimizer.param_groups for parameter in group["params"])
        for grad in grads:
            write(grad, grad / self.get_scale())
        self._finite[id(optimizer)] = not grads or bool(paddle.stack([grad.isfinite().all() for grad in grads]).all())

    def step(self, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        if id(optimizer) not in self._finite:
            self.unscale_(optimizer)
        return optimizer.step(*args, **kwargs) if self._finite.get(id(optimizer), True) else None

    def update(self, new_scale: Any = None) -> None:
        state, finite = self._state, all(self._finite.values())
        self._finite.clear()
        if new_scale is not None:
            state["scale"] = float(new_scale)
        elif not finite:
            state.update(scale=state["scale"] * state["backoff_factor"], _growth_tracker=0)
        elif state["_growth_tracker"] + 1 == state["growth_interval"]:
            state.update(scale=state["scale"] * state["growth_factor"], _growth_tracker=0)
        else:
            state["_growth_tracker"] += 1

    def state_dict(self) -> dict[str, Any]:
        return dict(self._state) if self._enabled else {}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._state.update(state_dict)


class CardGradScaler(GradScaler):
    """`torch.cuda.amp.GradScaler`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__("cuda", *args, **kwargs)
