"""`python -m porter_runtime` is `porter doctor`, for a machine that has only the runtime."""

from .doctor import main

if __name__ == "__main__":
    raise SystemExit(main())
