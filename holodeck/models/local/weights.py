"""Find a model's GGUF file: on disk, in the cache, or on Hugging Face."""

import json
import logging
import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from holodeck.config.paths import no_such_file
from holodeck.config.user_dirs import cache_folder
from holodeck.errors import ConfigError

log = logging.getLogger(__name__)

_HUB_NAME = re.compile(r"(?P<repo>\w[\w.-]*/\w[\w.-]*)(?:[:/](?P<choice>\w[\w./-]*))?")
_PREFERRED = ("q4_k_m", "q8_0", "")
_SPLIT_PART = re.compile(r"-\d{5}-of-\d{5}\.gguf$")


class DownloadError(ConfigError):
    """The model could not be fetched."""


def find_weights(name: str, resolve: Callable[[str], Path]) -> Path:
    """Return the path of a model's GGUF file, downloading it if need be.

    `name` is a file, `owner/repo`, `owner/repo:Q4_K_M` or `owner/repo/file.gguf`.
    """
    path = resolve(name)
    hub = _HUB_NAME.fullmatch(name)
    if path.is_file():
        return path
    if not hub or hub["repo"].endswith(".gguf") or (name.endswith(".gguf") and path.parent.is_dir()):
        raise ConfigError(f"{no_such_file(path)} Name a GGUF file, or a Hugging Face model as owner/name.")
    return fetched_once(name, lambda converted: _download(hub["repo"], hub["choice"], converted))


def fetched_once(name: str, fetch: Callable[[Path], Path]) -> Path:
    """Return the file that `fetch` gave for this name, calling it only the first time.

    A note of where the file is spares every later run a request to the hub. `fetch` gets a path for any output.
    """
    note = cache_folder() / "models" / f"{re.sub(r'[/:]', '--', name)}.json"
    with suppress(OSError, ValueError):
        known = Path(json.loads(note.read_bytes()))
        if known.is_file():
            return known
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    try:
        note.parent.mkdir(parents=True, exist_ok=True)
        file = fetch(note.with_suffix(".gguf"))
        note.write_text(json.dumps(str(file)), encoding="utf-8")
    except ConfigError:
        raise
    except Exception as error:  # The hub's client raises its own errors, its HTTP library's and the system's.
        message = str(error).strip() or type(error).__name__
        reason = message.splitlines()[0]
        raise DownloadError(f"could not download {name} from Hugging Face: {reason}") from error
    return file


def _download(repo: str, choice: str | None, converted: Path) -> Path:
    import huggingface_hub

    from holodeck.models.local import convert

    def fetch(file: str) -> Path:
        return Path(huggingface_hub.hf_hub_download(repo, file))

    files = huggingface_hub.list_repo_files(repo)
    ggufs = sorted(file for file in files if file.endswith(".gguf") and "mmproj" not in file)
    if ggufs:
        parts = _choose(ggufs, choice)
        log.info("Downloading %s from %s. This happens once.", parts[0], repo)
        first, *_ = map(fetch, parts)  # llama.cpp finds the others beside it.
        return first
    if choice or not set(convert.FILES) <= set(files) or not convert.supports(fetch):
        raise ConfigError(f"{repo} has no GGUF file. Name a repository that has; its name usually ends in -GGUF.")
    log.info("Downloading %s. This happens once.", repo)
    fetch("model.safetensors")
    log.info("Converting it for llama.cpp.")
    convert.to_gguf(fetch, converted)
    return converted


def _choose(ggufs: list[str], choice: str | None) -> list[str]:
    """The chosen file, with its other parts if it is split."""
    candidates = [choice.lower()] if choice else _PREFERRED
    for wanted in candidates:
        chosen = next((file for file in ggufs if wanted in file.lower()), None)
        if chosen:
            return [file for file in ggufs if _SPLIT_PART.sub("", file) == _SPLIT_PART.sub("", chosen)]
    raise ConfigError(f"no file there matches {choice!r}. Choose from: {', '.join(ggufs)}.")
