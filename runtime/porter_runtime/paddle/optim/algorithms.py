"""The optimizers. Each is one update rule, with its options in torch's order."""

import inspect
import math
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import paddle

from ..functional._common import Tensor
from ..tensors.core import full, is_plain
from ..tensors.writing import write
from .optimizer import Group, Optimizer, ParamsT

__all__ = ["ASGD", "SGD", "Adadelta", "Adagrad", "Adam", "AdamW", "Adamax", "NAdam", "RAdam", "RMSprop", "Rprop"]

# They choose among torch's implementations of one rule.
_IMPLEMENTATION: Group = {"foreach": None, "capturable": False, "differentiable": False, "fused": None}
_ADAM: Group = {"lr": 1e-3, "betas": (0.9, 0.999), "eps": 1e-8, "weight_decay": 0}


class _Elementwise(Optimizer):
    _options: ClassVar[Group]
    _slots: ClassVar[tuple[str, ...]] = ()

    def __init__(self, params: ParamsT, *args: Any, **kwargs: Any) -> None:
        options = {**self._options, "maximize": False, **_IMPLEMENTATION}
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        signature = inspect.Signature([inspect.Parameter(name, kind, default=value) for name, value in options.items()])
        if len(args) > len(self._options):
            raise TypeError(f"{type(self).__name__} takes its options after `{list(self._options)[-1]}` by keyword")
        options |= signature.bind(*args, **kwargs).arguments
        if options["differentiable"]:
            raise NotImplementedError("differentiable optimizers are not available on Paddle")
        for name in ("lr", "eps", "weight_decay", "momentum"):
            if options.get(name, 0) < 0:
                raise ValueError(f"Invalid {name} value: {options[name]}")
        super().__init__(params, options)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = None
        if closure is not None:
            with paddle.enable_grad():
                loss = closure()
        with paddle.no_grad(), paddle.amp.auto_cast(enable=False):
            for group in self.param_groups:
                options = {**self.defaults, **group, "lr": float(group["lr"])}
                for parameter in group["params"]:
                    if parameter.grad is not None:
                        self._step(parameter, options)
        return loss

    def _step(self, parameter: Tensor, group: Group) -> None:
        write(parameter, self._stepped(parameter, group))

    def _stepped(self, parameter: Tensor, group: Group) -> Tensor:
        value, grad = parameter.detach(), -parameter.grad if group["maximize"] else parameter.grad
        if group.get("weight_decay"):
            if group.get("decoupled_weight_decay") or isinstance(self, AdamW):
                value = value * (1 - group["lr"] * group["weight_decay"])
            else:
                grad = grad + value * group["weight_decay"]
        if not self._slots:
            return self._update(value, grad, self.state[parameter] if group["momentum"] else {}, group, 0)
        state = self.state[parameter]
        count = int(state.get("step", 0)) + 1
        state["step"] = _scalar(count)
        for slot in self._slots:
            if slot not in state:
                state[slot] = paddle.full_like(value, group.get("initial_accumulator_value", 0))
        return self._update(value, grad, state, group, count)

    def _update(self, value: Tensor, grad: Tensor, state: Group, group: Group, count: int) -> Tensor:
        """The parameter's new value at step `count`."""
        raise NotImplementedError


def _scalar(value: float) -> Tensor:
    return full([], value, paddle.float32, paddle.CPUPlace())


def _average(state: Group, name: str, value: Tensor, decay: float) -> Tensor:
    """Advance an exponential moving average, which starts at zero."""
    state[name] = value * (1 - decay) + state[name] * decay if name in state else value * (1 - decay)
    return state[name]


def _moments(state: Group, grad: Tensor, group: Group) -> tuple[Tensor, Tensor]:
    first, second = group["betas"]
    return _average(state, "exp_avg", grad, first), _average(state, "exp_avg_sq", grad.square(), second)


class SGD(_Elementwise):
    _options: ClassVar[Group] = {"lr": 1e-3, "momentum": 0, "dampening": 0, "weight_decay": 0, "nesterov": False}

    def _update(self, value: Tensor, grad: Tensor, state: Group, group: Group, count: int) -> Tensor:
        if momentum := group["momentum"]:
            last = state.get("momentum_buffer")
            velocity = grad.clone() if last is None else last * momentum + grad * (1 - group["dampening"])
            state["momentum_buffer"] = velocity
            grad = grad + velocity * momentum if group["nesterov"] else velocity
        return value - grad * group["lr"]


