"""`torch.optim.swa_utils`: a copy of a model that holds the average of its weights."""

from collections.abc import Callable, Iterable
from copy import deepcopy
from typing import Any

import paddle

from ..functional._common import Tensor
from ..nn.module import Module
from ..nn.normalization import _BatchNorm
from ..nn.parameter import blank
from ..places import place
from ..tensors.writing import write

__all__ = """
    AveragedModel get_ema_avg_fn get_ema_multi_avg_fn get_swa_avg_fn get_swa_multi_avg_fn update_bn
""".split()

Average = Callable[[Any, Any, Any], Any]


def get_ema_avg_fn(decay: float = 0.999) -> Average:
    return lambda average, value, count: average * decay + value * (1 - decay)


def get_swa_avg_fn() -> Average:
    return lambda average, value, count: average + (value - average) / (int(count) + 1)


def _in_place(average: Average) -> Average:
    def update(averages: list[Tensor], values: list[Tensor], count: Any) -> None:
        for target, value in zip(averages, values, strict=True):
            write(target, average(target, value, count))

    return update


def get_ema_multi_avg_fn(decay: float = 0.999) -> Average:
    return _in_place(get_ema_avg_fn(decay))


def get_swa_multi_avg_fn() -> Average:
    return _in_place(get_swa_avg_fn())


class AveragedModel(Module):
    def __init__(
        self,
        model: Any,
        device: Any = None,
        avg_fn: Average | None = None,
        multi_avg_fn: Average | None = None,
        use_buffers: bool = False,
    ) -> None:
        super().__init__()
        self.module = deepcopy(model).to(device)
        self.register_buffer("n_averaged", blank([], device, paddle.int64))
        self.avg_fn, self.multi_avg_fn, self.use_buffers = avg_fn, multi_avg_fn, use_buffers

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self.module(*args, **kwargs)

    def update_parameters(self, model: Any) -> None:
        mean = self.multi_avg_fn or _in_place(self.avg_fn or get_swa_avg_fn())
        for kind, averaged in (("parameters", True), ("buffers", self.use_buffers)):
            targets = [tensor.detach() for tensor in getattr(self.module, kind)()]
            values = [value.detach().to(at.place) for value, at in zip(getattr(model, kind)(), targets, strict=True)]
            update = mean if averaged and self.n_averaged > 0 else _in_place(lambda average, value, count: value)
            update(targets, values, self.n_averaged)
        write(self.n_averaged, self.n_averaged + 1)


def update_bn(loader: Iterable[Any], model: Any, device: Any = None) -> None:
    momenta = {layer: layer.momentum for layer in model.modules() if isinstance(layer, _BatchNorm)}
    for layer in momenta:
        layer.reset_running_stats()
        layer.momentum = None
    was_training = model.training
    model.train()
    with paddle.no_grad():
        for batch in loader if momenta else ():
            input = batch[0] if isinstance(batch, list | tuple) else batch
            model(input if device is None else input.to(place(device)))
    for layer, momentum in momenta.items():
        layer.momentum = momentum
    model.train(was_training)
