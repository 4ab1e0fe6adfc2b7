import pytest

from caselight.pathology.encoder_files import install_encoder


@pytest.fixture(scope="session")
def tiny_folder(tmp_path_factory):
    """A DINOv2 with two small blocks and random weights, saved as transformers saves one."""
    import torch
    from transformers import Dinov2Config, Dinov2Model

    torch.manual_seed(0)
    config = Dinov2Config(hidden_size=16, num_hidden_layers=2, num_attention_heads=2, image_size=56)
    folder = tmp_path_factory.mktemp("tiny")
    Dinov2Model(config).save_pretrained(folder)
    (folder / "README.md").write_text("---\nlicense: mit\n---\n")
    return folder


@pytest.fixture(scope="session")
def tiny(tiny_folder):
    return install_encoder(tiny_folder).id
