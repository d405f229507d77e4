"""Load agent.yaml. This needs no keys and no network, and imports none of the user's code."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import ValidationError

from holodeck.config.case_loading import load_case_files, load_given_cases
from holodeck.config.case_templates import fill_cases
from holodeck.config.document import Map, Place, Seq, display_path, path_from, read_yaml
from holodeck.config.extras import MissingExtraError
from holodeck.config.json_values import resolve_json_values
from holodeck.config.params import apply_params, refuse_unknown
from holodeck.config.paths import existing_file, is_file, is_folder, no_such_file, resolve
from holodeck.config.problems import Problem, Source, choices_in, problems_in
from holodeck.config.prompt import Prompt, inline_prompt, no_prompt, read_prompt
from holodeck.config.references import VariableRedactor
from holodeck.config.schema.agent import Agent, Loc
from holodeck.config.schema.base import read_switch
from holodeck.config.schema.cases import Case
from holodeck.config.schema.evaluations import CodeMetric
from holodeck.config.schema.model import Model
from holodeck.config.schema.tools import FunctionTool
from holodeck.config.setups import SetupOverrides, override_model
from holodeck.config.shared_files import apply_shared_files
from holodeck.config.templates import by_plain_name, fill_text
from holodeck.config.variables import Filled, is_pending, names_used, read_variables, substitute
from holodeck.errors import ConfigError

if TYPE_CHECKING:  # They bring asyncio, which a command that only reads runs does without.
    from holodeck.config.python_values import PythonValues
    from holodeck.usercode.modules import LoadedFunction


@dataclass(frozen=True)
class AgentFile:
    """An agent as it was loaded, with its prompt, its variables and the document that it came from."""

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
    unset_in_dashboard: dict[str, Place] = field(default_factory=dict)
    """Variables that nobody has set and that only the `dashboard` block uses. No run needs them."""
    functions: Mapping[str, LoadedFunction] = field(default_factory=dict)
    """The targets, tools and graders that were given as Python objects, by the name that stands for each."""
    function_secrets: Collection[str] = ()
    """The secrets that those hold."""
    given_params: tuple[str, ...] = ()
    """Those that the command gave another value than the file does."""

    @property
    def folder(self) -> Path:
        return self.source.file.parent

    @property
    def name(self) -> str:
        """The agent's name, by which its runs are found. It cannot wait for a variable."""
        if is_pending(self.agent.name, self.unset):
            self.require_variables()
        return self.agent.name

    def agent_code(self) -> list[str]:
        """Return the files and modules, as written, of the target and the function tools."""
        references = [
            f"{tool.file}:{tool.function}" for tool in self.agent.tools or () if isinstance(tool, FunctionTool)
        ]
        if self.agent.target and self.agent.target.python:
            references.append(self.agent.target.python)
        return [reference.rpartition(":")[0] for reference in references if reference not in self.functions]

    def imports_files(self) -> bool:
        """Return whether a run imports any Python by name."""
        graders = {metric.grader for _, metric in self.agent.every_metric() if isinstance(metric, CodeMetric)}
        references = graders.union(reference for _, reference in self.agent.case_functions())
        return bool(self.agent_code() or references.difference(self.functions))

    def mocked_names(self) -> dict[str, Loc]:
        """Return each name that a case mocks, with the first place that has it."""
        places: dict[str, Loc] = {}
        for index, case in enumerate(self.agent.test_cases or ()):
            for name in case.mocks or ():
                places.setdefault(name, self.agent.place_of_mock(index, name))
        return places

    def own_files(self) -> set[Path]:
        """Return the agent file, and those of its prompt and its cases."""
        files = {self.source.file}
        cases = self.source.root.get("test_cases")
        if isinstance(cases, Seq):
            files.update(place.file for place in cases.places)
        return {path.resolve() for path in (*files, Path(self.prompt.version.file_path or self.source.file))}

    def resolve(self, written: str) -> Path:
        """Return a path that the agent file names."""
        return resolve(self.source, written)

    def prompt_for(self, case: Case) -> str:
        """The system prompt, with the case's vars filled in if it is a template."""
        if self.agent.instructions and self.agent.instructions.template:
            return fill_text(self.prompt.text, by_plain_name(case.vars))
        return self.prompt.text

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
        """Raise ConfigError if a variable that the agent uses, or one of those in `only`, is not set."""
        advice = f"Set it in the environment or in {display_path(self.folder / '.env')}."
        lines = [
            f"{place}: ${{{name}}} is {'empty' if name in self.variables else 'not set'}. {advice}"
            for name, place in self.unset.items()
            if only is None or name in only
        ]
        if lines:
            raise ConfigError("\n".join(lines))


