"""A validation as records, tables and figures."""

from collections.abc import Iterator

from caselight.models.time_units import YEARS_PER
from caselight.rendering import cohort_plots
from caselight.rendering.plots import Plot
from caselight.review.exhibits import Exhibits, with_interval
from caselight.review.validation import Judgement, Validation
from caselight.stats.curves import observed_risk
from caselight.stats.decisions import Decision
from caselight.stats.effects import RATIO_NAMES, method_for
from caselight.stats.estimates import Estimate

Record = dict[str, object]
_DECISION_FIELDS = (
    *("threshold", "net_benefit", "treat_all", "treated", "spared", "spared_share"),
    *("missed", "missed_share", "specificity", "risk_if_treated", "risk_if_spared"),
)


def document(result: Validation) -> Record:
    study = result.study
    return {
        "n": len(study.outcome),
        "events": study.outcome.events,
        "competing_events": int((study.outcome.status == 2).sum()),
        "horizon": study.horizon,
        "events_by_horizon": events_by_horizon(result),
        **with_interval("observed_risk", observed_risk(study.outcome, study.horizon)),
        "dropped": result.sample.dropped if result.sample else 0,
        "missing": result.sample.missing if result.sample else {},
        "scores": [score_record(judged) for judged in result.judgements],
        "risk_groups": list(group_records(result)),
        "subgroups": list(subgroup_records(result)),
        "notes": result.notes,
    }


def events_by_horizon(result: Validation) -> int:
    outcome, horizon = result.study.outcome, result.study.horizon
    return outcome.events if horizon is None else outcome[outcome.times <= horizon].events


def score_record(judged: Judgement) -> Record:
    record: Record = {"name": judged.score.name}
    for name, found in ({"auc": None, "brier": None, "ipa": None} | {**judged.measures}).items():
        if name.endswith("_bootstrap") and found:
            record[f"{name}_ci"] = (found.low, found.high)
        elif name == "ipa":
            record[name] = found and found.value
        else:
            record |= with_interval(name, found) | {f"{name}_se": found and found.se}
            if name.endswith(("_difference", "_per_sd")):
                record[f"{name}_p"] = found and found.p
    fit = judged.calibration
    return record | {
        **with_interval("calibration_in_the_large", fit.in_the_large if fit else None),
        **with_interval("calibration_intercept", fit.intercept if fit else None),
        **with_interval("calibration_slope", fit.slope if fit else None),
        "observed_over_expected": fit and fit.observed_over_expected,
        "ici": fit and fit.errors[0],
        "spiegelhalter_z": fit and fit.spiegelhalter.statistic,
        "spiegelhalter_p": fit and fit.spiegelhalter.p,
        **_decision_record(judged.at_threshold),
    }


def group_records(result: Validation) -> Iterator[Record]:
    for judged in result.judgements:
        if (groups := judged.groups) is None:
            continue
        for index, rows in enumerate((~groups.high, groups.high)):
            outcome = result.study.outcome[rows]
            record: Record = {
                "score": judged.score.name,
                "group": groups.names[index],
                "n": len(outcome),
                "events": outcome.events,
                **with_interval("risk", observed_risk(outcome, result.study.horizon)),
                "p": groups.test and groups.test.p,
            }
            if groups.benefits and (benefit := groups.benefits[index]):
                record |= {
                    "risk_untreated": benefit.untreated.value,
                    "risk_treated": benefit.treated.value,
                    **with_interval("absolute_benefit", benefit.reduction),
                    "number_needed_to_treat": benefit.number_needed_to_treat,
                    "interaction_p": groups.interaction and groups.interaction.p,
                }
            yield record


def subgroup_records(result: Validation) -> Iterator[Record]:
    for level, within in result.subgroups.items():
        size = {"n": len(within.study.outcome), "events": within.study.outcome.events}
        for judged in within.judgements:
            yield {"subgroup": level, "name": judged.score.name, **size, **score_record(judged)}


def exhibits(result: Validation, time_label: str = "Time") -> Exhibits:
    tables = {
        "performance": [score_record(judged) for judged in result.judgements],
        "thresholds": [
            {"score": judged.score.name, **_decision_record(decision)}
            for judged in result.judgements
            for decision in judged.decisions
        ],
        "risk-groups": list(group_records(result)),
        "subgroups": list(subgroup_records(result)),
    }
    return Exhibits(tables, dict(figures(result, time_label)), result.notes)


def figures(result: Validation, time_label: str = "Time") -> Iterator[tuple[str, Plot]]:
    study, named = result.study, {judged.score.name: judged for judged in result.judgements}
    unit = time_label.lower() if time_label.lower() in YEARS_PER else f"({time_label})"
    when = "" if study.horizon is None else f" at {study.horizon:g} {unit}"
    curves = {name: (j.roc, auc) for name, j in named.items() if (auc := j.measures["auc"])}
    yield "roc", cohort_plots.roc_plot(curves, f"ROC curve{when}")
    if fits := {name: j.calibration for name, j in named.items() if j.calibration}:
        yield "calibration", cohort_plots.calibration_plot(fits, f"Calibration{when}")
    if decisions := {name: j.decisions for name, j in named.items() if j.decisions}:
        title = f"Decision curve{when}"
        yield "decision-curve", cohort_plots.decision_plot(decisions, study.threshold, title)
    for number, judged in enumerate(result.judgements, 1):
        if (groups := judged.groups) and groups.test:
            test = "Gray's test" if study.outcome.has_competing else "Log-rank test"
            arms = (study.outcome[~groups.high], study.outcome[groups.high])
            plot = cohort_plots.incidence_plot(
                dict(zip(groups.names, arms, strict=True)),
                time_label,
                caption=f"{test}, {cohort_plots.p_text(groups.test.p)}. Bands are 95 % intervals.",
            )
            yield "incidence" if number == 1 else f"incidence-{number}", plot
    ratio = f"{RATIO_NAMES[method_for(study.outcome)]} per SD"
    yield "forest", cohort_plots.forest_plot(_forest_rows(result, "ratio_per_sd"), ratio)
    if result.subgroups:
        rows = _forest_rows(result, "auc")
        yield "auc-by-subgroup", cohort_plots.forest_plot(rows, f"AUC{when}", ratios=False)


def _forest_rows(result: Validation, measure: str) -> list[tuple[str, Estimate | str]]:
    rows: list[tuple[str, Estimate | str]] = []
    for index, judged in enumerate(result.judgements):
        if not result.subgroups:
            rows.append((judged.score.name, judged.measures[measure] or "–"))
            continue
        rows.append((judged.score.name, ""))
        for level, within in (("All", result), *result.subgroups.items()):
            label = f"{level} (n = {len(within.study.outcome)})"
            rows.append((label, within.judgements[index].measures[measure] or "–"))
    return rows


def _decision_record(decision: Decision | None) -> Record:
    return {name: decision and getattr(decision, name) for name in _DECISION_FIELDS}
