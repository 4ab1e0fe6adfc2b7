"""What a reader does to the chosen patch or region, by key, menu or button alike."""

from dataclasses import replace

from PySide6.QtWidgets import QComboBox, QPlainTextEdit, QWidget

from caselight.cases.case import Case
from caselight.cases.slide_records import Exclusion, Inclusion
from caselight.pathology.bag import Tile
from caselight.pathology.regions import SlideRegion
from caselight.review.slide_work import next_region_name, tags_by, with_tag
from caselight.ui.dialogs.choices import form_dialog
from caselight.ui.widgets import label
from caselight.ui.workbench import Workbench
from caselight.ui.workspaces.slides.view import Shelf, slide_view

REASONS = ("Pen mark", "Fold", "Out of focus", "Bubble or debris", "Foreign tissue", "Cautery")
TAG_KEYS = 9
Record = SlideRegion | Exclusion | Inclusion


class Verdicts:
    def __init__(self, workbench: Workbench, parent: QWidget) -> None:
        self._workbench, self._parent, self._view = workbench, parent, slide_view(workbench)

    @property
    def patch(self) -> Tile | None:
        patch = self._view.look.patch
        return patch if patch and self._workbench.case.slide(patch.slide) else None

    @property
    def record(self) -> Record | None:
        case, wanted = self._workbench.case, self._view.look.region_id
        records: tuple[Record, ...] = (*case.slide_regions, *case.exclusions, *case.inclusions)
        return next((record for record in records if record.id == wanted), None) if wanted else None

    @property
    def outlined(self) -> SlideRegion | None:
        record = self.record
        return record if isinstance(record, SlideRegion) and record.kind == "area" else None

    @property
    def excludable(self) -> Tile | SlideRegion | None:
        area = self.outlined or self.patch
        return None if any(one.area == area for one in self._workbench.case.exclusions) else area

    def tag(self, place: int) -> None:
        """The same key again takes the tag off."""
        look, case = self._view.look, self._workbench.case
        if (patch := self.patch) and place < len(look.tags):
            old, tag = tags_by(case, look.reader).get(patch), look.tags[place]
            tag = "" if old and old.tag == tag else tag
            self._workbench.edit("tagging the patch", with_tag(case, patch, look.reader, tag))

    def can_search(self) -> bool:
        return bool(self.patch and self._view.review) and not self._view.look.is_blinded

    def find_similar(self) -> None:
        self._view.change(shelf=Shelf.SIMILAR, similar_to=self.patch)

    def exclude(self) -> None:
        if (area := self.excludable) is None:
            return
        what = "patch" if isinstance(area, Tile) else "region"
        if reason := self._ask_reason(what):
            review, reader = self._view.review, self._view.look.reader
            exclusion = Exclusion(area, reason, reader, review.seen if review else None)
            self._workbench.edit(f"excluding the {what}", self._instead_of(area, exclusion))

    def include(self) -> None:
        case = self._workbench.case
        if (area := self.outlined) and any(f.slide == area.slide for f in case.imported_features):
            self._workbench.complain("Imported features bring their own tiles: none can be added.")
        elif area:
            self._workbench.edit("including the region", self._instead_of(area, Inclusion(area)))

    def add_region(self, region: SlideRegion) -> None:
        case, is_line = self._workbench.case, region.kind == "line"
        region = replace(region, name=next_region_name(case, "Ruler" if is_line else "Region"))
        self._workbench.edit("measuring" if is_line else "drawing a region", case.put(region))
        self._view.choose(region_id=region.id)
        self._workbench.panel_requested.emit("Regions")

    def remove(self) -> None:
        if record := self.record:
            what = "region" if isinstance(record, SlideRegion) else type(record).__name__.lower()
            self._workbench.edit(f"removing the {what}", self._workbench.case.remove(record))

    def edit_tags(self) -> None:
        names = QPlainTextEdit("\n".join(self._view.look.tags))
        hint = label(f"One tag a line. The first {TAG_KEYS} are on the keys 1 to {TAG_KEYS}.")
        with form_dialog(self._parent, "Tags", hint, names) as dialog:
            if dialog.exec():
                lines = map(str.strip, names.toPlainText().splitlines())
                self._view.set_tags(tuple(dict.fromkeys(filter(None, lines))))

    def _instead_of(self, area: Tile | SlideRegion, record: Exclusion | Inclusion) -> Case:
        case = self._workbench.case.put(record)
        if isinstance(area, Tile):
            return case
        self._view.choose(region_id=record.id)
        return case.remove(area)

    def _ask_reason(self, what: str) -> str:
        reasons = QComboBox(editable=True)
        used = (one.reason for one in reversed(self._workbench.case.exclusions))
        reasons.addItems(list(dict.fromkeys([*used, *REASONS])))
        question = label(f"Why should this {what} not be scored? Choose a reason, or type one.")
        with form_dialog(self._parent, f"Exclude the {what}", question, reasons) as dialog:
            while dialog.exec():
                if reason := reasons.currentText().strip():
                    return reason
        return ""