class Adam(_Elementwise):
    _options: ClassVar[Group] = {**_ADAM, "amsgrad": False, "decoupled_weight_decay": False}
    _slots = ("exp_avg", "exp_avg_sq")

    def _step(self, parameter: Tensor, group: Group) -> None:
        """After the first step has made the state, Paddle's fused kernel takes the usual case."""
        state, grad = self.state[parameter], parameter.grad
        mean, square, step = state.get("exp_avg"), state.get("exp_avg_sq"), state.get("step")
        is_usual = isinstance(step, paddle.Tensor) and mean is not None and not (group["amsgrad"] or group["maximize"])
        if not (is_usual and all(is_plain(part) and part.is_contiguous() for part in (parameter, grad, mean, square))):
            return super()._step(parameter, group)
        count = int(paddle._C_ops.increment_(step, 1.0)._getitem_from_offset())
        (first, second), decay = map(float, group["betas"]), group["weight_decay"]
        is_decoupled = bool(group["decoupled_weight_decay"]) or isinstance(self, AdamW)
        if decay and not is_decoupled:
            grad = grad + parameter * decay
        # `group` lives for one step, so these are made once for all of its parameters.
        key = f"constants {count} {parameter._place_str}"
        if key not in group:
            rounded = (float(np.float32(beta)) for beta in (first, second))
            powers = [full([1], beta**count, paddle.float32, parameter.place) for beta in rounded]
            group[key] = full([1], group["lr"], paddle.float32, parameter.place), *powers
        rate, *powers = group[key]
        paddle._C_ops.adamw_(
            *(parameter, grad, rate, mean, square, None, *powers, None, None, first, second, float(group["eps"])),
            *(1.0, float(decay), is_decoupled, False, 1000, False, True, False),
        )
        # A graph from before the step must not go on to use the new values.
        parameter._bump_inplace_version()

    def _update(self, value: Tensor, grad: Tensor, state: Group, group: Group, count: int) -> Tensor:
        mean, square = _moments(state, grad, group)
        if group["amsgrad"]:
            square = state["max_exp_avg_sq"] = paddle.maximum(state.get("max_exp_avg_sq", square), square)
        first, second = (1 - beta**count for beta in group["betas"])
        return value - mean * (group["lr"] / first) / (square.sqrt() / math.sqrt(second) + group["eps"])


class AdamW(Adam):
    _options: ClassVar[Group] = {**Adam._options, "weight_decay": 1e-2, "decoupled_weight_decay": True}


class Adamax(_Elementwise):
    _options: ClassVar[Group] = {**_ADAM, "lr": 2e-3}
    _slots = ("exp_avg", "exp_inf")

    def _update(self, value: Tensor, grad: Tensor, state: Group, group: Group, count: int) -> Tensor:
        first, second = group["betas"]
        state["exp_inf"] = paddle.maximum(state["exp_inf"] * second, grad.abs() + group["eps"])
        return value - _average(state, "exp_avg", grad, first) / state["exp_inf"] * (group["lr"] / (1 - first**count))


class NAdam(_Elementwise):
    _options: ClassVar[Group] = {**_ADAM, "lr": 2e-3, "momentum_decay": 4e-3, "decoupled_weight_decay": False}
    _slots = Adam._slots

    def _update(self, value: Tensor, grad: Tensor, state: Group, group: Group, count: int) -> Tensor:
        mean, square = _moments(state, grad, group)
        first, second = group["betas"]
        now, later = (first * (1 - 0.5 * 0.96 ** (step * group["momentum_decay"])) for step in (count, count + 1))
        product = float(state.get("mu_product", 1)) * now
        state["mu_product"] = _scalar(product)
        direction = grad * ((1 - now) / (1 - product)) + mean * (later / (1 - product * later))
        return value - direction * group["lr"] / ((square / (1 - second**count)).sqrt() + group["eps"])


