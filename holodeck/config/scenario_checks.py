"""What can be known to be wrong with a case's `user`, `mocks` or `fixture` without importing anything."""

from collections.abc import Iterator

from holodeck.config.loader import AgentFile
from holodeck.config.paths import is_file, no_such_file
from holodeck.config.problems import Problem


def scenario_problems(file: AgentFile) -> Iterator[Problem]:
    """Yield each problem once, at the first place that has it."""
    agent = file.agent
    if agent.target and not agent.target.python:
        for loc in list(file.mocked_names().values())[:1]:
            yield Problem(
                loc,
                "mocks cannot reach the tools of a service or a program, so the real ones would run. Use a Python "
                "target with @holodeck.mockable, or have a 'fixture' set up a test server for those tools.",
            )
    for index, case in enumerate(agent.test_cases or ()):
        if case.user and not case.user.python and not agent.model_of_user(case.user):
            problem = "the simulated user needs a model. Name one under user.model or evaluations.model."
            yield Problem(("test_cases", index, "user"), problem)
            break
    seen: set[str] = set()
    for loc, reference in agent.case_functions():
        where = reference.rpartition(":")[0]
        if where not in seen and where.endswith(".py") and not is_file(file.resolve(where)):
            yield Problem(loc, no_such_file(file.resolve(where)))
        seen.add(where)
