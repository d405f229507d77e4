"""Load agent.yaml. This needs no keys and no network, and imports none of the user's code."""

import glob
import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from holodeck.config.case_files import is_yaml, read_cases
from holodeck.config.document import VARIABLE, Map, Place, Seq, path_from, read_yaml, shown
from holodeck.config.params import apply_params, refuse_unknown
from holodeck.config.problems import Problem, Source, choices_in, nearest, problems_in
from holodeck.config.prompt import Prompt, inline_prompt, no_prompt, read_prompt
from holodeck.config.schema.agent import Agent, Loc
from holodeck.config.schema.model import Model
from holodeck.config.shared_files import apply_shared_files
from holodeck.config.templates import fill_inputs
from holodeck.config.variables import read_variables, substitute
from holodeck.errors import ConfigError
from holodeck.extras import MissingExtraError


@dataclass(frozen=True)
class AgentFile:
    agent: Agent
    prompt: Prompt
    source: Source
    variables: dict[str, str]
    unset: dict[str, Place]
    """Variables that the agent uses and nobody has set. Only a command that calls a model needs them."""
    declared_params: tuple[str, ...] = ()
    """Those under `params`, without any that only the command line gave."""

    @property
    def folder(self) -> Path:
        return self.source.file.parent

    @property
    def name(self) -> str:
        """The agent's name, by which its runs are found. It cannot wait for a variable."""
        if is_pending(self.agent.name, self.unset):
            self.require_variables()
        return self.agent.name

    def own_files(self) -> set[Path]:
        cases = self.source.root.get("test_cases")
        files = {self.source.file, *(place.file for place in (cases.places if isinstance(cases, Seq) else ()))}
        return {path.resolve() for path in (*files, Path(self.prompt.version.file_path or self.source.file))}

    def resolve(self, written: str) -> Path:
        return _resolve(self.source, written)

    @contextmanager
    def blaming(self, *loc: str | int) -> Iterator[None]:
        """Put the file, line and key before any ConfigError raised inside."""
        try:
            yield
        except MissingExtraError:
            raise
        except ConfigError as error:
            error.args = (self.source.explain(Problem(loc, str(error))),)
            raise

    def require_variables(self, only: Collection[str] | None = None) -> None:
        advice = f"Set it in the environment or in {shown(self.folder / '.env')}."
        lines = [
            f"{place}: ${{{name}}} is {'empty' if name in self.variables else 'not set'}. {advice}"
            for name, place in self.unset.items()
            if only is None or name in only
        ]
        if lines:
            raise ConfigError("\n".join(lines))


def load_agent(path: Path, *, prompt_file: Path | None = None, params: Mapping[str, str] | None = None) -> AgentFile:
    """`prompt_file` stands in for the agent's own instructions."""
    path = Path(os.path.abspath(path / "agent.yaml" if os.path.isdir(path) else path))  # noqa: PTH100, PTH112 (keeps symlinks)
    if not is_file(path):
        raise ConfigError(f"{no_such_file(path)} Name an agent file, or write one with `holodeck init`.")
    root = read_yaml(path)
    if not isinstance(root, Map):
        raise ConfigError(f"{Place(path, 1)}: an agent file is a map with 'name', 'model' and 'instructions'.")
    source, variables = Source(root, path), read_variables(path.parent)
    apply_shared_files(root, path)
    if prompt_file:
        root.put("instructions", {"file": path_from(path.parent, prompt_file)}, Place(path, 1))
    declared = root.get("params")
    settled, unset, written_model = apply_params(source, params or {}, variables)
    unset = substitute(root, variables | settled, done=root.get("params")) | unset
    unset |= _load_cases_file(source, variables | settled, unset)
    refuse_unknown(unset, settled)
    agent = _validate(source, unset)
    if written_model:
        with suppress(ValidationError):  # It may be whole only with the param.
            agent.keep_written_model(Model.model_validate(written_model))
    if problems := list(fill_inputs(agent)):
        raise source.error(*problems)
    return AgentFile(agent, _load_prompt(agent, source, unset), source, variables, unset, tuple(declared or ()))


