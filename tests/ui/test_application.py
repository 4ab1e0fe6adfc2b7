import os
import subprocess
import sys

UNMADE = """
from PySide6 import QtCore, QtGui, QtWidgets
from caselight.ui.application import prepare_application

prepare_application()
print([name for m in (QtCore, QtGui, QtWidgets) for name in dir(m) if name not in vars(m)])
"""


def test_no_qt_class_is_left_for_a_worker_to_make():
    """In a new process, since importing pyqtgraph makes them all."""
    hidden = os.environ | {"QT_QPA_PLATFORM": "offscreen"}
    unmade = subprocess.check_output([sys.executable, "-c", UNMADE], env=hidden, text=True)
    assert unmade.strip() == "[]"
