"""The files that a program is made of, so that an edit to one is a change of setup."""

import glob
import os
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from holodeck.config.loader import AgentFile
from holodeck.config.paths import is_file
from holodeck.config.schema.evaluations import CodeMetric
from holodeck.errors import ConfigError
from holodeck.runs.identity import digest
from holodeck.usercode import file_tracking
from holodeck.usercode.imports import sources_in

_CODE = {
    *(".py", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".sh", ".bash", ".ps1", ".rb", ".php"),
    *(".pl", ".lua", ".go", ".rs", ".java", ".jar", ".kt", ".scala", ".clj", ".cs", ".fs", ".swift", ".c", ".cc"),
    *(".cpp", ".h", ".ex", ".exs", ".dart", ".jl", ".R"),
}
_NOT_THE_USERS = frozenset({"node_modules", "vendor", "target", "build", "dist", "obj", "results", "__pycache__"})
_MOST_FILES_SEEN = 20_000


def program_digest(command: Sequence[str], folder: Path, globs: Sequence[str], file: AgentFile) -> str:
    """Return a digest of a program's code, and count the other files that its arguments name as read.

    `folder` is where it runs, and `globs` are the user's `sources`. Raises ConfigError if one of them finds nothing.
    """
    project = file.folder.resolve()
    program = Path(command[0])
    named = [path for path in _named_files(command[1:], folder) if file_tracking.is_users_own(str(path))]
    scripts = [path for path in named if path.suffix in _CODE]
    _note_as_read([path for path in named if path not in scripts], project)
    if _is_the_users_program(program, [project, folder.resolve()]):
        scripts.insert(0, program.resolve())
    files = set(scripts)
    if globs:
        files.update(path for pattern in globs for path in _matches(pattern, file))
    elif not scripts or scripts[0].suffix != ".py":  # Only Python's imports are followed.
        homes = {folder.resolve(), *(path.parent for path in scripts)}
        files |= {path for home in homes for path in _code_in(home)} - _graders(file)
    for script in scripts:
        files.update(sources_in(folder, script))
    return digest(sorted(file_tracking.content_digest(path) for path in files if os.access(path, os.R_OK)))


def _named_files(arguments: Sequence[str], folder: Path) -> Iterator[Path]:
    for before, word in zip(["", *arguments], arguments, strict=False):
        names = [word.rpartition("=")[2]]
        if before == "-m":
            module = word.replace(".", "/")
            names = [f"{module}.py", f"{module}/__main__.py"]
        yield from ((folder / name).resolve() for name in names if is_file(folder / name))


def _is_the_users_program(program: Path, homes: Sequence[Path]) -> bool:
    """An installed interpreter differs from one machine to the next, and is no edit."""
    place = program.parent.resolve()
    is_installed = ".bin" in place.parts or (place.parent / "pyvenv.cfg").is_file()
    is_in_the_project = ".." in program.parts or any(map(place.is_relative_to, homes))
    return not is_installed and (is_in_the_project or program.suffix in _CODE)


def _note_as_read(paths: Sequence[Path], project: Path) -> None:
    """One that changes during the run, such as a log, is then left out."""
    file_tracking.track_around(project)
    with file_tracking.watched("agent"):
        for path in paths:
            if os.access(path, os.R_OK):
                path.open("rb").close()


def _matches(pattern: str, file: AgentFile) -> list[Path]:
    found = [file.folder / name for name in glob.glob(pattern, root_dir=file.folder, recursive=True)]  # noqa: PTH207
    files = [path for path in found if path.is_file()]
    files += [inner for path in found if path.is_dir() and "*" not in pattern for inner in _files_in(path)]
    if not files:
        raise ConfigError(f"no file matches {pattern!r} in 'sources'.")
    return [path.resolve() for path in files]


def _code_in(folder: Path) -> Iterator[Path]:
    return (path for path in islice(_files_in(folder), _MOST_FILES_SEEN) if path.suffix in _CODE and path.is_file())


def _files_in(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        if "pyvenv.cfg" in names:
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in _NOT_THE_USERS)
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))


def _graders(file: AgentFile) -> set[Path]:
    """An edit to a check must not look like an edit to the agent."""
    graders = {metric.grader for _, metric in file.agent.every_metric() if isinstance(metric, CodeMetric)}
    paths = [file.folder / f"{grader.partition(':')[0].replace('.', '/')}.py" for grader in graders]
    return {source for path in paths if is_file(path) for source in sources_in(file.folder, path)}
