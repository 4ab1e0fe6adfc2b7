"""The command, cheap to import: what it needs is loaded by its job."""

from collections.abc import Callable
from importlib import import_module

from caselight.runtime.progress import Progress
from caselight.ui.canvas.napari_view import PRELOAD
from caselight.ui.commands import Command
from caselight.ui.panel import Workspace
from caselight.ui.workbench import Workbench
from caselight.ui.workspaces.petct.workspace import PetCtWorkspace
from caselight.ui.workspaces.slides.workspace import SlidesWorkspace


def napari_commands(workbench: Workbench, current: Callable[[], Workspace]) -> list[Command]:
    def has_view() -> bool:
        if isinstance(current(), SlidesWorkspace):
            return workbench.slide is not None
        return isinstance(current(), PetCtWorkspace) and workbench.time_point is not None

    def load(progress: Progress) -> None:
        PRELOAD.run(progress)
        import_module("caselight.ui.hand_over.sending")

    def hand_over(_: None) -> None:
        from caselight.ui.hand_over.sending import send_scans, send_slide

        if isinstance(workspace := current(), SlidesWorkspace):
            send_slide(workbench, workspace.stage.active)
        else:
            send_scans(workbench)

    def start() -> None:
        workbench.run("Opening in napari", load, hand_over)

    return [Command("Open in napari", start, "File", enabled=has_view)]
