"""`holodeck test [run]`."""

import re
import sys
from pathlib import Path
from typing import Any

import click

from holodeck.cli import options


def _shard(_ctx: click.Context, _param: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (found := re.fullmatch(r"(\d{1,6})/(\d{1,6})", text)) or not 1 <= int(found[1]) <= int(found[2]):
        raise click.BadParameter("write it as 2/4, for the second of four shards.")
    return int(found[1]), int(found[2])


@click.command(short_help="Run the cases and save the run. This is the default.")
@options.agent_argument
@click.option(
    "-k", "patterns", multiple=True, metavar="PATTERN", help="Only cases whose name holds this; * is a wildcard."
)
@click.option("--tag", "tags", multiple=True, help="Only cases with this tag.")
@click.option("--section", "sections", multiple=True, help="Only cases in this section.")
@click.option("--failed", is_flag=True, help="Only cases that did not pass last time.")
@click.option("-n", "--limit", type=click.IntRange(1), metavar="N", help="Only the first N cases.")
@click.option(
    "--shard", callback=_shard, metavar="I/N", help="Only this share of the cases, for `holodeck test merge`."
)
@click.option("--repeat", type=click.IntRange(1, 1000), metavar="N", help="Run each case this many times.")
@click.option("--resume", is_flag=True, help="Finish the last run that was interrupted or killed.")
@click.option(
    "--prompt",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Use this prompt file in place of the agent's instructions.",
)
@click.option(
    "--max-cost", type=options.Number(0, min_open=True), metavar="DOLLARS", help="Stop once this much is spent."
)
@click.option("-f", "--force-ingest", is_flag=True, help="Embed the documents of search tools afresh.")
@options.label_option
@options.gate_options
@options.output_options
@options.execution_options
def run(agent_config: Path, **given: Any) -> None:
    """Run an agent's test cases and save the run in results/.

    Exit codes: 0 all passed, 1 a case or the gate failed, 2 bad configuration, 3 the agent broke, 4 an evaluation
    broke, 130 stopped early.

    \b
    Example:
      holodeck test agent.yaml --repeat 3 --baseline previous --output junit.xml
    """
    from holodeck.analysis.case_history import not_passing
    from holodeck.cli.ending import Ending
    from holodeck.cli.sides import Runs
    from holodeck.cli.testing import carry_out
    from holodeck.config.loader import load_agent
    from holodeck.config.schema.runtime import Execution
    from holodeck.errors import ConfigError
    from holodeck.runner.plan import plan_run
    from holodeck.runner.resume import find_unfinished, plan_rest
    from holodeck.runner.selection import Selection
    from holodeck.runner.suite import Invocation

    options.check_format(given["outputs"], given["form"])
    choices = {key: given[key] for key in ("patterns", "tags", "sections", "limit", "shard")}
    if given["resume"] and any([*choices.values(), given["failed"], given["repeat"]]):
        raise click.UsageError("--resume takes its cases and repeats from the run that it finishes.")
    file = load_agent(agent_config, prompt_file=given["prompt"])
    file.require_variables()
    runs = Runs(file)
    # To the run that is about to be made, the previous one is today's latest.
    baseline = given["baseline"] and runs.side("latest" if given["baseline"] == "previous" else given["baseline"])
    ending = Ending(given["outputs"], given["form"], baseline, given["fail_under"])
    flags = Execution(**{key: given[key] for key in Execution.model_fields if key in given})
    how = {key: given[key] for key in ("label", "force_ingest", "cache", "max_cost")}
    invocation = Invocation(str(agent_config), sys.argv[1:], **how)
    if given["resume"]:
        rest = find_unfinished(file.folder, file.name, runs.history)
        sys.exit(carry_out(file, flags, invocation, lambda suite: plan_rest(suite, rest), ending, rest.journal))
    if given["failed"] and not runs.history:
        raise ConfigError("--failed needs an earlier run, and there is none.")
    selection = Selection(**choices, among=not_passing(runs.history) if given["failed"] else None)
    sys.exit(
        carry_out(file, flags, invocation, lambda suite: plan_run(suite, selection, suite.settings.repeat), ending)
    )
