"""The tools, in the toolbar's order. The first is in hand when a case opens."""

from caselight.ui.tools.box import BoxTool
from caselight.ui.tools.brush import Brush, Eraser
from caselight.ui.tools.finder import LesionFinder
from caselight.ui.tools.landmarks import LandmarkTool
from caselight.ui.tools.liver import LiverSphereTool
from caselight.ui.tools.pointer import Pointer
from caselight.ui.tools.polygon import Polygon
from caselight.ui.tools.remover import PartRemover
from caselight.ui.tools.ruler import Ruler
from caselight.ui.tools.threshold import ThresholdTool
from caselight.ui.tools.tool import Tool

TOOLS: tuple[type[Tool], ...] = (
    Pointer,
    Brush,
    Eraser,
    Polygon,
    ThresholdTool,
    LesionFinder,
    PartRemover,
    Ruler,
    BoxTool,
    LandmarkTool,
    LiverSphereTool,
)
