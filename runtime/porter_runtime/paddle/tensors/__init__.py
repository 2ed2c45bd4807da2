"""torch's tensor functions on Paddle."""

PROVIDERS: dict[str, tuple[str, ...]] = {}
