"""Words that the models share, so that their results read alike."""

RISK_GROUP = "Risk group at diagnosis"
NODES = "Lymph node involvement"
EXTENT = "Extent at surgery"
BEFORE_SURGERY = "Outlook before surgery"
AFTER_SURGERY = "Outlook after prostatectomy"
SALVAGE = "Outlook once PSA has recurred"
FOLLOW_UP = "PSA after treatment"
RESPONSE = "Response on serial PET/CT"
QUESTIONS = (
    *(RESPONSE, SALVAGE, AFTER_SURGERY, NODES, "", FOLLOW_UP),
    *(RISK_GROUP, EXTENT, BEFORE_SURGERY),
)
"""In the order of the Risk panel. Any other question takes the blank."""


def percent(risk: float) -> str:
    """With a decimal under 10 %, where thresholds lie, and never rounded to a certainty."""
    if risk < 0.001:
        return "< 0.1 %"
    if risk > 0.99:
        return "> 99 %"
    return f"{100 * risk:.{1 if risk < 0.0995 else 0}f} %"


def against(risk: float, threshold: float, purpose: str = "") -> str:
    side = "At or above" if risk >= threshold else "Below"
    return f"{side} the {100 * threshold:.3g} % threshold{purpose and f' for {purpose}'}."
