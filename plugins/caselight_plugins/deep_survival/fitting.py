"""Fitting the deep model on a cohort: cross-validation against rivals, then the audit."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from safetensors.numpy import save

from caselight.models import wording
from caselight.models.cohort import Cohort
from caselight.models.contract import Input
from caselight.models.inputs import PSA_HISTORY, out_of_range
from caselight.models.marker_cohort import cohort_series, landmark_in, since_landmark
from caselight.models.sample import Sample
from caselight.models.saved import SavedModel
from caselight.models.scoring import Absent
from caselight.models.training import Fit, HeldOutScore, Options
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.runtime.progress import Progress
from caselight.stats.design import MAX_LEVELS, levels_of
from caselight.stats.splits import k_fold
from caselight_plugins.deep_survival import rivals
from caselight_plugins.deep_survival.audit import Audit
from caselight_plugins.deep_survival.histories import LEAST_VALUES, Histories
from caselight_plugins.deep_survival.landmarks import Followed, score_inputs
from caselight_plugins.deep_survival.model import KIND, LANDMARK, DeepSurvival
from caselight_plugins.deep_survival.network import one_core
from caselight_plugins.deep_survival.training import Stack, horizons_of, train

FOLDS = 5
_LEAST_SCORED = 10
_LEAST_AGREEMENT = 0.8


@one_core()
def fit_network(
    cohort: Cohort, options: Options, chosen: Mapping[str, str], progress: Progress
) -> Fit:
    if options.covariates:
        raise InputError("Name further scores with their ranges: --option scores=NAME:LOW:HIGH.")
    landmark, encoder, seed = landmark_in(chosen), chosen["encoder"], options.seed
    sample, inputs, notes = _eligible(cohort, chosen, progress.part(0, 0.03))
    spans = np.array([np.ptp(entry.valid or 1) for entry in inputs], dtype=float)
    scores = np.array([[row.get(e.name, np.nan) for e in inputs] for row in sample.rows]) / spans
    series = [row[PSA_HISTORY.name] for row in sample.rows]
    stack = Followed(series, scores, sample.outcome).training_stack(landmark)
    is_judged = stack.histories.landmarks == np.float32(landmark)
    judged = stack[np.flatnonzero(is_judged)]
    horizons = horizons_of(judged.outcome)
    if (horizon := options.horizon_years or max(horizons, default=1)) not in horizons:
        known = ", ".join(f"{years:g}" for years in horizons) or "none"
        raise InputError(f"The horizons that this follow-up allows, in years, are: {known}.")

    risks = _cross_validated(
        stack, is_judged, scores, encoder, horizons, seed, progress.part(0.03, 0.8)
    )
    outcome = since_landmark(sample.outcome[judged.patients], landmark, np.inf)
    compared = rivals.comparison(risks, outcome, horizons)
    medians = _medians(scores)
    trained = train(_centred(stack, medians), encoder, horizons, seed, progress.part(0.8, 0.9))

    progress.update(0.9, "Auditing the explanations")
    audit = Audit.of(trained.network, _centred(judged, medians).histories, trained.hazards[horizon])
    subgroups = _subgroups(audit, [sample.rows[man] for man in judged.patients])
    checks = {"faithfulness": audit.faithfulness(seed), "shap": audit.shap_agreement(seed)}
    tables = {
        "comparison": compared,
        "attributions": audit.by_window([entry.label for entry in inputs], subgroups),
        **{name: [row] for name, row in checks.items()},
    }
    c = {row["model"]: row["c"] for row in compared if row["horizon_years"] == horizon}
    method = (
        f"{FOLDS}-fold cross-validation among the {len(outcome):,} patients event-free at "
        f"{landmark:g} years, from their values until then, for the {horizon:g} years after."
    )
    card = sample.card(
        options.title or "Metastasis (deep survival)",
        wording.FOLLOW_UP,
        f"DeepSurv over {'an LSTM' if encoder == 'lstm' else 'a transformer'} of the PSA series"
        f"{''.join(f', {entry.label}' for entry in inputs)}. Fitted in Caselight.",
        f"{cohort.endpoint.capitalize()} within {', '.join(f'{y:g}' for y in horizons)} years of "
        "the landmark, which is the last PSA unless another is given.",
        f"C {', '.join(f'{value:.3f} for {name}' for name, value in c.items())}. {method}",
        "Competing death is not modelled, so it overstates risk in men likely to die of something "
        "else. Attributions describe the model, not causes. Not for use after salvage hormones.",
    )
    first, last = stack.histories.landmarks.min(), stack.histories.landmarks.max()
    parameters = {
        "encoder": encoder,
        "epochs": trained.epochs,
        "hazards": list(trained.hazards.items()),
        "scores": {e.name: (m * s, s) for e, m, s in zip(inputs, medians, spans, strict=True)},
        "median_path": _median_path(stack.histories),
        "covered_years": (round(max(float(first) - 0.5, 0), 2), round(float(last) + 1, 2)),
        "treatments": sorted({man.treatment for man in series})
        if all(m.treatment for m in series)
        else [],
    }
    weights = save({name: part.numpy() for name, part in trained.network.state_dict().items()})
    covered, diagnoses = (PSA_HISTORY, *inputs, LANDMARK), cohort.diagnoses(options.diagnosis)
    roster = sample.roster(np.full(len(sample), np.nan))
    saved = SavedModel(KIND, card, covered, parameters, diagnoses or ("prostate",), roster, weights)

    held_out = []
    for name, by_horizon in risks.items():
        risk = np.full(len(sample), np.nan)
        risk[judged.patients] = by_horizon[:, horizons.index(horizon)].clip(0, 1)
        held_out.append(HeldOutScore(name, risk, risk))
    if (agreement := checks["shap"]["median_pearson"]) < _LEAST_AGREEMENT:
        notes += (
            f"Attributions agree poorly with Shapley values (r = {agreement:.2f}): the values "
            "interact, so no one value's share is well defined. Try the LSTM, or another seed.",
        )
    if not rivals.has_forest():
        notes += ('For the survival forest, install the extra: pip install "caselight[forest]".',)
    validation = {"method": method, "landmark_years": landmark, "c": c, **tables, **checks}
    model, until = DeepSurvival(saved), landmark + horizon
    return Fit(model, sample, tuple(held_out), validation, until, tables=tables, notes=notes)


def _eligible(
    cohort: Cohort, chosen: Mapping[str, str], progress: Progress
) -> tuple[Sample, list[Input], tuple[str, ...]]:
    found, inputs = cohort_series(cohort, progress), score_inputs(cohort, chosen["scores"])
    values, notes = cohort.gather(inputs), found.notes
    rows: list[dict[str, object]] = [{PSA_HISTORY.name: man} for man in found.men]
    for entry in [*inputs]:
        given = {n: v for n, v in enumerate(values[entry.name]) if not isinstance(v, Absent)}
        for row, value in given.items():
            if reason := out_of_range(entry, value):
                raise InputError(
                    f"{cohort.table.source}, row {cohort.table.row_numbers[row]}: {reason}"
                )
            rows[row][entry.name] = value
        if len(given) < _LEAST_SCORED:
            inputs.remove(entry)
            notes += (f"Only {len(given)} have {entry.label}, so it is not used.",) * bool(given)
    if column := chosen["subgroup"]:
        labels = cohort.table.labels(column)
        if len(set(labels)) > MAX_LEVELS:
            raise InputError(f"{column} has more than the {MAX_LEVELS} subgroups there may be.")
        for own, label in zip(rows, labels, strict=True):
            own["subgroup"] = label and f"{column} {label}"
    too_few = f"fewer than {LEAST_VALUES} values"
    reasons = [too_few if len(man) < LEAST_VALUES else "" for man in found.men]
    return cohort.keeping(rows, reasons), inputs, notes


def _cross_validated(
    stack: Stack,
    is_judged: Array,
    scores: Array,
    encoder: str,
    horizons: tuple[float, ...],
    seed: int,
    progress: Progress,
) -> dict[str, Array]:
    """Each model's held-out risks at the judged landmark. No patient is on both sides of a fold."""
    risks: dict[str, Array] = {}
    for fold, split in enumerate(k_fold(stack.outcome.status, FOLDS, 1, stack.patients, seed)):
        centred = _centred(stack, _medians(scores[np.unique(stack.patients[split.train])]))
        training, rows = centred[split.train], split.test[is_judged[split.test]]
        tested, step = centred[rows], progress.part(fold / FOLDS, (fold + 1) / FOLDS)
        deep = train(training, encoder, horizons, seed, step.part(0, 0.8))
        plain = train(training, "none", horizons, seed, step.part(0.8, 1))
        at_landmark = centred[split.train[is_judged[split.train]]]
        found = {KIND: deep.risks(tested.histories), rivals.PLAIN: plain.risks(tested.histories)}
        found |= rivals.summary_risks(deep.network, at_landmark, tested, horizons, seed)
        for name, risk in found.items():
            risks.setdefault(name, np.zeros((len(is_judged), len(horizons))))[rows] = risk
    return {name: risk[is_judged] for name, risk in risks.items()}


