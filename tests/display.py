"""A screen for the tests. napari needs real OpenGL, so the offscreen platform will not do."""

import os
import subprocess

from caselight.cli.window import has_display


def ensure_display():
    """Use the user's own display or, where there is none, start a private Xvfb."""
    if has_display():
        return
    read, write = os.pipe()
    # With -terminate it ends by itself once Qt has let go of it, however this process ends.
    options = f"-displayfd {write} -screen 0 1920x1080x24 -nolisten tcp -terminate 5"
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    subprocess.Popen(["Xvfb", *options.split()], pass_fds=[write], **quiet)
    os.close(write)
    with os.fdopen(read) as announced:
        os.environ["DISPLAY"] = f":{announced.readline().strip()}"
    os.environ["QT_QPA_PLATFORM"] = "xcb"
