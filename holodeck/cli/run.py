"""`holodeck test [run]`."""

import re
import sys
from functools import partial
from pathlib import Path
from typing import Any

import click

from holodeck.cli import gc_tuning, options
from holodeck.cli.shutdown import bounded_shutdown
from holodeck.cli.signals import interruptible
from holodeck.cli.transfers import push_after


def _shard(_ctx: click.Context, _param: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    found = re.fullmatch(r"(\d{1,6})/(\d{1,6})", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise click.BadParameter("write it as 2/4, for the second of four shards.")
    return int(found[1]), int(found[2])


def _sweep(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> dict[str, list[str]]:
    texts = options.pairs(ctx, param, given)
    return {name: [value.strip() for value in text.split(",") if value.strip()] for name, text in texts.items()}


@click.command(short_help="Run the cases and save the run. This is the default.")
@options.agent_argument
@click.option(
    "-k", "patterns", multiple=True, metavar="PATTERN", help="Only cases whose name contains this; * is a wildcard."
)
@click.option("--tag", "tags", multiple=True, help="Only cases with this tag.")
@click.option("--section", "sections", multiple=True, help="Only cases in this section.")
@click.option("--failed", is_flag=True, help="Only cases that did not pass last time.")
@click.option("-n", "--limit", type=click.IntRange(1), metavar="N", help="Only the first N cases.")
@click.option("--shard", callback=_shard, metavar="I/N", help="Run shard I of N, for `holodeck test merge`.")
@click.option("--repeat", type=click.IntRange(1, 1000), metavar="N", help="Run each case this many times.")
@options.param_option
@click.option("--sweep", multiple=True, callback=_sweep, metavar="NAME=A,B", help="One run for each value.")
@click.option("--preset", metavar="NAME", help="Take options from the agent's presets.")
@click.option("--resume", is_flag=True, help="Finish the last run that was interrupted or killed.")
@click.option(
    "--prompt",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Use this prompt file in place of the agent's instructions.",
)
@options.max_cost_option
@click.option("-f", "--force-ingest", is_flag=True, help="Rebuild the embeddings of search tools.")
@options.label_option
@options.gate_options
@click.option(
    "--confirm/--no-confirm",
    default=None,
    help="Retest the cases that newly fail against --baseline, to tell noise from a regression. [default: confirm]",
)
@options.output_options
@options.push_option
@options.execution_options
@bounded_shutdown()
@interruptible()
def run(agent_config: Path, **given: Any) -> None:
    """Run an agent's test cases and save the run in results/.

    \b
    Example:
      holodeck test agent.yaml --repeat 3 --baseline previous --output junit.xml

    Exit codes: 0 all passed, 1 a case or the gate failed, 2 bad configuration, 3 an error in the agent or the store,
    4 an error in an evaluation, 130 stopped early.
    """
    with gc_tuning.loading():
        from holodeck.api.session import EvaluateSession
        from holodeck.cli.running import run_in_terminal, run_options
        from holodeck.config.loader import load_agent

        load = partial(load_agent, agent_config, prompt_file=given["prompt"])
        session = EvaluateSession(load, run_options(given), str(agent_config))
    if not session.options.push:
        sys.exit(run_in_terminal(session))
    sys.exit(push_after(partial(run_in_terminal, session), session.project))
