"""`holodeck test rescore`."""

import sys
from pathlib import Path
from typing import Any

import click

from holodeck.cli import options
from holodeck.cli.shutdown import leaving
from holodeck.cli.signals import interruptible


@click.command(short_help="Apply today's evaluations to a run's saved answers.")
@click.argument("run", default="latest")
@options.agent_option
@options.label_option
@options.gate_options
@options.output_options
@options.execution_options
@leaving()
@interruptible()
def rescore(run: str, agent_config: Path, **given: Any) -> None:
    """Apply today's evaluations and ground truths to the answers of RUN [default: latest].

    The agent is not called. The result is a new run that takes RUN's place in time and in every figure.

    \b
    Example:
      holodeck test rescore latest
    """
    from holodeck.api.run_lookup import Runs, opened
    from holodeck.cli.asked import ending_of, execution_of
    from holodeck.cli.testing import carry_out
    from holodeck.config.loader import load_agent
    from holodeck.config.params import given_again
    from holodeck.runner.rescore import plan_rescore, variables_for_scoring
    from holodeck.runner.suite import Invocation

    options.check_format(given["outputs"], given["form"])
    runs = Runs(file := load_agent(agent_config))
    entry = runs.one(run)
    source, history = opened(runs.path(entry)), runs.history
    if params := given_again(source.metadata.agent_config.params):
        file = load_agent(agent_config, params=params)
    file.require_variables(variables_for_scoring(file))
    ending, flags = ending_of(given, runs), execution_of(given)
    ending.refuse_to_overwrite([runs.path(entry)])
    invocation = Invocation(str(agent_config), sys.argv[1:], given["label"], cache=given["cache"])
    sys.exit(
        carry_out(file, flags, invocation, lambda suite: plan_rescore(suite, runs.path(entry), source, history), ending)
    )
