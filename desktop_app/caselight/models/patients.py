"""Finding a patient in a table."""

ID_COLUMNS = ("patient_id", "patient", "id", "mrn", "subject_id", "subject", "case_id", "case")


def patient_key(patient_id: str) -> str:
    """What two spellings of one ID share: spreadsheets drop a number's leading zeros."""
    key = patient_id.strip().casefold()
    return key.lstrip("0") or "0" if key.isdecimal() else key
