"""Reads syntax that is newer than the running Python."""


def masked(data: bytes) -> bytes | None:
    """Older source with every expression at the same offset, or None."""
    return None
