"""`holodeck import`."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from holodeck.cli import exit_codes, options
from holodeck.cli.agent_paths import path_or_here

if TYPE_CHECKING:
    from holodeck.api.importing import ImportedRun

_ATTEMPTS_BETWEEN_LINES = 1000
_ATTEMPTS_BETWEEN_DRAWS = 50


class _Progress:
    """A count on standard error: one line that is redrawn in a terminal, and a line now and then in a log."""

    def __init__(self) -> None:
        self._count = 0
        self._is_terminal = sys.stderr.isatty()

    def add(self) -> None:
        self._count += 1
        if self._is_terminal and not self._count % _ATTEMPTS_BETWEEN_DRAWS:
            click.echo(f"\rRead {self._count:,} conversations", nl=False, err=True)
        elif not self._count % _ATTEMPTS_BETWEEN_LINES:
            click.echo(f"Read {self._count:,} conversations", err=True)

    def clear(self) -> None:
        if self._is_terminal and self._count >= _ATTEMPTS_BETWEEN_DRAWS:
            click.echo("\r\x1b[K", nl=False, err=True)
        self._count = 0


@click.command("import")
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--name", help="The agent's name.  [default: the agent file's, else the source's, else `imported`]")
@click.option("--label", help="A label for the new runs.")
@options.agent_option
def import_runs(files: tuple[Path, ...], name: str | None, label: str | None, agent_config: Path) -> None:
    """Import chat logs, traces or other tools' results as runs.

    \b
    Examples:
      holodeck import conversations.jsonl --name support
      holodeck import logs/*.eval

    FILES may be chat logs, OTLP JSON, Inspect AI logs or promptfoo results. The runs are saved in results/, and no
    agent file is needed. Secrets are redacted, and a file that was imported before is skipped.

    Exits with 2 if a file cannot be imported, after it has imported the others.
    """
    from holodeck.api.importing import Importer
    from holodeck.cli.output import echo, echo_error, set_up_logging
    from holodeck.errors import ConfigError

    set_up_logging({})
    progress = _Progress()
    importer = Importer(path_or_here(agent_config), name, label, progress.add)
    has_failed = False
    last_new = None
    for file in files:
        try:
            for run in importer.runs_of(file):
                progress.clear()
                echo(_lines(run))
                if run.is_new:
                    last_new = run
        except ConfigError as error:
            progress.clear()
            echo_error(error)
            has_failed = True
    if last_new:
        echo(f"\nTo read the conversations: holodeck test view {_quoted(last_new.path.parent)}")
        if last_new.tally.failed:
            echo(f"To see what the failures have in common: holodeck test why {_quoted(last_new.path)}")
        echo(f"To score them with the checks in agent.yaml: holodeck test rescore {_quoted(last_new.path)}")
    if has_failed:
        sys.exit(exit_codes.CONFIGURATION)


def _lines(run: "ImportedRun") -> list[str]:
    from holodeck.config.document import display_path
    from holodeck.reports.formatting import count, visible

    source, saved = display_path(run.source), display_path(run.path)
    if not run.is_new:
        return [visible(f"{source} was imported before, as {saved}.")]
    counts = run.tally
    outcomes = {name: getattr(counts, name) for name in ("passed", "failed", "broken", "unchecked")}
    said = ", ".join(f"{number:,} {name}" for name, number in outcomes.items() if number)
    lines = [
        f"Imported {source} ({run.format}) as {saved}",
        f"  {count(counts.total, 'attempt')} at {count(counts.cases, 'case')}: {said}",
    ]
    if run.replaces:
        lines.append(f"  The file has grown, so this run replaces {', '.join(run.replaces)}")
    if run.left_out:
        lines.append(f"  Not carried over: {', '.join(run.left_out)}")
    return list(map(visible, lines))


def _quoted(path: Path) -> str:
    from holodeck.config.document import display_path

    return shlex.quote(display_path(path))
