"""The commands that act on a case as a whole."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QMenu

from caselight.cases.document import Step
from caselight.review.demo import MENU_TITLES
from caselight.ui.commands import Command
from caselight.ui.opener import Opener
from caselight.ui.shell.preferences import recent_cases
from caselight.ui.shell.reporting import export_report
from caselight.ui.widgets import literal
from caselight.ui.workbench import Workbench


def case_commands(workbench: Workbench, opener: Opener) -> list[list[Command]]:
    """In the groups that the menus set apart."""

    def is_open() -> bool:
        return workbench.document is not None

    def past() -> Sequence[Step]:
        return workbench.document.past if workbench.document else ()

    def future() -> Sequence[Step]:
        return workbench.document.future if workbench.document else ()

    def titled(verb: str, steps: Sequence[Step]) -> str:
        return f"{verb} {steps[-1].label}" if steps else verb

    opening = [
        Command("Open a folder…", opener.choose_folder, "File", "Ctrl+O"),
        Command("Open a case or files…", opener.choose_files, "File", "Ctrl+Shift+O"),
        *(
            Command(title, partial(opener.open_demo, name), "File/Open a demo")
            for name, title in MENU_TITLES.items()
        ),
    ]
    keeping = [
        Command("Save as…", opener.save_as, "File", "Ctrl+Shift+S", enabled=is_open),
        Command("Close the case", opener.close_case, "File", "Ctrl+W", enabled=is_open),
    ]
    reporting = [
        Command(title, partial(export_report, workbench, anonymous), "File", keys, enabled=is_open)
        for title, anonymous, keys in (
            ("Write a report…", False, "Ctrl+P"),
            ("Write an anonymous report…", True, "Ctrl+Shift+P"),
        )
    ]
    history = [
        Command(
            "Undo",
            workbench.undo,
            "Edit",
            "Ctrl+Z",
            enabled=past,
            current_title=lambda: titled("Undo", past()),
        ),
        Command(
            "Redo",
            workbench.redo,
            "Edit",
            "Ctrl+Shift+Z",
            enabled=future,
            current_title=lambda: titled("Redo", future()),
        ),
    ]
    return [opening, keeping, reporting, history]


def add_recent_cases(menu: QMenu, before: QMenu, opener: Opener) -> None:
    recent = QMenu("Open a recent case", menu)

    def fill() -> None:
        recent.clear()
        for path in recent_cases():
            recent.addAction(literal(path.stem), partial(opener.open_paths, [path]))
        recent.setEnabled(not recent.isEmpty())

    menu.insertMenu(before.menuAction(), recent)
    menu.aboutToShow.connect(fill)
