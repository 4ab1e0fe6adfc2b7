"""The menu bar and the list of shortcuts, both built from the declared commands."""

from collections.abc import Iterable, Sequence

from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QDialog, QMenu, QMenuBar, QTreeWidget, QTreeWidgetItem, QWidget

from caselight.ui.commands import CommandAction
from caselight.ui.widgets import column

MENUS = ("File", "Edit", "View", "Contour", "Slide", "Study", "Help")
GESTURES = (
    ("Next slice (on a slide, zoom)", "Wheel, ↑ ↓"),
    ("Zoom", "Ctrl+wheel, right-drag"),
    ("Pan", "Middle-drag, Space+drag"),
    ("Move the crosshair; in the MIP, go to the hottest voxel", "Click"),
    ("Turn the MIP", "Wheel, drag"),
    ("Window and level (over PET alone, the upper SUV)", "Shift+drag"),
    ("Maximise or restore a pane", "Double-click"),
    ("Hide overlays", "Hold H"),
)


def fill_menu_bar(bar: QMenuBar, groups: Iterable[Sequence[CommandAction]]) -> dict[str, QMenu]:
    """Each group's commands stand between separators. Returns the menus by path."""
    menus = {name: bar.addMenu(f"&{name}") for name in MENUS}
    for group in groups:
        for menu in menus.values():
            menu.addSeparator()
        for action in group:
            if path := action.command.menu:
                if path not in menus:
                    parent, _, name = path.rpartition("/")
                    menus[path] = menus[parent].addMenu(name)
                menus[path].addAction(action)
    for menu in menus.values():
        menu.menuAction().setVisible(any(not action.isSeparator() for action in menu.actions()))
    return menus


def show_shortcuts(parent: QWidget, actions: Iterable[CommandAction]) -> None:
    keys = [
        (action.command.title, action.shortcut().toString(QKeySequence.SequenceFormat.NativeText))
        for action in actions
        if action.command.shortcut
    ]
    table = QTreeWidget()
    table.setRootIsDecorated(False)
    table.setHeaderLabels(["To", "Use"])
    table.addTopLevelItems([QTreeWidgetItem(list(line)) for line in (*GESTURES, *keys)])
    table.resizeColumnToContents(0)
    dialog = QDialog(parent)
    dialog.setWindowTitle("Shortcuts")
    dialog.setLayout(column(table, margin=8))
    dialog.resize(620, 600)
    dialog.finished.connect(dialog.deleteLater)
    dialog.show()