def _medians(scores: Array) -> Array:
    given = (column[~np.isnan(column)] for column in scores.T)
    return np.array([np.median(column) if len(column) else 0.0 for column in given])


def _centred(stack: Stack, medians: Array) -> Stack:
    histories = stack.histories
    scores = (histories.scores - medians.astype(np.float32)) * (1 - histories.absent)
    return replace(stack, histories=replace(histories, scores=scores))


def _median_path(histories: Histories) -> list[list[float]]:
    """Years and values: the medians of twelve equal groups of readings, in time order."""
    seen = histories.seen > 0
    readings = np.unique(
        np.c_[histories.years[seen], histories.values[seen], np.nonzero(seen)[1]], axis=0
    )
    groups = np.array_split(readings[:, :2], min(12, len(readings)))
    return list(np.array([np.median(group, axis=0) for group in groups]).T.round(4).tolist())


def _subgroups(audit: Audit, rows: Sequence[Mapping[str, object]]) -> dict[str, Array]:
    third = np.digitize(audit.found.risks, np.quantile(audit.found.risks, [1 / 3, 2 / 3]))
    groups = {
        f"{name} third of risk": third == n
        for n, name in enumerate(("lowest", "middle", "highest"))
    }
    if (has_score := (audit.histories.absent == 0).any(axis=1)).any():
        groups |= {"with a genomic score": has_score, "with no genomic score": ~has_score}
    treatments = [getattr(row[PSA_HISTORY.name], "treatment", "") for row in rows]
    for labels in map(np.array, (treatments, [row.get("subgroup") or "" for row in rows])):
        groups |= {level: labels == level for level in levels_of(labels)}
    return groups
