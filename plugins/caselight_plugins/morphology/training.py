"""A new attention model from the slides of a study's cases."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from caselight.models.attention import SLIDES, FittedSlideModel, saved_training, slides_input
from caselight.models.saved import SavedModel
from caselight.models.sources import SlideBag
from caselight.models.training import Fit, HeldOutScore, Options, Trainable
from caselight.pathology.encoders import DEFAULT_ENCODER, find_encoder
from caselight.runtime.errors import InputError
from caselight.runtime.progress import SILENT, Progress

if TYPE_CHECKING:
    from caselight.models.cohort import Cohort
    from caselight.pathology.mil import Task

_USUAL_HORIZON_YEARS = 5


class AttentionTraining(Trainable):
    """On a yes or no."""

    choices: Mapping[str, Sequence[str]] = {"encoder": (), "specimen": ()}

    def fit(
        self, cohort: "Cohort", options: Options | None = None, progress: Progress = SILENT
    ) -> Fit:
        from caselight.pathology.mil_training import LabelledBag, train

        if not cohort.cases:
            raise InputError(
                f"{self.id} is fitted on the slides of cases: give their folder with --study. "
                "For a table that names slide files, use caselight attention --train."
            )
        options = options or Options()
        chosen = self.chosen(options)
        encoder = find_encoder(chosen["encoder"] or DEFAULT_ENCODER)
        slides = slides_input(SlideBag(encoder.id, encoder.tiling, chosen["specimen"]))
        sample = cohort.sample((slides,), progress.part(0, 0.8))
        outcome, horizon, times = sample.outcome, None, [None] * len(sample)
        if self.is_timed:
            horizon = sample.horizon(options.horizon_years, _USUAL_HORIZON_YEARS)
            times = outcome.times.tolist()
        labels = outcome.happened if sample.grades is None else sample.grades
        labelled = [
            LabelledBag(patient, row[SLIDES], float(label), time)
            for patient, row, label, time in zip(
                sample.patients, sample.rows, labels, times, strict=True
            )
        ]
        task: Task = "survival" if self.is_timed else "grade" if self.is_graded else "class"
        trained = train(labelled, task, options.seed, progress.part(0.8, 1))
        saved = saved_training(
            trained, cohort.endpoint, sample.synthetic, options.title, chosen["specimen"]
        )
        model = self.restore(replace(saved, diagnoses=cohort.diagnoses(options.diagnosis)))
        score = HeldOutScore(
            "score", trained.held_out, trained.held_out if task == "class" else None
        )
        method: dict[str, object] = {"method": "five-fold cross-validation by patient"}
        if self.is_graded:
            method["concordance"] = trained.validation.value
        return Fit(model, sample, (score,), method, horizon, options.threshold)

    def restore(self, saved: SavedModel) -> FittedSlideModel:
        return FittedSlideModel(saved)


class GradeAttentionTraining(AttentionTraining):
    id = "morphology-grade"
    outcome_columns = ("grade",)
    is_graded = True


class SurvivalAttentionTraining(AttentionTraining):
    id = "morphology-survival"
    is_timed = True
