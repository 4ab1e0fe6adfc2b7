"""Striking what identifies a patient from sentences that are to be kept or passed on."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from caselight.cases.case import Case
from caselight.runtime.fingerprint import fingerprint

STRUCK = "[…]"
_LETTER = r"[^\W\d_]"


def name_words(case: Case) -> set[str]:
    """The parts of every spelling of the patient's name, also without accents. Not initials."""
    patients = filter(None, (case.patient, *(series.patient for series in case.series)))
    # A de-identified export repeats the ID as the name.
    spellings = (patient.name for patient in patients if patient.name != patient.id)
    names = unicodedata.normalize("NFC", " ".join(spellings))
    bare = "".join(c for c in unicodedata.normalize("NFD", names) if not unicodedata.combining(c))
    words = re.split(r"[\s^=,._-]+", f"{names} {bare}")
    return {word for word in words if len(word) > 1 or not word.isascii()}


def stand_in_id(case: Case, file_name: str) -> str:
    """For a case with no ID: its file's name, unless that names the patient."""
    is_clean = redacted(file_name, name_words(case)) == file_name
    return file_name if is_clean else f"case-{fingerprint(file_name)[:8]}"


def source_paths(case: Case) -> list[Path]:
    return [
        *(series.root for series in case.series),
        *(slide.file.path for slide in case.slides),
        *(features.path for features in case.imported_features),
    ]


def redacted(text: str, secrets: Iterable[str]) -> str:
    """A secret goes in any letter case, except where it is only part of a Latin word or number."""
    patterns = [
        f"(?<!{_run_of(secret[0])}){re.escape(secret)}(?!{_run_of(secret[-1])})"
        for secret in sorted(filter(None, secrets), key=len, reverse=True)
    ]
    text = unicodedata.normalize("NFC", text)
    return re.sub("|".join(patterns), STRUCK, text, flags=re.IGNORECASE) if patterns else text


def _run_of(edge: str) -> str:
    if edge.isdecimal():
        return r"\d"
    # Chinese and Japanese put no space around a name.
    return _LETTER if edge.isalpha() and edge.lower() != edge.upper() else "(?!)"
