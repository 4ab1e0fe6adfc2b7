"""The window words things as the report does."""

from caselight.review.wording import (
    date_text,
    number_text,
    patient_text,
    person_name,
    significant_text,
)

__all__ = ["date_text", "number_text", "patient_text", "person_name", "significant_text"]
