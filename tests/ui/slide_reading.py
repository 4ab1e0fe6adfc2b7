"""Slides of known content, and a stand-in encoder under which darker tissue scores higher."""

import threading

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QApplication

from caselight.pathology.bag import Tile
from caselight.pathology.mil import AttentionModel
from caselight_plugins.morphology.model import Morphology
from tests.pathology.made_slides import glass, tissue, write_slide

SIZE = 172
"""A tile's side at one micron per pixel."""


def made_slide(path, strengths, seed=0, mpp=1.0):
    """Five by four tiles of pale tissue on glass, with some (column, row) stained more or less."""
    pixels = glass(6 * SIZE, 7 * SIZE)
    for column in range(1, 6):
        for row in range(1, 5):
            strength = strengths.get((column, row), 0.5 + (column + 5 * row) / 400)
            square = np.s_[row * SIZE : (row + 1) * SIZE, column * SIZE : (column + 1) * SIZE]
            pixels[square] = tissue(SIZE, SIZE, seed, strength)
    return write_slide(path, pixels, mpp, tile=(256, 256))


def tile_at(slide, column, row):
    return Tile(slide.id, column * SIZE, row * SIZE, SIZE)


class Darkness:
    """Counts the tiles that it encodes, and can be held after its first batch."""

    batch_size = 10

    def __init__(self, monkeypatch):
        self.encoded = 0
        self.may_go_on = threading.Event()
        self.may_go_on.set()
        source = Morphology().inputs[0].source
        one, zero = np.ones((1, 1), np.float32), np.zeros((1, 1), np.float32)
        weights = {"centre": 75 * one[0], "scale": 20 * one[0], "head": one, "bias": zero[0, 0]}
        weights |= {"tanh": zero, "gate": zero, "weigh": zero[0], "lean": one[0, 0]}
        model = AttentionModel(source.encoder, source.tiling, weights)
        monkeypatch.setattr(Morphology, "network", property(lambda _: model))
        monkeypatch.setattr("caselight.pathology.network.load_network", lambda *_: self)
        monkeypatch.setenv("CASELIGHT_THREADS", "1")

    def __call__(self, pixels):
        if self.encoded:
            assert self.may_go_on.wait(120)
        self.encoded += len(pixels)
        return 255 - pixels.mean((1, 2, 3), dtype=np.float32)[:, None]


def on_screen(pane, x, y):
    return pane.world_to_screen.map(QPointF(x, y))


def seen(user, widget):
    """The widget's RGB pixels as they are on the screen."""
    user.pause(0.1)
    corner = widget.mapToGlobal(widget.rect().topLeft())
    grabbed = widget.screen().grabWindow(0, corner.x(), corner.y(), widget.width(), widget.height())
    image = grabbed.toImage()
    pixels = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), image.width(), 4)
    return pixels[..., 2::-1].astype(int)


def click_patch(user, gallery, place):
    user.click(gallery.viewport(), gallery.visualItemRect(gallery.item(place)).center())
    user.settle()


def answer_with(user, text):
    """Type into the next dialog, and accept it."""

    def answer(_):
        user.press("Ctrl+A")
        user.type(str(text))
        user.press("Return")

    user.when_asked(answer)


def install_from(user, folder):
    """In the open Encoders dialog, which is then closed. Returns what it said."""
    user.settle()
    dialog = QApplication.activeModalWidget()
    user.focus(dialog)
    install = user.button("Install from a folder…", dialog)
    install.pressed.connect(lambda: answer_with(user, folder))
    user.click(install)
    user.settle()
    said = dialog.message.text()
    user.screenshot("slides-encoders")
    user.click_button("Close", dialog)
    user.focus()
    return said


def set_diagnosis(user, diagnosis):
    user.click(user.panel("Risk").diagnosis)
    user.choose(diagnosis)
    user.focus()
