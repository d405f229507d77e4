"""A sentence embedding model, run in this process by ONNX Runtime."""

import logging
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from holodeck.models.local.weights import fetched_once

log = logging.getLogger(__name__)

WINDOW_TOKENS = 256
_WINDOW_CHARACTERS = 1000
_FILES = ("onnx/model.onnx", "tokenizer.json")


class LocalEmbeddings:
    """A loaded embedding model and its tokenizer."""

    def __init__(self, name: str, resolve: Callable[[str], Path]) -> None:
        """`name` is a Hugging Face repository, or a folder, with onnx/model.onnx and tokenizer.json."""
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime
        from tokenizers import Padding, Tokenizer, Truncation

        network, vocabulary = (_model_file(name, file, resolve) for file in _FILES)
        tokenizer: Any = Tokenizer.from_file(str(vocabulary))
        # The file's own settings would pad and cut every text at 128 tokens.
        tokenizer.truncation = Truncation(max_length=WINDOW_TOKENS)
        tokenizer.padding = Padding()
        self._encoder = tokenizer.compile()
        self._session = onnxruntime.InferenceSession(str(network), providers=["CPUExecutionProvider"])

    def vectors(self, texts: Sequence[str]) -> Any:
        """Return a vector for each text, not scaled to length 1.

        A long text is the sum of its windows, so that its end counts too.
        """
        windows = [
            (index, text[start : start + _WINDOW_CHARACTERS])
            for index, text in enumerate(texts)
            for start in range(0, len(text) or 1, _WINDOW_CHARACTERS)
        ]
        windows.sort(key=lambda window: len(window[1]))  # Alike lengths in a batch waste less on padding.
        sums: list[Any] = [0] * len(texts)
        for start in range(0, len(windows), 16):
            batch = windows[start : start + 16]
            for (index, _), vector in zip(batch, self._summed([text for _, text in batch]), strict=True):
                sums[index] = sums[index] + vector
        return np.array(sums)

    def _summed(self, texts: list[str]) -> Any:
        rows = self._encoder.encode_batch([text.encode(errors="replace").decode() for text in texts])
        ids = np.array([row.ids for row in rows], "int64")
        mask = np.array([row.attention_mask for row in rows], "int64")
        offered = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        hidden = self._session.run(None, {taken.name: offered[taken.name] for taken in self._session.get_inputs()})[0]
        return (hidden * mask[..., None]).sum(axis=1)


def _model_file(repo: str, file: str, resolve: Callable[[str], Path]) -> Path:
    if resolve(repo).is_dir():
        return resolve(repo) / file

    def fetch(_: Path) -> Path:
        import huggingface_hub

        log.info("Downloading %s from %s. This happens once.", file, repo)
        return Path(huggingface_hub.hf_hub_download(repo, file))

    return fetched_once(f"{repo}/{file}", fetch)
