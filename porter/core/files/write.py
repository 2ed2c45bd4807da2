"""Writes a file so that it is wholly old or wholly new, whatever fails."""

import os
import shutil
import signal
import stat
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from ..errors import FileError
from ..findings import REMOVED


def replace_file(path: str, old: bytes | None, new: bytes) -> None:
    """Put `new` in place of `old`, which is None for a file that did not exist. Mode, owner and links survive.

    `REMOVED` removes the file, or the link and not what it points to.
    """
    path = path if new is REMOVED else os.path.realpath(path)
    try:
        with _locked(os.path.dirname(path), create=old is None), uninterrupted():
            if new is REMOVED:
                _remove(path, old)
            elif _is_still(path, old, new):
                _replace(path, old, new)
    except OSError as error:
        raise FileError(f"cannot be written, and is as it was: {error.strerror}") from error


def spare_of(path: str) -> str:
    """Where a file's next content is written. The name is fixed, so the next run removes what a killed one left."""
    folder, name = os.path.split(path)
    return os.path.join(folder, f".porter-{zlib.crc32(os.fsencode(name)):08x}.tmp")


def _remove(path: str, old: bytes | None) -> None:
    if os.path.exists(path) and _is_still(path, old, b""):
        os.unlink(path)


def _is_still(path: str, old: bytes | None, new: bytes) -> bool:
    """Whether the file is as it was read. False if another run has ported it since."""
    try:
        with open(path, "rb", buffering=0) as stream:
            current = stream.read()
    except FileNotFoundError:
        current = None
    if current not in (old, new):
        raise FileError("changed while Porter ran, and was left; run Porter again")
    return current != new


def _replace(path: str, old: bytes | None, new: bytes) -> None:
    status = os.stat(path) if old is not None else None
    # root may write anything, so the mode is asked too.
    if status and not (status.st_mode & 0o222 and os.access(path, os.W_OK)):
        raise FileError("is read-only, and was left")
    spare = spare_of(path)
    with suppress(FileNotFoundError):
        os.unlink(spare)
    try:
        with open(spare, "xb", buffering=0) as stream:
            if status:
                _copy_metadata(path, spare, status)
            _write_all(stream, new)
        if not _is_still(path, old, new):
            return
        if status and old is not None and status.st_nlink > 1:
            _overwrite(path, old, new)
        else:
            os.replace(spare, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(spare)


def _copy_metadata(path: str, spare: str, status: os.stat_result) -> None:
    if hasattr(os, "chown"):
        with suppress(PermissionError):
            os.chown(spare, status.st_uid, status.st_gid)
    with suppress(OSError):
        shutil.copystat(path, spare)
    os.chmod(spare, stat.S_IMODE(status.st_mode))


def _overwrite(path: str, old: bytes, new: bytes) -> None:
    """A rename would part a file from its hard links. The spare copy holds the new text until this is done."""
    with open(path, "r+b", buffering=0) as stream:
        try:
            _write_all(stream, new)
        except OSError:
            stream.seek(0)
            _write_all(stream, old)
            raise


def _write_all(stream: BinaryIO, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[stream.write(rest) :]
    stream.truncate()
    os.fsync(stream.fileno())


@contextmanager
def _locked(folder: str, create: bool) -> Iterator[None]:
    """Keep other runs of Porter out of a folder."""
    if create:
        os.makedirs(folder, exist_ok=True)
    if sys.platform == "win32":
        yield
        return
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # Some network file systems have no locks.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C and polite kills back, also from the processes that are started meanwhile."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
