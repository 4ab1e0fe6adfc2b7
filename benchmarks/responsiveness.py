"""A newcomer's first start: how soon each step shows, and the longest the window stands still.

Nothing is cached but the encoder's download. Numba compiles afresh, as after an install.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

STARTED = time.perf_counter()
sys.path.append(str(Path(__file__).parents[1]))


def main():
    from heartbeat import Heartbeat
    from PySide6.QtCore import QPointF

    from caselight.ui.application import prepare_application
    from tests.display import ensure_display
    from tests.user import User

    ensure_display()
    prepare_application()
    user, beat = User(), Heartbeat()
    panes, risk = user.window.workspace.panes, user.panel("Risk")

    def shows_images():
        contents = [pane.content for _, pane in panes.filled]
        return len(contents) == 4 and all(c and c.shown.pet and not c.message for c in contents)

    def score(name):
        return risk.scores[name].values if name in risk.scores else {}

    with beat.step("Start to the demo on screen", since=STARTED):
        user.click_button("Open the demo")
        user.wait_until(shows_images)
    with beat.step("Two registrations, measurements and a score"):
        user.settle()
    with beat.step("First radiomics, three time points"):
        user.panel("Radiomics")
        user.settle()
    user.panel("Measurements")
    user.press("B")
    pane, before = user.pane(), score("serial-pet")
    start = pane.screen_position(user.workbench.structure.region.centroid_mm)
    with beat.step("A stroke, from its press to its score"):
        user.drag(pane, [start, start + QPointF(30, 0)])
        user.wait_until(lambda: score("serial-pet") not in ({}, before))
    with beat.step("The prostate demo, with its slides scored"):
        user.window.opener.open_demo("prostate")
        user.wait_until(lambda: user.case.slides)
        user.panel("Slides")
        user.settle()
    with beat.step("The Cohort workspace"):
        user.panel("Cohort")
        user.settle()
    user.leave()
    print("| Step | Takes | Longest pause |\n|---|---|---|")
    for name, (took, longest) in beat.steps.items():
        print(f"| {name} | {took:.2f} s | {1000 * longest:.0f} ms |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"CASELIGHT_HOME": home, "NUMBA_CACHE_DIR": home}
        main()
