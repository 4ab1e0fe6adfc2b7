"""The installed program in a process of its own, driven through the X server."""

import os
import shutil
import subprocess
import sys

import pytest

from caselight.cases.file import read_case


@pytest.mark.skipif(not shutil.which("xdotool"), reason="xdotool is not installed")
def test_the_demo_opens_offline_takes_real_input_and_exits_cleanly(user, tmp_path):
    user.window.hide()
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "no-models")}
    environment = os.environ | offline | {"CASELIGHT_HOME": str(tmp_path)}
    program = subprocess.Popen([sys.executable, "-m", "caselight", "demo"], env=environment)
    path = tmp_path / "data" / "demo" / "anal.caselight"

    def xdotool(*words):
        ran = subprocess.run(["xdotool", *map(str, words)], capture_output=True, text=True)
        assert program.poll() is None or "ctrl+q" in words
        return ran.stdout.split()

    def tumour_ml():
        return read_case(path).structures[0].region.volume_ml

    try:
        search = "search", "--onlyvisible", "--name", r"^anal \(Synthetic\) .* Caselight$"
        (window,) = user.wait_until(lambda: xdotool(*search))
        user.wait_until(lambda: user.pause(0.2) or len(read_case(path).alignments) == 2)
        drawn_ml = tumour_ml()
        xdotool("windowsize", "--sync", window, 1366, 768, "windowfocus", "--sync", window)

        def paint():
            start = "mousemove", "--window", window, 400, 290
            xdotool(*start, "key", "b", "mousedown", 1, "mousemove_relative", 30, 0, "mouseup", 1)
            user.pause(0.5)
            return tumour_ml() > drawn_ml

        user.wait_until(paint)
        xdotool("key", "ctrl+q")
        assert program.wait(120) == 0
    finally:
        program.kill()
    assert not (tmp_path / "log" / "caselight.log").read_text()
