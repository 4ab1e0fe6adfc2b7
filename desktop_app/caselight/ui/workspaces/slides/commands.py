"""The Slide menu, its keys and its toolbar."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from caselight.ui.commands import Command
from caselight.ui.workbench import Workbench
from caselight.ui.workspaces.slides import feature_files, files
from caselight.ui.workspaces.slides.encoders import EncoderDialog
from caselight.ui.workspaces.slides.pane import SlidePane
from caselight.ui.workspaces.slides.verdicts import TAG_KEYS
from caselight.ui.workspaces.slides.view import Overlay, Tool

if TYPE_CHECKING:
    from caselight.ui.workspaces.slides.workspace import SlidesWorkspace

MAGNIFICATIONS = (2, 5, 10, 20, 40)
TOOL_KEYS = {
    Tool.POINTER: ("Esc", "pointer"),
    Tool.RULER: ("R", "ruler"),
    Tool.OUTLINE: ("P", "polygon"),
    Tool.RECTANGLE: ("B", "rectangle"),
}
FINE_TURN_DEGREES = 15


def declare_commands(workspace: "SlidesWorkspace") -> None:
    for group in (_tools(workspace), _magnifications(workspace), _turns(workspace)):
        for command in group:
            action = workspace.offer(command)
            if command.icon or command.menu.endswith("Magnification"):
                workspace.toolbar.addAction(action)
        workspace.toolbar.addSeparator()
    for first, *rest in (_browsing(workspace), _reviewing(workspace), _files(workspace)):
        for command in (replace(first, starts_group=True), *rest):
            workspace.offer(command)


def _tools(workspace: "SlidesWorkspace") -> list[Command]:
    view, stage = workspace.view, workspace.stage

    def take(tool: Tool) -> None:
        view.change(tool=tool)
        for pane in stage.shown:
            pane.abandon_sketch()

    def is_in_hand(tool: Tool) -> bool:
        return view.look.tool is tool

    return [
        Command(
            tool, partial(take, tool), "Slide/Tool", key, icon, checked=partial(is_in_hand, tool)
        )
        for tool, (key, icon) in TOOL_KEYS.items()
    ]


def _magnifications(workspace: "SlidesWorkspace") -> list[Command]:
    stage, menu = workspace.stage, "Slide/Magnification"

    def fit() -> None:
        for pane in stage.shown:
            pane.fit_slide()

    def magnify(power: float) -> None:
        if pane := stage.active:
            pane.magnify(power)

    def has_scale() -> object:
        return stage.active and stage.active.magnification

    powers = (
        Command(f"{n}×", partial(magnify, n), menu, enabled=has_scale) for n in MAGNIFICATIONS
    )
    return [Command("Fit", fit, menu, "F", enabled=lambda: stage.active), *powers]


def _turns(workspace: "SlidesWorkspace") -> list[Command]:
    def turning(title: str, key: str, to: Callable[[SlidePane], float], icon: str = "") -> Command:
        def turn() -> None:
            if pane := workspace.stage.active:
                pane.turn_to(to(pane))

        return Command(title, turn, "Slide/Rotate", key, icon, lambda: workspace.stage.active)

    fine = FINE_TURN_DEGREES
    return [
        turning("Rotate left", "[", lambda pane: pane.degrees - 90, "rotate-left"),
        turning("Rotate right", "]", lambda pane: pane.degrees + 90, "rotate-right"),
        turning(f"Rotate {fine}° left", ",", lambda pane: pane.degrees - fine),
        turning(f"Rotate {fine}° right", ".", lambda pane: pane.degrees + fine),
        turning("Upright", "U", lambda _: 0),
    ]


def _browsing(workspace: "SlidesWorkspace") -> list[Command]:
    workbench, view = workspace.workbench, workspace.view

    def step_slide(by: int) -> None:
        if slide := workbench.slide:
            slides = workbench.case.slides
            workspace.reveal(slides[(slides.index(slide) + by) % len(slides)])

    def next_map() -> None:
        overlays = list(Overlay)
        view.change(overlay=overlays[(overlays.index(view.look.overlay) + 1) % len(overlays)])

    def has_several() -> bool:
        return len(workbench.case.slides) > 1

    return [
        Command("Previous slide", partial(step_slide, -1), "Slide", "PgUp", enabled=has_several),
        Command("Next slide", partial(step_slide, 1), "Slide", "PgDown", enabled=has_several),
        Command(
            "Move both slides together",
            lambda: view.change(is_linked=not view.look.is_linked),
            "Slide",
            "L",
            enabled=has_several,
            checked=lambda: view.look.is_linked,
        ),
        Command("Next map", next_map, "Slide", "M", enabled=lambda: not view.look.is_blinded),
    ]


def _reviewing(workspace: "SlidesWorkspace") -> list[Command]:
    view, verdicts, gallery = workspace.view, workspace.verdicts, workspace.bar.gallery

    def step(by: int) -> None:
        gallery.step(by, view.look.patch)

    def tag_title(place: int) -> str:
        return view.look.tags[place] if place < len(view.look.tags) else "(no tag)"

    def can_tag(place: int) -> bool:
        return verdicts.patch is not None and place < len(view.look.tags)

    tags = (
        Command(
            f"Tag {place + 1} of the list",
            partial(verdicts.tag, place),
            "Slide/Tag",
            str(place + 1),
            enabled=partial(can_tag, place),
            current_title=partial(tag_title, place),
        )
        for place in range(TAG_KEYS)
    )
    return [
        Command("Previous patch", partial(step, -1), "Slide", "Left", "", lambda: gallery.entries),
        Command("Next patch", partial(step, 1), "Slide", "Right", "", lambda: gallery.entries),
        *tags,
        Command("Edit the tags…", verdicts.edit_tags, "Slide/Tag"),
        Command("Write a note", view.note_wanted.emit, "Slide", "N", "", lambda: verdicts.patch),
        Command(
            "Find similar patches", verdicts.find_similar, "Slide", "S", "", verdicts.can_search
        ),
        Command("Exclude…", verdicts.exclude, "Slide", "X", "", lambda: verdicts.excludable),
        Command(
            "Include the region", verdicts.include, "Slide", "I", "", lambda: verdicts.outlined
        ),
        Command("Remove the region", verdicts.remove, "Slide", "Del", "", lambda: verdicts.record),
    ]


def _files(workspace: "SlidesWorkspace") -> list[Command]:
    workbench = workspace.workbench

    def on_slide(title: str, run: Callable[[QWidget, Workbench], object], menu: str) -> Command:
        return Command(title, partial(run, workspace, workbench), menu, "", "", has_slide)

    def has_slide() -> object:
        return workbench.slide

    features = "Slide/Tile features"
    return [
        Command(
            "Specimen, stain and scale…", workspace.confirmation.reopen, "Slide", enabled=has_slide
        ),
        on_slide("Show the label and macro images", files.show_photographs, "Slide"),
        on_slide("Import annotations…", files.choose_annotations, "Slide"),
        on_slide("Export regions for QuPath…", files.export_annotations, "Slide"),
        on_slide("Export patches, tags and regions…", files.export_everything, "Slide"),
        Command("Encoders…", partial(EncoderDialog, workspace, workbench), features),
        on_slide("Import from CLAM or TRIDENT…", feature_files.choose_feature_files, features),
        Command(
            "Export for CLAM and TRIDENT…",
            lambda: feature_files.export_feature_files(
                workspace, workbench, workspace.reading.model
            ),
            features,
            enabled=lambda: workspace.reading.slides,
        ),
        Command(
            feature_files.FORGET,
            partial(feature_files.forget_features, workbench),
            features,
            enabled=lambda: workbench.case.imported_features,
        ),
    ]
