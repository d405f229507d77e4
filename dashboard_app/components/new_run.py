"""New run: a dialog over any page, in which an admin starts a run and anyone watches it."""

import shlex
from collections.abc import Mapping

import streamlit as st

from dashboard_app import address, loader
from dashboard_app.components.draw import markdown_text, show
from dashboard_app.context import current_visitor
from dashboard_app.widgets import bind
from holodeck.api.definition import Definition
from holodeck.api.project import Project
from holodeck.config.loader import AgentFile
from holodeck.config.schema.presets import Preset
from holodeck.errors import ConfigError
from holodeck.redaction.names import is_secret_name
from holodeck.reports import formatting
from holodeck.reports.html.launch import ending, has_crashed, run_list, running_text
from holodeck.reports.html.tags import Child, details, heading, muted, notice, tag, with_code
from holodeck.reports.html.values import code
from holodeck.server.auth.roles import role_needed_message
from holodeck.server.run_launcher import Launch

_NO_PRESET = ""


def open_new_run(agent: Project, definition: Definition) -> None:
    """Open the dialog: the run that is going, or else how the last one ended and the form for another."""
    st.dialog("New run", width="medium", on_dismiss=_close)(_draw_dialog)(agent, definition)


def _close() -> None:
    address.go(new_run=None, preset=None)


def _draw_dialog(agent: Project, definition: Definition) -> None:
    launch = loader.launcher(agent).latest()
    if launch and launch.exit_code is None:
        with st.container(key="ticking"):  # See `follow` in frame.js.
            st.fragment(_draw_progress, run_every=1)(agent)
        return
    if launch and launch.exit_code is not None:
        show(_outcome(agent, launch, launch.exit_code), heading("Start another"))
    if definition.problem:
        show(notice(tag("div", "hd-text", definition.problem), kind="error"))
    elif definition.file:
        _draw_form(agent, definition.file)
    else:
        show(notice("These runs have no agent file, so a new one cannot be started here.", kind="warning"))


def _draw_progress(agent: Project) -> None:
    launcher = loader.launcher(agent)
    launch = launcher.latest()
    if not launch or launch.exit_code is not None:
        st.rerun()
    title = "Stopping, and saving what is done" if launch.is_stopping else running_text(launch.progress)
    show(
        tag("p", "", tag("strong", "", f"{title}."), " ", _origin(launch)),
        run_list(launch.progress, address.of_agent(agent.id), is_going=True),
        muted("The run continues if you close this."),
    )
    visitor = current_visitor()
    if visitor.may("admin") and st.button("Stop", disabled=launch.is_stopping):
        launcher.stop(visitor)


def _origin(launch: Launch) -> Child:
    return muted(f"Started by {launch.started_by}, {formatting.when(launch.started_at)} UTC.")


def _outcome(agent: Project, launch: Launch, exit_code: int) -> Child:
    parts = [ending(launch.progress, exit_code)]
    if current_visitor().may("admin"):
        parts += [tag("div", "hd-text", with_code(problem)) for problem in launch.progress.problems]
        if has_crashed(launch.progress, exit_code):
            parts.append(details("Latest output", code(loader.launcher(agent).output())))
    return [parts, run_list(launch.progress, address.of_agent(agent.id), is_going=False), _origin(launch)]


def _draw_form(agent: Project, file: AgentFile) -> None:
    presets = file.agent.presets or {}
    name = st.query_params.get("preset", _NO_PRESET)
    is_known = name in (_NO_PRESET, *presets)
    if presets or not is_known:
        _draw_preset_picker([_NO_PRESET, *presets], name if is_known else None)
    if not is_known:
        show(notice(f"The agent has no preset named “{name}”.", kind="warning"))
        return
    preset = presets.get(name, Preset())
    arguments = ["test", file.source.file.name]
    if name:
        arguments.append(f"--preset={name}")
    visitor = current_visitor()
    if not visitor.may("admin"):
        show(code(f"holodeck {shlex.join(arguments)}"), muted(with_code(role_needed_message("admin", "start it"))))
        return
    with st.container(horizontal=True):
        arguments += _draw_overrides(f"new-run-{agent.id}-{name}", preset, file.agent.params or {})
    show(code(f"holodeck {shlex.join(arguments)}"), _sweep_note(preset))
    if st.button("Start", type="primary"):
        try:
            loader.launcher(agent).start(visitor, file.folder, arguments)
        except ConfigError as error:
            show(notice(str(error), kind="error"))
        else:
            st.rerun()


def _draw_preset_picker(names: list[str], chosen: str | None) -> None:
    def title(name: str) -> str:
        return formatting.one_line(name) or "None: the agent file as it is"

    binding = bind("new-run-preset", chosen, lambda name: address.go(new_run="1", preset=name))
    st.selectbox("Preset", names, format_func=title, **binding)


def _sweep_note(preset: Preset) -> Child:
    if not preset.sweep:
        return None
    sweep = "; ".join(f"{key} = {', '.join(values)}" for key, values in preset.sweep.items())
    return muted(f"One run for each of: {sweep}")


def _draw_overrides(key: str, preset: Preset, agent_params: Mapping[str, str]) -> list[str]:
    """Draw a field for the label and for each param, and return the options for those that were changed."""
    fields = [("label", "--label", preset.label or "")]
    for name, value in {**agent_params, **preset.params}.items():
        if name not in preset.sweep and not is_secret_name(name):
            fields.append((f"param {name}", f"--param={name}", value))
    # Streamlit forgets a field while it is not drawn, as during a run.
    changed: dict[str, str] = st.session_state.setdefault(f"{key}-changed", {})
    options = []
    for title, option, value in fields:
        typed = st.text_input(markdown_text(title), changed.get(title, value), key=f"{key}-{title}", width=200)
        if typed == value:
            changed.pop(title, None)
        else:
            changed[title] = typed
            options.append(f"{option}={typed}")
    return options
