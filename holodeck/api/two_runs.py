"""The BASE and NEW of `holodeck test confirm` and `holodeck test blame`, which are those of NEW's gate."""

from dataclasses import replace

from holodeck.analysis.comparison import compare
from holodeck.analysis.series import with_same_answers
from holodeck.analysis.settled import with_retests
from holodeck.analysis.sides import run_side
from holodeck.api.baseline import NamedBaseline, named_run
from holodeck.api.project import Project
from holodeck.api.shared_history import with_store
from holodeck.errors import ConfigError
from holodeck.reports import formatting
from holodeck.runs.entry import RunEntry
from holodeck.runs.imported import is_imported


class TwoRuns:
    """A saved run, compared with its baseline. Making one raises ConfigError."""

    def __init__(self, project: Project, base: str, new: str) -> None:
        self.new = named_run(project, new)
        if self.new.agent_name != project.name:
            raise ConfigError(f"{new} is a run of {self.new.agent_name!r}, not of {project.name!r}.")
        if is_imported(self.new):
            raise ConfigError(
                f"{self.new.id} was imported, so its agent cannot be asked again. "
                "Name a run that `holodeck test` made, or use `holodeck test compare`."
            )
        if not project.file_side(base):
            project = with_store(project)
        history = project.history().runs
        self.same_answers = with_same_answers([*self.new.supersedes, self.new.id], history)
        """The ids of the new run in each of its forms, none of which can be its baseline."""
        if base == "previous" and all(run.id in self.same_answers for run in history):
            raise ConfigError("there is no earlier run to compare with. Run `holodeck test` again.")
        cases = {case for case, _ in self.new.roster}
        baseline = NamedBaseline(base, project).resolve(replace(self.new, supersedes=self.same_answers), cases)
        retested = with_retests(run_side(self.new), baseline.side, history)
        self.comparison = compare(baseline.side, retested, baseline.stand_ins)
        self.base = self.comparison.base.last
        self._passed_over = baseline.passed_over

    def lines(self) -> list[str]:
        """Say which runs they are."""
        base = _run_words(self.base)
        if self._passed_over:
            base += f", passing over {formatting.count(self._passed_over, 'red run')}"
        return [f"Base: {base}", f"New: {_run_words(self.new)}"]


def _run_words(run: RunEntry) -> str:
    return formatting.one_line(f"{formatting.setup_name(run)}, run {run.id}", 300)
