"""`porter` and `python -m porter`."""

import gc
import os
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
    # `python -m` puts the current folder first on the path, where the project's own json.py would be run.
    if sys.path[0] == os.getcwd():
        del sys.path[0]
    run()