class RAdam(_Elementwise):
    _options: ClassVar[Group] = {**_ADAM, "decoupled_weight_decay": False}
    _slots = Adam._slots

    def _update(self, value: Tensor, grad: Tensor, state: Group, group: Group, count: int) -> Tensor:
        mean, square = _moments(state, grad, group)
        first, second = group["betas"]
        change = mean * (group["lr"] / (1 - first**count))
        limit = 2 / (1 - second) - 1
        length = limit - 2 * count * second**count / (1 - second**count)
        if length <= 5:
            return value - change
        rectifier = (length - 4) * (length - 2) * limit / ((limit - 4) * (limit - 2) * length)
        return value - change * math.sqrt(rectifier * (1 - second**count)) / (square.sqrt() + group["eps"])


class Adagrad(_Elementwise):
    _options: ClassVar[Group] = {
        "lr": 1e-2,
        "lr_decay": 0,
        "weight_decay": 0,
        "initial_accumulator_value": 0,
        "eps": 1e-10,
    }
    _slots = ("sum",)

    def _update(self, value: Tensor, grad: Tensor, state: Group, group: Group, count: int) -> Tensor:
        state["sum"] = state["sum"] + grad.square()
        rate = group["lr"] / (1 + (count - 1) * group["lr_decay"])
        return value - grad * rate / (state["sum"].sqrt() + group["eps"])


class Adadelta(_Elementwise):
    _options: ClassVar[Group] = {"lr": 1.0, "rho": 0.9, "eps": 1e-6, "weight_decay": 0}
    _slots = ("square_avg", "acc_delta")

    def _update(self, value: Tensor, grad: Tensor, state: Group, group: Group, count: int) -> Tensor:
        square = _average(state, "square_avg", grad.square(), group["rho"])
        change = (state["acc_delta"] + group["eps"]).sqrt() / (square + group["eps"]).sqrt() * grad
        _average(state, "acc_delta", change.square(), group["rho"])
        return value - change * group["lr"]


class RMSprop(_Elementwise):
    _options: ClassVar[Group] = {
        "lr": 1e-2,
        "alpha": 0.99,
        "eps": 1e-8,
        "weight_decay": 0,
        "momentum": 0,
        "centered": False,
    }
    _slots = ("square_avg",)

    def _update(self, value: Tensor, grad: Tensor, state: Group, group: Group, count: int) -> Tensor:
        square = _average(state, "square_avg", grad.square(), group["alpha"])
        if group["centered"]:
            square = square - _average(state, "grad_avg", grad, group["alpha"]).square()
        change = grad / (square.sqrt() + group["eps"])
        if group["momentum"]:
            change = state["momentum_buffer"] = change + state.get("momentum_buffer", 0) * group["momentum"]
        return value - change * group["lr"]


class ASGD(_Elementwise):
    _options: ClassVar[Group] = {"lr": 1e-2, "lambd": 1e-4, "alpha": 0.75, "t0": 1e6, "weight_decay": 0}
    _slots = ("ax",)

    def _update(self, value: Tensor, grad: Tensor, state: Group, group: Group, count: int) -> Tensor:
        rate, share = (float(state["eta"]), float(state["mu"])) if count > 1 else (group["lr"], 1.0)
        value = value * (1 - group["lambd"] * rate) - grad * rate
        _average(state, "ax", value, 1 - share)
        state["eta"] = _scalar(group["lr"] / (1 + group["lambd"] * group["lr"] * count) ** group["alpha"])
        state["mu"] = _scalar(1 / max(1, count - group["t0"]))
        return value


class Rprop(_Elementwise):
    _options: ClassVar[Group] = {"lr": 1e-2, "etas": (0.5, 1.2), "step_sizes": (1e-6, 50)}
    _slots = ("prev",)

    def _update(self, value: Tensor, grad: Tensor, state: Group, group: Group, count: int) -> Tensor:
        shrink, grow = group["etas"]
        turned, kept = ((grad * state["prev"] * sign > 0).astype(grad.dtype) for sign in (-1, 1))
        factor = 1 + turned * (shrink - 1) + kept * (grow - 1)
        state["step_size"] = (factor * state.get("step_size", group["lr"])).clip(*map(float, group["step_sizes"]))
        state["prev"] = grad * (1 - turned)
        return value - state["prev"].sign() * state["step_size"]
