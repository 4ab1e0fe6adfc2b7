import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import tifffile
from PIL import Image

from caselight.models.cohort import Cohort
from caselight.models.contract import OutOfScopeError, Situation
from caselight.models.discovery import find_model, find_trainable
from caselight.models.saved import write_model
from caselight.pathology.features import encode_slides, without
from caselight.pathology.gallery import highest
from caselight.pathology.slides import probe_slide
from caselight.rendering.heatmap import heatmap
from caselight.review.fitting import judge
from caselight.review.synthetic.biopsy import write_biopsies
from caselight.runtime.progress import SILENT
from caselight.stats.outcome import Outcome
from caselight_plugins.morphology import models
from caselight_plugins.morphology.fitting import fit
from caselight_plugins.morphology.patches import plain_view, read_patches
from caselight_plugins.morphology.views import Views
from tests.pathology.made_slides import bag_of, real_encoder_folder

BIOPSY = "data/pathology/panda_slide/006f6aa35a78965c92fffd1fbd53a058"
MODEL = models()[0]
SOURCE = MODEL.inputs[0].source


def attention_of(bag):
    return MODEL.explain({"slides": bag}).attention


@pytest.fixture(scope="module")
def biopsy(shared):
    real_encoder_folder()
    return encode_slides([probe_slide(shared(f"{BIOPSY}.tiff"))], SOURCE.encoder, SOURCE.tiling)


def test_the_top_patches_of_an_unseen_biopsy_are_tumour(shared, biopsy):
    tumour = tifffile.imread(shared(f"{BIOPSY}_mask.tiff"))[..., 0] >= 3
    top = [patch.tile for patch in highest(attention_of(biopsy), 10)]
    # The mask marks epithelium alone, which is 28 % of this tissue.
    shares = [tumour[t.y : t.y + t.size, t.x : t.x + t.size].mean() for t in top]
    assert sum(share > 0.25 for share in shares) >= 8
    assert MODEL.predict({"slides": biopsy}).values["score"] > 0.5


def test_the_stroma_of_a_centre_that_gave_only_cancer_is_cold(shared, biopsy):
    tumour = tifffile.imread(shared(f"{BIOPSY}_mask.tiff"))[..., 0] >= 3
    shares = np.array([tumour[t.y : t.y + t.size, t.x : t.x + t.size].mean() for t in biopsy.tiles])
    assert attention_of(biopsy).evidence[shares < 0.08].max() < 0.4


def test_excluding_the_top_patches_lowers_the_score(biopsy):
    before = attention_of(biopsy)
    after = attention_of(without(biopsy, [patch.tile for patch in highest(before, 10)]))
    assert after.score < before.score


def test_a_benign_slide_looks_cold_on_the_evidence_map(shared, tmp_path):
    """These patches were trained on. The card has the figures for unseen slides."""
    real_encoder_folder()
    benign = [patch for patch in read_patches(shared("data/pathology")) if patch.grade == "0"]
    mosaic = np.hstack([plain_view(patch, SOURCE.tiling) for patch in benign[::100]])
    Image.fromarray(mosaic).save(tmp_path / "benign.png")
    slide = replace(probe_slide(tmp_path / "benign.png"), mpp=172 / 168)
    attention = attention_of(encode_slides([slide], SOURCE.encoder, SOURCE.tiling))
    assert attention.score < 0.5 and np.median(attention.evidence) < 0.1
    assert (heatmap(attention, slide.id, "evidence", 0.5).rgba[..., 3] > 0).mean() < 0.1
    assert heatmap(attention, slide.id, "attention", 0.99).rgba[..., 3].any()


def test_the_demos_benign_core_looks_cold(tmp_path):
    real_encoder_folder()
    write_biopsies(tmp_path, SILENT)
    slide = probe_slide(tmp_path / "Synthetic C right mid.tiff")
    attention = attention_of(encode_slides([slide], SOURCE.encoder, SOURCE.tiling))
    assert attention.score < 0.4 and (attention.evidence > 0.5).mean() < 0.05


def test_an_unfinished_bag_is_provisional_and_a_foreign_one_is_refused():
    bag = replace(bag_of(np.zeros((3, 1152)), encoder=SOURCE.encoder), tiling=SOURCE.tiling)
    assert "Provisional" not in MODEL.predict({"slides": bag}).detail
    assert "Provisional" in MODEL.predict({"slides": replace(bag, complete=False)}).detail
    for refused in (replace(bag, encoder="phikon"), without(bag, bag.tiles)):
        with pytest.raises(OutOfScopeError):
            MODEL.predict({"slides": refused})


def test_fitting_prefers_morphology_to_a_stain_that_goes_with_the_label():
    random = np.random.default_rng(0)
    patch, plain = np.tile(np.arange(600), 3), np.arange(1800) < 600
    tumour, slide = patch % 20 < 6, (patch % 20).astype(str)
    features = np.tile(random.normal(size=(600, 8)), (3, 1)).astype(np.float32)
    features[:, 0] += 2 * tumour
    features[:, 1] = 2 * tumour + random.normal(size=1800)
    centre = np.full(1800, "one")
    head = fit(Views(features, patch, plain, tumour, slide, centre, centre), random)["head"][:, 0]
    # Averaged over its views the stain is the cleaner signal, so a plain fit would favour it.
    assert head[0] > head[1]


@pytest.mark.parametrize("kind", ["morphology", "morphology-survival"])
def test_a_studys_slides_train_a_model_that_can_be_saved_and_found(kind, tmp_path):
    random = np.random.default_rng(0)
    relapsed = np.arange(30) % 2
    bags = [bag_of(random.normal(2 * r, 1, (8, 4)), str(n)) for n, r in enumerate(relapsed)]
    cases = SimpleNamespace(
        situation=lambda _: Situation("prostate"), values=lambda patient, *_: [bags[int(patient)]]
    )
    trainable = find_trainable(kind)
    years = random.uniform(1, 4, 30) + 5 * (1 - relapsed) if trainable.is_timed else None
    fitted = trainable.fit(
        Cohort.of({"patient_id": range(30)}, Outcome(relapsed, years), cases=cases)
    )
    assert fitted.held_out[0].values[1::2].min() > fitted.held_out[0].values[::2].max()
    assert judge(fitted).document()["events"] == 15
    write_model(fitted.model.saved, tmp_path / "model.json")
    found = find_model(str(tmp_path))
    assert found.was_trained_on("7") and found.diagnoses == ("prostate",)
    assert found.predict({"slides": bags[1]}) == fitted.model.predict({"slides": bags[1]})


def test_the_card_names_the_licence_and_claims_no_risk():
    assert "CC BY-NC-SA" in MODEL.card.licence and "Karolinska alone 0." in MODEL.card.performance
    assert "risk" not in str(MODEL.card).lower()


def test_listing_the_model_loads_nothing_heavy():
    code = "import sys, caselight_plugins.morphology as m; m.models(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "transformers", "pandas", "scipy"} & set(loaded)
