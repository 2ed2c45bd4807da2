"""`porter` and `python -m porter`."""

import gc
import sys


def run() -> None:
    """Run the command and exit with its status."""
    # Syntax trees are many small objects that die together, and the default thresholds scan them again and again.
    gc.set_threshold(200_000, 5, 5)
    try:
        from .cli import main

        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    run()
