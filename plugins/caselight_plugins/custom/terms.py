"""From the terms that a user names to a model's inputs."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from caselight.models.contract import Input
from caselight.models.field_kinds import YES_NO, Kind
from caselight.models.fields import FIELDS
from caselight.models.inputs import clinical, field_of, input_name
from caselight.models.linear import Term, parse_term
from caselight.models.sources import Clinical
from caselight.runtime.errors import InputError
from caselight.tables import cells

if TYPE_CHECKING:
    from caselight.models.cohort import Cohort
    from caselight.models.sample import Sample

_MOST_LEVELS = 20


def named_input(name: str) -> Input:
    """A clinical field, a column that Caselight computes, or else a new number in the record."""
    from caselight.models.column_inputs import column_input

    if name in FIELDS:
        return clinical(name)
    return column_input(name) or Input(name, name.replace("_", " ").capitalize(), Clinical(name))


def typed_inputs(terms: Iterable[Term]) -> tuple[Input, ...]:
    """A new field that is compared with words becomes a choice of those words, or "other"."""
    inputs: dict[str, Input] = {}
    for term in terms:
        entry = inputs.get(term.input) or named_input(term.input)
        is_word = term.operator == "=" and not cells.number_readings(term.level)
        if is_word and entry.source == Clinical(term.input) and term.input not in FIELDS:
            choices = tuple(dict.fromkeys((*entry.choices[:-1], term.level, "other")))
            entry = replace(entry, choices=YES_NO if term.level.lower() in YES_NO else choices)
        inputs[term.input] = entry
    return tuple(inputs.values())


def cohort_terms(cohort: "Cohort", covariates: Sequence[str]) -> tuple[list[Term], list[Input]]:
    """A covariate is a term, or any heading of the table."""
    terms, inputs = [], {}
    for text in covariates:
        is_heading = text.strip() in cohort.table.columns or not re.search(r"[=≥]|^l(og|n)\(", text)
        term = Term(input_name(text)) if is_heading else lowered(parse_term(text))
        entry = named_input(term.input)
        if term.input not in FIELDS and isinstance(entry.source, Clinical):
            heading = cohort.columns.get(term.input, text if is_heading else term.input)
            column = cohort.table.name(heading)
            label = entry.label if term.input in cohort.columns else column
            entry = replace(entry, label=label, choices=_levels(cohort, column))
        terms.append(term)
        inputs[entry.name] = entry
    return terms, list(inputs.values())


def with_levels(
    named: Sequence[Term], inputs: Sequence[Input], sample: "Sample"
) -> tuple[list[str], list[Input]]:
    """A category named alone gets a term for each level but the first, and covers no other."""
    by_name = {entry.name: entry for entry in inputs}
    terms: list[Term] = []
    for term in named:
        entry = by_name[term.input]
        if field_of(entry).choices and not term.operator:
            seen = {row[entry.name] for row in sample.rows}
            levels = tuple(choice for choice in entry.choices if choice in seen)
            by_name[entry.name] = replace(entry, choices=levels)
            terms += [Term(entry.name, "=", level) for level in levels[1:] or levels]
        else:
            terms.append(checked(term, entry))
    return list(dict.fromkeys(map(str, terms))), list(by_name.values())


def lowered(term: Term) -> Term:
    return replace(term, input=term.input.lower())


def checked(term: Term, entry: Input) -> Term:
    """The term with its level as the record holds it, so that "t2B" matches T2b."""
    field = field_of(entry)
    if not term.level:
        if field.choices:
            raise InputError(
                f"{entry.name} is not a number. Give a term for each level, such as "
                f"{entry.name}={field.choices[-1]}."
            )
        return term
    if term.operator == ">=" and field.kind in (Kind.CHOICE, Kind.GLEASON):
        raise InputError(f"{term}: the values of {entry.name} have no order.")
    try:
        level = field.parse(term.level)
    except InputError as error:
        raise InputError(f"{term}: {error}") from None
    if level is None:
        raise InputError(f"{term}: that is not a value.")
    return replace(term, level=level if isinstance(level, str) else f"{level:.10g}")


def _levels(cohort: "Cohort", column: str) -> tuple[str, ...]:
    """Empty for numbers. A stray word among numbers is reported when the column is read."""
    with suppress(InputError):
        cohort.table.yes_no(column)
        return YES_NO
    levels = sorted(set(filter(None, cohort.table.labels(column))))
    if any(map(cells.number_readings, levels)):
        return ()
    if len(levels) > _MOST_LEVELS:
        raise InputError(f"{column} has {len(levels)} categories; there may be {_MOST_LEVELS}.")
    return tuple(levels)
