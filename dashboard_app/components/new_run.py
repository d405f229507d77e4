"""New run: a preset's command, which an admin can start and watch."""

import shlex
from collections.abc import Mapping
from pathlib import Path

import streamlit as st

from dashboard_app import address, loader
from dashboard_app.components.draw import markdown_text, show
from dashboard_app.context import PageContext
from holodeck.config.schema.presets import Preset
from holodeck.errors import ConfigError
from holodeck.redaction.names import is_secret_name
from holodeck.reports.html.tags import heading, link, muted, notice, with_code
from holodeck.reports.html.values import code
from holodeck.server.auth.roles import role_needed_message

_EXIT_MESSAGES = {
    0: "Every case passed.",
    1: "Finished, with failures.",
    2: "The configuration is wrong.",
    130: "Stopped. Finished runs are kept.",
}


def draw_new_run(context: PageContext, name: str) -> None:
    """Show the command of the preset `name`, and let an admin adjust and start it."""
    show(heading("New run", [f"from the preset {name}. ", link(address.href("Dashboard", preset=None), "Close")]))
    file = context.definition.file
    if context.definition.agent and not file:
        show(notice("These runs have no agent file, so a new one cannot be started here.", kind="warning"))
        return
    if not file or name not in (file.agent.presets or {}):
        show(notice(f"The agent has no preset named “{name}”.", kind="warning"))
        return
    preset = (file.agent.presets or {})[name]
    arguments = ["test", file.source.file.name, f"--preset={name}"]
    is_admin = context.visitor.may("admin")
    with st.container(horizontal=True):
        if is_admin:
            arguments += _draw_overrides(name, preset, file.agent.params or {})
    command = [code(f"holodeck {shlex.join(arguments)}")]
    if preset.sweep and is_admin:
        sweep = "; ".join(f"{key} = {', '.join(values)}" for key, values in preset.sweep.items())
        command.append(muted(f"One run for each of: {sweep}"))
    show(command)
    if is_admin:
        _draw_launcher(context, file.folder, arguments)
    else:
        show(muted(with_code(role_needed_message("admin", "start it"))))


def _draw_overrides(name: str, preset: Preset, agent_params: Mapping[str, str]) -> list[str]:
    """Draw a field for the label and for each param, and return the options for those that were changed."""
    fields = [("label", "--label", preset.label or "")]
    for key, value in {**agent_params, **preset.params}.items():
        if key not in preset.sweep and not is_secret_name(key):
            fields.append((f"param {key}", f"--param={key}", value))
    options = []
    for title, option, value in fields:
        typed = st.text_input(markdown_text(title), value, key=f"new-run-{name}-{title}")
        if typed != value:
            options.append(f"{option}={typed}")
    return options


def _draw_launcher(context: PageContext, folder: Path, arguments: list[str]) -> None:
    launcher = loader.launcher(context.agent)
    if st.button("Start", type="primary", disabled=launcher.is_running):
        try:
            launcher.start(context.visitor, folder, arguments)
        except ConfigError as error:
            show(notice(str(error), kind="error"))
        else:
            st.rerun()
    if launcher.is_running:
        with st.container(key="ticking"):  # See `follow` in frame.js.
            st.fragment(_watch, run_every=1)(context, was_running=True)
    else:
        with st.container():
            st.fragment(_watch)(context, was_running=False)


def _watch(context: PageContext, was_running: bool) -> None:
    launcher = loader.launcher(context.agent)
    if was_running and not launcher.is_running:
        st.rerun()
    if launcher.is_running:
        progress = launcher.progress()
        st.progress(progress.fraction, "Progress of the current run")
        if progress.text:
            show(muted(progress.text))
        if st.button("Stop") and context.visitor.may("admin"):
            launcher.stop(context.visitor)
    elif (exit_code := launcher.exit_code) is not None:
        show(notice(_EXIT_MESSAGES.get(exit_code, "Finished, but some attempts broke.")))
    printed = launcher.output()
    if printed:
        show(muted(f"Output of holodeck {shlex.join(launcher.arguments)}"), code(printed))
