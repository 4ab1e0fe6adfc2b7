"""The regions, exclusions and inclusions on the slides, with their sizes and reasons."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from caselight.cases.case import Case
from caselight.cases.slide_records import Exclusion
from caselight.pathology.regions import SlideRegion
from caselight.review.results import PendingError, Results, Task
from caselight.review.slide_exchange import as_region
from caselight.review.slide_work import region_size
from caselight.runtime.identity import new_id
from caselight.ui.panel import Panel
from caselight.ui.theme import colour
from caselight.ui.widgets import button, column, label, plain_tip, row
from caselight.ui.workbench import Workbench
from caselight.ui.workspaces.slides.verdicts import Verdicts
from caselight.ui.workspaces.slides.view import slide_view

HINT = "Measure with R. Draw with P or B, then exclude or include what you drew."


@dataclass(frozen=True, slots=True)
class _Line:
    id: str
    region: SlideRegion
    name: str
    detail: str
    tip: str
    shade: str = "text"


class RegionsPanel(Panel):
    title = "Regions"
    workspaces = ("Slides",)

    def __init__(self, workbench: Workbench) -> None:
        super().__init__(workbench)
        self._view, self._verdicts = slide_view(workbench), Verdicts(workbench, self)
        self._lines: list[_Line] = []
        self._listed: tuple[object, ...] = ()
        self._were_blinded = False
        self._revision = ""
        """Stands for the records, which can be too many to hash at each refresh."""
        self._hint = label(HINT, "muted", wrap=True)
        self.tree = QTreeWidget(columnCount=2)
        self.tree.setRootIsDecorated(False)
        self.tree.setUniformRowHeights(True)
        self.tree.setHeaderHidden(True)
        self.tree.setEditTriggers(QTreeWidget.EditTrigger.NoEditTriggers)
        self.tree.header().setStretchLastSection(False)
        self.tree.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.tree.header().setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)
        self._rename = button("Rename", self._begin_rename)
        self._exclude = button("Exclude…", self._verdicts.exclude)
        self._include = button("Include", self._verdicts.include)
        self._remove = button("Remove", self._verdicts.remove)
        actions = row(self._rename, self._exclude, self._include, self._remove, None, spacing=3)
        self.setLayout(column(self._hint, self.tree, actions, margin=6))
        self.tree.itemClicked.connect(self._go_to)
        self.tree.itemDoubleClicked.connect(self._begin_rename)
        self.tree.itemChanged.connect(self._keep_name)
        self._view.changed.connect(self.refresh_soon)

    def refresh(self, case: Case, results: Results) -> None:
        is_blinded = self._view.look.is_blinded
        listed = case.slides, case.slide_regions, case.exclusions, case.inclusions, is_blinded
        if listed != self._listed:
            self._listed, self._revision = listed, new_id()
        reads = ("slide regions", self._revision)
        task = Task("Measuring", reads, lambda _: list(_lines(case, is_blinded)), (), True)
        try:
            lines = results.get(task)
        except PendingError:
            lines = self._lines if case.slides and self._were_blinded == is_blinded else []
        self._were_blinded = is_blinded
        if lines != self._lines:
            self._fill(lines)
        ids = [line.id for line in self._lines]
        chosen, record = self._view.look.region_id, self._verdicts.record
        if chosen in ids and (item := self.tree.topLevelItem(ids.index(chosen))):
            self.tree.setCurrentItem(item)
        else:
            self.tree.clearSelection()
        self._hint.setVisible(not lines)
        self._rename.setEnabled(isinstance(record, SlideRegion))
        self._remove.setEnabled(record is not None)
        for action in (self._exclude, self._include):
            action.setEnabled(self._verdicts.outlined is not None)

    def _fill(self, lines: list[_Line]) -> None:
        self._lines, items = lines, []
        for line in lines:
            item = QTreeWidgetItem([line.name, line.detail])
            item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
            item.setToolTip(0, plain_tip(line.tip))
            item.setForeground(0, colour(line.shade))
            item.setTextAlignment(1, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
            items.append(item)
        self.tree.clear()
        self.tree.addTopLevelItems(items)

    def _go_to(self, item: QTreeWidgetItem) -> None:
        line = self._lines[self.tree.indexOfTopLevelItem(item)]
        self._view.choose(region_id=line.id)
        self.workbench.reveal_requested.emit(line.region)

    def _begin_rename(self) -> None:
        if isinstance(self._verdicts.record, SlideRegion) and (item := self.tree.currentItem()):
            self.tree.editItem(item, 0)

    def _keep_name(self, item: QTreeWidgetItem) -> None:
        line, name = self._lines[self.tree.indexOfTopLevelItem(item)], item.text(0).strip()
        if not name:
            item.setText(0, line.name)
        elif name != line.name and line.region in self.workbench.case.slide_regions:
            case = self.workbench.case.put(replace(line.region, name=name))
            self.workbench.edit("renaming the region", case)


def _lines(case: Case, is_blinded: bool) -> Iterator[_Line]:
    slides = {slide.id: slide for slide in case.slides}

    def line(record_id: str, region: SlideRegion, name: str, shade: str, more: str = "") -> _Line:
        slide = slides[region.slide]
        size = region_size(region, slide.file.mpp)
        tip = "\n".join(filter(None, (name, f"{size} on {slide.name}", more)))
        return _Line(record_id, region, name, size, tip, shade)

    for one in case.exclusions:
        name, by = f"Excluded: {one.reason}", f"By {one.reader}" * bool(one.reader)
        made = line(one.id, as_region(one.area), name, "warning", by)
        yield made if is_blinded else replace(made, detail=_score_before(one) or made.detail)
    for inclusion in case.inclusions:
        yield line(inclusion.id, inclusion.area, f"Included: {inclusion.area.name}", "good")
    for region in case.slide_regions:
        name = region.name or region.classification or region.kind.capitalize()
        yield line(region.id, region, name, "text", region.classification)


def _score_before(exclusion: Exclusion) -> str:
    seen = exclusion.score_before
    return f"score was {seen.headline}{' (provisional)' * seen.provisional}" if seen else ""
