"""`holodeck test [run]`."""

import sys
from pathlib import Path

import click

from holodeck.cli.options import agent_argument


@click.command(short_help="Run the cases and save the run. This is the default.")
@agent_argument
@click.option("-o", "--output", type=click.Path(path_type=Path, readable=False), help="Also write a report there.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["json", "markdown"], case_sensitive=False),
    help="The report's format. By default .md and .markdown are Markdown, and anything else is JSON.",
)
@click.option(
    "-j",
    "--concurrency",
    "--parallel-test-cases",
    type=click.IntRange(1, 1000),
    help="Cases to run at once. [default: 8, or 1 for local and ollama]",
)
@click.option(
    "--timeout",
    type=click.FloatRange(0, 86_400, min_open=True),
    metavar="SECONDS",
    help="How long to wait for each reply of the model. [default: 60]",
)
@click.option("-n", "--limit", type=click.IntRange(1), help="Run only the first N cases.", metavar="N")
@click.option(
    "--prompt",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Use this prompt file in place of the agent's instructions.",
)
@click.option("--label", help="A few words to show beside this run.")
@click.option("-f", "--force-ingest", is_flag=True, help="Rebuild the indexes of search tools.")
@click.option("-q", "--quiet", is_flag=True, default=None, help="Print only the summary.")
@click.option("-v", "--verbose", is_flag=True, default=None, help="Print every failure, and debug logs.")
def run(
    agent_config: Path,
    output: Path | None,
    form: str | None,
    concurrency: int | None,
    timeout: float | None,
    limit: int | None,
    prompt: Path | None,
    label: str | None,
    force_ingest: bool,
    quiet: bool | None,
    verbose: bool | None,
) -> None:
    """Run an agent's test cases and save the run in results/.

    Exit codes: 0 all passed, 1 a case failed, 2 bad configuration, 3 the agent broke, 4 an evaluation broke,
    130 interrupted.

    \b
    Example:
      holodeck test agent.yaml --concurrency 16 --output report.md
    """
    from holodeck.cli.testing import Output, run_tests
    from holodeck.config.loader import load_agent
    from holodeck.config.schema.runtime import Execution
    from holodeck.runner.plan import Invocation

    if form and not output:
        raise click.UsageError("--format names the format of --output. Add --output PATH.")
    if timeout != timeout:
        raise click.BadParameter("nan is not a time.", param_hint="--timeout")
    flags = Execution(llm_timeout=timeout, parallel_test_cases=concurrency, quiet=quiet, verbose=verbose)
    invocation = Invocation(str(agent_config), sys.argv[1:], limit, label, force_ingest)
    file = load_agent(agent_config, prompt_file=prompt)
    sys.exit(run_tests(file, flags, invocation, Output(output, form)))
