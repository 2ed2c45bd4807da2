"""Finds autocast and loss scaling that were asked for, and are off."""

import threading
from collections.abc import Callable
from inspect import signature
from typing import Any

import torch

from ..patching import around
from ..process import Process
from .kinds import Operator

_CAST = ("aten.mm", "aten.addmm", "aten.bmm", "aten.baddbmm", "aten.convolution", "aten.linear", "aten.matmul")
_ASKED = "_porter_asked"


class _Regions(threading.local):
    def __init__(self) -> None:
        self.open: list[Any] = []


class MixedPrecision:
    """torch turns either off where it doubts the device. Autocast may also be on, but for another device."""

    def __init__(self, process: Process) -> None:
        self._process = process
        self._regions = _Regions()
        self._seen: set[tuple[Any, ...]] = set()

    def start(self) -> None:
        """Step into both classes."""
        autocast, scaler = torch.amp.autocast, torch.amp.GradScaler
        self._positions = {
            kind: list(signature(kind.__init__).parameters).index("enabled") - 1 for kind in (autocast, scaler)
        }
        around(autocast, "__init__", self._make_autocast)
        around(autocast, "__enter__", self._enter)
        around(autocast, "__exit__", self._exit)
        around(scaler, "__init__", self._make_scaler)

    def saw(self, operator: Operator, device_type: str, dtype: Any) -> None:
        """Note in what dtype a product ran."""
        regions = self._regions.open
        if not regions or dtype in (None, torch.float64) or (dtype == torch.float32 and operator.name not in _CAST):
            return
        own = [region for region in regions if region.device == device_type]
        asking = own[-1:] or [region for region in regions if getattr(region, _ASKED, None)][-1:]
        for region in asking:
            if place := getattr(region, _ASKED, None):
                self._tell(region, place, device_type, is_cast=dtype != torch.float32)

    def _tell(self, region: Any, place: Any, used: str, is_cast: bool) -> None:
        key = place["path"], *place["span"], is_cast
        if key not in self._seen:
            self._seen.add(key)
            if is_cast:
                self._process.journal.write("withdrawn", rule="autocast-off", place=place)
            else:
                fields = {"asked": region.device, "used": used, "is_enabled": bool(region._enabled)}
                self._process.journal.write("finding", rule="autocast-off", place=place, **fields)

    def _is_asked(self, kind: type, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
        position = self._positions[kind]
        return bool(args[position] if len(args) > position else kwargs.get("enabled", True))

    def _make_autocast(self, make: Callable[..., None], region: Any, *args: Any, **kwargs: Any) -> None:
        make(region, *args, **kwargs)
        if self._is_asked(torch.amp.autocast, args, kwargs) and region.fast_dtype != torch.float32:
            setattr(region, _ASKED, self._process.places.here())

    def _enter(self, enter: Callable[..., Any], region: Any) -> Any:
        entered = enter(region)
        self._regions.open.append(region)
        return entered

    def _exit(self, leave: Callable[..., Any], region: Any, *args: Any) -> Any:
        del self._regions.open[-1:]
        return leave(region, *args)

    def _make_scaler(self, make: Callable[..., None], scaler: Any, *args: Any, **kwargs: Any) -> None:
        make(scaler, *args, **kwargs)
        if self._is_asked(torch.amp.GradScaler, args, kwargs) and not scaler.is_enabled():
            place = self._process.places.here()
            self._process.journal.write_once("finding", rule="loss-scaling-off", place=place, asked=scaler._device)
