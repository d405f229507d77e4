"""`holodeck test add-case`: make a case of one turn of a saved attempt, and add it to a case file."""

import ast
import codecs
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from holodeck.agent.mock_checks import check_mocks
from holodeck.analysis.case_drafts import NO_FILES, CaseDraft, draft_case
from holodeck.api import discovery
from holodeck.api.baseline import named_run
from holodeck.api.project import Project, read_run_file
from holodeck.config.case_copying import copied_keys
from holodeck.config.case_files import read_cases
from holodeck.config.case_records import is_yaml
from holodeck.config.case_writing import case_yaml, has_variables, with_case, without_variables
from holodeck.config.checks import check_agent
from holodeck.config.document import display_path, read_yaml
from holodeck.config.imported_cases import with_imported_cases
from holodeck.config.limits import read_bytes
from holodeck.config.loader import AgentFile, load_agent
from holodeck.config.paths import is_file
from holodeck.config.problems import suggest
from holodeck.config.schema.case_source import CaseSource
from holodeck.config.schema.cases import Case
from holodeck.config.tool_names import declared_tools, matches_tool
from holodeck.errors import ConfigError
from holodeck.runs.format import EvalRun
from holodeck.runs.results import TestResult
from holodeck.runs.store import UnreadableRunError, replace_file
from holodeck.scoring.due_calls import due_calls

_JSON = (".json", ".jsonl", ".ndjson")
_NAME_A_FILE = "Name a YAML, JSON or JSON Lines file with --to, or print the case with --to -."


@dataclass(frozen=True)
class CaseChoice:
    """Which turn of which attempt is to become a case."""

    run: str
    case: str
    repeat: int | None = None
    turn: int | None = None
    name: str | None = None
    with_mocks: bool = True


def draft_yaml(draft: CaseDraft, *, has_templates: bool = True) -> str:
    """Return a drafted case as it is to stand in a YAML list of cases."""
    return case_yaml(without_variables(draft.case) if has_templates else draft.case)


