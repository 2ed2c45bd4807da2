"""What decides how one file is ported."""

from typing import NamedTuple


class Options(NamedTuple):
    """The settings that can change a result. They are part of the cache's key."""

    target: str = "portable"
    select: tuple[str, ...] = ()
    """Rule or family names. Empty means every rule of the target."""
    ignore: tuple[str, ...] = ()
    unsafe_fixes: bool = False
    runtime_module: str = "porter_runtime"
