"""From the options of `holodeck test` to its runs: one, or one for each combination of a sweep."""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from holodeck.agent.factories import swept_settings
from holodeck.analysis.case_history import not_passing
from holodeck.api.run_lookup import Runs
from holodeck.cli import exit_codes
from holodeck.cli.asked import ending_of, execution_of
from holodeck.cli.output import say
from holodeck.cli.redaction import without_secrets
from holodeck.cli.signals import was_interrupted
from holodeck.cli.testing import carry_out, rehearse
from holodeck.config.loader import AgentFile, load_agent
from holodeck.config.params import combinations, given_again
from holodeck.config.problems import suggest
from holodeck.errors import ConfigError
from holodeck.runner.budget import Budget
from holodeck.runner.journal import only_resume
from holodeck.runner.plan import Plan, plan_run
from holodeck.runner.resume import find_unfinished, plan_rest
from holodeck.runner.selection import Selection
from holodeck.runner.suite import Invocation, Suite
from holodeck.runs.store import slugify

_WORST_FIRST = (exit_codes.INTERRUPTED, exit_codes.EXECUTION, exit_codes.EVALUATION, exit_codes.FAILED, exit_codes.OK)
_LONGEST_MARK = 40


def run_all(agent_config: Path, given: dict[str, Any]) -> int:
    load = partial(load_agent, agent_config, prompt_file=given["prompt"])
    sweep = {
        name: [value.strip() for value in text.split(",") if value.strip()] for name, text in given["sweep"].items()
    }
    if twice := [name for name in sweep if name in given["params"]]:
        raise ConfigError(f"{twice[0]} is given to both --param and --sweep. Keep one.")
    if given["preset"]:
        given, sweep = _with_preset(load(params=given["params"]), given, sweep)
    chosen = combinations(given["params"], sweep)
    files = [load(params=params) for params in chosen]
    for file in files:
        file.require_variables()
    runs = Runs(files[0])
    ending, flags, budget = ending_of(given, runs), execution_of(given), Budget(given["max_cost"])
    how = {key: given[key] for key in ("label", "force_ingest", "cache")}
    swept = swept_settings([file.agent for file in files])
    if not files[0].agent.target:
        _refuse_unused_settings(sweep, swept)
    invocation = Invocation(str(agent_config), sys.argv[1:], **how, budget=budget, swept=swept)
    if given["resume"]:
        with only_resume(files[0].folder, files[0].name):
            # Read again, since another `--resume` may have finished the run a moment ago.
            rest = find_unfinished(files[0].folder, files[0].name, Runs(files[0]).history)
            before = given_again(rest.run.metadata.agent_config.params)
            file = load(params=before | given["params"]) if before and before != files[0].agent.params else files[0]
            return carry_out(file, flags, invocation, partial(plan_rest, unfinished=rest), ending, rest.journal)

    if given["failed"] and not runs.history:
        raise ConfigError("--failed needs an earlier run, and there is none.")
    choices = {key: given[key] for key in ("patterns", "tags", "sections", "limit", "shard")}
    selection = Selection(**choices, among=not_passing(runs.history) if given["failed"] else None)

    def make_plan(suite: Suite) -> Plan:
        return plan_run(suite, selection, suite.settings.repeat)

    if len(files) > 1:  # A mistake in the last run of a sweep must not wait for the others to be paid for.
        for file in files:
            rehearse(file, flags, invocation, make_plan, ending)
    codes: list[int] = []
    for file, mark in zip(files, _marks(chosen, list(sweep)), strict=True):
        if codes and (was_interrupted() or not budget.has_room()):
            stopped = f"Stopped, because {budget.ended_because}," if budget.ended_because else "Interrupted"
            say(f"{stopped} after {len(codes)} of the sweep's {len(files)} runs.")
            return exit_codes.INTERRUPTED
        own = replace(ending, outputs=[path.parent / f"{path.stem}{mark}{path.suffix}" for path in ending.outputs])
        say("\n" if codes else "")
        codes.append(carry_out(file, flags, invocation, make_plan, own))
    return min(codes, key=_WORST_FIRST.index)


def _refuse_unused_settings(sweep: dict[str, list[str]], swept: frozenset[str]) -> None:
    """Unlike `temperature`, these are ordinary params, which change nothing until the agent file uses them."""
    for name in ("top_p", "max_tokens", "effort"):
        if len(set(sweep.get(name, ()))) > 1 and name not in swept:
            raise ConfigError(
                f"a sweep of {name} would repeat one request, since the model's settings do not use that param. "
                f"Give it a default under 'params', and write {name}: ${{params.{name}}} in the agent file."
            )


def _marks(chosen: list[dict[str, str]], swept: list[str]) -> list[str]:
    """What each run adds to the names of its reports. Values such as 1 and -1 share a slug, and are then numbered."""
    marks = ["".join(f"-{_slug(params[name])}" for name in swept) for params in chosen]
    if len(set(marks)) < len(marks):
        return [f"-{number}{mark}" for number, mark in enumerate(marks, 1)]
    return marks if len(marks) > 1 else [""]


def _slug(value: str) -> str:
    return slugify(value)[:_LONGEST_MARK] if without_secrets(value) == value else "secret"


def _with_preset(
    file: AgentFile, given: dict[str, Any], sweep: dict[str, list[str]]
) -> tuple[dict[str, Any], dict[str, list[str]]]:
    """What the command line gives wins."""
    presets = file.agent.presets or {}
    if not (preset := presets.get(given["preset"])):
        advice = suggest(given["preset"], list(presets)) or "Declare it under 'presets'."
        raise ConfigError(f"there is no preset {given['preset']!r}. {advice}")
    own = {key: given[key] or getattr(preset, key) for key in ("label", "repeat", "tags", "sections")}
    swept = {
        name: values for name, values in preset.sweep.items() if name not in given["params"] and not given["resume"]
    }
    return given | own | {"params": preset.params | given["params"]}, swept | sweep
