"""`pytest agent.yaml`: a test for each case.

Every pytest run of the environment imports this module, so the rest of HoloDeck is imported only once it is needed.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from holodeck.errors import ConfigError

if TYPE_CHECKING:
    from holodeck.api.case_tests import CaseOutcomes

_SETTING = "holodeck_agents"
_NAMED_IN_SETTING = pytest.StashKey[list[Path]]()
_COLLECTED = pytest.StashKey[set[Path]]()
_RUN_FILES = pytest.StashKey[list[str | None]]()
_AGENT_KEY = re.compile(rb"""(?m)(^|[{,] *)["']?(model|target|instructions|test_cases|test_cases_file)["']? *:""")


def pytest_addoption(parser: pytest.Parser) -> None:
    """Declare the setting."""
    parser.addini(_SETTING, "HoloDeck agent files, or globs of them, whose cases are collected as tests.", type="args")


def pytest_configure(config: pytest.Config) -> None:
    """Find the agent files that the setting names."""
    folder = config.inipath.parent if config.inipath else config.rootpath
    files = []
    for pattern in config.getini(_SETTING):
        found = _files_matching(pattern, folder)
        if not found:
            raise pytest.UsageError(f"{_SETTING}: no file matches {pattern!r} in {folder}.")
        files += found
    config.stash[_NAMED_IN_SETTING] = files
    config.stash[_COLLECTED] = set()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(session: pytest.Session, config: pytest.Config, items: list[pytest.Item]) -> None:
    """For a bare `pytest`, add the setting's files that are outside `testpaths`, or in a folder that is not entered."""
    if config.args_source is pytest.Config.ArgsSource.ARGS:
        return
    here = config.invocation_params.dir.resolve()
    for file in config.stash[_NAMED_IN_SETTING]:
        is_in_reach = here == config.rootpath.resolve() or file.is_relative_to(here)
        if is_in_reach and file not in config.stash[_COLLECTED] and not _is_ignored(file, here, config):
            items += session.genitems(AgentFile.from_parent(session, path=file))


def _is_ignored(file: Path, here: Path, config: pytest.Config) -> bool:
    paths = [(here / path).resolve() for path in config.getoption("ignore") or ()]
    patterns = [str(here / pattern) for pattern in config.getoption("ignore_glob") or ()]
    is_matched = any(fnmatch(str(path), pattern) for path in (file, *file.parents) for pattern in patterns)
    return is_matched or any(map(file.is_relative_to, paths))


def _files_matching(pattern: str, folder: Path) -> list[Path]:
    import glob

    names = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207 (it may be absolute)
    paths = [(folder / name).resolve() for name in sorted(names)]
    return [path / "agent.yaml" if path.is_dir() else path for path in paths]


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> AgentFile | None:
    """Collect an agent file only if the command or the setting names it, since running it may cost money."""
    if file_path.suffix not in (".yaml", ".yml"):
        return None
    is_in_setting = file_path.resolve() in parent.config.stash[_NAMED_IN_SETTING]
    if is_in_setting or (parent.session.isinitpath(file_path) and _looks_like_an_agent(file_path)):
        return AgentFile.from_parent(parent, path=file_path)
    return None


def _looks_like_an_agent(file: Path) -> bool:
    """Other plugins collect YAML files too."""
    return bool(_AGENT_KEY.search(file.read_bytes().replace(b"\0", b"")))  # NUL bytes are those of UTF-16.


class AgentFile(pytest.File):
    """An agent file. Its selected cases all run, side by side, when the first of them is set up."""

    _outcomes: CaseOutcomes | None = None

    def collect(self) -> Iterator[CaseTest]:
        """Make a test of each case. This needs no key, and imports none of the agent's code."""
        from holodeck.api.case_tests import case_names

        self.config.stash[_COLLECTED].add(self.path.resolve())
        try:
            names = case_names(self.path)
        except ConfigError as error:
            raise self.CollectError(str(error)) from None
        for position, (name, keywords) in enumerate(names):
            test = CaseTest.from_parent(self, name=name, position=position)
            test.extra_keyword_matches.update(keywords)
            yield test

    def outcomes(self) -> CaseOutcomes:
        """Run the selected cases, unless that has been done."""
        from holodeck.api.case_tests import run_cases, run_cases_once

        if self._outcomes:
            return self._outcomes
        # pytest makes one collector for each argument that names this file.
        tests = [item for item in self.session.items if isinstance(item, CaseTest) and item.path == self.path]
        positions = tuple(dict.fromkeys(test.position for test in tests))
        max_failures = self.config.getoption("maxfail") or None
        shared_folder = self._folder_of_all_workers()
        if shared_folder:
            outcomes = run_cases_once(self.path, positions, max_failures, shared_folder)
        else:
            outcomes = run_cases(self.path, positions, max_failures)
        for test in tests:
            test.file._outcomes = outcomes
        self.config.stash.setdefault(_RUN_FILES, []).append(outcomes.run_file)
        return outcomes

    def _folder_of_all_workers(self) -> Path | None:
        """Under xdist, each worker's temporary folder is within one for the whole run."""
        basetemp = self.config.getoption("basetemp")
        if hasattr(self.config, "workerinput") and basetemp:
            return Path(basetemp).parent
        return None

    def teardown(self) -> None:
        """Report what is wrong with the run as a whole, such as an evaluation that applied to no case."""
        if self._outcomes and self._outcomes.problem:
            pytest.fail(self._outcomes.problem, pytrace=False)


class CaseTest(pytest.Item):
    """One case. A broken one is an error, and one that nothing checked is skipped."""

    def __init__(self, *, position: int, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.position = position

    @property
    def file(self) -> AgentFile:
        """The agent file that it is in."""
        assert isinstance(self.parent, AgentFile)
        return self.parent

    def setup(self) -> None:
        """A failure here is what pytest calls an error."""
        if self.config.getoption("setuponly"):  # As with --setup-plan, no test is to run.
            return
        outcome = self.file.outcomes().cases[self.position]
        if outcome.status == "broken":
            pytest.fail(outcome.reasons, pytrace=False)

    def runtest(self) -> None:
        """Report the case's outcome."""
        outcome = self.file.outcomes().cases[self.position]
        if outcome.status == "failed":
            pytest.fail(outcome.reasons, pytrace=False)
        if outcome.status == "known failure":
            pytest.xfail(outcome.reasons)
        if outcome.status != "passed":
            pytest.skip(outcome.reasons)
        if outcome.reasons:
            self.warn(pytest.PytestWarning(outcome.reasons))

    def reportinfo(self) -> tuple[Path, int, str]:
        """Name the test in reports."""
        return self.path, 0, self.name


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter, config: pytest.Config) -> None:
    """Say where each run was saved."""
    for file in filter(None, config.stash.get(_RUN_FILES, [])):
        terminalreporter.write_line(f"HoloDeck saved the run in {file}")
