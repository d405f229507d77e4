"""The files that a run recorded, in `<stamp>.files/`. Each is named for its content, never by the user."""

import hashlib
import re
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from holodeck.recording import MAX_FILE_BYTES

_STORED_NAME = re.compile(r"[0-9a-f]{32}(\.[a-z0-9]{1,8})?")


def files_folder(run_file: Path) -> Path:
    return run_file.with_suffix(".files")


def store_file(folder: Path, content: bytes, ending: str) -> str:
    name = hashlib.sha256(content).hexdigest()[:32]
    name = name + ending.lower() if _STORED_NAME.fullmatch(name + ending.lower()) else name
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(content)
    return name


def recorded_file(folder: Path, name: str | None) -> Path | None:
    """A run file may come from anyone, so it can name only a plain file in its own folder."""
    if not name or not _STORED_NAME.fullmatch(name) or folder.is_symlink() or (path := folder / name).is_symlink():
        return None
    with suppress(OSError):
        if path.is_file() and path.stat().st_size <= MAX_FILE_BYTES:
            return path
    return None


def copy_files(names: Iterable[str], sources: Sequence[Path], target: Path) -> None:
    for name in dict.fromkeys(names):
        if source := next(filter(None, (recorded_file(folder, name) for folder in sources)), None):
            target.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target / name)
