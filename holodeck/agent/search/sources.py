"""The files behind a search tool's `source`: on disk, on the web, or in S3 or Azure storage."""

import os
import unicodedata
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

from holodeck.agent.download import download
from holodeck.config.document import path_from
from holodeck.config.extras import require_extra
from holodeck.config.limits import read_bytes
from holodeck.config.loader import AgentFile
from holodeck.config.paths import no_such_file
from holodeck.errors import ConfigError, StepError, describe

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
        elif address.scheme in ("s3", "az"):
            require_extra("cloud", "Cloud storage support")
            read_bucket = {"s3": _s3, "az": _azure}[address.scheme]
            files = list(read_bucket(address.netloc, address.path.lstrip("/")))
        else:
            location = source
            if address.scheme:
                location = url2pathname(address.netloc + address.path)
            files = list(_local(file.resolve(location), file.folder, file.own_files()))
    except ConfigError:
        raise
    except StepError as error:
        raise ConfigError(str(error)) from None
    except Exception as error:  # Each cloud's library has its own errors.
        raise ConfigError(f"cannot read it: {describe(error)}") from None
    if not files:
        raise ConfigError(f"{source} holds no file to search. These are read: {' '.join(SUFFIXES)}.")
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


def _is_wanted(key: str, prefix: str) -> bool:
    is_inside = not prefix or key.startswith(f"{prefix.rstrip('/')}/")
    return key == prefix or (is_inside and key.lower().endswith(SUFFIXES))


def _s3(bucket: str, prefix: str) -> Iterator[SourceFile]:
    import boto3

    client = boto3.client("s3")
    for page in client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix):
        for key in (entry["Key"] for entry in page.get("Contents", ())):
            if _is_wanted(key, prefix) and not key.endswith("/"):
                yield SourceFile(key, client.get_object(Bucket=bucket, Key=key)["Body"].read())


def _azure(container: str, prefix: str) -> Iterator[SourceFile]:
    from azure.storage.blob import ContainerClient

    connection = os.environ.get("AZURE_STORAGE_CONNECTION_STRING")
    if not connection:
        raise ConfigError("an az:// source needs the variable AZURE_STORAGE_CONNECTION_STRING.")
    with ContainerClient.from_connection_string(connection, container) as client:
        for key in client.list_blob_names(name_starts_with=prefix):
            if _is_wanted(key, prefix):
                yield SourceFile(key, client.download_blob(key).readall())
