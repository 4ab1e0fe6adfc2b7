"""An attention network as a risk model, and as the model file that training writes."""

from abc import abstractmethod
from dataclasses import asdict
from typing import TYPE_CHECKING

from caselight.models.contract import (
    Card,
    Explanation,
    Input,
    OutOfScopeError,
    Prediction,
    Provenance,
    RiskModel,
    Values,
)
from caselight.models.saved import FittedModel, SavedModel
from caselight.models.sources import SlideBag
from caselight.pathology.bag import Attention
from caselight.pathology.encoders import known_encoders
from caselight.pathology.mil import AttentionModel, checked_weights
from caselight.runtime.errors import InputError
from caselight.stats.roster import Roster

if TYPE_CHECKING:
    from caselight.pathology.mil_training import Trained

KIND = "morphology"
SLIDES = "slides"
QUESTION = "Tumour morphology"
_MEANINGS = {
    "class": "Probability of the outcome",
    "grade": "Place between the lowest grade (0) and the highest (1)",
    "survival": "Relative score (0.5 is the training cohort's median)",
}


def slides_input(source: SlideBag) -> Input:
    return Input(SLIDES, f"{source.specimen} H&E slides".strip(), source)


class SlideModel(RiskModel):
    """Scores one bag, and explains the score by its attention."""

    meaning: str

    @property
    @abstractmethod
    def network(self) -> AttentionModel: ...

    def predict(self, values: Values) -> Prediction:
        attention = self._attend(values)
        detail = f"{self.meaning}, from {len(attention.tiles):,} tiles."
        return Prediction(
            {"score": attention.score},
            f"{attention.score:.2f}",
            detail if attention.complete else f"Provisional. {detail}",
            fraction=attention.score,
        )

    def explain(self, values: Values) -> Explanation:
        return Explanation(attention=self._attend(values))

    def _attend(self, values: Values) -> Attention:
        try:
            return self.network.pool(values[SLIDES])
        except InputError as error:
            raise OutOfScopeError(str(error)) from error


class FittedSlideModel(FittedModel, SlideModel):
    def __init__(self, saved: SavedModel) -> None:
        super().__init__(saved)
        source, task = saved.inputs[0].source, saved.parameters["task"]
        if not isinstance(source, SlideBag):
            raise ValueError("its input is not slides")
        self.meaning = _MEANINGS[task]
        weights = checked_weights(saved.weights)
        self._network = AttentionModel(source.encoder, source.tiling, weights, task)
        self._slides = Roster(**saved.parameters.get("slides", {"salt": "", "held_out": {}}))

    @property
    def network(self) -> AttentionModel:
        return self._network

    def has_seen(self, values: Values) -> bool:
        tiles = values[SLIDES].tiles if SLIDES in values else ()
        return any(slide in self._slides for slide in {tile.slide for tile in tiles})


def saved_training(
    trained: "Trained", endpoint: str, synthetic: bool, title: str = "", specimen: str = ""
) -> SavedModel:
    network = trained.model
    titles = {encoder.id: encoder.title for encoder in known_encoders()}
    encoder = titles.get(network.encoder, network.encoder)
    card = Card(
        title or f"Slide attention: {endpoint}",
        QUESTION,
        Provenance.SIMULATED if synthetic else Provenance.YOUR_COHORT,
        source=f"Gated attention (Ilse et al. 2018) over {encoder} features.",
        cohort=f"{trained.patients:,} {'simulated ' * synthetic}patients.",
        endpoint=f"{endpoint}. {_MEANINGS[network.task]}.",
        performance=f"Five folds by patient: {trained.metric} {trained.validation}.",
        licence="Those of the slides it was fitted on and of the encoder.",
        limits="Validated only within its own cohort. It may have learnt a stain or a scanner.",
    )
    inputs = (slides_input(SlideBag(network.encoder, network.tiling, specimen)),)
    parameters = {"task": network.task, "slides": asdict(trained.slides)}
    return SavedModel(KIND, card, inputs, parameters, (), trained.roster, network.weight_bytes())
