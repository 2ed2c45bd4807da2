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

        status = main()
    except KeyboardInterrupt:
        status = 130
    # Collecting every module's objects at exit would take a tenth of a hook's time.
    gc.freeze()
    sys.exit(status)


if __name__ == "__main__":
    # `python -m` puts the current folder first on the path, where the project's own json.py would be run.
    if sys.path[0] == os.getcwd():
        del sys.path[0]
    run()
