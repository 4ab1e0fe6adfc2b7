"""The window's workspaces, and where its panels dock by default."""

from caselight.ui.panel import Workspace
from caselight.ui.panels.case_tree.panel import CasePanel
from caselight.ui.panels.clinical.panel import ClinicalPanel
from caselight.ui.panels.measurements.panel import MeasurementsPanel
from caselight.ui.panels.radiomics.panel import RadiomicsPanel
from caselight.ui.panels.registration.panel import RegistrationPanel
from caselight.ui.panels.risk.panel import RiskPanel
from caselight.ui.panels.timeline.panel import TimelinePanel
from caselight.ui.shell.docks import Area, Place
from caselight.ui.workspaces.cohort.workspace import CohortWorkspace
from caselight.ui.workspaces.petct.workspace import PetCtWorkspace
from caselight.ui.workspaces.slides.patch_panel import PatchPanel
from caselight.ui.workspaces.slides.regions_panel import RegionsPanel
from caselight.ui.workspaces.slides.workspace import SlidesWorkspace

WORKSPACES: tuple[type[Workspace], ...] = (PetCtWorkspace, SlidesWorkspace, CohortWorkspace)

PLACES = (
    Place(Area.LeftDockWidgetArea, (CasePanel, ClinicalPanel, RegistrationPanel), (260, 600)),
    Place(Area.RightDockWidgetArea, (RiskPanel,), (350, 330)),
    Place(
        Area.RightDockWidgetArea,
        (MeasurementsPanel, RadiomicsPanel, PatchPanel, RegionsPanel),
        (350, 300),
    ),
    Place(Area.BottomDockWidgetArea, (TimelinePanel,), (750, 135)),
)
