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
    """Return the folder that holds the files that a run recorded."""
    return run_file.with_suffix(".files")


def is_stored_name(name: str) -> bool:
    """Return whether a recorded file can have this name, which then cannot lead out of its folder."""
    return bool(_STORED_NAME.fullmatch(name))


def store_file(folder: Path, content: bytes, ending: str) -> str:
    """Write content under the name of its hash, and return that name. An unusual file extension is dropped."""
    name = hashlib.sha256(content).hexdigest()[:32]
    if is_stored_name(name + ending.lower()):
        name += ending.lower()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(content)
    return name


def recorded_file(folder: Path, name: str | None) -> Path | None:
    """Return the path of a recorded file, or None if there is no such file.

    A run file may come from anyone, so it can name only a plain file in its own folder.
    """
    if not name or not is_stored_name(name):
        return None
    path = folder / name
    if folder.is_symlink() or path.is_symlink():
        return None
    with suppress(OSError):
        if path.is_file() and path.stat().st_size <= MAX_FILE_BYTES:
            return path
    return None


def copy_files(names: Iterable[str], sources: Sequence[Path], target: Path) -> None:
    """Copy each recorded file to `target`, from the first source folder that has it."""
    for name in dict.fromkeys(names):
        for folder in sources:
            source = recorded_file(folder, name)
            if source:
                target.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, target / name)
                break
