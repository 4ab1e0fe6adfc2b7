"""Takes one connected part out of a structure, such as the bladder after a threshold."""

from caselight.cases.records import TimePoint
from caselight.contours.structure import Structure
from caselight.imaging.geometry import Vector
from caselight.review.results import Results
from caselight.review.structuring import reshaped, structure_to_draw
from caselight.runtime.errors import InputError
from caselight.ui.tools.editing import reshape
from caselight.ui.tools.tool import Pointing, Tool, Toolbox
from caselight.ui.widgets import label


class PartRemover(Tool):
    title, shortcut, icon = "Remove a part", "X", "remove-part"
    edits = True

    def __init__(self, box: Toolbox) -> None:
        super().__init__(box)
        self.options = label("Click a separate part, such as the bladder.", "muted")

    def press(self, at: Pointing) -> None:
        self.click_projection(at.content.time_point, at.point_mm)

    def click_projection(self, point: TimePoint, hottest_mm: Vector) -> None:
        def without_part(structure: Structure, _: Results) -> Structure:
            from caselight.contours.cleanup import remove_part_at

            return reshaped(structure, remove_part_at(structure.region, hottest_mm))

        target = structure_to_draw(self.workbench.case, point, self.workbench.selection.lesion_id)
        if not target.region.holds(hottest_mm):
            raise InputError(f"That point is not in {target.name}.")
        reshape(self.workbench, "removing a part", target, without_part)
