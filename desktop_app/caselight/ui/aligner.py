"""Running a registration in the background, and storing it in the case."""

from caselight.cases.records import Alignment, TimePoint
from caselight.registration.result import RegistrationSettings
from caselight.review.aligning import alignment_task
from caselight.ui.workbench import Workbench


def register_time_point(
    workbench: Workbench, point: TimePoint, settings: RegistrationSettings | None = None
) -> None:
    def store(alignment: Alignment) -> None:
        case = workbench.case
        if case.time_point(alignment.moving_id) and case.time_point(alignment.fixed_id):
            workbench.edit(f"registering {point.name}", case.put(alignment))
            if alignment.registration.failed:
                workbench.complain(
                    f"Registering {point.name} failed. {alignment.registration.reason}"
                )

    workbench.compute(alignment_task(workbench.case, point, settings), store)


def register_unregistered(workbench: Workbench) -> None:
    for point in workbench.case.timeline[1:]:
        if workbench.case.alignment(point) is None:
            register_time_point(workbench, point)
