"""Running a registration in the background, and storing it in the case."""

from caselight.cases.case import Case
from caselight.cases.records import Alignment, TimePoint
from caselight.registration.result import RegistrationSettings
from caselight.review.aligning import alignment_task, matching_series
from caselight.ui.workbench import Workbench


def register_time_point(
    workbench: Workbench, point: TimePoint, settings: RegistrationSettings | None = None
) -> None:
    def contents(case: Case, now: TimePoint) -> list[tuple[str, str]]:
        return [(series.uid, series.content_hash) for series in matching_series(case, now)]

    matched = contents(workbench.case, point)

    def store(alignment: Alignment) -> None:
        case = workbench.case
        if (now := case.time_point(point.id)) is None:
            return
        if contents(case, now) != matched or alignment.fixed_id != case.timeline[0].id:
            workbench.complain(f"The scans changed meanwhile. Register {now.name} again.")
        else:
            workbench.edit(f"registering {point.name}", case.put(alignment))
            if alignment.registration.failed:
                workbench.complain(
                    f"Registering {point.name} failed. {alignment.registration.reason}"
                )

    workbench.compute(alignment_task(workbench.case, point, settings), store)


def register_once_shown(workbench: Workbench) -> None:
    """Register what is not yet, after the first pictures: they share its scan and its cores."""
    document = workbench.document

    def start(_: object) -> None:
        if workbench.document is document and workbench.jobs.running:
            return
        workbench.results_arrived.disconnect(start)
        for point in workbench.case.timeline[1:] if workbench.document is document else ():
            if workbench.case.alignment(point) is None:
                register_time_point(workbench, point)

    workbench.results_arrived.connect(start)
