"""The menu bar, built from the declared commands."""

from collections.abc import Iterable, Sequence

from PySide6.QtWidgets import QMenu, QMenuBar

from caselight.ui.commands import CommandAction

MENUS = ("File", "Edit", "View", "Contour", "Slide", "Study", "Help")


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
                if action.command.starts_group:
                    menus[path].addSeparator()
                menus[path].addAction(action)
    for menu in menus.values():
        menu.menuAction().setVisible(any(not action.isSeparator() for action in menu.actions()))
    return menus
