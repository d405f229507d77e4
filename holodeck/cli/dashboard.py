"""`holodeck test dashboard`."""

from pathlib import Path

import click

from holodeck.cli import options


@click.command(short_help="Print the data of an agent's tiles.")
@options.agent_argument
@click.option("--runs", type=click.IntRange(1, 200), help="Read the latest N runs.", metavar="N")
@click.option("--days", type=click.IntRange(1, 3650), help="Read the runs of the last N days.", metavar="N")
@click.option(
    "--filter",
    "filters",
    multiple=True,
    callback=options.pairs,
    metavar="NAME=VALUE",
    help="Only runs with this param or fact.",
)
@options.json_option
def dashboard(agent_config: Path, runs: int | None, days: int | None, filters: dict[str, str], as_json: bool) -> None:
    """Print what the Dashboard page shows, a tile at a time.

    \b
    Example:
      holodeck test dashboard --json --runs 50 --filter model=gpt-4o
    """
    import functools

    from holodeck.cli.output import say, say_json, set_up_logging
    from holodeck.cli.sides import Runs
    from holodeck.config.loader import load_agent
    from holodeck.config.problems import suggest
    from holodeck.errors import ConfigError
    from holodeck.reports.terminal import tile_lines
    from holodeck.runs.reviews import ReviewStore
    from holodeck.runs.store import agent_folder, read_run
    from holodeck.tiles.block import read_dashboard
    from holodeck.tiles.board import View, board
    from holodeck.tiles.scope import Sources

    if runs and days:
        raise click.UsageError("Choose one of --runs and --days.")
    set_up_logging({})
    saved = Runs(file := load_agent(agent_config))
    block, history = read_dashboard(file), saved.history
    known = list(dict.fromkeys([*block.filters, *(name for run in history for name in (*run.params, *run.facts))]))
    for name in filters:
        if history and name not in known and name.removeprefix("info.") not in known:
            raise ConfigError(f"no run has a param or fact named {name!r}. {suggest(name, known)}")
    reviews = ReviewStore(agent_folder(file.folder, file.name)).load()
    open_run = functools.cache(lambda run: read_run(saved.path(run)))
    data = board(block, Sources(history, open_run, reviews, file.agent.review or {}), View(runs, days, filters))
    say_json(data) if as_json else say(tile_lines(data))
