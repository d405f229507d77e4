"""code: a function of the user's gives the score."""

import copy
import json
import math
import numbers
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from holodeck.config.schema.evaluations import CodeMetric
from holodeck.errors import StepError, first_of_group
from holodeck.recording import current_scope
from holodeck.runs.nesting import MAX_DEPTH, nests_too_deeply
from holodeck.scoring.base import Sample, Scored, Scorer, ScorerResources
from holodeck.scoring.grader_api import GraderResult
from holodeck.scoring.grader_sources import grader_digest, string_literals
from holodeck.usercode import calls, file_tracking, imports
from holodeck.usercode.fingerprints import texts_named
from holodeck.usercode.modules import LoadedFunction
from holodeck.usercode.parameters import keywords_for, unfilled_parameter
from holodeck.usercode.tracebacks import crash_of


def _load(reference: str, resources: ScorerResources) -> LoadedFunction:
    if reference in resources.functions:
        given = resources.functions[reference]
        resources.holding_graders[reference] = given.function
        file_tracking.note_named("graders", texts_named(given.function), [resources.project, Path.cwd()])
        return given
    module, _, name = reference.partition(":")
    file_tracking.track_around(resources.project)
    with file_tracking.watched("graders"):
        grader = imports.function_in_module(module, name, resources.project)
    file = imports.file_of(module)
    if file and file.resolve() in resources.agent_files:  # What it read on import counts as the agent's.
        resources.holding_graders[reference] = grader
    elif file:
        file_tracking.note_named("graders", string_literals(file), [resources.project, file.parent])
    return LoadedFunction(grader, grader_digest(module, resources.project, resources.agent_files))


def build(metric: CodeMetric, resources: ScorerResources) -> Scorer:
    """Import the grader, and return the scorer that calls it."""
    grader, source_digest = _load(metric.grader, resources)
    resources.graders.append(grader)
    resources.sources[metric.source_key] = source_digest
    names_state = needs_state = False
    with suppress(ValueError, TypeError):  # A compiled function may have no signature.
        names_state = bool(keywords_for(grader, {}, 1, state=None))
        needs_state = unfilled_parameter(grader, (), after=1) == "state"

    async def score(sample: Sample) -> Scored:
        # A copy: what a grader changes must reach neither the next grader nor the run file.
        grade = partial(grader, copy.deepcopy(sample.seen))
        if needs_state and not current_scope().has_fixture:
            raise StepError("the grader takes `state`, but the case has no 'fixture'. Add one, or give it a default")
        if names_state and current_scope().has_fixture:
            grade = partial(grade, state=current_scope().state_for_grader())
        try:
            with file_tracking.watched("graders"):
                return await calls.call(grade, then=_scored, timeout=resources.timeout, what="the grader")
        except calls.UserCodeError as error:
            crash = crash_of(error.raised, resources.project)
            broke = StepError(f"{error}{crash.place}", detail=crash.traceback)
            broke.error_type = type(first_of_group(error.raised)).__name__
            broke.place = crash.location
            raise broke from None

    return score


def _scored(returned: Any) -> Scored:
    if type(returned).__name__ in ("bool", "bool_"):  # NumPy's too
        return Scored(float(returned), passed=bool(returned))
    result = returned
    if not isinstance(result, GraderResult):
        result = GraderResult(returned)
    if not isinstance(result.score, numbers.Real) or not math.isfinite(result.score):
        raise StepError(f"the grader must return a bool, a finite number or a GraderResult, not {returned!r}")
    details = _details_as_json(result)
    passed = None if result.passed is None else bool(result.passed)
    reason = None if result.reason is None else str(result.reason)
    return Scored(float(result.score), reason, passed, details)


def _details_as_json(result: GraderResult) -> Any:
    if nests_too_deeply(result.details):
        raise StepError(f"the grader's details nest more than {MAX_DEPTH} levels deep")
    try:
        if not result.details:
            return None
        return json.loads(json.dumps(dict(result.details), allow_nan=False))
    except (TypeError, ValueError) as error:
        raise StepError(f"the grader's details must be a map that converts to JSON: {error}") from None
