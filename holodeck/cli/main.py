"""The `holodeck` command."""

import difflib
import gc
import io
import sys
from pathlib import Path
from typing import Any

import click

from holodeck import __version__
from holodeck.cli import (
    add_case,
    blame,
    compare,
    confirm,
    dashboard,
    demo,
    export,
    flaky,
    gc_tuning,
    import_runs,
    init,
    keys,
    list_runs,
    mcp,
    merge,
    rescore,
    run,
    schema,
    transfers,
    validate,
    view,
    why,
)
from holodeck.cli.exit_codes import CONFIGURATION, EXECUTION, INTERRUPTED
from holodeck.errors import ConfigError, StoreError


class _RootGroup(click.Group):
    def main(self, *args: Any, **options: Any) -> Any:
        # On Windows, click would expand the `*` of `-k "refund*"` against the folder's files.
        return super().main(*args, **options, windows_expand_args=False)

    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):  # A terminal that lacks a character must not lose the report.
                stream.reconfigure(errors="backslashreplace")
        gc.set_threshold(*gc_tuning.THRESHOLDS)
        try:
            return super().invoke(ctx)
        except ConfigError as error:
            _report_config_error(error, ctx.meta.get("agent_config", Path()))
            ctx.exit(EXECUTION if isinstance(error, StoreError) else CONFIGURATION)
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(INTERRUPTED)


def _report_config_error(error: ConfigError, agent_config: Path) -> None:
    """A mistake in the agent file is reported with its variables filled in, so their secrets are gathered first."""
    from holodeck.api.discovery import project_folder
    from holodeck.cli.output import echo_error
    from holodeck.config.secret_sources import ambient_secrets
    from holodeck.redaction.scrubber import KNOWN
    from holodeck.reports.progress_file import progress_file

    KNOWN.add(ambient_secrets(project_folder(agent_config), sys.argv[1:]).found)
    echo_error(error)
    progress_file().add_problem(str(error))


class _TestGroup(click.Group):
    """`holodeck test agent.yaml` is `holodeck test run agent.yaml`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args or args[0] not in (*self.commands, *ctx.help_option_names):
            for word in args[:2]:
                close = difflib.get_close_matches(word, self.commands, n=1, cutoff=0.75)
                if (
                    close
                    and word != "--push"
                    and not Path(word).exists()
                    and (word == args[0] or args[0] in ("-q", "-v"))
                ):
                    raise click.UsageError(f"Did you mean `holodeck test {close[0]}`? The command comes first.", ctx)
            args = ["run", *args]
        return super().parse_args(ctx, args)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        self.commands["run"].format_options(ctx, formatter)
        self.format_commands(ctx, formatter)


@click.group(cls=_RootGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="holodeck")
def main() -> None:
    """Run an LLM agent's test cases, keep every run, and see whether it got better or worse.

    \b
    Example:
      holodeck demo
    """


@main.group(cls=_TestGroup, subcommand_metavar="[AGENT_CONFIG] | COMMAND [ARGS]...")
def test() -> None:
    """Run an agent's test cases, or look at earlier runs.

    \b
    Examples:
      holodeck test agent.yaml
      holodeck test view
    """


for command in (
    run.run,
    view.view,
    list_runs.list_runs,
    compare.compare,
    why.why,
    flaky.flaky,
    dashboard.dashboard,
    export.export,
    merge.merge,
    confirm.confirm,
    blame.blame,
    rescore.rescore,
    add_case.add_case,
    transfers.push,
    transfers.pull,
):
    test.add_command(command)
for command in (validate.validate, init.init, schema.schema, demo.demo, import_runs.import_runs, keys.keys, mcp.mcp):
    main.add_command(command)