class CaseAdder:
    """Drafts a case for the agent at a path, which may be a folder that holds only runs."""

    def __init__(self, agent: Path, choice: CaseChoice) -> None:
        self._file = None if discovery.is_folder_without_agent(agent) else load_agent(agent)
        self._has_templates = not self._file or self._file.agent.templates
        run = _read_run(choice, agent, self._file)
        self.result = _attempt_in(run, choice.case, choice.repeat)
        mockable = _mockable(self._file) if choice.with_mocks else ()
        self.draft = draft_case(
            run, self.result, choice.turn, name=choice.name, mockable=mockable, has_templates=self._has_templates
        )
        if self._file:
            _leave_to_shared_mocks(self.draft, self._file)
            self._copy_from(with_imported_cases(self._file) if run.metadata.imported else self._file)

    def _copy_from(self, file: AgentFile) -> None:
        """Take over what the agent file has for the attempt's case."""
        position = _position_of(self.result, file)
        if position is None:
            return
        draft = self.draft
        expected = (file.agent.test_cases or [])[position].expected_tools or ()
        due = due_calls(expected, self.result, draft.turn, declared_tools(file.agent) or {})
        copied, left_out = copied_keys(file, position, draft.turn, len(self.result.steps), due.counts)
        draft.case |= copied
        if "files" in copied and NO_FILES in draft.notes:
            draft.notes.remove(NO_FILES)
        if left_out:
            draft.notes.append(f"Not copied, since they check the whole conversation: {', '.join(left_out)}.")
        if due.unplaced:
            draft.notes.append(f"Add {', '.join(due.unplaced)} to `expected_tools` if this turn should call it.")
        blocked = _blocked_but_expected(draft, file)
        if blocked:
            draft.notes.append(f"The run has no result of {', '.join(blocked)}. Mock it, or a call breaks the attempt.")

    def as_yaml(self) -> str:
        """Return the case as an item of a YAML list."""
        return draft_yaml(self.draft, has_templates=self._has_templates)

    def add(self, path: Path | None) -> Path:
        """Append the case to this file, or else to the agent's cases, and return the file. Raises ConfigError."""
        path = path or self._own_case_file()
        if not (is_yaml(path) or path.suffix.lower() in _JSON):
            raise ConfigError(f"a case with history and mocks cannot be added to {display_path(path)}. {_NAME_A_FILE}")
        before = _content_of(path)
        name = self.draft.case["name"]
        if name in self._names(path if before else None):
            raise ConfigError(f"there is a case named {name!r} already. Choose another name with --name.")
        case = self.draft.case
        if is_yaml(path) and self._has_templates:
            case = without_variables(case)
        elif has_variables(case):
            raise ConfigError("the case's checks use ${NAME}, which only a YAML file fills in. Name one with --to.")
        mark = codecs.BOM_UTF8 if before and before.startswith(codecs.BOM_UTF8) else b""
        try:
            text = (before or b"").removeprefix(mark).decode()
        except UnicodeDecodeError:
            raise ConfigError(f"{display_path(path)}: this file is not UTF-8 text. Save it again as UTF-8.") from None
        was_valid = self._file is not None and not _problem_of(self._file)
        _write(path, mark + with_case(text, path, case).encode())
        try:
            self._check(path, was_valid=was_valid)
        except ConfigError as error:
            _write(path, before)
            raise ConfigError(f"the case was not added, since it could not run:\n{error}{self._advice()}") from None
        return path

    def _own_case_file(self) -> Path:
        if not self._file:
            raise ConfigError(f"there is no agent.yaml here to add the case to. {_NAME_A_FILE}")
        written = read_yaml(self._file.source.file).get("test_cases_file")
        if not written:
            return self._file.source.file
        if isinstance(written, str) and is_file(self._file.resolve(written)):
            return self._file.resolve(written)
        raise ConfigError(
            f"test_cases_file is a glob or a map, so it is not clear where to add the case. {_NAME_A_FILE}"
        )

    def _names(self, path: Path | None) -> list[object]:
        """Of the agent's cases, and of those in the file."""
        names: list[object] = [case.name for case in self._file.agent.test_cases or ()] if self._file else []
        if path and not (self._file and path.resolve() in self._file.own_files()):
            with suppress(ConfigError):  # It may be empty.
                names += _names_in(path)
        return names

    def _check(self, path: Path, *, was_valid: bool) -> None:
        name = self.draft.case["name"]
        file = self._file and load_agent(self._file.source.file)
        if file and path.resolve() in file.own_files():
            if was_valid:
                _check_before_a_run(file)
            if not any(file.agent.metrics_for(case, case) or case.checks_tools for case in _named(file, name)):
                self.draft.notes.append("Nothing checks its answer yet. Give it `evaluations` or `expected_tools`.")
        elif name not in _names_in(path):
            raise ConfigError(f"it cannot be read back from {display_path(path)}.")
        else:
            self.draft.notes.append(f"To run it, set `test_cases_file` in the agent file to {display_path(path)}.")

    def _advice(self) -> str:
        target = self._file and self._file.agent.target
        if target and "mocks" in self.draft.case:
            return "\nIf the real tools are safe to run, or the agent has none, add the case with --no-mocks."
        return "\nTo edit it by hand, print it with --to -."


def _leave_to_shared_mocks(draft: CaseDraft, file: AgentFile) -> None:
    """A tool that the agent file mocks for every case need not be blocked."""
    mocks = draft.case.get("mocks", {})
    for name in file.agent.mocks or ():
        if "blocked" in mocks.get(name, ()):
            del mocks[name]


def _blocked_but_expected(draft: CaseDraft, file: AgentFile) -> list[str]:
    mocks = draft.case.get("mocks")
    if not mocks:
        return []
    answered = [*(file.agent.mocks or ()), *(name for name, mock in mocks.items() if "blocked" not in mock)]
    known = declared_tools(file.agent) or {}
    names = (entry if isinstance(entry, str) else entry["name"] for entry in draft.case.get("expected_tools", ()))
    return [name for name in dict.fromkeys(names) if not any(matches_tool(name, tool, known) for tool in answered)]


