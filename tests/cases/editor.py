"""What a process does until it is killed. It is imported once, and forked a hundred times."""

from pathlib import Path

import numpy as np

from caselight.cases.document import CaseDocument
from caselight.cases.file import read_case
from tests.cases.made_cases import random_edit, small_case, with_value

# Reading one case builds pydantic's validators, so that no fork has to.
read_case(Path(__file__).with_name("format-1.caselight"))


def numbered_edits(seed):
    case, random = small_case(), np.random.default_rng(seed)
    for number in range(1, 10**6):
        case = with_value(random_edit(case, random), "edits", float(number))
        yield case


def edit_until_killed(path, seed, finished):
    document = CaseDocument.open(path)
    for number, case in enumerate(numbered_edits(seed), 1):
        document.edit("an edit", case)
        finished.value = number
