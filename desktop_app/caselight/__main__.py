"""The program's entry point, which joins the command line to the window."""

import atexit
import gc
from collections.abc import Sequence
from pathlib import Path

from caselight.cli import app


def main() -> None:
    atexit.register(gc.freeze)  # Or Python sweeps up the libraries' objects for half a second.
    app.main(run_window=_run_window)


def _run_window(paths: Sequence[Path], demo: bool) -> int:
    from caselight.ui.application import run_window

    return run_window(paths, demo)


if __name__ == "__main__":
    main()
