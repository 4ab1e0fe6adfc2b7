"""The paper's study on a user's cohort: split, train both arms, fuse, cut, lock, then validate."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from caselight.models import wording
from caselight.models.attention import SLIDES, slides_input
from caselight.models.cohort import Cohort
from caselight.models.contract import Input
from caselight.models.inputs import clinical
from caselight.models.linear import Equation
from caselight.models.regression_fit import auc_record, design_of, few_events, term_rows
from caselight.models.sample import Sample
from caselight.models.saved import SavedModel
from caselight.models.sources import SlideBag
from caselight.models.training import Fit, HeldOutScore, Options
from caselight.pathology.encoders import DEFAULT_ENCODER, find_encoder
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.runtime.progress import Progress
from caselight.stats import design
from caselight.stats.accuracy import auc
from caselight.stats.cox import fit_cox
from caselight.stats.curves import observed_risk
from caselight.stats.effects import RATIO_NAMES, fit_risk_map, method_for, ratio_per_sd
from caselight.stats.outcome import Outcome
from caselight.stats.splits import Split, holdout
from caselight_plugins.post_prostatectomy.clinical import clinical_inputs, clinical_terms
from caselight_plugins.post_prostatectomy.fused import (
    IMAGE_SCORE,
    KIND,
    TENDULKAR,
    Fused,
    Fusion,
    log_hazard,
)

_SALVAGE_PSA, _SURGERY_PSA = "psa_before_salvage", "psa_before_surgery"
_TREATMENT = clinical("salvage_adt", optional=True)
_CUT_PERCENTILE = 60
_HORIZON_YEARS = 10
_NO_IMAGES = (
    "There were no slides (--study) and no image_score column, so this is the clinical arm alone."
)


@dataclass(frozen=True, slots=True, eq=False)
class _ImageArm:
    outputs: Array
    """For training patients, from networks that had not seen them."""
    weights: bytes = b""


def fit_fused(cohort: Cohort, options: Options, progress: Progress) -> Fit:
    image, psa = _image_input(cohort), _psa_name(cohort)
    inputs, terms = (*clinical_inputs(psa), *filter(None, [image])), clinical_terms(psa)
    sample = cohort.sample((*inputs, TENDULKAR, _TREATMENT), progress.part(0, 0.6))
    x, outcome = design_of(sample, terms), sample.outcome
    split = _split(sample, options.seed)
    train, test = split.train, split.test
    horizon = sample.horizon(options.horizon_years, _HORIZON_YEARS)

    cox = fit_cox(x[train], outcome[train], terms)
    outputs = {"clinical": cox.linear_predictor(x)}
    arm = image and _image_arm(image, sample, split, options.seed, progress.part(0.6, 1))
    if arm:
        outputs["image"] = arm.outputs
    fusion = Fusion({name: _scale(name, values[train]) for name, values in outputs.items()})
    score = np.array(
        [
            fusion.score(dict(zip(outputs, row, strict=True)))
            for row in zip(*outputs.values(), strict=True)
        ]
    )
    cut = float(np.percentile(score[train], _CUT_PERCENTILE))

    def held_out(name: str, values: Array) -> HeldOutScore:
        risk = fit_risk_map(values[train], outcome[train], horizon)(values)
        hidden = np.where(np.isin(np.arange(len(values)), test), 0, np.nan)
        own_cut = float(np.percentile(values[train], _CUT_PERCENTILE))
        return HeldOutScore(name, values + hidden, risk + hidden, own_cut)

    treated, notes = _treated(sample)
    figures = _figures(score[test], cut, outcome[test], horizon)
    parameters = {
        "equation": asdict(Equation.of(cox, x[train])),
        **{"scales": fusion.scales, "cut": cut, "horizon_years": horizon},
        "incidence": figures.pop("incidence"),
    }
    card = sample.card(
        options.title or f"After prostatectomy ({'multimodal' if arm else 'clinical arm'})",
        wording.SALVAGE,
        "The method of the post-prostatectomy MMAI study of NRG/RTOG 9601 and 0534, fitted in "
        f"Caselight on {len(train):,} patients: a Cox model of five clinical variables"
        + (" (PSA before surgery, where the study's was before salvage)" * (psa == _SURGERY_PSA))
        + (" and an image arm, each standardised and then averaged." if arm else "."),
        f"{cohort.endpoint}. The score is relative; high risk starts at the 60th percentile.",
        f"In the {len(test):,} held out after locking: {figures.pop('sentence')}",
        f"{'' if arm else _NO_IMAGES} {few_events(cox)}",
    )
    trained = replace(sample, rows=tuple(sample.rows[row] for row in train))
    roster = sample.roster(np.full(len(sample), np.nan), train)
    saved = SavedModel(
        KIND,
        card,
        trained.narrowed(inputs),
        parameters,
        ("prostate",),
        roster,
        arm.weights if arm else b"",
    )
    tendulkar = np.array([row.get(TENDULKAR.name, np.nan) for row in sample.rows])
    validation = {
        "method": "a stratified 70/30 split",
        **figures,
        **_adjusted(
            score[test], x[test], None if treated is None else treated[test], outcome[test]
        ),
        **{"training_n": len(train), "cut": cut, "arms": list(outputs), "terms": term_rows(cox)},
    }
    arms = [held_out(name, values) for name, values in outputs.items()] if arm else []
    return Fit(
        Fused(saved),
        sample,
        (held_out("score", score), *arms),
        validation,
        horizon,
        options.threshold,
        treated,
        HeldOutScore(TENDULKAR.name, tendulkar, tendulkar if horizon == _HORIZON_YEARS else None),
        {"coefficients": term_rows(cox)},
        (*notes, *([] if arm else [_NO_IMAGES])),
    )


def _psa_name(cohort: Cohort) -> str:
    """The paper's PSA, unless the user maps the other, or the table has only the other."""
    names = _SALVAGE_PSA, _SURGERY_PSA
    mapped = [name for name in names if name in cohort.columns]
    headed = [name for name in names if cohort.column(clinical(name))]
    if not (headed or cohort.cases):
        raise InputError(
            f"{cohort.table.source} does not say which PSA it holds. Head a column {_SALVAGE_PSA} "
            f"or {_SURGERY_PSA}, or name it, as with --map {_SURGERY_PSA}=COLUMN."
        )
    return next(iter(mapped or headed), _SALVAGE_PSA)


