import torch

from .._native import accelerator
from ._utils import _get_musa_device_index
from .device import current_device, set_device

__all__ = [
    "Event",
    "ExternalStream",
    "Stream",
    "StreamContext",
    "current_stream",
    "default_stream",
    "set_stream",
    "stream",
]

_HANDLE_BASE = 0x1000


def _card(device):
    return torch.device("musa", _get_musa_device_index(device, optional=True))


class Stream(torch.Stream):
    def __new__(cls, device=None, priority=0, **kwargs):
        return super().__new__(cls, **kwargs) if kwargs else super().__new__(cls, _card(device), priority=priority)

    @property
    def musa_stream(self):
        return _HANDLE_BASE + self.stream_id

    def wait_event(self, event):
        event.wait(self)

    def record_event(self, event=None):
        event = event or Event()
        event.record(self)
        return event


def _existing(cls, stream_id, device):
    current = accelerator.current_stream(_card(device))
    stream_id = current.stream_id if stream_id is None else stream_id
    return Stream.__new__(cls, stream_id=stream_id, device_index=current.device_index, device_type=current.device_type)


class ExternalStream(Stream):
    def __new__(cls, stream_ptr, device=None, **kwargs):
        return _existing(cls, stream_ptr - _HANDLE_BASE, device)


class Event:
    def __new__(cls, enable_timing=False, blocking=False, interprocess=False):
        event = super().__new__(cls)
        event._event = torch.Event("musa", enable_timing=enable_timing)
        return event

    @property
    def musa_event(self):
        return self._event.event_id

    def record(self, stream=None):
        self._event.record(stream or current_stream())

    def wait(self, stream=None):
        self._event.wait(stream or current_stream())

    def query(self):
        return self._event.query()

    def synchronize(self):
        self._event.synchronize()

    def elapsed_time(self, end_event):
        return self._event.elapsed_time(end_event._event)


class StreamContext:
    def __init__(self, stream):
        self.stream = stream

    def __enter__(self):
        if self.stream is not None:
            self.before = current_device(), current_stream(self.stream.device)
            set_stream(self.stream)

    def __exit__(self, *error):
        if self.stream is not None:
            set_stream(self.before[1])
            set_device(self.before[0])


def stream(stream):
    return StreamContext(stream)


def set_stream(stream):
    if stream is not None:
        accelerator.set_stream(stream)


def current_stream(device=None):
    return _existing(Stream, None, device)


def default_stream(device=None):
    return _existing(Stream, 0, device)
