"""Two thousand seeded actions, switching and closing cases in mid-job among them."""

import gc
import logging
from collections import Counter

import numpy as np
import psutil
from PySide6.QtCore import QObject, QPoint, QPointF, Qt, QTimer
from PySide6.QtWidgets import QApplication

from caselight.cases.file import read_case, write_case
from caselight.review.building import Recipe, build_case
from caselight.review.results import Immediate
from caselight.review.scoring import score_case
from caselight.ui.canvas.canvas import Canvas
from tests.ui.studies import HOT_MM, write_study

ACTIONS = 2000
CHECK_EVERY = 250
KEYS = [*"BBEEPTTRVV12[],.WF", "Esc", "Return", "Up", "Down", "F5", "F6", "F7"]
HISTORY = ["Ctrl+Z", "Ctrl+Z", "Ctrl+Shift+Z"]
PANELS = ["Case", "Clinical", "Registration", "Measurements", "Radiomics"]
CLINICAL = {"age": "67", "psa": "12", "biopsy_grade_group": "3", "clinical_stage": "T2b"}


def make_cases(folder):
    for day in ("20240301", "20240601"):
        write_study(folder / "images" / day, day)
    for diagnosis, values in (("anal", {}), ("prostate", CLINICAL)):
        recipe = Recipe({"diagnosis": diagnosis, **values}, ("Pre", "Post"), register=False)
        write_case(build_case([folder / "images"], recipe).case, folder / f"{diagnosis}.caselight")
    return sorted(folder.glob("*.caselight"))


class Fidget:
    def __init__(self, user, paths):
        self.user, self.paths, self.random = user, paths, np.random.default_rng(11)

    def act(self):
        weights = {
            self.key: 30,
            self.stroke: 16,
            self.click_lesion: 10,
            self.wheel: 12,
            self.history: 12,
            self.tab: 7,
            self.type_age: 6,
            self.register: 1,
            self.switch_case: 1.5,
            self.close_case: 0.5,
        }
        if not self.user.workbench.document:
            return self.switch_case()
        shares = np.array([*weights.values()]) / sum(weights.values())
        return self.random.choice([*weights], p=shares)()

    def pick(self, options):
        return options[self.random.integers(len(options))]

    def panes(self):
        return [pane for pane in self.user.window.findChildren(Canvas) if pane.isVisible()]

    def key(self):
        self.user.press(self.pick(KEYS))

    def history(self):
        self.user.press(self.pick(HISTORY))

    def stroke(self):
        if panes := self.panes():
            pane = self.pick(panes)
            spots = self.random.uniform(0.1, 0.9, (3, 2)) * pane.size().toTuple()
            button = self.pick([Qt.MouseButton.LeftButton] * 5 + [Qt.MouseButton.RightButton])
            self.user.drag(pane, [QPointF(*spot) for spot in spots], button)

    def click_lesion(self):
        if panes := [pane for pane in self.panes() if getattr(pane, "plane", None)]:
            pane = self.pick(panes)
            if pane.rect().contains((spot := pane.screen_position(HOT_MM)).toPoint()):
                self.user.click(pane, spot)

    def wheel(self):
        if panes := self.panes():
            self.user.wheel(self.pick(panes), self.pick([-3, -1, 1, 3]))

    def tab(self):
        self.user.panel(self.pick(PANELS))

    def type_age(self):
        editor = self.user.panel("Clinical").rows["age"].editor
        if not editor.visibleRegion().isEmpty():
            self.user.click(editor, QPoint(5, 8))
            self.user.press("Ctrl+A")
            self.user.type(self.pick(["48", "71,5", "800", "x"]))
            editor.clearFocus()

    def register(self):
        start = self.user.panel("Registration").start
        if start.isVisible():
            self.user.click(start)

    def switch_case(self):
        self.user.drop(self.pick(self.paths))

    def close_case(self):
        self.user.press("Ctrl+W")


def footprint(user):
    gc.collect()
    objects = Counter(type(child).__name__ for child in user.window.findChildren(QObject))
    return psutil.Process().memory_info().rss, objects


def test_random_actions_raise_nothing_leave_no_stale_score_and_leak_nothing(user, tmp_path, caplog):
    fidget, footprints, scored = Fidget(user, make_cases(tmp_path)), [], 0
    dismiss = QTimer(user.window, interval=50)
    dismiss.timeout.connect(lambda: (modal := QApplication.activeModalWidget()) and modal.close())
    dismiss.start()
    for _ in range(ACTIONS // CHECK_EVERY):
        for _ in range(CHECK_EVERY):
            fidget.act()
        for path in fidget.paths:
            user.drop(path)
            user.settle()
            assert read_case(path) == user.case
            fresh = {score.model.id: score.values for score in score_case(user.case, Immediate())}
            shown = {name: score.values for name, score in user.panel("Risk").scores.items()}
            assert shown == {name: fresh[name] for name in shown}
            scored += any(shown.values())
        footprints.append(footprint(user))
    assert scored and any(read_case(path).structures for path in fidget.paths)
    assert not [record for record in caplog.records if record.levelno >= logging.ERROR]
    (early_bytes, early_objects), (late_bytes, late_objects) = footprints[3], footprints[-1]
    assert late_bytes - early_bytes < 100e6
    assert (late_objects - early_objects).total() < 200
