"""The five clinical variables, as inputs and as terms."""

from caselight.models.contract import Input
from caselight.models.fields import FIELDS
from caselight.models.inputs import clinical

# T3 alone does not say whether the seminal vesicles are invaded.
_STAGES = tuple(stage for stage in FIELDS["path_stage"].choices if stage != "T3")


def clinical_inputs(psa: str) -> tuple[Input, ...]:
    return (
        clinical("age"),
        clinical(psa, (0.001, 10_000)),
        clinical("path_stage", choices=_STAGES),
        clinical("path_grade_group"),
        clinical("margin_positive"),
    )


def clinical_terms(psa: str) -> tuple[str, ...]:
    """Grade group is one step per group, since few cohorts have the events for four terms."""
    stages = "path_stage>=T3a", "path_stage>=T3b"
    return ("age", f"log({psa})", *stages, "path_grade_group", "margin_positive")
