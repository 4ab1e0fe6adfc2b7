"""The paper's pipeline on a user's cohort, with every choice of features inside each fold."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from scipy.stats import rankdata

from caselight.models import wording
from caselight.models.cohort import Cohort
from caselight.models.regression_fit import auc_record
from caselight.models.sample import Sample
from caselight.models.saved import SavedModel
from caselight.models.sources import Phase
from caselight.models.training import Fit, HeldOutScore, Options
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.runtime.progress import Progress
from caselight.stats.cross_validation import cross_validate
from caselight.stats.fits import LogisticFit
from caselight.stats.learners import Selected, learn_forward_bayes, learn_forward_logistic
from caselight.stats.outcome import Outcome
from caselight.stats.selection import screen
from caselight.stats.splits import k_fold, leave_one_out
from caselight_plugins.serial_pet.classifier import KIND, Classifier, Feature
from caselight_plugins.serial_pet.features import Measurement, measurements_of, with_changes

_SHORTLIST = 25
_MOST_LEFT_OUT = 400
"""Past this many patients, 10 folds say the same as leaving each one out."""


def _learn_bayes(x: Array, outcome: Outcome) -> Selected:
    """Among the features that screen best: a density for each of thousands would take hours."""
    case_ranks = rankdata(x, axis=0)[outcome.happened].mean(axis=0)
    best = np.argsort(-np.abs(case_ranks - (len(x) + 1) / 2), kind="stable")[:_SHORTLIST]
    selected = learn_forward_bayes(x[:, best], outcome)
    return replace(selected, columns=tuple(int(best[column]) for column in selected.columns))


_LEARNERS = {"logistic": learn_forward_logistic, "bayes": _learn_bayes}
_NAMES = {"logistic": "forward logistic regression", "bayes": "kernel naive Bayes"}


def fit_classifier(
    cohort: Cohort, options: Options, chosen: Mapping[str, str], progress: Progress
) -> Fit:
    phases = (Phase.PRE, Phase.MID) if chosen["scans"] == "early" else tuple(Phase)
    found = measurements_of(cohort, phases, progress.part(0, 0.4))
    sample, found = _scanned(cohort, found)
    features, x = with_changes(found)
    outcome = sample.outcome
    screened = _screen_rows(features, x, outcome)
    complete = np.flatnonzero(~np.isnan(x).any(axis=0))
    if not len(complete):
        raise InputError("No feature has a value for every patient.")
    candidates, x = [features[column] for column in complete], x[:, complete]

    if len(outcome) <= _MOST_LEFT_OUT:
        splits, method = leave_one_out(outcome.status, seed=options.seed), "leave-one-out"
    else:
        splits, method = k_fold(outcome.status, seed=options.seed), "10-fold cross-validation"
    order = list(dict.fromkeys([chosen["classifier"], *_LEARNERS]))
    held, models = {}, {}
    for done, name in enumerate(order):
        step = progress.part(0.4 + 0.3 * done, 0.7 + 0.3 * done)
        held[name] = cross_validate(_LEARNERS[name], x, outcome, splits, step)
        final = _LEARNERS[name](x, outcome)
        folds = [each for each in held[name].predictors if isinstance(each, Selected)]
        picked = Counter(column for fold in folds for column in fold.columns)
        shares = {candidates[n].label: picked[n] / len(folds) for n in final.columns}
        models[name] = final, held[name].auc(outcome), shares

    final, auc, shares = models[order[0]]
    used = [candidates[column] for column in final.columns]
    told = "; ".join(f"{label} (in {share:.0%} of folds)" for label, share in shares.items())
    card = sample.card(
        options.title or "Recurrence (serial PET/CT)",
        wording.RESPONSE,
        f"The method of Wang et al., Front Oncol 2019;9:934, fitted in Caselight: "
        f"{_NAMES[order[0]]} over {len(candidates):,} features, which chose {told or 'none'}.",
        cohort.endpoint,
        f"AUC {auc} by {method}, with the features chosen afresh in each fold.",
        "Features that were picked beforehand on these patients are flattered still. The file "
        "holds the cohort's values of the chosen features, with no IDs.",
    )
    names = {name for feature in used for name in (feature.later, feature.earlier)}
    measured = [each for each in found if each.input.name in names]
    rows = tuple(
        {each.input.name: float(each.values[n]) for each in measured} for n in range(len(x))
    )
    sample = replace(sample, rows=rows)
    saved = SavedModel(
        KIND,
        card,
        sample.narrowed([each.input for each in measured]),
        _parameters(final, used, x, outcome) | {"threshold": options.threshold},
        cohort.diagnoses(options.diagnosis),
        sample.roster(held[order[0]].mean),
    )
    validation = {
        "method": method,
        **auc_record(auc),
        "models": {name: {**auc_record(a), "features": s} for name, (_, a, s) in models.items()},
        "features_screened": len(features),
        "screen": screened[:15],
    }
    skipped = len(features) - len(candidates)
    notes = (
        [f"{skipped} features were only screened, since a patient lacks them."] if skipped else []
    )
    # Folds that learned the same constant must tie, whatever their rounding.
    risks = {name: held[name].mean.astype(np.float32).astype(float) for name in order}
    return Fit(
        Classifier(saved),
        sample,
        tuple(HeldOutScore(name, risk, risk) for name, risk in risks.items()),
        validation,
        threshold=options.threshold,
        tables={"screen": screened},
        notes=tuple(notes),
    )


def _scanned(cohort: Cohort, found: Sequence[Measurement]) -> tuple[Sample, list[Measurement]]:
    """Those who have the first and the last of the scans that are used."""
    first, *_, last = [phase for phase in Phase if any(each.phase is phase for each in found)] * 2
    reasons = [""] * len(cohort.table)
    for phase in (last, first):
        has_scan = np.any([~np.isnan(each.values) for each in found if each.phase is phase], axis=0)
        for row in np.flatnonzero(~has_scan):
            reasons[row] = f"no feature at {phase}"
    sample = cohort.keeping([{}] * len(reasons), reasons)
    if min(sample.outcome.events, len(sample) - sample.outcome.events) < 3:
        raise InputError("Leaving one out needs at least 3 patients with the event and 3 without.")
    kept = np.array(reasons) == ""
    return sample, [replace(each, values=each.values[kept]) for each in found]


def _screen_rows(features: Sequence[Feature], x: Array, outcome: Outcome) -> list[dict[str, Any]]:
    """Of the whole cohort, so the best AUC here is optimistic. The smallest p comes first."""
    found = screen(x, outcome.status)
    measures = asdict(found)
    return [
        {"feature": features[n].label, **{name: each[n].item() for name, each in measures.items()}}
        for n in np.argsort(found.p, kind="stable")
    ]


def _parameters(
    final: Selected, used: Sequence[Feature], x: Array, outcome: Outcome
) -> dict[str, Any]:
    # Sorted, so that a row cannot be matched to the roster's.
    rows = sorted(zip(outcome.status.tolist(), x[:, list(final.columns)].tolist(), strict=True))
    return {
        "features": [asdict(feature) for feature in used],
        "coefficients": final.model.coef.tolist() if isinstance(final.model, LogisticFit) else [],
        "recurred": [recurred for recurred, _ in rows],
        "values": [values for _, values in rows],
    }
