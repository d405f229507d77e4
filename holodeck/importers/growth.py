"""The earlier states of a log that grows at its end, by which an import tells what it has read before."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

DIGEST_LENGTH = 32


class Prefix(NamedTuple):
    """The start of a file, up to the end of a line."""

    digest: str
    """What the file's digest was when it ended there."""
    size: int
    lines: int
    """How many line breaks it holds."""


def prefixes_of(path: Path) -> Iterator[Prefix]:
    """Yield each start that may once have been the whole file, with its last line break and without it."""
    hashed = hashlib.sha256()
    size = 0
    with path.open("rb") as file:
        for breaks, line in enumerate(file):
            text = line.rstrip(b"\r\n")
            is_within_a_record = text.startswith((b" ", b"\t")) and not text.lstrip().startswith(b'{"')
            for piece, lines in ((text, breaks), (line[len(text) :], breaks + 1)):
                hashed.update(piece)
                size += len(piece)
                if piece and not is_within_a_record:
                    yield Prefix(hashed.hexdigest()[:DIGEST_LENGTH], size, lines)


def ends_with(path: Path, prefix: Prefix) -> bool:
    """Return whether only white space follows the prefix."""
    with path.open("rb") as file:
        file.seek(prefix.size)
        return all(line.isspace() for line in file)
