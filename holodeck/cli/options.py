"""Arguments and options that several commands take."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

DEFAULT_HOST, DEFAULT_PORT = "0.0.0.0", 8501
ANY_PATH = click.Path(path_type=Path, readable=False)


class Number(click.FloatRange):
    """Click's own range lets nan through."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not math.isfinite(number := super().convert(value, param, ctx)):
            self.fail(f"{value} is not a number.", param, ctx)
        return number


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def apply(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


def _public_url(_ctx: click.Context, _param: click.Parameter, written: str | None) -> str | None:
    from holodeck.server.addresses import as_public_url

    try:
        return None if written is None else as_public_url(written)
    except ValueError:
        raise click.BadParameter("write it as https://host/ or https://host/path/.") from None


public_url_option = click.option(
    "--public-url",
    metavar="URL",
    envvar="HOLODECK_PUBLIC_URL",
    show_envvar=True,
    callback=_public_url,
    help="The address that teammates use for the dashboard, such as that of a reverse proxy.",
)
agents_argument = click.argument(
    "agent_config", nargs=-1, type=ANY_PATH, callback=lambda _ctx, _param, paths: paths or (Path("agent.yaml"),)
)


def _note_agent(ctx: click.Context, _param: click.Parameter, path: Path) -> Path:
    """For the report of an error, which may quote the agent's variables."""
    ctx.meta["agent_config"] = path
    return path


agent_argument = click.argument("agent_config", default="agent.yaml", type=ANY_PATH, callback=_note_agent)
agent_option = click.option(
    "--agent",
    "agent_config",
    default="agent.yaml",
    type=ANY_PATH,
    show_default=True,
    help="The agent file.",
    callback=_note_agent,
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
label_option = click.option("--label", help="A short label for this run.")
server_options = together(
    click.option(
        "--port", default=DEFAULT_PORT, show_default=True, type=click.IntRange(1, 65535), help="Port to listen on."
    ),
    click.option("--host", default=DEFAULT_HOST, show_default=True, help="Address to listen on."),
    click.option("--no-browser", is_flag=True, help="Do not open the browser."),
)
output_options = together(
    click.option(
        "-o",
        "--output",
        "outputs",
        multiple=True,
        type=ANY_PATH,
        help="Write a report: .md, .html, .csv, .xml (JUnit), .parquet or .json. May be given several times.",
    ),
    click.option(
        "--format",
        "form",
        type=click.Choice(["json", "markdown", "html", "csv", "junit", "parquet"], case_sensitive=False),
        help="The report's format. [default: from the extension, or else json]",
    ),
)
fail_under_option = click.option(
    "--fail-under", type=Number(0, 1), metavar="RATE", help="Fail only below this pass rate, such as 0.9."
)
gate_options = together(
    click.option(
        "--baseline", metavar="RUN", help="Fail only on regressions from this run, prompt version or branch:NAME."
    ),
    fail_under_option,
)
push_option = click.option("--push", is_flag=True, help="Run `holodeck test push` afterwards.")
max_cost_option = click.option(
    "--max-cost",
    type=Number(0, min_open=True),
    metavar="DOLLARS",
    help="Stop before the total cost exceeds this amount.",
)
attempt_options = together(
    click.option(
        "-j",
        "--concurrency",
        "--parallel-test-cases",
        "concurrency",
        type=click.IntRange(1, 1000),
        metavar="N",
        help="Cases to run at once. [default: 8, or 1 for local and ollama]",
    ),
    click.option(
        "--timeout",
        "timeout",
        type=Number(0, 86_400, min_open=True),
        metavar="SECONDS",
        help="How long to wait for each reply of a model. [default: 300]",
    ),
    click.option("-q", "--quiet", is_flag=True, default=None, help="Print only the summary."),
    click.option("-v", "--verbose", is_flag=True, default=None, help="Print every failure, and debug logs."),
)
execution_options = together(
    click.option("--cache", is_flag=True, help="Reuse cached model replies for identical requests."),
    attempt_options,
)


def pairs(_ctx: click.Context, _param: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    parts = [text.partition("=") for text in given]
    if any(not name.strip() or not sign for name, sign, _ in parts):
        raise click.BadParameter("write it as NAME=VALUE.")
    names = [name.strip() for name, _, _ in parts]
    for name in names:
        if names.count(name) > 1:
            raise click.BadParameter(f"{name} is given twice. Give each name once.")
    return {name.strip(): value for name, _, value in parts}


param_option = click.option(
    "--param", "params", multiple=True, callback=pairs, metavar="NAME=VALUE", help="Override one of the agent's params."
)


def check_format(outputs: tuple[Path, ...], form: str | None) -> None:
    if form and len(outputs) != 1:
        raise click.UsageError(
            "--format needs exactly one --output. With several, each file's extension sets its format."
        )
