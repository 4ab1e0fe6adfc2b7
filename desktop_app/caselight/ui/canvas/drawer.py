"""Who draws the pictures: napari on a graphics card, or Qt where OpenGL is only emulated."""

import os
from functools import cache

from PySide6.QtGui import QOffscreenSurface, QOpenGLContext

from caselight.review.results import PendingError, Results
from caselight.ui.canvas.napari_view import PRELOAD

_GL_RENDERER = 0x1F01
_EMULATORS = ("llvmpipe", "softpipe", "swiftshader", "software", "gdi generic", "basic render")


def napari_draws() -> bool:
    """``CASELIGHT_CANVAS``, set to ``napari`` or ``qt``, overrules what the computer has."""
    chosen = os.environ.get("CASELIGHT_CANVAS")
    return chosen == "napari" if chosen else not _is_opengl_emulated()


def is_drawer_ready(results: Results, needs_napari: bool = False) -> bool:
    """Whether a canvas can be made now without waiting for napari to be imported."""
    try:
        if needs_napari or napari_draws():
            results.get(PRELOAD)
    except PendingError:
        return False
    return True


@cache
def _is_opengl_emulated() -> bool:
    context, surface = QOpenGLContext(), QOffscreenSurface()
    surface.create()
    if not (context.create() and context.makeCurrent(surface)):
        return True
    renderer = str(context.functions().glGetString(_GL_RENDERER)).lower()
    context.doneCurrent()
    return any(name in renderer for name in _EMULATORS)
