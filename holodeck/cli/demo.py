"""`holodeck demo`."""

import sys
from functools import partial
from pathlib import Path

import click

from holodeck.cli import exit_codes
from holodeck.cli.options import server_options
from holodeck.errors import ConfigError
from holodeck.examples import example_files, write_missing

FOLDER = Path("holodeck-demo")
_PROMPTS = ("earlier/v1.md", "earlier/v2.md", "prompt.md")


@click.command()
@click.option("--recorded", is_flag=True, help="Open prerecorded runs. Needs no model and no download.")
@server_options
def demo(recorded: bool, port: int, host: str, no_browser: bool) -> None:
    """Try HoloDeck on an example agent, without an API key.

    \b
    Example:
      holodeck demo --port 8600

    Copies an agent with four tools into ./holodeck-demo, and runs three versions of its prompt on a small local model.
    The third breaks some tool calls, so the demo retests those cases and opens the dashboard on the trace of one.
    The first time, it downloads the model (705 MB).
    """
    from holodeck.cli.launch import can_launch, launch
    from holodeck.config.loader import load_agent
    from holodeck.runs.store import blame_folder, results_folder
    from holodeck.server.addresses import Listener

    listener = Listener(host, port)
    if not can_launch(listener):
        sys.exit(exit_codes.EXECUTION)
    folder = FOLDER
    recordings = example_files("recorded")
    if recorded and any(run.name not in recordings for run in FOLDER.glob("results/*/*.json")):
        folder = FOLDER / "recorded"  # Apart from the real runs, so that they share no trend.
    write_missing(example_files("demo"), folder)
    file = load_agent(folder)
    results = results_folder(file.folder, file.name)
    if recorded:
        write_missing(recordings, results)
        write_missing(example_files("recorded-blame"), blame_folder(file.folder, file.name))
        click.echo("These runs are prerecorded. Run `holodeck demo` to make them on this machine.")
    else:
        code = _run_prompts(results, file.name)
        if code not in (exit_codes.OK, exit_codes.FAILED):
            sys.exit(code)
        click.echo(f"\nTo find the edit that made v3 worse, run `holodeck test blame v2 v3 --agent {folder}`.")
        click.echo("The Explorer then names it above each case that it broke.")
    click.echo(f"\nNow edit {folder / 'prompt.md'} and run `holodeck test {folder}`. The dashboard updates itself.")
    sys.exit(launch([folder], listener, open_browser=not no_browser, page="Explorer", query={"view": "trace"}))


def _run_prompts(results: Path, name: str) -> int:
    from holodeck.analysis.series import trend
    from holodeck.api.session import EvaluateSession
    from holodeck.cli.output import set_up_logging
    from holodeck.cli.running import run_in_terminal, run_options
    from holodeck.config.extras import require_extra
    from holodeck.config.loader import load_agent
    from holodeck.models.local.weights import DownloadError, find_weights
    from holodeck.runs.index import RunIndex

    files = [load_agent(FOLDER, prompt_file=FOLDER / prompt) for prompt in _PROMPTS]
    require_extra("local", "Local models")
    set_up_logging(files[0].variables)
    try:
        if files[0].agent.provider == "local":
            find_weights(files[0].agent.model_name, files[0].resolve)
    except DownloadError as error:
        raise ConfigError(f"{error}\nTo see the dashboard without the model, run `holodeck demo --recorded`.") from None

    for recording in example_files("recorded"):  # Real runs take their place.
        (results / recording).unlink(missing_ok=True)
    done = {run.prompt_hash for run in trend(RunIndex(results, name).history().runs) if not run.tally.broken}
    baselines = (None, None, files[1].prompt.version.version)
    for file, prompt, baseline in zip(files, _PROMPTS, baselines, strict=True):
        if file.prompt.version.body_hash[:16] in done:
            click.echo(f"Prompt {file.prompt.version.version} has been run before.")
            continue
        click.echo()
        load = partial(load_agent, FOLDER, prompt_file=FOLDER / prompt)
        session = EvaluateSession(load, run_options({"repeat": 1, "baseline": baseline}), str(FOLDER / "agent.yaml"))
        code = run_in_terminal(session, lists_failures=False)
        if code > exit_codes.FAILED:
            return code
    return exit_codes.OK