def agent_file_in(path: Path) -> Path:
    """Return the absolute path of the agent file that a path names, which may be that of its folder."""
    if is_folder(path):
        path /= "agent.yaml"
    return Path(os.path.abspath(path))  # noqa: PTH100 (keeps symlinks)


def _read_document(path: Path, values: PythonValues | None) -> Map:
    if values and values.is_whole_agent:
        return values.document()
    if not is_file(path):
        raise ConfigError(f"{no_such_file(path)} Name an agent file, or write one with `holodeck init`.")
    root = read_yaml(path)
    if not isinstance(root, Map):
        raise ConfigError(f"{Place(path, 1)}: an agent file is a map with 'name', 'model' and 'instructions'.")
    if not values:
        return root
    replaced = values.document()
    if values.has_cases or "test_cases_file" in replaced:
        root.pop("test_cases", None)
        root.pop("test_cases_file", None)
    replaced.fill_from(root)
    return replaced


def load_agent(
    path: Path,
    *,
    prompt_file: Path | None = None,
    params: Mapping[str, str] | None = None,
    values: PythonValues | None = None,
    overrides: SetupOverrides | None = None,
) -> AgentFile:
    """Load and validate an agent. Raises ConfigError.

    `prompt_file` stands in for the agent's own instructions, and `values` for some or all of the file's keys.
    The prompt and model of `overrides` are the agent's alone, and no judge's.
    """
    path = agent_file_in(path)
    root = _read_document(path, values)
    source = Source(root, path)
    if values and values.is_whole_agent:
        source = Source(root, path, values.place)
    variables = read_variables(path.parent)
    apply_shared_files(root, path)
    if prompt_file:
        _use_prompt_file(root, path, prompt_file)
    declared = root.get("params")
    if overrides and isinstance(declared, Map):
        for name in overrides.dropped_params:
            declared.pop(name, None)
    defaults = declared if isinstance(declared, Map) else {}
    given_params = tuple(name for name, value in (params or {}).items() if defaults.get(name) != value)
    of_params, unset, written_model = apply_params(source, params or {}, variables)
    known = variables | of_params
    takes_templates = read_switch(root.get("templates", True))
    if takes_templates is None:  # A variable too, since this says where variables are filled in.
        raise source.error(Problem(("templates",), "write true or false here."))
    skipped = [root.get("params")]
    if not takes_templates:
        skipped += [root.get("test_cases"), root.get("imported_cases")]
    unset = substitute(root, known, skip=skipped) | unset
    loaded = load_case_files(source, known if takes_templates else None, unset)
    unset |= loaded.unset
    if values and values.has_cases:
        loaded.notes.extend(load_given_cases(source, values.cases(), values.place))
    refuse_unknown(unset, of_params)
    optional = _only_in_dashboard(root, unset)
    if overrides and overrides.model:
        written_model = written_model or root["model"]
        override_model(root, overrides.model, Place(path, 1))
    agent = validated_agent(source, unset)
    if written_model:
        with suppress(ValidationError):  # It may be whole only with the param.
            agent.keep_written_model(Model.model_validate(written_model))
    problems = complete_cases(agent, source)
    if problems:
        raise source.error(*problems)
    prompt = (overrides and overrides.prompt) or _load_prompt(agent, source, unset)
    needed = {name: place for name, place in unset.items() if name not in optional}
    file = AgentFile(agent, prompt, source, variables, needed, tuple(declared or ()), tuple(loaded.notes))
    file = replace(file, given_params=given_params, unset_in_dashboard=optional)
    if values:
        return replace(file, functions=values.functions, function_secrets=values.secrets)
    return file


def _only_in_dashboard(root: Map, unset: Mapping[str, Place]) -> dict[str, Place]:
    names = names_used(root.get("dashboard")) & unset.keys()
    if names:
        names -= names_used([value for key, value in root.items() if key != "dashboard"])
    return {name: place for name, place in unset.items() if name in names}


def _use_prompt_file(root: Map, path: Path, prompt_file: Path) -> None:
    instructions = {"file": path_from(path.parent, prompt_file)}
    own = root.get("instructions")
    if isinstance(own, Map) and "template" in own:
        instructions["template"] = own["template"]
    root.put("instructions", instructions, Place(path, 1))


def complete_cases(agent: Agent, source: Source) -> list[Problem]:
    """Finish the cases, in place, with what only the whole agent can tell."""
    return [*resolve_json_values(agent, source), *fill_cases(agent)]


def validated_agent(source: Source, unset: dict[str, Place]) -> Agent:
    """Return the agent of a document in which these variables are unset. Raises ConfigError."""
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
            choices = choices_in(detail)
            if choices:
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
        return inline_prompt(text, VariableRedactor().forms(filled, loc).hashed if isinstance(filled, Filled) else None)
    return read_prompt(existing_file(source, ("instructions", "file"), written))
