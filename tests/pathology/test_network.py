import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers

from caselight.pathology import network
from caselight.pathology.encoder_files import install_encoder
from caselight.pathology.encoders import find_encoder
from caselight.pathology.linear import HAS_ONEDNN, Int8Linear
from caselight.pathology.slides import open_slide, probe_slide
from caselight.runtime.errors import InputError
from tests.pathology.made_slides import real_encoder_folder, tissue

IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
SMALL = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
HAS_INT8 = HAS_ONEDNN and "AVX" in torch.backends.cpu.get_cpu_capability()
needs_int8 = pytest.mark.skipif(not HAS_INT8, reason="int8 needs an x86 CPU with AVX2")


def pictures(size):
    return np.stack([tissue(size, size, seed) for seed in range(2)])


def saved(folder, architecture, **settings):
    torch.manual_seed(0)
    model = getattr(transformers, architecture)
    model(model.config_class(**settings)).save_pretrained(folder)
    return folder


def plain_output(folder, pixels, normal=IMAGENET, **options):
    given = torch.tensor((pixels / 255 - normal[0]) / normal[1], dtype=torch.float32)
    with torch.inference_mode():
        model = transformers.AutoModel.from_pretrained(folder)
        return model(given.permute(0, 3, 1, 2), output_hidden_states=True, **options)


def pooled_after(depth, folder, pixels):
    tokens = plain_output(folder, pixels).hidden_states[depth].numpy()
    tokens = (tokens - tokens.mean(2, keepdims=True)) / np.sqrt(tokens.var(2, keepdims=True) + 1e-5)
    return np.hstack([tokens[:, 0], tokens[:, 1:].mean(1), tokens[:, 1:].std(1)])


def least_cosine(one, other):
    return torch.cosine_similarity(torch.as_tensor(one), torch.as_tensor(other)).min()


def test_a_network_cut_short_gives_the_hidden_states_of_transformers(tiny, tiny_folder):
    encoder = replace(find_encoder(tiny), depth=2, pooling=("class", "mean", "spread"))
    features = network.Network(encoder, tiny_folder, 84, "float32")(pictures(84))
    assert np.allclose(features, pooled_after(2, tiny_folder, pictures(84)), atol=1e-4)


def test_dinov2_matches_transformers_in_each_precision():
    folder, encoder = real_encoder_folder(), find_encoder("dinov2-small")
    expected = pooled_after(9, folder, pictures(168))
    precisions = {network.best_precision(): 0.995, "float32": 0.99999}
    for precision, least in (precisions | ({"int8": 0.995} if HAS_INT8 else {})).items():
        features = network.Network(encoder, folder, 168, precision)(pictures(168))
        assert least_cosine(features, expected) > least


@needs_int8
def test_int8_keeps_the_features_of_real_tissue_whatever_shares_the_batch(shared):
    path = shared("data/pathology/slide_formats/CMU-1-Small-Region.svs")
    with open_slide(probe_slide(path)) as slide:
        pixels = np.stack([slide.read(900, y, 336, 336, 2) for y in (800, 1500, 2200)])
    folder = real_encoder_folder()
    encode = network.Network(find_encoder("dinov2-small"), folder, 168, "int8")
    together = encode(pixels)
    assert least_cosine(together, pooled_after(9, folder, pixels)) > 0.9995
    assert least_cosine(together[:1], encode(pixels[:1])) > 0.9999


@needs_int8
def test_int8_is_exact_for_the_class_token_and_for_even_glass():
    torch.manual_seed(0)
    weight, bias, tokens = torch.randn(32, 64), torch.randn(32), torch.randn(2, 9, 64)
    tokens[1, 1:] = 5
    product, expected = Int8Linear(weight, bias)(tokens), tokens @ weight.T + bias
    assert torch.allclose(product[:, 0], expected[:, 0], atol=1e-4)
    assert torch.allclose(product[1], expected[1], atol=1e-4)
    assert (product - expected).std() < 0.02 * expected.std()


def test_bfloat16_can_be_chosen_on_a_cpu_that_lacks_it():
    code = (
        "import torch; from caselight.pathology.linear import Linear;"
        "print(Linear(torch.ones(1, 8), torch.ones(1), torch.bfloat16)(torch.ones(1, 8)).item())"
    )
    held = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    assert float(subprocess.check_output([sys.executable, "-c", code], env=held)) == 9


@needs_int8
def test_int8_does_not_overflow_on_plain_avx2():
    """The largest weights meet the largest inputs, with oneDNN kept from VNNI."""
    code = (
        "import torch; from caselight.pathology.linear import Int8Linear;"
        "tokens = torch.tensor([0.0, 1, -1])[None, :, None].repeat(1, 1, 384);"
        "print(Int8Linear(torch.ones(64, 384), torch.zeros(64))(tokens)[0, :, 0].tolist())"
    )
    held = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    printed = subprocess.check_output([sys.executable, "-c", code], env=held)
    assert json.loads(printed) == pytest.approx([0, 384, -384], rel=0.01)


