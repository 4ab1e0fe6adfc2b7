"""What the course of treatment means for the models that may be used."""

from caselight.models.contract import Situation
from caselight.models.fields import PROSTATECTOMY, RADIOTHERAPY, SALVAGE_RADIOTHERAPY


def why_not_untreated(situation: Situation) -> str | None:
    """For a model of men whose first treatment is, or would be, prostatectomy."""
    first = next(iter(situation.course), PROSTATECTOMY)
    if first in (PROSTATECTOMY, SALVAGE_RADIOTHERAPY, "other surgery"):
        return None
    # With an undated prostatectomy the order is not known, and what follows surgery is usual.
    if PROSTATECTOMY in situation.treatments and PROSTATECTOMY not in situation.course:
        return None
    return f"It is for men whose first treatment is prostatectomy, and the first here is {first}."


def why_not_staged(situation: Situation) -> str | None:
    """For a model of the nodes at diagnosis, which guides radiotherapy as well as surgery."""
    return None if RADIOTHERAPY in situation.course[:1] else why_not_untreated(situation)


def why_not_after_surgery(situation: Situation) -> str | None:
    if PROSTATECTOMY not in situation.treatments:
        return "It is for men who have had a prostatectomy, and none is recorded."
    return why_not_untreated(situation)