def is_file(path: Path) -> bool:
    """`Path.is_file` raises for a name that is too long, or a folder that may not be read."""
    return os.path.isfile(path)  # noqa: PTH113


def no_such_file(path: Path) -> str:
    try:
        with suppress(FileNotFoundError, NotADirectoryError):
            path.stat()
    except (OSError, ValueError) as error:
        return f"{shown(path)[:100]} cannot be opened: {getattr(error, 'strerror', error)}."
    beside = None
    with suppress(OSError):
        beside = nearest(path.name, (other.name for other in path.parent.iterdir()))
    if beside == path.name:
        return f"{shown(path)} is not a file."
    return f"{shown(path)} does not exist." + (f" Did you mean {beside!r}?" if beside else "")


def is_pending(value: object, unset: dict[str, Place]) -> bool:
    """Whether a value waits for a variable, so that nothing can be said of it yet."""
    return isinstance(value, str) and any(name in unset for name in VARIABLE.findall(value))


def _resolve(source: Source, written: str) -> Path:
    return source.file.parent / os.path.expanduser(written.replace("\\", "/"))  # noqa: PTH111 (never raises)


def _existing(source: Source, loc: Loc, written: str) -> Path:
    if not is_file(path := _resolve(source, written)):
        raise source.error(Problem(loc, no_such_file(path)))
    return path


def _load_cases_file(source: Source, variables: dict[str, str], unset: dict[str, Place]) -> dict[str, Place]:
    root, written = source.root, source.root.get("test_cases_file")
    if not isinstance(written, str) or is_pending(written, unset):
        return {}
    if root.get("test_cases") is not None:
        raise source.error(Problem(("test_cases_file",), "set either 'test_cases' or 'test_cases_file', not both."))
    cases, unset = Seq(), {}
    for path in _case_files(source, written):
        read = read_cases(path)
        if is_yaml(path):  # In data files, ${...} is only text.
            unset |= substitute(read, variables)
        cases.extend(read)
        cases.places.extend(read.places)
    root.put("test_cases", cases, root.places["test_cases_file"])
    del root["test_cases_file"]
    return unset


def _case_files(source: Source, written: str) -> list[Path]:
    if is_file(_resolve(source, written)) or not set(written) & set("*?["):
        return [_existing(source, ("test_cases_file",), written)]
    pattern = written.replace("\\", "/")
    found = glob.glob(os.path.expanduser(pattern), root_dir=source.file.parent, recursive=True)  # noqa: PTH111, PTH207
    # Excel keeps a lock file, ~$name.xlsx, beside a workbook that is open.
    paths = [path for name in sorted(found) if (path := _resolve(source, name)).is_file() and path.name[:2] != "~$"]
    if not (paths := [path for path in paths if path != source.file]):
        raise source.error(Problem(("test_cases_file",), f"no file matches {written!r}."))
    return paths


def _validate(source: Source, unset: dict[str, Place]) -> Agent:
    while True:
        try:
            return Agent.model_validate(source.root)
        except ValidationError as error:
            if not _set_aside_pending(error, source, unset):
                raise source.error(*problems_in(error, Agent, source)) from None


def _set_aside_pending(error: ValidationError, source: Source, unset: dict[str, Place]) -> bool:
    """Put a stand-in where a typed field holds an unset variable, so that the rest can be checked."""
    changed = False
    for detail in error.errors():
        found = source.find(detail["loc"])
        if is_pending(found.value, unset):
            parent = source.find(found.loc[:-1]).value
            if choices := choices_in(detail):
                parent[found.loc[-1]] = choices[0]
            else:
                del parent[found.loc[-1]]
            changed = True
    return changed


def _load_prompt(agent: Agent, source: Source, unset: dict[str, Place]) -> Prompt:
    if agent.instructions is None:
        return no_prompt()
    written = agent.instructions.file
    if written is None or is_pending(written, unset):
        return inline_prompt(agent.instructions.inline or "")
    return read_prompt(_existing(source, ("instructions", "file"), written))
