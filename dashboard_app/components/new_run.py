"""New run: a preset's command, which an admin can start and watch."""

import shlex

import streamlit as st

from dashboard_app import address, loader
from dashboard_app.components.draw import markdown_text, show
from dashboard_app.context import PageContext
from holodeck.errors import ConfigError
from holodeck.redaction.names import is_secret_name
from holodeck.reports.html.tags import heading, link, muted, notice, with_code
from holodeck.reports.html.values import code
from holodeck.server.auth.roles import needs

_ENDINGS = {
    0: "Every case passed.",
    1: "Finished, with failures.",
    2: "The configuration is wrong.",
    130: "Stopped. Finished runs are kept.",
}


def draw_new_run(context: PageContext, name: str) -> None:
    show(heading("New run", [f"from the preset {name}. ", link(address.href("Dashboard", preset=None), "Close")]))
    file = context.definition.file
    if context.definition.agent and not file:
        show(notice("These runs have no agent file, so a new one cannot be started here.", kind="warning"))
        return
    if not file or not (preset := (file.agent.presets or {}).get(name)):
        show(notice(f"The agent has no preset named “{name}”.", kind="warning"))
        return
    arguments = ["test", file.source.file.name, f"--preset={name}"]
    is_admin = context.visitor.may("admin")
    with st.container(horizontal=True):
        params = (file.agent.params or {}) | preset.params
        open_params = {
            key: value for key, value in params.items() if key not in preset.sweep and not is_secret_name(key)
        }
        filled = {"label": preset.label or "", **{f"param {key}": value for key, value in open_params.items()}}
        for title, value in filled.items() if is_admin else ():
            typed = st.text_input(markdown_text(title), value, key=f"new-run-{name}-{title}")
            if typed != value:
                arguments.append(
                    f"--label={typed}" if title == "label" else f"--param={title.removeprefix('param ')}={typed}"
                )
    sweep = "; ".join(f"{key} = {', '.join(values)}" for key, values in preset.sweep.items())
    show(
        code(f"holodeck {shlex.join(arguments)}"),
        muted(f"One run for each of: {sweep}") if sweep and is_admin else None,
    )
    if not is_admin:
        show(muted(with_code(needs("admin", "start it"))))
        return
    launcher = loader.launcher(context.agent)
    if st.button("Start", type="primary", disabled=launcher.is_running):
        try:
            launcher.start(context.visitor, file.folder, arguments)
        except ConfigError as error:
            show(notice(str(error), kind="error"))
        else:
            st.rerun()
    is_running = launcher.is_running
    with st.container(key="ticking" if is_running else None):  # See `follow` in frame.js.
        st.fragment(_watch, run_every=1 if is_running else None)(context, is_running)


def _watch(context: PageContext, was_running: bool) -> None:
    launcher = loader.launcher(context.agent)
    if was_running and not launcher.is_running:
        st.rerun()
    if launcher.is_running:
        progress = launcher.progress()
        st.progress(progress.fraction, "Progress of the current run")
        show(progress.text and muted(progress.text))
        if st.button("Stop") and context.visitor.may("admin"):
            launcher.stop(context.visitor)
    elif (ended := launcher.exit_code) is not None:
        show(notice(_ENDINGS.get(ended, "Finished, but some attempts broke.")))
    printed = launcher.output()
    show(printed and [muted(f"Output of holodeck {shlex.join(launcher.arguments)}"), code(printed)])
