"""Where an agent's store is."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from holodeck.config.loader import AgentFile
from holodeck.config.variables import names_in, read_variables
from holodeck.errors import ConfigError

VARIABLE = "HOLODECK_STORE"
NO_STORE = "none"
"""The value that switches the agent file's store off."""
CLOUDS = ("s3", "gs", "az")


@dataclass(frozen=True)
class Address:
    """A place in a cloud's bucket, or a folder."""

    scheme: str
    """One of CLOUDS, or `file`."""
    bucket: str
    """For a folder, its path."""
    prefix: str = ""
    variables: Mapping[str, str] = field(default_factory=dict, repr=False, compare=False)
    """The environment and `.env`, in which the cloud's credentials are looked up."""

    def __str__(self) -> str:
        if self.scheme == "file":
            return self.bucket
        return f"{self.scheme}://{self.bucket}/{self.prefix}".rstrip("/")


def find_store(file: AgentFile | None, folder: Path) -> Address | None:
    """Return the store of the project in this folder, or None if it has none. Raises ConfigError."""
    variables = file.variables if file else read_variables(folder)
    written = variables.get(VARIABLE, "").strip()
    source = VARIABLE
    if not written and file and file.agent.store:
        written = file.agent.store.strip()
        source = "'store'"
        file.require_variables(names_in(written))
    if not written or written.lower() == NO_STORE:
        return None
    try:
        return parse_address(written, folder, variables)
    except ValueError as error:
        raise ConfigError(f"{source}: {error}") from None


def parse_address(written: str, folder: Path, variables: Mapping[str, str]) -> Address:
    """Read an address, in which a relative path starts at `folder`. Raises ValueError, which never quotes it."""
    if "://" not in written:
        if written.lower().startswith(tuple(f"{scheme}:" for scheme in CLOUDS)):
            raise ValueError("a bucket's address has two slashes, as in s3://bucket/holodeck.")
        return Address("file", str(folder / Path(written).expanduser()))
    url = urlsplit(written)
    if url.scheme == "file":
        return Address("file", str(folder / url2pathname(url.netloc + url.path)))
    if url.scheme not in CLOUDS or not url.netloc:
        raise ValueError(
            "write it as s3://bucket/path, gs://bucket/path, az://container/path or a folder. "
            "The address of an S3-compatible server goes in AWS_ENDPOINT_URL."
        )
    if "@" in written or ":" in url.netloc or url.query or url.fragment:
        raise ValueError("write only the bucket and a path. Credentials and endpoints go in the cloud's own variables.")
    if not re.fullmatch(r"[A-Za-z0-9_.$-]+", url.netloc):
        raise ValueError("a bucket's name has only letters, digits, dots, hyphens and underscores.")
    parts = [part for part in url.path.split("/") if part]
    if not {".", ".."}.isdisjoint(parts):
        raise ValueError("the path in a bucket cannot have '.' or '..' in it.")
    return Address(url.scheme, url.netloc, "/".join(parts), variables)
