"""How much a user's file may hold. Each limit is far above real use; a file that passes one is damaged or hostile."""

import io
import zipfile
from pathlib import Path

from holodeck.errors import ConfigError

MAX_FILE_BYTES = 200 * 1024**2
"""Also for what a file unpacks or expands to."""
MAX_VALUES = 5_000_000
"""Values in a YAML or JSON file, or cells in a table."""
MAX_DEPTH = 64
MAX_ROWS = 2_000_000
"""Blank ones too: Excel may export all 1,048,576 rows of a sheet."""
MAX_CELL_CHARACTERS = 10_000_000
MAX_ENV_BYTES = 1024**2
"""For a .env file, and for all of an agent's params, with their variables filled in."""

TOO_DEEP = f"values nest more than {MAX_DEPTH} levels deep."
TOO_MANY_VALUES = f"this file holds over {MAX_VALUES:,} values. Split it."
TOO_LONG = f"with its variables filled in, this file is larger than {MAX_FILE_BYTES // 1024**2} MB."


def read_bytes(path: Path, most: int = MAX_FILE_BYTES) -> bytes:
    """Read a file of at most `most` bytes.

    A ConfigError here does not name the file; the caller does.
    """
    try:
        if path.stat().st_size > most:
            raise ConfigError(f"this file is larger than {most // 1024**2} MB, which is the limit.")
        return path.read_bytes()
    except OSError as error:
        raise ConfigError(f"this file cannot be read: {error.strerror}.") from None


def checked_archive(content: bytes) -> io.BytesIO:
    """An Office file, once it is known to unpack to no more than a file may hold. Raises what `zipfile` raises."""
    left = MAX_FILE_BYTES
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for part in archive.infolist():
            if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # The others unpack all at once.
                raise zipfile.BadZipFile("it uses a compression method that Office does not")
            part.file_size = left + 1024**3  # The stated size may be false, and zipfile would stop counting there.
            with archive.open(part) as packed:
                while piece := packed.read(1024**2):
                    left -= len(piece)
                    if left < 0:
                        raise ConfigError(f"this file unpacks to over {MAX_FILE_BYTES // 1024**2} MB. Split it.")
    return io.BytesIO(content)
