"""Load agent.yaml. This needs no keys and no network, and imports none of the user's code."""

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from holodeck.config.case_loading import load_case_files
from holodeck.config.case_templates import fill_cases
from holodeck.config.document import Map, Place, Seq, path_from, read_yaml, shown
from holodeck.config.extras import MissingExtraError
from holodeck.config.json_references import settle_json_references
from holodeck.config.params import apply_params, refuse_unknown
from holodeck.config.paths import existing_file, is_file, no_such_file, resolve
from holodeck.config.problems import Problem, Source, choices_in, problems_in
from holodeck.config.prompt import Prompt, inline_prompt, no_prompt, read_prompt
from holodeck.config.references import Withheld
from holodeck.config.schema.agent import Agent
from holodeck.config.schema.cases import Case
from holodeck.config.schema.model import Model
from holodeck.config.shared_files import apply_shared_files
from holodeck.config.templates import by_plain_name, fill_text
from holodeck.config.variables import Filled, is_pending, read_variables, substitute
from holodeck.errors import ConfigError

_FALSE = ("false", "no", "off", "0", "f", "n")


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
    notes: tuple[str, ...] = ()
    """How the case files were read, where that was not spelled out."""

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
        return resolve(self.source, written)

    def prompt_for(self, case: Case) -> str:
        """The system prompt, with the case's vars filled in if it is a template."""
        is_template = self.agent.instructions and self.agent.instructions.template
        return fill_text(self.prompt.text, by_plain_name(case.vars)) if is_template else self.prompt.text

    @contextmanager
    def locating_errors(self, *loc: str | int) -> Iterator[None]:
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
        own = root.get("instructions")
        is_template = own.get("template", False) if isinstance(own, Map) else False
        root.put("instructions", {"file": path_from(path.parent, prompt_file), "template": is_template}, Place(path, 1))
    declared = root.get("params")
    of_params, unset, written_model = apply_params(source, params or {}, variables)
    known = variables | of_params
    takes_templates = str(root.get("templates")).lower() not in _FALSE
    skipped = [root.get("params")] if takes_templates else [root.get("params"), root.get("test_cases")]
    unset = substitute(root, known, skip=skipped) | unset
    loaded = load_case_files(source, known if takes_templates else None, unset)
    unset |= loaded.unset
    refuse_unknown(unset, of_params)
    agent = _validate(source, unset)
    if written_model:
        with suppress(ValidationError):  # It may be whole only with the param.
            agent.keep_written_model(Model.model_validate(written_model))
    if problems := settled(agent, source):
        raise source.error(*problems)
    prompt = _load_prompt(agent, source, unset)
    return AgentFile(agent, prompt, source, variables, unset, tuple(declared or ()), tuple(loaded.notes))


def settled(agent: Agent, source: Source) -> list[Problem]:
    """Finish the cases, in place, with what only the whole agent can tell."""
    return [*settle_json_references(agent, source), *fill_cases(agent)]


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
        loc, text = ("instructions", "inline"), agent.instructions.inline or ""
        filled = source.find(loc).value
        return inline_prompt(text, Withheld().forms(filled, loc).hashed if isinstance(filled, Filled) else None)
    return read_prompt(existing_file(source, ("instructions", "file"), written))
