"""A case's `files`. Their content goes to the model and the judges, and never into the run file."""

import asyncio
import base64
import hashlib
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from holodeck.agent import documents
from holodeck.agent.download import download
from holodeck.config.document import plain_text
from holodeck.config.extras import MissingExtraError
from holodeck.config.limits import read_bytes
from holodeck.config.loader import AgentFile
from holodeck.config.schema.cases import CaseFile
from holodeck.config.settings import Settings
from holodeck.errors import ConfigError, StepError
from holodeck.models.messages import Image, UserMessage
from holodeck.recording import image_type
from holodeck.runs.identity import digest
from holodeck.runs.store import replace_file
from holodeck.usercode import calls

MAX_FILE_BYTES = 100 * 1024**2


@dataclass(frozen=True)
class Attachment:
    """A file that has been read, as text or as an image."""

    declared: CaseFile
    size: int
    text: str | None = None
    image: Image | None = None
    path: Path | None = None

    def record(self) -> dict[str, Any]:
        """Return what the run file keeps of the file, which is none of its content."""
        declared = self.declared
        where = {"url": declared.url}
        if declared.path:
            where = {"path": declared.path}
        return {
            "original": declared.model_dump(),
            "markdown_content": None,
            "metadata": {"type": declared.type, "size_bytes": self.size, **where},
            "cached_path": None,
            "processing_time_ms": None,
            "error": None,
        }


def with_files(text: str, files: Sequence[Attachment]) -> UserMessage:
    """Return the user's message with the files' text before it, and their images attached."""
    if not files:
        return UserMessage(text)
    # An address may carry a signature, which is none of the model's business.
    texts = [f"File: {file.declared.location.partition('?')[0]}\n{file.text}\n\n" for file in files if file.text]
    return UserMessage("".join(texts) + text, [file.image for file in files if file.image])


class Attachments:
    """Reads and converts a run's files, each once, however many cases attach it."""

    def __init__(self, file: AgentFile, settings: Settings, note: Callable[[str], None]) -> None:
        self._note = note
        self._file = file
        self._settings = settings
        self._texts: dict[str, tuple[int, str]] = {}
        self._downloads: dict[str, asyncio.Future[bytes]] = {}

    def check(self, declared: CaseFile) -> str | None:
        """Read a local file now, so that a bad one is refused before any call. Returns a digest for the case hash."""
        if not declared.path:
            return None
        reading = calls.in_thread(lambda: self._local(declared))
        try:
            attachment: Attachment = reading.result(self._settings.file_timeout)
        except TimeoutError:
            raise ConfigError(self._too_slow(declared)) from None
        content = attachment.text or ""
        if attachment.image:
            content = attachment.image.base64
        return hashlib.sha256(content.encode(errors="replace")).hexdigest()

    async def load(self, declared: CaseFile) -> Attachment:
        """Read or download a file, and convert it. Raises StepError."""
        try:
            if not declared.url:
                return self._local(declared)
            if declared.url not in self._downloads or self._downloads[declared.url].cancelled():
                fetching = calls.in_thread(lambda: self._fetch(declared))
                self._downloads[declared.url] = asyncio.wrap_future(fetching)
            content = await asyncio.shield(self._downloads[declared.url])
            converting = calls.in_thread(lambda: self._convert(declared, content))
            attachment: Attachment = await asyncio.wait_for(
                asyncio.wrap_future(converting), self._settings.file_timeout
            )
        except TimeoutError:
            raise StepError(self._too_slow(declared)) from None
        except ConfigError as error:
            raise StepError(str(error)) from None
        return attachment

    def _too_slow(self, declared: CaseFile) -> str:
        return f"reading {declared.location} took over {self._settings.file_timeout:g} s (execution.file_timeout)."

    def _local(self, declared: CaseFile) -> Attachment:
        path = self._file.resolve(declared.location)
        known = self._texts.get(declared.source_key)
        if known:
            return Attachment(declared, *known, path=path)
        try:
            content = read_bytes(path, MAX_FILE_BYTES)
        except ConfigError as error:
            raise ConfigError(f"{declared.location}: {error}") from None
        return self._convert(declared, content, path)

    def _fetch(self, declared: CaseFile) -> bytes:
        folder = self._file.resolve(self._settings.cache_dir)
        cached = folder / f"download-{digest(declared.location)}"
        is_cached = self._settings.cache_enabled and declared.cache is not False
        if is_cached and cached.is_file():
            return cached.read_bytes()
        content = download(declared.location, self._settings.download_timeout)
        if is_cached:
            self._convert(declared, content)  # A sign-in page must not be cached in place of the file.
            with suppress(OSError):
                if not folder.exists():
                    folder.mkdir(parents=True)
                    (folder / ".gitignore").write_text("*\n", encoding="utf-8")
                replace_file(cached, content)
        return content

    def _convert(self, declared: CaseFile, content: bytes, path: Path | None = None) -> Attachment:
        try:
            if declared.type == "image":
                return Attachment(declared, len(content), image=_image(content), path=path)
            if declared.source_key not in self._texts:
                self._texts[declared.source_key] = len(content), _text(declared, content, self._note) or "(empty)"
        except MissingExtraError:
            raise
        except ConfigError as error:
            raise ConfigError(f"{declared.location}: {error}") from None
        return Attachment(declared, *self._texts[declared.source_key], path=path)


def _image(content: bytes) -> Image:
    kind = image_type(content)
    if kind:
        return Image(f"image/{kind}", base64.b64encode(content).decode())
    raise ConfigError("models take PNG, JPEG, GIF and WebP images. Save it as one of those.")


def _text(declared: CaseFile, content: bytes, note: Callable[[str], None]) -> str:
    match declared.type:
        case "pdf":
            name = declared.location.partition("?")[0]
            return documents.pdf_text(content, declared.pages, lambda text: note(f"{name}: {text}"))
        case "word":
            return documents.word_text(content)
        case "powerpoint":
            return documents.slides_text(content, declared.pages)
        case "excel":
            return documents.workbook_text(content, declared.sheet, declared.range)
        case "csv":
            return documents.csv_text(content, Path(declared.location), declared.range)
    return plain_text(content)


def without_files(message: str, files: Sequence[Attachment]) -> str:
    """Truncate an error that quotes the request, where the quotation of an attached file begins."""
    if not files:
        return message
    contents = [file.image.base64[:64] if file.image else file.text or "" for file in files]
    starts = {" ".join(line.split())[:24] for content in contents for line in content.split("\n")[:5000]}
    markers = {form for start in starts if len(start) >= 6 for form in (start, json.dumps(start)[1:-1])}
    markers.add("File: ")
    positions = [position for position in map(message.find, markers) if position >= 0]
    if not positions:
        return message
    return f"{message[: min(positions)]}… (the rest quotes an attached file)"
