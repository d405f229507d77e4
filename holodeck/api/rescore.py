"""`holodeck test rescore`: today's evaluations on a run's saved answers."""

from collections.abc import Generator
from functools import partial

from holodeck.api.baseline import named_run
from holodeck.api.exporting import refuse_to_overwrite
from holodeck.api.options import RunOptions
from holodeck.api.pending_run import PendingRun
from holodeck.api.project import Project
from holodeck.api.rebuilding import AgentLoader
from holodeck.api.regrader import Regrader
from holodeck.api.session import Session
from holodeck.config.imported_cases import with_imported_cases
from holodeck.config.params import reusable_params
from holodeck.runner.rescore import plan_rescore, variables_for_scoring


class RescoreSession(Session):
    """One new run, which takes the place of the run that is named."""

    def __init__(self, load: AgentLoader, run_name: str, options: RunOptions, agent_path: str) -> None:
        file = load(params={})
        project = Project.of(file)
        entry = named_run(project, run_name)
        self._source_file = project.path(entry)
        self._source = project.read_run(entry)
        params = reusable_params(self._source.metadata.agent_config.params)
        if params:
            file = load(params=params)
        if self._source.metadata.imported:
            file = with_imported_cases(file)
        file.require_variables(variables_for_scoring(file))
        super().__init__(load, file, options, agent_path)
        refuse_to_overwrite(options.output, [self._source_file])

    def runs(self) -> Generator[PendingRun, None, None]:
        history = self.project.history().runs
        make_plan = partial(plan_rescore, source_file=self._source_file, source=self._source, runs=history)
        yield PendingRun(
            self._suite(self.file), make_plan, self.options, self._baseline, regrader=Regrader(self.project)
        )
