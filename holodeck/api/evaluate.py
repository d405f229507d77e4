"""`holodeck.evaluate`: run an agent's cases from Python."""

import asyncio
import gc
import logging
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar, Unpack, overload

from holodeck.api.arguments import AgentPath, Arguments, Sweep, read_arguments
from holodeck.api.blocking import run_to_end
from holodeck.api.pending_run import PendingRun
from holodeck.api.progress import progress_for
from holodeck.api.results import EvalResult, SweepResult
from holodeck.api.session import MAY_KEEP_ITS_AGENT, EvaluateSession, Session
from holodeck.api.transfers import push_project, require_whole, required_store
from holodeck.config.secret_sources import ambient_secrets
from holodeck.errors import ConfigError
from holodeck.redaction.scrubber import KNOWN
from holodeck.usercode import file_tracking
from holodeck.usercode.calls import CodeRunner, in_thread, running_code
from holodeck.usercode.shared_context import SharedContext

T = TypeVar("T")

logging.getLogger("holodeck").addHandler(logging.NullHandler())


@SharedContext
@contextmanager
def _fewer_collections() -> Iterator[None]:
    """Results all stay until the run ends, and searching them for cycles would take a third of a quick run."""
    before = gc.get_threshold()
    if before[0]:  # Zero means that the caller has turned collection off.
        gc.set_threshold(max(before[0], 100_000), *before[1:])
    try:
        yield
    finally:
        gc.set_threshold(*before)


@overload
def evaluate(agent: AgentPath | None = None, *, sweep: None = None, **arguments: Unpack[Arguments]) -> EvalResult: ...
@overload
def evaluate(agent: AgentPath | None = None, *, sweep: Sweep, **arguments: Unpack[Arguments]) -> SweepResult: ...
def evaluate(
    agent: AgentPath | None = None, *, sweep: Sweep | None = None, **arguments: Unpack[Arguments]
) -> EvalResult | SweepResult:
    """Run an agent's cases, save the run, and return it with its verdict. A sweep returns one for each of its runs.

    `agent` is an agent file or its folder. Without one, the keywords describe the agent, and with one they replace
    those keys of it. Every option of `holodeck test` is a keyword too; `Arguments` lists them all.

    A mistake raises ConfigError before any model is called. KeyboardInterrupt saves what is done, and is raised again.
    """
    return run_to_end(_evaluate(agent, {**arguments, "sweep": sweep}))


@overload
async def evaluate_async(
    agent: AgentPath | None = None, *, sweep: None = None, **arguments: Unpack[Arguments]
) -> EvalResult: ...
@overload
async def evaluate_async(
    agent: AgentPath | None = None, *, sweep: Sweep, **arguments: Unpack[Arguments]
) -> SweepResult: ...
async def evaluate_async(
    agent: AgentPath | None = None, *, sweep: Sweep | None = None, **arguments: Unpack[Arguments]
) -> EvalResult | SweepResult:
    """Do as `evaluate` does, with async targets, tools and graders on the caller's event loop.

    Cancelling it saves what is done.
    """
    return await _evaluate(agent, {**arguments, "sweep": sweep})


async def _evaluate(agent: AgentPath | None, arguments: dict[str, Any]) -> EvalResult | SweepResult:
    request = read_arguments(agent, arguments)
    with redacting_errors(request.folder), _fewer_collections:
        session = EvaluateSession(request.load, request.options, request.agent_path)
        address = required_store(session.project) if session.options.push else None
        results = await run_session(session, shows_progress=request.shows_progress)
        if address:
            require_whole(await asyncio.to_thread(push_project, session.project, address))
    for result in results:
        for problem in result.write_problems():
            warnings.warn(problem, RuntimeWarning, stacklevel=1)
    if session.options.verbose:
        print("\n\n".join(result.explain(everything=True) for result in results))
    if not session.options.sweep:
        return results[0]
    if any(MAY_KEEP_ITS_AGENT in result.run.metadata.notes for result in results) and _answer_alike(results):
        warnings.warn(f"Every run gave the same answers. {MAY_KEEP_ITS_AGENT}", RuntimeWarning, stacklevel=1)
    return SweepResult(results, session.stopped_because)


def _answer_alike(results: list[EvalResult]) -> bool:
    answers = [[each.agent_response for each in result.run.report.results] for result in results]
    return all(others == answers[0] for others in answers)


@contextmanager
def redacting_errors(project: Path) -> Iterator[None]:
    """Remove secrets from a ConfigError, which may quote the agent's file with its variables filled in."""
    try:
        yield
    except ConfigError as error:
        KNOWN.add(ambient_secrets(project, ()).found)
        error.args = (KNOWN.text(str(error)),)
        raise error.with_traceback(None) from None


async def run_session(session: Session, *, shows_progress: bool | None = False) -> list[EvalResult]:
    """Make a session's runs on the current event loop, and leave the process as it was."""
    runner = CodeRunner(has_own_loop=False)
    results = []
    async with session.scope():
        with file_tracking.tracking(for_good=False), running_code(runner), closing(session.runs()) as runs:
            while pending := await on_a_thread(lambda: next(runs, None)):
                results.append(await _execute(pending, runner, shows_progress))
    return results


async def on_a_thread(plan: Callable[[], T]) -> T:
    """Make a plan without blocking the event loop, since that imports code and may download a model."""
    planning = asyncio.wrap_future(in_thread(plan))
    try:
        return await asyncio.shield(planning)
    except asyncio.CancelledError:
        with suppress(Exception):  # It must not go on importing once the project's scope has ended.
            await planning
        raise


async def _execute(pending: PendingRun, runner: CodeRunner, shows_progress: bool | None) -> EvalResult:
    interrupted = threading.Event()

    def interrupt() -> None:
        interrupted.set()
        pending.stop()

    runner.on_keyboard_interrupt = interrupt
    task = asyncio.current_task()
    assert task
    cancellations = task.cancelling()
    with progress_for(len(pending.plan.jobs), is_wanted=shows_progress) as progress:
        result = await pending.execute(progress)
    if interrupted.is_set():
        raise KeyboardInterrupt
    if task.cancelling() > cancellations:
        raise asyncio.CancelledError
    return result
