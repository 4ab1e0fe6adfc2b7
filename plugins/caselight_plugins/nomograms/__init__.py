"""Published prostate cancer nomograms and risk groups."""

from caselight.models.contract import RiskModel
from caselight_plugins.nomograms import groups, mskcc, nodes, points, tendulkar


def models() -> tuple[RiskModel, ...]:
    return (
        *(mskcc.Nodes(), nodes.Briganti(), nodes.Roach()),
        *(groups.Nccn(), groups.Nccn2020(), groups.DAmico(), points.Capra()),
        *(mskcc.Pathology(), nodes.Partin(), mskcc.BeforeSurgery()),
        *(mskcc.AfterSurgery(), points.CapraS()),
        *(tendulkar.Tendulkar(), groups.EauAfterSurgery(), groups.EauAfterRadiotherapy()),
    )
