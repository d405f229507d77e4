"""Run files on disk: where they go, and how they are written and read."""

import codecs
import os
import re
import secrets
import shutil
import sys
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO, TypeVar

from pydantic import ValidationError

from holodeck.runs.files import copy_files, files_folder
from holodeck.runs.format import EvalRun, RunHead
from holodeck.runs.identity import digest
from holodeck.runs.invalid_files import why_invalid
from holodeck.runs.layout import encoded
from holodeck.runs.metadata import parse_timestamp

MAX_FILE_BYTES = 2 * 1024**3
_LONGEST_SLUG_BYTES = 240
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)[0-9¹²³]")

Run = TypeVar("Run", EvalRun, RunHead)


class UnreadableRunError(Exception):
    """A file in the results folder is not a run that this version can open. The message says why."""


def slugify(name: str) -> str:
    """Return an agent's id: its name in lower case with hyphens, safe for a folder or a URL."""
    slug = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")
    if not slug:
        letters = unicodedata.normalize("NFC", name.lower())
        slug = "-".join("".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in letters).split())
    return slug.encode()[:_LONGEST_SLUG_BYTES].decode(errors="ignore") or f"agent-{digest(name)[:8]}"


def results_folder(project: Path, agent_name: str) -> Path:
    """Return the folder that holds an agent's run files."""
    return project / "results" / _folder_name(agent_name)


def agent_folder(project: Path, agent_name: str) -> Path:
    """Return the folder for what belongs to an agent but is not a run."""
    return project / ".holodeck" / _folder_name(agent_name)


def journal_folder(project: Path, agent_name: str) -> Path:
    """Return the folder that holds the journals of an agent's unfinished runs."""
    return agent_folder(project, agent_name) / "journal"


def blame_folder(project: Path, agent_name: str) -> Path:
    """Return the folder that holds what `holodeck test blame` has found."""
    return agent_folder(project, agent_name) / "blame"


def blame_path(project: Path, agent_name: str, key: object) -> Path:
    """Return the file that holds what `holodeck test blame` found for the two runs that `key` stands for."""
    return blame_folder(project, agent_name) / f"{digest(key)}.json"


def project_of_results(results_folder: Path) -> Path:
    """Return the project folder that an agent's results folder lies in."""
    return results_folder.parent.parent


def run_path(folder: Path, run_id: str) -> Path:
    """Return the path of a run's file in a results folder."""
    return folder / f"{run_id}.json"


def run_id_of(file_name: str) -> str:
    """Return the id of the run in the file of this name. An id is returned as it is."""
    return file_name.removesuffix(".json")


def _folder_name(agent_name: str) -> str:
    """Only Windows refuses the names of its devices. Elsewhere there may be a history under one."""
    slug = slugify(agent_name)
    if sys.platform == "win32" and _WINDOWS_DEVICE.fullmatch(slug):
        return f"{slug}-agent"
    return slug


def stamp_of(stat: os.stat_result) -> str:
    """Return a text that changes whenever the file does."""
    # The change time too: a copy or an editor may keep both size and modification time.
    return f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"


def stamps_in(folder: Path) -> dict[str, str]:
    """Return the stamp of each JSON file in a folder, by its name."""
    stamps = {}
    with suppress(FileNotFoundError, NotADirectoryError, PermissionError), os.scandir(folder) as files:
        for file in files:
            if file.name.endswith(".json") and not file.name.startswith("."):
                with suppress(OSError):  # Deleted since it was listed.
                    if file.is_file():
                        stamps[file.name] = stamp_of(file.stat())
    return stamps


def replace_file(path: Path, content: bytes, *, private: bool = False) -> None:
    """Write a file atomically.

    A reader sees the old content or the new, never a part. Unless it is private, the file keeps its permissions.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with open(draft, "xb", opener=open_private if private else None) as file:
            if not private:
                with suppress(OSError):
                    shutil.copymode(path, draft)
            _write_through(file, [content])
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def open_private(path: str, flags: int) -> int:
    """Open a file, as an `opener`, so that a new one is never readable by other users, not even for a moment."""
    return os.open(path, flags, 0o600)


def _write_through(file: BinaryIO, parts: Iterable[bytes]) -> None:
    file.writelines(parts)
    file.flush()
    os.fsync(file.fileno())


def file_stem(run: EvalRun) -> str:
    """Return how the name of a run's file begins when it is saved."""
    return _stem(run.report.timestamp)


