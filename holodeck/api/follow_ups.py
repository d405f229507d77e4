"""`holodeck.confirm` and `holodeck.blame`: look into what changed between two saved runs, from Python."""

import logging
import os
from collections.abc import Mapping
from pathlib import Path

from holodeck.api.arguments import AgentPath, CheckedArguments, Scalar, read_arguments, run_name
from holodeck.api.blame import BlameSession
from holodeck.api.blame_result import BlameResult
from holodeck.api.blocking import run_to_end
from holodeck.api.confirm import ConfirmSession
from holodeck.api.evaluate import on_a_thread, redacting_errors, run_session
from holodeck.api.results import EvalResult
from holodeck.config.settings import settings_for
from holodeck.errors import ConfigError
from holodeck.reports.blame import SIDE_EFFECTS, announcement
from holodeck.reports.blame_progress import BlameProgress
from holodeck.usercode import file_tracking
from holodeck.usercode.calls import CodeRunner, running_code

log = logging.getLogger(__name__)


def confirm(
    before: EvalResult | AgentPath = "previous",
    after: EvalResult | AgentPath = "latest",
    *,
    agent: AgentPath = ".",
    params: Mapping[str, Scalar] | None = None,
    max_cost: float | None = None,
) -> EvalResult:
    """Retest the cases that changed between two runs of an agent file, as `holodeck test confirm` does.

    Each run is a result, a run file, or `latest`, `previous` or a prompt version. A mistake raises ConfigError.
    """
    request = _request(agent, params, max_cost)
    with redacting_errors(request.folder):
        session = ConfirmSession(request.load, run_name(before), run_name(after), request.options, request.agent_path)
        return run_to_end(run_session(session, shows_progress=request.shows_progress))[0]


def blame(
    before: EvalResult | AgentPath = "previous",
    after: EvalResult | AgentPath = "latest",
    *,
    agent: AgentPath = ".",
    params: Mapping[str, Scalar] | None = None,
    max_cost: float | None = None,
    write: AgentPath | None = None,
    yes: bool = False,
) -> BlameResult:
    """Find which edits between two runs of an agent file broke which cases, as `holodeck test blame` does.

    The runs are named as for `confirm`. An agent with `execution.confirm: false` is called only with `yes`.
    """
    request = _request(agent, params, max_cost)
    names = run_name(before), run_name(after)
    with redacting_errors(request.folder):
        session = BlameSession(
            request.load, *names, request.options, request.agent_path, Path(write) if write else None
        )
        if not session.cases:
            return session.without_a_search()
        if not (yes or settings_for(session.file, session.options.execution).confirm):
            raise ConfigError(f"{SIDE_EFFECTS}. To call it anyway, pass yes=True.")
        result = run_to_end(_search(session))
    if result.blame.stopped == "interrupted":
        raise KeyboardInterrupt
    return result


def _request(agent: AgentPath, params: Mapping[str, Scalar] | None, max_cost: float | None) -> CheckedArguments:
    return read_arguments(os.fspath(agent), {"params": params, "max_cost": max_cost})


async def _search(session: BlameSession) -> BlameResult:
    runner = CodeRunner(has_own_loop=False)
    async with session.scope():
        with file_tracking.tracking(for_good=False), running_code(runner):
            pending = await on_a_thread(session.plan)
            runner.on_keyboard_interrupt = pending.stop
            log.info("%s", announcement(pending.estimate))
            return await pending.execute(BlameProgress(pending.estimate.cases, quiet=True))
