import hashlib
import json
import shutil
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants

from caselight.pathology.encoder_files import fetch_encoder, install_encoder, installed_folder
from caselight.pathology.encoders import Encoder, find_encoder
from caselight.runtime.errors import InputError, UnavailableError
from caselight.runtime.progress import Progress
from tests.pathology.made_slides import real_encoder_folder

SERVED = Encoder("served", "Served", "MIT", "maker/served", megabytes=25)
FILES = {"config.json": b"{}", "model.safetensors": bytes(25_000_000)}


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A hub of our own on this computer, and an empty download cache."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append(self.path)
            self.content = FILES.get(self.path.split("/")[-1], b"")
            self.send_response(200 if "served" in self.path else 403)
            self.send_header("Content-Length", len(self.content))
            self.send_header("ETag", hashlib.sha1(self.path.encode()).hexdigest())
            self.send_header("X-Repo-Commit", "1" * 40)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(self.content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        yield requests
        server.shutdown()


def test_the_download_is_announced_counted_and_made_once(hub):
    reports = []
    folder = fetch_encoder(SERVED, Progress(lambda *report: reports.append(report)))
    shares = [share for share, _ in reports]
    assert "Downloading the Served encoder" in reports[0][1] and "MIT" in reports[0][1]
    assert shares == sorted(shares) and shares[-1] == 1 and any(0 < s < 1 for s in shares)
    hub.clear()
    assert fetch_encoder(SERVED) == folder and not hub
    with pytest.raises(UnavailableError, match="damaged"):
        fetch_encoder(replace(SERVED, weights_sha256="0" * 64))


def test_a_refusal_and_no_network_are_explained(hub, monkeypatch):
    with pytest.raises(UnavailableError, match="HTTP 403"):
        fetch_encoder(replace(SERVED, repository="maker/gated"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(UnavailableError, match=r"cannot be reached.*folder"):
        fetch_encoder(SERVED)


def test_a_folder_becomes_an_encoder_with_its_licence(tiny):
    encoder = find_encoder(tiny)
    assert encoder.licence == "mit" and installed_folder(encoder)


def test_remote_code_and_pickles_are_refused(tiny_folder, tmp_path):
    folder = shutil.copytree(tiny_folder, tmp_path / "custom")
    (folder / "config.json").write_text(json.dumps({"auto_map": {"AutoModel": "own.Model"}}))
    with pytest.raises(InputError, match="code of its own"):
        install_encoder(folder)
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(InputError, match="never loaded"):
        install_encoder(folder)


def test_the_default_encoder_installs_from_a_folder(tmp_path, monkeypatch):
    folder = real_encoder_folder()
    monkeypatch.setenv("CASELIGHT_HOME", str(tmp_path))
    encoder = install_encoder(folder)
    assert encoder.id == "dinov2-small" and installed_folder(encoder).is_relative_to(tmp_path)
