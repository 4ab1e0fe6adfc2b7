"""Getting an encoder's files onto this computer: one download, or a copy from a folder."""

import hashlib
import io
import json
import re
import shutil
from functools import cache
from pathlib import Path
from typing import Any

from caselight.pathology.encoders import (
    DESCRIPTION_FILE,
    IMAGENET_MEAN,
    IMAGENET_STD,
    PUBLISHED,
    Encoder,
    find_encoder,
)
from caselight.runtime.errors import CancelledError, InputError, UnavailableError
from caselight.runtime.files import atomic_path, own_folder
from caselight.runtime.progress import SILENT, Progress

CONFIG, WEIGHTS = "config.json", "model.safetensors"
_ANSWER_WITHIN_S = 6


def installed_folder(encoder: Encoder) -> Path | None:
    """Where the encoder's files are, if they are here. Never uses the network."""
    folders = [own_folder("data", "encoders") / encoder.id]
    if encoder.repository:
        from huggingface_hub import try_to_load_from_cache

        cached = try_to_load_from_cache(encoder.repository, WEIGHTS)
        folders += [Path(cached).parent] if isinstance(cached, str) else []
    return next((f for f in folders if (f / CONFIG).exists() and (f / WEIGHTS).exists()), None)


def fetch_encoder(encoder: Encoder, progress: Progress = SILENT) -> Path:
    """The encoder's folder, downloaded first if it is not here."""
    folder = installed_folder(encoder) or _download(encoder, progress)
    if encoder.weights_sha256 and _sha256(folder / WEIGHTS) != encoder.weights_sha256:
        raise UnavailableError(
            f"{(folder / WEIGHTS).resolve()} is not the published {encoder.title}: it is damaged "
            "or another version. Delete it and try again."
        )
    return folder


def install_encoder(folder: Path, published_as: str = "") -> Encoder:
    """Copy in a transformers folder, as the published encoder that it is or as a new one.

    DINOv2-small is known by its weights. Name another published encoder in ``published_as``.
    """
    for name in (CONFIG, WEIGHTS):
        if not (folder / name).is_file():
            raise InputError(
                f"{folder} has no {name}. An encoder is a folder with {CONFIG} and {WEIGHTS}; "
                "pickled weights (.bin, .pt) are never loaded."
            )
    description = _describe(folder)
    digest = _sha256(folder / WEIGHTS)
    name = next((known.id for known in PUBLISHED if known.weights_sha256 == digest), "")
    if published_as and not name:
        if find_encoder(published_as).weights_sha256:
            raise InputError(f"{folder / WEIGHTS} is not the published {published_as}.")
        name = find_encoder(published_as).id
    identity = f"{digest}{description['mean']}{description['std']}".encode()
    name = name or f"folder-{hashlib.sha256(identity).hexdigest()[:12]}"
    home = own_folder("data", "encoders") / name
    for file in (CONFIG, WEIGHTS):
        with atomic_path(home / file) as target:
            shutil.copyfile(folder / file, target)
    with atomic_path(home / DESCRIPTION_FILE) as target:
        target.write_text(json.dumps(description), encoding="utf-8")
    return find_encoder(name)


def _describe(folder: Path) -> dict[str, Any]:
    config = _settings(folder / CONFIG)
    if "auto_map" in config:
        raise InputError(f"{folder} needs code of its own to run, and Caselight runs none.")
    preprocessing = _settings(folder / "preprocessor_config.json")
    card = folder / "README.md"
    front = card.read_text(encoding="utf-8", errors="replace") if card.exists() else ""
    licence = re.search(r"^license:\s*(\S+)", front, re.MULTILINE)
    size = config.get("image_size")
    return {
        "title": folder.resolve().name,
        "licence": licence[1] if licence else "licence not stated",
        "image_px": min(size, 224) if isinstance(size, int) else 224,
        "mean": preprocessing.get("image_mean", IMAGENET_MEAN),
        "std": preprocessing.get("image_std", IMAGENET_STD),
    }


def _settings(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes())) if path.exists() else {}
    except (TypeError, ValueError) as error:
        raise InputError(f"{path} is not a JSON object: {error}.") from error


def _download(encoder: Encoder, progress: Progress) -> Path:
    import huggingface_hub as hub
    from huggingface_hub.utils import tqdm

    announcement = (
        f"Downloading the {encoder.title} encoder, once "
        f"(about {encoder.megabytes} MB, {encoder.licence})"
    )

    class ByteCounter(tqdm):  # type: ignore[misc]
        def __init__(self, **options: Any) -> None:
            self.received = options.get("initial", 0)
            super().__init__(**options | {"file": io.StringIO(), "disable": True})

        def update(self, count: float = 1) -> None:
            self.received += count
            expected = self.total or encoder.megabytes * 1e6
            progress.update(min(self.received / expected, 1.0), announcement)

    progress.update(0, announcement)
    try:
        # A download retries for minutes, so first ask once whether the hub answers at all.
        hub.get_hf_file_metadata(
            hub.hf_hub_url(encoder.repository, CONFIG), timeout=_ANSWER_WITHIN_S
        )
        hub.hf_hub_download(encoder.repository, CONFIG)
        weights = hub.hf_hub_download(encoder.repository, WEIGHTS, tqdm_class=ByteCounter)
    except CancelledError:
        raise
    except Exception as error:
        raise UnavailableError(
            f"The {encoder.title} encoder must be downloaded once (about {encoder.megabytes} MB), "
            f"but {_cause(error)}. Try again with a network, or copy {CONFIG} and {WEIGHTS} of "
            f"{encoder.repository} from another computer and install the encoder from that folder."
        ) from error
    return Path(weights).parent


def _cause(error: Exception) -> str:
    if status := getattr(getattr(error, "response", None), "status_code", None):
        gated = ", and may want you to accept its terms and run hf auth login" * (status == 401)
        return f"the Hugging Face hub refused it (HTTP {status}){gated}"
    if isinstance(error, OSError) and error.filename:
        return f"it cannot be saved ({error.strerror})"
    return "the Hugging Face hub cannot be reached"


def _sha256(path: Path) -> str:
    status = path.stat()
    return _sha256_once(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@cache
def _sha256_once(path: Path, *_version: int) -> str:
    """The weights are checked for every specimen, and hashing them outlasts a small one."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
