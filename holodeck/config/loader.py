"""Load agent.yaml. This needs no keys and no network, and imports none of the user's code."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from holodeck.config.case_files import read_cases
from holodeck.config.document import VARIABLE, Map, Place, read_yaml, shown
from holodeck.config.problems import Problem, Source, choices_in, nearest, problems_in
from holodeck.config.prompt import Prompt, inline_prompt, read_prompt
from holodeck.config.schema.agent import Agent, Loc
from holodeck.config.shared_files import apply_shared_files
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

    @property
    def folder(self) -> Path:
        return self.source.file.parent

    @property
    def name(self) -> str:
        """The agent's name, by which its runs are found. It cannot wait for a variable."""
        if is_pending(self.agent.name, self.unset):
            self.require_variables()
        return self.agent.name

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

    def require_variables(self) -> None:
        if self.unset:
            advice = f"Set it in the environment or in {shown(self.folder / '.env')}."
            raise ConfigError("\n".join(f"{at}: ${{{name}}} is not set. {advice}" for name, at in self.unset.items()))


def load_agent(path: Path, *, prompt_file: Path | None = None) -> AgentFile:
    """`prompt_file` stands in for the agent's own instructions."""
    path = Path(os.path.abspath(path / "agent.yaml" if path.is_dir() else path))  # noqa: PTH100 (keeps symlinks)
    if not path.is_file():
        raise ConfigError(f"{no_such_file(path)} Name an agent file, or write one with `holodeck init`.")
    root = read_yaml(path)
    if not isinstance(root, Map):
        raise ConfigError(f"{Place(path, 1)}: an agent file is a map with 'name', 'model' and 'instructions'.")
    source, variables = Source(root, path), read_variables(path.parent)
    apply_shared_files(root, path)
    if prompt_file:
        root.put("instructions", {"file": os.path.relpath(prompt_file, path.parent)}, Place(path, 1))
    unset = substitute(root, variables)
    unset |= _load_cases_file(source, variables, unset)
    agent = _validate(source, unset)
    return AgentFile(agent, _load_prompt(agent, source, unset), source, variables, unset)


def no_such_file(path: Path) -> str:
    beside = nearest(path.name, (other.name for other in path.parent.iterdir())) if path.parent.is_dir() else None
    if beside == path.name:
        return f"{shown(path)} is not a file."
    return f"{shown(path)} does not exist." + (f" Did you mean {beside!r}?" if beside else "")


def is_pending(value: object, unset: dict[str, Place]) -> bool:
    """Whether a value waits for a variable, so that nothing can be said of it yet."""
    return isinstance(value, str) and any(name in unset for name in VARIABLE.findall(value))


def _resolve(source: Source, written: str) -> Path:
    return source.file.parent / os.path.expanduser(written.replace("\\", "/"))  # noqa: PTH111 (never raises)


def _existing(source: Source, loc: Loc, written: str) -> Path:
    if not (path := _resolve(source, written)).is_file():
        raise source.error(Problem(loc, no_such_file(path)))
    return path


def _load_cases_file(source: Source, variables: dict[str, str], unset: dict[str, Place]) -> dict[str, Place]:
    root, written = source.root, source.root.get("test_cases_file")
    if not isinstance(written, str) or is_pending(written, unset):
        return {}
    if root.get("test_cases") is not None:
        raise source.error(Problem(("test_cases_file",), "set either 'test_cases' or 'test_cases_file', not both."))
    cases = read_cases(_existing(source, ("test_cases_file",), written))
    root.put("test_cases", cases, root.places["test_cases_file"])
    del root["test_cases_file"]
    return substitute(cases, variables)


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
    written = agent.instructions.file
    if written is None or is_pending(written, unset):
        return inline_prompt(agent.instructions.inline or "")
    return read_prompt(_existing(source, ("instructions", "file"), written))
