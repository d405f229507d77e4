"""`holodeck test why`."""

from pathlib import Path

import click

from holodeck.cli import options
from holodeck.cli.agent_paths import path_or_here


@click.command()
@click.argument("run", required=False)
@options.agent_option
@click.option("--baseline", metavar="RUN", help="The run to compare with. [default: the one before RUN]")
@options.json_option
@click.option(
    "--verbose", "-v", is_flag=True, help="List every group and case. With --json, add examples, changes and patterns."
)
def why(run: str | None, agent_config: Path, baseline: str | None, as_json: bool, verbose: bool) -> None:
    """Group a run's failures by cause.

    \b
    Example:
      holodeck test why --baseline v2

    RUN [default: the most recent run] is a run file, a run id, `latest`, `previous` or a prompt version. The largest
    group comes first, and each has an example. The report ends with patterns: what the failing attempts have in common
    that the passing ones do not.
    """
    from holodeck.api.why import diagnose
    from holodeck.cli.output import echo, echo_json, set_up_logging
    from holodeck.reports import causes, terminal_causes

    set_up_logging({})
    if run and _names_an_agent(Path(run)):  # As in `holodeck test agent.yaml`.
        diagnosis = diagnose(None, Path(run), baseline)
    else:
        diagnosis = diagnose(run, path_or_here(agent_config), baseline)
    if not as_json:
        echo(terminal_causes.why_report(diagnosis, everything=verbose))
    elif verbose:
        echo_json(causes.full_data(diagnosis))
    else:
        echo_json(causes.brief_data(diagnosis))


def _names_an_agent(path: Path) -> bool:
    """A folder's bare name is not taken for one, since a prompt version may be called the same."""
    from holodeck.config.paths import is_folder

    return path.suffix in (".yaml", ".yml") or (len(path.parts) > 1 and is_folder(path))
