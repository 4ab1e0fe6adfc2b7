"""Starting the window, and what happens to an error that nothing expected."""

import logging
import signal
import sys
import traceback
from collections.abc import Sequence
from logging.handlers import RotatingFileHandler
from pathlib import Path
from types import TracebackType
from typing import Any

from PySide6 import QtCore, QtGui, QtWidgets
from PySide6.QtCore import QCoreApplication, Qt, QTimer
from PySide6.QtWidgets import QApplication

from caselight.runtime.errors import CaselightError
from caselight.runtime.files import own_folder
from caselight.ui.canvas.drawer import napari_draws
from caselight.ui.canvas.napari_view import PRELOAD
from caselight.ui.main_window import MainWindow
from caselight.ui.theme import apply_theme


def prepare_application() -> QApplication:
    # Python's 5 ms default would make each of a frame's many Qt calls wait on a busy worker.
    sys.setswitchinterval(0.0003)
    application = QApplication.instance()
    if not isinstance(application, QApplication):
        _make_qt_classes()
        # Several napari canvases share their shaders only if this is set first.
        QCoreApplication.setAttribute(Qt.ApplicationAttribute.AA_ShareOpenGLContexts)
        application = QApplication(["caselight"])
        application.setApplicationName("Caselight")
        apply_theme(application)
    return application


def _make_qt_classes() -> None:
    """PySide makes each class on first use, and another thread that meets it half made crashes.

    Importing pyqtgraph or napari, which a worker does, uses them all.
    """
    for module in (QtCore, QtGui, QtWidgets):
        for name in dir(module):
            getattr(module, name)


def run_window(paths: Sequence[Path], demo: bool = False) -> int:
    application = prepare_application()
    window = MainWindow()
    _report_errors_in(window)
    signal.signal(signal.SIGINT, lambda *_: window.close())
    window.show()
    if napari_draws():
        window.workbench.jobs.submit(PRELOAD.title, PRELOAD.run, lambda _: None)
    QTimer.singleShot(
        0, window.opener.open_demo if demo else lambda: window.opener.open_paths(paths)
    )
    return application.exec()


class NamelessFormatter(logging.Formatter):
    """Leaves out an error's message, whose paths and values can name the patient."""

    def format(self, record: logging.LogRecord) -> str:
        record.exc_text = None  # Another handler may have left the full text there.
        return super().format(record)

    def formatException(self, ei: Any) -> str:
        kind, _, trace = ei
        return "".join([*traceback.format_tb(trace), kind.__name__])


def _report_errors_in(window: MainWindow) -> None:
    log_file = own_folder("log") / "caselight.log"
    log = logging.getLogger("caselight")
    handler = RotatingFileHandler(log_file, maxBytes=2**20, backupCount=1, encoding="utf-8")
    handler.setFormatter(NamelessFormatter())
    log.addHandler(handler)

    def report(
        kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        if isinstance(error, CaselightError):
            window.workbench.complain(str(error))
            return
        log.error("Unexpected error", exc_info=(kind, error, trace))
        window.workbench.complain(
            f"Something unexpected went wrong ({kind.__name__}). The case is as it was last saved. "
            f"The details are in {log_file}."
        )

    sys.excepthook = report
