"""What is being written when the user quits."""

from threading import Event

import pytest

from caselight.runtime.errors import InputError


@pytest.fixture
def export(user):
    """An export that runs until ``go`` is set, and then fails if ``fails`` is."""
    go, fails, written = Event(), Event(), []

    def write(progress):
        while not go.wait(0.005):
            progress.check()
        if fails.is_set():
            raise InputError("The disk is full.")

    user.workbench.run("Exporting contours", write, written.append, outlives_case=True)
    return go, fails, written


def quit_answering(user, answer):
    def reply(dialog):
        assert "Exporting contours" in dialog.text()
        user.screenshot("quitting")
        user.click_button(answer, dialog)

    user.focus()
    user.when_asked(reply)
    user.press("Ctrl+Q")


def test_quitting_waits_for_an_export(user, export):
    go, _, written = export
    for answer in ("Cancel", "Quit when it is done"):
        quit_answering(user, answer)
        assert user.window.isVisible()
    go.set()
    user.wait_until(lambda: not user.window.isVisible(), seconds=20)
    assert written


def test_an_export_that_fails_keeps_the_window_open_to_say_so(user, export):
    go, fails, _ = export
    quit_answering(user, "Quit when it is done")
    fails.set(), go.set()
    user.settle()
    assert user.window.isVisible() and user.notice == "The disk is full."


def test_an_export_is_stopped_when_the_user_says_so(user, export):
    quit_answering(user, "Stop it and quit")
    assert not user.window.isVisible() and not export[2]