def _image_input(cohort: Cohort) -> Input | None:
    if cohort.column(IMAGE_SCORE):
        return IMAGE_SCORE
    if not cohort.cases:
        return None
    source = SlideBag(DEFAULT_ENCODER, find_encoder(DEFAULT_ENCODER).tiling, "Prostatectomy")
    return slides_input(source)


def _split(sample: Sample, seed: int) -> Split:
    """By outcome, then grade group."""
    grades = np.array([row["path_grade_group"] for row in sample.rows])
    return holdout(10 * sample.outcome.status + grades, seed=seed)


def _image_arm(
    entry: Input, sample: Sample, split: Split, seed: int, progress: Progress
) -> _ImageArm:
    if entry is IMAGE_SCORE:
        return _ImageArm(np.array([row[entry.name] for row in sample.rows]))
    from caselight.pathology.mil_training import LabelledBag, train

    bags, outcome = [row[SLIDES] for row in sample.rows], sample.outcome
    labelled = [
        LabelledBag(
            sample.patients[n], bags[n], float(outcome.happened[n]), outcome.times[n].item()
        )
        for n in split.train
    ]
    trained = train(labelled, "survival", seed, progress)
    # A network spreads its own training bags wider than new ones, which would shift scale and cut.
    scores = np.empty(len(bags))
    scores[split.train] = trained.held_out
    scores[split.test] = [trained.model.pool(bags[n]).score for n in split.test]
    return _ImageArm(
        np.array([log_hazard(score) for score in scores]), trained.model.weight_bytes()
    )


def _scale(arm: str, outputs: Array) -> tuple[float, float]:
    if not np.ptp(outputs):
        raise InputError(f"The {arm} arm gives every training patient the same value.")
    return float(outputs.mean()), float(outputs.std(ddof=1))


def _treated(sample: Sample) -> tuple[Array | None, list[str]]:
    known = [row[_TREATMENT.name] for row in sample.rows if _TREATMENT.name in row]
    if len(known) == len(sample) and len(set(known)) == 2:
        return np.array(known, dtype=float), []
    return None, ["A treatment interaction needs salvage_adt for everyone, some yes and some no."]


def _figures(score: Array, cut: float, outcome: Outcome, horizon: float) -> dict[str, Any]:
    area, ratio = auc(score, outcome, horizon), ratio_per_sd(score, outcome)
    incidence = {}
    for group, rows in (("low", score < cut), ("high", score >= cut)):
        if rows.any() and outcome.times[rows].max() >= horizon:
            risk = observed_risk(outcome[rows], horizon)
            incidence[group] = risk.value, risk.low, risk.high
    name = RATIO_NAMES[method_for(outcome)].lower()
    return {
        **auc_record(area),
        "ratio_per_sd": ratio.value,
        "ratio_per_sd_ci": (ratio.low, ratio.high),
        "incidence": incidence,
        "sentence": f"AUC {area} at {horizon:g} years; {name} per SD {ratio}.",
    }


def _adjusted(score: Array, x: Array, treated: Array | None, outcome: Outcome) -> dict[str, Any]:
    """What the score adds to its own clinical variables and the treatment."""
    columns = [*x.T, *([] if treated is None else [treated])]
    try:
        ratio = ratio_per_sd(
            score, outcome, [design.numeric(f"x{n}", c) for n, c in enumerate(columns)]
        )
    except InputError:
        return {"adjusted_ratio_per_sd": None}
    return {
        "adjusted_ratio_per_sd": ratio.value,
        "adjusted_ratio_per_sd_ci": (ratio.low, ratio.high),
    }
