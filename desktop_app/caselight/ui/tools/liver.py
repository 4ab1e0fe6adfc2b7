"""Places PERCIST's reference sphere with one click."""

from caselight.review.responding import placed_liver_sphere
from caselight.ui.tools.pointer import Pointer
from caselight.ui.tools.tool import Pointing, Tool, Toolbox
from caselight.ui.widgets import label


class LiverSphereTool(Tool):
    title = "Liver sphere"
    edits = True
    has_target = False

    def __init__(self, box: Toolbox) -> None:
        super().__init__(box)
        self.options = label("Click the right lobe of the liver, away from its edge.", "warning")

    def press(self, at: Pointing) -> None:
        case = self.workbench.case
        sphere = placed_liver_sphere(case, at.content.time_point, at.point_mm)
        self.workbench.edit("the liver sphere", case.put(sphere))

    def release(self, at: Pointing) -> None:
        self.view.tool_requested.emit(Pointer)
