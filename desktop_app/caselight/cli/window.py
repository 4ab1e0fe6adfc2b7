"""How a command opens the window."""

import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeAlias

RunWindow: TypeAlias = Callable[[Sequence[Path], bool], int]
"""Opens the paths, or the demo, and gives the exit status once the window has closed."""


def has_display() -> bool:
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))
