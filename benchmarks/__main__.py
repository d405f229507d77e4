"""`python -m benchmarks`. Each command prints a Markdown table."""

import compileall
import re
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
import platformdirs

from benchmarks import (
    command,
    dashboard,
    library,
    peers,
    power,
    rate_limits,
    store,
    tiles,
    tracing,
    waterfall,
    why,
    wide,
)
from benchmarks.harness import Row, use_fresh_cache
from benchmarks.installs import Installs
from benchmarks.trials import Trials

LIMITS = {
    "command": command,
    "dashboard": dashboard,
    "tiles": tiles,
    "tracing": tracing,
    "waterfall": waterfall,
    "why": why,
}

_folder_option = click.option(
    "--folder",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    envvar="HOLODECK_PEERS",
    default=platformdirs.user_cache_path("holodeck-peers", appauthor=False),
    show_default=True,
    show_envvar=True,
    help="Where the peers are installed.",
)


def _names(known: Iterable[str]) -> Callable[[Any], Any]:
    return click.argument("names", nargs=-1, type=click.Choice(list(known)))


@contextmanager
def _scratch() -> Iterator[Path]:
    for package in ("holodeck", "dashboard_app"):  # As an install does, and as the peers' installs have done.
        compileall.compile_dir(Path(__file__).parent.with_name(package), rx=re.compile("examples"), quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        use_fresh_cache(Path(folder))
        yield Path(folder)


def _print_table(head: Sequence[str], rows: Iterable[Any]) -> None:
    def say(cells: Iterable[str]) -> None:
        click.echo(f"| {' | '.join(cells)} |")

    say(head)
    say("---" for _ in head)
    is_missed = False
    for row in rows:
        say(row.cells())
        is_missed |= row.is_missed
    sys.exit(int(is_missed))


@click.group()
def main() -> None:
    """Measure HoloDeck. Exits 1 if a target is missed, and 2 if the work that was timed went wrong."""


@main.command()
@_folder_option
def install(folder: Path) -> None:
    """Install the peers and HoloDeck's core, unless that is done."""
    installs = Installs(folder)
    for home in (installs.promptfoo(), installs.old(), installs.libraries(), installs.core()):
        click.echo(home)


@main.command("peers")
@_names(peers.ROWS)
@_folder_option
@click.option("--repeats", type=click.IntRange(1), default=3, show_default=True)
@click.option("--alone", is_flag=True, help="Time only HoloDeck.")
def beside_peers(names: Sequence[str], folder: Path, repeats: int, alone: bool) -> None:
    """Time these rows, or all, beside promptfoo, Inspect AI and holodeck-ai 0.7.1."""
    with _scratch() as scratch:
        trials = Trials(scratch, Installs(folder), repeats, alone)
        _print_table(peers.Line.HEAD, (line for name in names or peers.ROWS for line in peers.ROWS[name](trials)))


@main.command("wide")
@_names(wide.SHAPES)
def go_wide(names: Sequence[str]) -> None:
    """Time each feature on these shapes, or all, at a usual size and at ten times that."""
    with _scratch() as scratch:
        shapes = (wide.SHAPES[name] for name in names or wide.SHAPES)
        _print_table(wide.Line.HEAD, (line for shape in shapes for line in wide.measure(shape, scratch)))


@main.command()
@_names(LIMITS)
def limits(names: Sequence[str]) -> None:
    """Time what has a limit in seconds."""
    with _scratch() as scratch:
        _print_table(Row.HEAD, (row for name in names or LIMITS for row in LIMITS[name].measure(scratch / name)))


@main.command("library")
@_folder_option
@click.option("--repeats", type=click.IntRange(1), default=5, show_default=True)
def beside_libraries(folder: Path, repeats: int) -> None:
    """Time `holodeck.evaluate` beside pydantic-evals and Inspect AI, and the pytest plugin's start."""
    with _scratch() as scratch:
        _print_table(library.Line.HEAD, library.measure(scratch, Installs(folder), repeats))


@main.command("rate-limits")
@_folder_option
@click.option("--alone", is_flag=True, help="Time only HoloDeck.")
def against_rate_limits(folder: Path, alone: bool) -> None:
    """Time runs against limits on requests and on tokens, beside promptfoo."""
    with _scratch() as scratch:
        _print_table(rate_limits.Line.HEAD, rate_limits.measure(scratch, None if alone else Installs(folder)))


@main.command("store")
@click.option("--runs", type=click.IntRange(10), default=store.RUNS, show_default=True)
def with_a_store(runs: int) -> None:
    """Time a baseline, a pull and a first view, with this many runs in a bucket."""
    with _scratch() as scratch:
        _print_table(Row.HEAD, store.measure(scratch, runs))


@main.command("power")
def statistical_power() -> None:
    """Count how often a comparison cries wolf, and catches a drop."""
    _print_table(Row.HEAD, power.measure())


main()
