"""The files behind a search tool's `source`: on disk, on the web, or in a cloud's bucket."""

import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

from holodeck.agent.download import download
from holodeck.config.document import path_from
from holodeck.config.limits import MAX_FILE_BYTES, read_bytes
from holodeck.config.loader import AgentFile
from holodeck.config.paths import no_such_file
from holodeck.errors import ConfigError, StepError, StoreError, describe
from holodeck.remote.address import CLOUDS, Address
from holodeck.remote.bucket import Bucket, DamagedError, in_parallel

SUFFIXES = (".txt", ".md", ".markdown", ".pdf", ".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".docx")


class SourceFile(NamedTuple):
    """One file of a search tool's source."""

    name: str
    """As results show it. It is the same on every machine."""
    content: bytes

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix.lower()


def source_files(source: str, file: AgentFile, timeout: float) -> list[SourceFile]:
    """Read the files at a path or URL, sorted by name. Raises ConfigError."""
    address = urlsplit(source if "://" in source else "")
    try:
        if address.scheme in ("http", "https"):
            name = unquote(address.path).rpartition("/")[2] or address.hostname or "page"
            files = [SourceFile(name, download(source, timeout, file.variables.get("HOLODECK_HTTP_AUTH_HEADER")))]
        elif address.scheme in CLOUDS:
            files = list(_in_bucket(Address(address.scheme, address.netloc, address.path.strip("/"), file.variables)))
        else:
            location = source
            if address.scheme:
                location = url2pathname(address.netloc + address.path)
            files = list(_local(file.resolve(location), file.folder, file.own_files()))
    except (StoreError, StepError) as error:
        raise ConfigError(str(error)) from None
    except ConfigError:
        raise
    except Exception as error:
        raise ConfigError(f"cannot read it: {describe(error)}") from None
    if not files:
        raise ConfigError(f"{source} has no file to search. The supported types are: {' '.join(SUFFIXES)}.")
    return sorted(files)


def _local(path: Path, project: Path, own_files: set[Path]) -> Iterator[SourceFile]:
    if not path.exists():
        raise ConfigError(no_such_file(path))
    own_output = project / "results"  # With `source: .`, the agent would find its earlier answers, and the cases.
    candidates = [path] if path.is_file() else path.rglob("*")
    for found in candidates:
        is_hidden = any(part.startswith((".", "~$")) for part in found.relative_to(path).parts)
        is_own = found.resolve() in own_files or (
            found.is_relative_to(own_output) and own_output not in (path, *path.parents)
        )
        if found == path or (found.suffix.lower() in SUFFIXES and found.is_file() and not is_hidden and not is_own):
            # macOS may store an accent apart from its letter.
            name = unicodedata.normalize("NFC", path_from(project, found))
            try:
                yield SourceFile(name, read_bytes(found))
            except ConfigError as error:
                raise ConfigError(f"{name}: {error}") from None


def _in_bucket(address: Address) -> Iterator[SourceFile]:
    """The address is that of one object, or else of a folder."""
    bucket = Bucket(replace(address, prefix=""))
    keys = [each.key for each in bucket.objects(address.prefix) if each.key.lower().endswith(SUFFIXES)]
    keys = keys or list(filter(None, [address.prefix]))
    for key, content in zip(keys, in_parallel(lambda key: _read_object(bucket, key), keys), strict=True):
        if content is not None:
            yield SourceFile(key, content)


def _read_object(bucket: Bucket, key: str) -> bytes | None:
    try:
        return bucket.read(key, MAX_FILE_BYTES)
    except DamagedError:
        raise ConfigError(f"{key} is larger than {MAX_FILE_BYTES // 1024**2:,} MB.") from None