def _stem(timestamp: str) -> str:
    made = parse_timestamp(timestamp)
    return f"{made:%Y-%m-%dT%H-%M-%S}.{made.microsecond // 1000:03}Z"


def save_run(run: EvalRun, folder: Path, recorded_in: Sequence[Path] = (), lines: Sequence[bytes] = ()) -> Path:
    """Write a new file atomically. No run is ever replaced, even by another process in the same millisecond.

    `lines` are its results as JSON, if the caller has them already.
    """
    stamp = file_stem(run)
    folder.mkdir(parents=True, exist_ok=True)
    target = run_path(folder, stamp)
    recorded = recorded_names(run)
    sources = list(filter(os.path.isdir, recorded_in))  # One that cannot be entered must not cost the run.
    while not _write_new(target, encoded(run, lines), partial(copy_files, recorded, sources)):
        target = run_path(folder, f"{stamp}-{secrets.token_hex(2)}")
    return target


def recorded_names(run: EvalRun) -> list[str]:
    """Return the name of each file that a run recorded, once."""
    attempts = [*run.report.results, *(retest.result for retest in run.report.retests)]
    return list({output.file: None for result in attempts for output in result.outputs if output.file})


def _write_new(target: Path, content: Iterable[bytes], add_files: Callable[[Path], None]) -> bool:
    # Only one process can create the temporary file, so whoever holds it may check the name and then take it.
    temporary = target.with_name(f"{target.name}.tmp")
    try:
        file = temporary.open("xb", buffering=2**18)
    except FileExistsError:
        return False
    try:
        with file:
            _write_through(file, content)
        is_free = not (target.exists() or files_folder(target).exists())
        if is_free:
            files = _draft_files(target)
            add_files(files)
            if files.exists():  # First, so that no run names a file that is not there yet.
                files.rename(files_folder(target))
            temporary.replace(target)
    except BaseException:
        _discard(temporary)
        raise
    if not is_free:
        temporary.unlink()
    return is_free


def _draft_files(target: Path) -> Path:
    return target.with_suffix(".tmp.files")


def _discard(temporary: Path) -> None:
    target = temporary.with_suffix("")
    shutil.rmtree(_draft_files(target), ignore_errors=True)
    if not target.exists():
        shutil.rmtree(files_folder(target), ignore_errors=True)
    temporary.unlink(missing_ok=True)


def discard_drafts(folder: Path, timestamp: str) -> None:
    """Remove what a process left that was killed while it saved the run of this `report.timestamp`."""
    with suppress(OSError):
        for temporary in folder.glob(f"{_stem(timestamp)}*.json.tmp"):
            _discard(temporary)


def is_saved(folder: Path, timestamp: str) -> bool:
    """Return whether the folder holds the run of this `report.timestamp`."""
    with suppress(OSError, UnreadableRunError):
        return any(read_head(path).report.timestamp == timestamp for path in folder.glob(f"{_stem(timestamp)}*.json"))
    return False


def read_run(path: Path) -> EvalRun:
    """Read a whole run file, or raise UnreadableRunError."""
    return _read(path, EvalRun)


def read_head(path: Path) -> RunHead:
    """Read only the part of a run file that the index needs, or raise UnreadableRunError."""
    return _read(path, RunHead)


def parse_run(content: bytes) -> EvalRun:
    """Read a whole run from a file's content, or raise UnreadableRunError."""
    return _parse(content, EvalRun)


def _read(path: Path, model: type[Run]) -> Run:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UnreadableRunError(f"it is larger than {MAX_FILE_BYTES // 1024**3} GB")
        return _parse(path.read_bytes(), model)
    except OSError as error:
        raise UnreadableRunError(f"it cannot be read: {error.strerror}") from error


def _parse(content: bytes, model: type[Run]) -> Run:
    content = content.removeprefix(codecs.BOM_UTF8)
    try:
        # A key that a later release added to the snapshot is no reason to lose the run.
        return model.model_validate_json(content, extra="ignore")
    except ValidationError as error:
        raise UnreadableRunError(_why_not_a_run(error, content)) from None


def _why_not_a_run(error: ValidationError, content: bytes) -> str:
    first = error.errors(include_input=False)[0]
    if first["loc"] == ("report",) and first["type"] == "missing" and b'"agent_config_path"' in content:
        return "it is a JSON report, as --output writes, and not a run file; copy a run file from results/"
    return why_invalid(error, content, "it is not a run file")
