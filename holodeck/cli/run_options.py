"""From the options of `holodeck test` to its runs: one, or one for each combination of a sweep."""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from holodeck.analysis.case_history import not_passing
from holodeck.cli import exits
from holodeck.cli.baseline import NamedBaseline
from holodeck.cli.ending import Ending
from holodeck.cli.output import say
from holodeck.cli.sides import Runs
from holodeck.cli.testing import carry_out
from holodeck.config.checks import check_agent
from holodeck.config.loader import AgentFile, load_agent
from holodeck.config.params import combinations, given_again
from holodeck.config.problems import suggest
from holodeck.config.schema.runtime import Execution
from holodeck.errors import ConfigError
from holodeck.runner.plan import plan_run
from holodeck.runner.resume import find_unfinished, plan_rest
from holodeck.runner.selection import Selection
from holodeck.runner.suite import Invocation
from holodeck.runs.store import slugify

_WORST_FIRST = (exits.INTERRUPTED, exits.EXECUTION, exits.EVALUATION, exits.FAILED, exits.OK)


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
    for file in files:  # A mistake in the last run of a sweep must not wait for the others to be paid for.
        file.require_variables()
        if len(files) > 1:
            check_agent(file)
    runs = Runs(files[0])
    baseline = NamedBaseline(given["baseline"], runs) if given["baseline"] else None
    ending = Ending(given["outputs"], given["form"], baseline, given["fail_under"])
    flags = Execution(**{key: given[key] for key in Execution.model_fields if key in given})
    how = {key: given[key] for key in ("label", "force_ingest", "cache", "max_cost")}
    invocation = Invocation(str(agent_config), sys.argv[1:], **how)
    if given["resume"]:
        rest = find_unfinished(files[0].folder, files[0].name, runs.history)
        before = given_again(rest.run.metadata.agent_config.params)
        file = load(params=before | given["params"]) if before and before != files[0].agent.params else files[0]
        return carry_out(file, flags, invocation, partial(plan_rest, unfinished=rest), ending, rest.journal)

    if given["failed"] and not runs.history:
        raise ConfigError("--failed needs an earlier run, and there is none.")
    choices = {key: given[key] for key in ("patterns", "tags", "sections", "limit", "shard")}
    selection = Selection(**choices, among=not_passing(runs.history) if given["failed"] else None)
    codes: list[int] = []
    for file, mark in zip(files, _marks(chosen, list(sweep)), strict=True):
        own = replace(ending, outputs=[path.with_stem(path.stem + mark) if mark else path for path in ending.outputs])
        say("\n" if codes else "")
        codes.append(
            carry_out(file, flags, invocation, lambda suite: plan_run(suite, selection, suite.settings.repeat), own)
        )
        if codes[-1] == exits.INTERRUPTED:
            break
    return min(codes, key=_WORST_FIRST.index)


def _marks(chosen: list[dict[str, str]], swept: list[str]) -> list[str]:
    """What each run adds to the names of its reports. Values such as 1 and -1 share a slug, and are then numbered."""
    marks = ["".join(f"-{slugify(params[name])}" for name in swept) for params in chosen]
    if len(set(marks)) < len(marks):
        return [f"-{number}{mark}" for number, mark in enumerate(marks, 1)]
    return marks if len(marks) > 1 else [""]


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
