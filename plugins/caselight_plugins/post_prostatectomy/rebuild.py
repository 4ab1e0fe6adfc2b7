"""Rebuilds the two bundled files.

python -m caselight_plugins.post_prostatectomy.rebuild clinical TAYLOR.csv HIERONYMUS.csv
python -m caselight_plugins.post_prostatectomy.rebuild simulated DEMO_SLIDE…
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from caselight.models import wording
from caselight.models.cohort import Cohort
from caselight.models.contract import Card, Provenance
from caselight.models.regression import CoxModel
from caselight.models.regression_fit import fit_regression
from caselight.models.sample import Sample
from caselight.models.saved import SavedModel, write_model
from caselight.models.training import Options
from caselight.runtime.progress import SILENT
from caselight.stats.accuracy import auc
from caselight.stats.concordance import harrell_c
from caselight.stats.curves import observed_risk
from caselight.stats.outcome import Outcome
from caselight.tables.reading import read_table
from caselight.tables.table import Table
from caselight_plugins.post_prostatectomy import CLINICAL_ARM_FILE, SIMULATED_FILE
from caselight_plugins.post_prostatectomy.clinical import clinical_inputs, clinical_terms
from caselight_plugins.post_prostatectomy.fitting import fit_fused
from caselight_plugins.post_prostatectomy.simulation import simulated_cohort, tile_pools

_PSA = "psa_before_surgery"
_YEARS = 5


def clinical_arm(taylor: Path, hieronymus: Path) -> SavedModel:
    table = read_table(taylor)
    eligible = (
        (np.array(table.text("sample_type")) == "primary")
        & (table.yes_no("neoadjuvant_therapy") == 0)
        & ~np.isin(np.array(table.text("surgery"), dtype=str), ("SALVRP", "Aborted"))
    )
    training, testing = _sample(table.rows(eligible)), _sample(read_table(hieronymus))
    fitted = fit_regression(training, clinical_terms(_PSA), Options(horizon_years=_YEARS))
    card = Card(
        "After prostatectomy: the two arms",
        wording.SALVAGE,
        Provenance.PUBLIC_DATA,
        source="A Cox model of the five variables of the post-prostatectomy MMAI study, with PSA "
        "before surgery, fitted in Caselight on Taylor BS et al., Cancer Cell 2010;18:11–22. The "
        "morphology score and Tendulkar's risk beside it have cards of their own.",
        cohort=f"{len(training)} men with a primary tumour and no neoadjuvant, salvage or aborted "
        f"surgery; {training.outcome.events} recurred.",
        endpoint="PSA recurrence within 5 years of prostatectomy.",
        performance="",
        licence="Contains information from Taylor 2010, made available through cBioPortal under "
        "the Open Database License 1.0.",
        limits="This is not the published multimodal model, whose weights are private. The three "
        "results answer different questions and are not combined. Both cohorts are from one "
        f"hospital. The interval leaves out the error of the baseline. {fitted.limits}",
    )
    inputs = training.narrowed(clinical_inputs(_PSA))
    saved = SavedModel("cox", card, inputs, fitted.parameters, ("prostate",))
    model, outcome = CoxModel(saved), testing.outcome
    risk = np.array([model.predict(row).values["risk"] for row in testing.rows])
    performance = (
        f"In {len(testing)} other men ({outcome.events} recurrences; Hieronymus H et al., PNAS "
        f"2014;111:11139–11144): C {harrell_c(risk, outcome).c}, AUC at 5 years "
        f"{auc(risk, outcome, _YEARS)}, mean risk {wording.percent(risk.mean())} against "
        f"{wording.percent(observed_risk(outcome, _YEARS).value)} observed. In its own cohort: "
        f"{fitted.performance}"
    )
    return replace(saved, card=replace(card, performance=performance))


def _sample(table: Table) -> Sample:
    table = table.rows(np.isfinite(table.numbers("bcr_months") + table.numbers("bcr")))
    outcome = Outcome(table.numbers("bcr"), table.numbers("bcr_months") / 12)
    return Cohort(table, outcome, columns={_PSA: "psa"}).sample(clinical_inputs(_PSA))


def simulated(slides: list[Path]) -> SavedModel:
    cohort = simulated_cohort(1855, tile_pools(slides))
    saved = fit_fused(cohort, Options(), SILENT).model.saved
    card = replace(
        saved.card,
        title="After prostatectomy (multimodal, demo)",
        cohort=f"{saved.card.cohort} Age, PSA, stage, grade, treatment, follow-up and the rate of "
        "metastasis follow the study's summaries. Every effect is made up, and the slides are "
        "mixtures of the demo's synthetic tiles.",
        licence="Apache-2.0.",
        limits="It shows what a fitted model looks like, says nothing about any patient, and "
        "refuses real cases.",
    )
    return replace(saved, card=card, roster=None)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["clinical", taylor, hieronymus]:
            write_model(clinical_arm(Path(taylor), Path(hieronymus)), CLINICAL_ARM_FILE)
        case ["simulated", first, *others]:
            write_model(simulated([Path(each) for each in (first, *others)]), SIMULATED_FILE)
        case _:
            sys.exit(__doc__)
