"""Drives the real window with mouse and key events, delivered as the window system would."""

import os
import time
from pathlib import Path

from PySide6.QtCore import QEvent, QMimeData, QPoint, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QLabel, QMenu, QTabBar

from caselight.rendering.planes import Orientation
from caselight.ui.main_window import MainWindow

LEFT = Qt.MouseButton.LeftButton
PLAIN = Qt.KeyboardModifier.NoModifier


class User:
    def __init__(self, size=None):
        """The window is 1366 × 768, unless ``CASELIGHT_WINDOW`` says another, such as 1920x1080."""
        size = size or map(int, os.environ.get("CASELIGHT_WINDOW", "1366x768").split("x"))
        self.window = MainWindow()
        self.workbench = self.window.workbench
        self.window.resize(*size)
        self.window.move(0, 0)
        self.window.show()
        self.focus()

    def focus(self, window=None):
        window = window or self.window
        QTest.qWaitForWindowExposed(window)
        window.activateWindow()
        QTest.qWaitForWindowActive(window)

    def leave(self):
        self.workbench.jobs.cancel_all()
        self.window.close()
        self.window.deleteLater()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    @property
    def case(self):
        return self.workbench.case

    @property
    def notice(self):
        bar = self.window.notices
        return bar.message.text() if bar.isVisible() else ""

    def panel(self, title):
        """Bring a workspace or a docked panel to the front, as a click on its tab does."""
        panel = next(panel for panel in self.window.panels if panel.title == title)
        if panel in self.window.workspaces:
            self.click(self.window.header.switches[self.window.workspaces.index(panel)])
        for bar in self.window.findChildren(QTabBar):
            for index in range(bar.count()):
                if bar.isVisible() and bar.tabText(index) == title:
                    self.click(bar, bar.tabRect(index).center())
        self.pause()
        return panel

    def pane(self, orientation=Orientation.AXIAL, column=0):
        """A PET/CT pane on show. None is the MIP."""
        filled = self.window.workspaces[0].panes.filled
        return [pane for slot, pane in filled if slot.orientation == orientation][column]

    def pause(self, seconds=0.004):
        # Sleeping in Python, unlike QTest.qWait, lets the workers have the interpreter.
        QApplication.processEvents()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        time.sleep(seconds)
        QApplication.processEvents()

    def wait_until(self, condition, seconds=240):
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            assert time.monotonic() < deadline, f"Still waiting. Notice: {self.notice!r}"
            self.pause()
        return result

    def settle(self):
        """Wait until nothing is being computed or redrawn."""

        def is_quiet():
            due = any(panel.is_refresh_due for panel in self.window.panels)
            return not due and not self.workbench.jobs.running

        self.wait_until(lambda: all(self.pause() or is_quiet() for _ in range(3)))

    def drop(self, *paths):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        where, how = (
            QPointF(self.window.rect().center()),
            (Qt.DropAction.CopyAction, data, LEFT, PLAIN),
        )
        QApplication.sendEvent(self.window.windowHandle(), QDragEnterEvent(where, *how))
        QApplication.sendEvent(self.window.windowHandle(), QDropEvent(where, *how))
        self.pause()

    def click(self, widget, at=None, button=LEFT, modifiers=PLAIN):
        handle, position = _locate(widget, at)
        QTest.mouseMove(handle, position)
        QTest.mouseClick(handle, button, modifiers, position)
        self.pause()

    def double_click(self, widget, at=None):
        handle, position = _locate(widget, at)
        QTest.mouseDClick(handle, LEFT, PLAIN, position)
        self.pause()

    def hover(self, widget, at=None):
        QTest.mouseMove(*_locate(widget, at))
        self.pause()

    def drag(self, widget, points, button=LEFT, modifiers=PLAIN):
        (handle, start), *rest = (_locate(widget, point) for point in points)
        QTest.mouseMove(handle, start)
        QTest.mousePress(handle, button, modifiers, start)
        for _, position in rest:
            QTest.mouseMove(handle, position)
            self.pause(0)
        QTest.mouseRelease(handle, button, modifiers, rest[-1][1])
        self.pause()

    def wheel(self, widget, notches, at=None, modifiers=PLAIN):
        handle, position = _locate(widget, at)
        QTest.wheelEvent(handle, QPointF(position), QPoint(0, 120 * notches), QPoint(), modifiers)
        self.pause()

    def press(self, *keys):
        """Keys as a menu would name them: "B", "Ctrl+Z", "Return"."""
        for key in keys:
            combination = QKeySequence(key)[0]
            QTest.keyClick(self._keyboard(), combination.key(), combination.keyboardModifiers())
            self.pause()

    def type(self, text):
        for character in text:
            QTest.keyClick(self._keyboard(), character)
        self.pause()

    def button(self, text, within=None):
        buttons = (within or self.window).findChildren(QAbstractButton)
        return next(b for b in buttons if b.isVisible() and b.text().replace("&&", "&") == text)

    def click_button(self, text, within=None):
        self.click(self.button(text, within))

    def choose(self, *titles):
        """Click an entry of the open menu, through its submenus; or start from the menu bar."""
        for title in titles:
            menu = QApplication.activePopupWidget() or self.window.menuBar()
            action = next(a for a in menu.actions() if a.text().replace("&", "") == title)
            submenu = action.menu()
            self.click(menu, menu.actionGeometry(action).center())
            if isinstance(submenu, QMenu):
                self.wait_until(submenu.isVisible, seconds=10)

    def when_asked(self, answer):
        """Call ``answer(dialog)`` on the next modal dialog, which would block the test."""

        def poll():
            if dialog := QApplication.activeModalWidget():
                timer.stop()
                self.focus(dialog)
                try:
                    answer(dialog)
                except BaseException:
                    dialog.close()
                    raise
                finally:
                    QTimer.singleShot(0, self.window, self.window.activateWindow)

        timer = QTimer(self.window, interval=20, timeout=poll)
        timer.start()

    def text_in(self, widget):
        return "\n".join(label.text() for label in widget.findChildren(QLabel) if label.isVisible())

    def screenshot(self, name):
        """Saved as NAME.png in the folder that ``CASELIGHT_SCREENSHOTS`` names, if it is set."""
        if folder := os.environ.get("CASELIGHT_SCREENSHOTS"):
            self.pause(0.25)
            self.pause(0.05)
            Path(folder).mkdir(parents=True, exist_ok=True)
            area = self.window.geometry()
            picture = self.window.screen().grabWindow(0, *area.getRect())
            picture.save(str(Path(folder, f"{name}.png")))

    def _keyboard(self):
        # PySide drops a window handle along with the wrapper of the widget that gave it.
        self._target = QApplication.activePopupWidget() or QApplication.activeModalWidget()
        return (self._target or self.window).windowHandle()


def _locate(widget, at):
    assert widget.isVisible(), f"{widget} is not on screen"
    at = widget.rect().center() if at is None else QPointF(at).toPoint()
    return widget.window().windowHandle(), widget.mapTo(widget.window(), at)
