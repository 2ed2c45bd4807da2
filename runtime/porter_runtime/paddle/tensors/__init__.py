"""torch's tensor functions, methods and operators on Paddle."""

_MODULES = ("", ".linalg", ".fft", ".special", ".signal", ".signal.windows", ".masked", ".sparse", ".testing")

PROVIDERS: dict[str, tuple[str, ...]] = {f"torch{module}": ("tensors.catalog",) for module in _MODULES}
