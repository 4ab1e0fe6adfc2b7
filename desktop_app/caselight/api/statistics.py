"""Regressions and validation on a table. The results are the commands' JSON documents."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal

from caselight.api.arguments import AnyPath, as_names, as_path
from caselight.review import regression, validation_exhibits
from caselight.review.columns import OutcomeColumns
from caselight.review.table_validation import ValidationRequest, validate_table
from caselight.runtime.errors import InputError
from caselight.tables.reading import read_table, table_from_text
from caselight.tables.table import Table

if TYPE_CHECKING:
    from pandas import DataFrame


def regress(
    table: "AnyPath | DataFrame",
    method: Literal["logistic", "cox", "fine-gray"],
    outcome: str,
    covariates: str | Sequence[str],
    *,
    time: str | None = None,
    strata: str | None = None,
    references: Mapping[str, str] | None = None,
    per_sd: bool = False,
) -> dict[str, Any]:
    """A covariate is a column, or log(a), log2(a), spline(a), category(a) or a:b."""
    if method not in ("logistic", "cox", "fine-gray"):
        raise InputError(f"There is no method {method!r}. Choose logistic, cox or fine-gray.")
    endpoint = OutcomeColumns(outcome, time)
    request = regression.RegressionRequest(
        method, endpoint, as_names(covariates), references or {}, per_sd, strata
    )
    return regression.regress(_table(table, endpoint), request).document()


def validate(
    table: "AnyPath | DataFrame",
    scores: str | Sequence[str],
    outcome: str,
    *,
    time: str | None = None,
    horizon: float | None = None,
    relative: bool = False,
    threshold: float | None = None,
    seed: int = 0,
) -> dict[str, Any]:
    """Discrimination, calibration and net benefit. Scores are risks unless ``relative``."""
    if (time is None) != (horizon is None):
        raise InputError("Give time and horizon together.")
    endpoint = OutcomeColumns(outcome, time)
    request = ValidationRequest(as_names(scores), endpoint, horizon, relative, threshold, seed=seed)
    return validation_exhibits.document(validate_table(_table(table, endpoint), request))


def _table(table: "AnyPath | DataFrame", endpoint: OutcomeColumns) -> Table:
    if isinstance(table, str | PathLike):
        return read_table(as_path(table), having=endpoint.names)
    return table_from_text(table.to_csv(index=False), "The data frame")