def _position_of(result: TestResult, file: AgentFile) -> int | None:
    """Cases that share a name, or have none, are told apart by what they ask."""
    cases = list(enumerate(file.agent.test_cases or ()))
    named = [(position, case) for position, case in cases if case.name == result.test_name]
    if len(named) > 1 or not result.test_name:
        named = [(position, case) for position, case in named if case.full_input == result.test_input]
    return named[0][0] if len(named) == 1 else None


def _check_before_a_run(file: AgentFile) -> None:
    """One case that the target cannot take would stop the whole suite."""
    check_agent(file)
    if file.agent.target:
        check_mocks(file)
        _check_history(file)


def _check_history(file: AgentFile) -> None:
    """It reads the target's source, since adding a case runs none of the user's code."""
    target = file.agent.target
    if not (target and target.python and any(case.history for case in file.agent.test_cases or ())):
        return
    where, _, name = target.python.rpartition(":")
    path = file.resolve(where)
    for node in ast.parse(path.read_bytes()).body if is_file(path) else ():
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name == name and not node.decorator_list:
            taken = {parameter.arg for parameter in (*node.args.args, *node.args.kwonlyargs)}
            if "history" not in taken and not node.args.kwarg:
                raise ConfigError(f"{name} does not take `history`, so it would not get the earlier turns. Add it.")


def _named(file: AgentFile, name: str) -> list[Case]:
    return [case for case in file.agent.test_cases or () if case.name == name]


def _names_in(path: Path) -> list[object]:
    cases = read_cases(path, CaseSource(path=str(path)), needs_truth=False).cases
    return [case.get("name") for case in cases if isinstance(case, dict)]


def _problem_of(file: AgentFile) -> ConfigError | None:
    try:
        _check_before_a_run(file)
    except ConfigError as error:
        return error
    return None


def _mockable(file: AgentFile | None) -> Collection[str] | None:
    """A tool that our loop does not have today cannot be called, and a mock of it would be an error."""
    return declared_tools(file.agent) if file else None


def _read_run(choice: CaseChoice, agent: Path, file: AgentFile | None) -> EvalRun:
    """Return the run, perhaps without its other cases' attempts."""
    if discovery.names_run_file(choice.run):
        return read_run_file(Path(choice.run))
    project = Project.of(file) if file else Project.open(agent)
    entry = named_run(project, choice.run)
    with suppress(UnreadableRunError):
        run = project.excerpts(entry).run_of(choice.case)
        if any(result.case_id == choice.case for result in run.report.results):
            return run
    return project.read_run(entry)  # To say why it cannot be read, or which cases it has.


def _attempt_in(run: EvalRun, case: str, repeat: int | None) -> TestResult:
    """Without a repeat, it is the first attempt that failed, or else the first."""
    attempts = [result for result in run.report.results if result.case_id == case]
    if not attempts:
        known = list(dict.fromkeys(result.case_id for result in run.report.results))
        raise ConfigError(f"that run has no case {case!r}. {suggest(case, known)}")
    if repeat is None:
        return next((result for result in attempts if result.outcome == "failed"), attempts[0])
    for result in attempts:
        if result.repeat == repeat:
            return result
    raise ConfigError(f"{case!r} has no repeat {repeat}. It has {', '.join(str(each.repeat) for each in attempts)}.")


def _content_of(path: Path) -> bytes | None:
    try:
        return read_bytes(path) if path.exists() else None
    except ConfigError as error:
        raise ConfigError(f"{display_path(path)}: {error}") from None


def _write(path: Path, content: bytes | None) -> None:
    """None removes the file. A link is followed, and stays one."""
    try:
        if content is None:
            path.unlink()
        else:
            replace_file(path.resolve(), content)
    except OSError as error:
        raise ConfigError(f"could not write {display_path(path)}: {error.strerror}.") from None
