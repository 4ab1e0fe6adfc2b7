"""The user's own logistic and Cox models, fitted on a cohort or typed from an article."""

from caselight.models.training import Trainable
from caselight_plugins.custom.kinds import Cox, Logistic


def models() -> tuple[Trainable, ...]:
    return (Logistic(), Cox())