@pytest.mark.parametrize(
    ("name", "architecture", "settings", "normal"),
    [
        ("phikon", "ViTForImageClassification", {"intermediate_size": 32}, IMAGENET),
        ("phikon-v2", "Dinov2Model", {"patch_size": 16}, IMAGENET),
        ("midnight", "Dinov2Model", {"use_swiglu_ffn": True, "image_size": 518}, (0.5, 0.5)),
    ],
)
def test_published_encoders_follow_their_makers_recipes(
    tmp_path, capfd, name, architecture, settings, normal
):
    """On small models of each one's architecture, with random weights."""
    folder = saved(tmp_path, architecture, **SMALL, **settings)
    tokens = plain_output(folder, pictures(224), normal).last_hidden_state
    parts = [tokens[:, 0], tokens[:, 1:].mean(1)] if name == "midnight" else [tokens[:, 0]]
    capfd.readouterr()
    for precision, least in {"float32": 0.99999, "bfloat16": 0.999}.items():
        features = network.Network(find_encoder(name), folder, 224, precision)(pictures(224))
        assert least_cosine(features, torch.cat(parts, 1)) > least
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("architecture", "settings"),
    [
        ("SwinModel", {"embed_dim": 8, "depths": [1, 1], "num_heads": [1, 1]}),
        ("ResNetModel", {"embedding_size": 4, "hidden_sizes": [8, 8], "depths": [1, 1]}),
    ],
)
def test_a_model_with_no_class_token_gives_its_mean(tmp_path, architecture, settings):
    folder = saved(tmp_path, architecture, **settings)
    features = network.Network(install_encoder(folder), folder, 224, "float32")(pictures(224))
    expected = plain_output(folder, pictures(224)).pooler_output.flatten(1)
    assert np.allclose(features, expected, atol=1e-4)


def test_a_vit_trained_on_larger_pictures_takes_smaller_tiles(tmp_path):
    folder = saved(tmp_path, "ViTModel", **SMALL, intermediate_size=32, image_size=384)
    encoder = install_encoder(folder)
    features = network.Network(encoder, folder, encoder.tiling.tile_px, "float32")(pictures(224))
    expected = plain_output(folder, pictures(224), interpolate_pos_encoding=True)
    assert np.allclose(features, expected.last_hidden_state[:, 0], atol=1e-4)


def test_models_that_would_give_random_features_are_refused(tiny, tiny_folder, tmp_path):
    deeper = shutil.copytree(tiny_folder, tmp_path / "deeper")
    config = json.loads((deeper / "config.json").read_bytes())
    for stale in ("out_features", "out_indices", "stage_names"):
        del config[stale]
    (deeper / "config.json").write_text(json.dumps(config | {"num_hidden_layers": 3}))
    masking = saved(tmp_path / "masking", "ViTMAEModel", **SMALL, intermediate_size=32)
    for folder, cause in ((deeper, "weights do not fit"), (masking, "hides random parts")):
        with pytest.raises(InputError, match=cause):
            network.Network(find_encoder(tiny), folder, 224, "float32")


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_nothing_is_left_behind_on_the_cpu(tiny, tiny_folder, monkeypatch, precision):
    """torch's meta device does no arithmetic, but refuses tensors from elsewhere as a GPU does."""
    monkeypatch.setattr(network, "best_device", lambda: "meta")
    encoder = replace(find_encoder(tiny), depth=2, pooling=("class", "mean", "spread"))
    rows = network.Network(encoder, tiny_folder, 84, precision).features(torch.tensor(pictures(84)))
    assert (rows.device.type, rows.shape, rows.dtype) == ("meta", (2, 48), torch.float32)


@pytest.mark.parametrize(
    ("device", "capability", "expected"),
    [
        ("cpu", "AVX2", "int8" if HAS_ONEDNN else "float32"),
        ("cpu", "DEFAULT", "float32"),
        ("mps", "AVX2", "float32"),
    ],
)
def test_the_arithmetic_suits_the_hardware(monkeypatch, device, capability, expected):
    monkeypatch.delenv("CASELIGHT_PRECISION", raising=False)
    monkeypatch.setattr(network, "best_device", lambda: device)
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: capability)
    assert network.best_precision() == expected
    monkeypatch.setenv("CASELIGHT_PRECISION", "float32")
    assert network.best_precision() == "float32"
    monkeypatch.setenv("CASELIGHT_PRECISION", "int4")
    with pytest.raises(InputError, match="must be bfloat16 or float32"):
        network.best_precision()
