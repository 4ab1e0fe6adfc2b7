"""Working the Cohort workspace's forms with the mouse and keys."""

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication, QScrollArea


def scroll_to(user, widget):
    parent = widget
    while parent := parent.parentWidget():
        if isinstance(parent, QScrollArea):
            parent.ensureWidgetVisible(widget)
    user.pause()


def step(user, title):
    cohort = user.panel("Cohort")
    user.settle()
    place = next(n for n in range(cohort.tabs.count()) if cohort.tabs.tabText(n) == title)
    user.click(cohort.tabs, cohort.tabs.tabRect(place).center())
    user.settle()
    return cohort.page


def fill(user, line, text):
    scroll_to(user, line)
    user.click(line)
    user.press("Ctrl+A", "Backspace")
    user.type(text)


def pick(user, picker, name):
    fill(user, picker.line, name)
    if QApplication.activePopupWidget():
        user.press("Escape")
    user.press("Tab")
    assert picker.chosen == name


def select(user, box, text):
    scroll_to(user, box)
    user.click(box)
    steps = box.findText(text) - box.currentIndex()
    user.press(*["Down" if steps > 0 else "Up"] * abs(steps), "Return")
    assert box.currentText() == text


def tick(user, columns, *names):
    for name in names:
        fill(user, columns.search, name)
        scroll_to(user, columns.items)
        (item,) = columns.items.findItems(name, Qt.MatchFlag.MatchExactly)
        columns.items.scrollToItem(item)
        user.click(columns.items.viewport(), columns.items.visualItemRect(item).center())
    assert columns.chosen[-len(names) :] == names


def run(user, page):
    """The exhibits, or else the step's message."""
    user.click(page.start)
    user.settle()
    return page.view.exhibits if page.view.isVisible() else page.message.text()


def point(plot, patient):
    """Where to click for this patient."""
    return plot.view.chart.viewport(), plot.view.points.pixel_of(patient)


def surround(user, plot, patients):
    places = [plot.view.points.pixel_of(patient) for patient in patients]
    xs, ys = [p.x() for p in places], [p.y() for p in places]
    corners = QPoint(min(xs) - 3, min(ys) - 3), QPoint(max(xs) + 3, max(ys) + 3)
    user.drag(plot.view.chart.viewport(), [corners[0], (corners[0] + corners[1]) / 2, corners[1]])
    user.settle()
