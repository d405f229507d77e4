"""The address bar is the dashboard's only state: widgets write to it, and pages and links read from it."""

from collections.abc import Callable, Iterable
from typing import Any
from urllib.parse import urlencode

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from dashboard_app.widgets import bind
from holodeck.reports.html.tags import Linker
from holodeck.server.query_params import whole_number

_WITHIN_A_CASE = ("messages", "repeat", "turn", "call", "span", "within", "spans")
_WITHIN_A_RUN = ("case", "cause", "outcome", "q", "among", "count", "cases", *_WITHIN_A_CASE)
_DROPS = {
    "run": ("counted", *_WITHIN_A_RUN),
    "counted": ("run", *_WITHIN_A_RUN),
    "base": ("case", "cases"),
    "new": ("case", "cases", "rows"),
    "cause": ("case", "outcome", "q", "among", "count", "cases", *_WITHIN_A_CASE),
    "moved": ("case", "cases"),
    "case": _WITHIN_A_CASE,
}


def query(**changes: str | list[str] | None) -> dict[str, list[str]]:
    """Return the current query with these changes.

    What describes a place in one run does not carry over to another, and a large text that is open closes.
    """
    values = {name: st.query_params.get_all(name) for name in st.query_params if name != "text"}
    dropped = [name for changed in changes for name in _DROPS.get(changed, ())]
    for name, value in (dict.fromkeys(dropped) | changes).items():
        values[name] = _as_list(value)
    return {name: items for name, items in sorted(values.items(), key=lambda item: item[0] == "key") if items}


def _as_list(value: str | list[str] | None) -> list[str]:
    if not value:
        return []
    if isinstance(value, str):
        return [value]
    return list(value)


def href(page: str, /, **changes: str | None) -> str:
    """Return the address of a page, with the changed query. It is relative, so that it works under any host."""
    return f"{page}?{urlencode(query(**changes), doseq=True)}"


def of_agent(agent_id: str) -> Linker:
    """Return a Linker to another agent's pages, where nothing of this view applies."""
    fresh = _cleared()

    def to(page: str, /, **changes: str | None) -> str:
        return href(page, **{**fresh, "agent": agent_id, **changes})

    return to


def go(**changes: str | list[str] | None) -> None:
    """Change the address in one step, so that Back undoes it in one."""
    st.query_params.from_dict(query(**changes))


def go_to_agent(agent_id: str) -> None:
    """Show this page for another agent, with nothing of the present view."""
    go(**{**_cleared(), "agent": agent_id})


def _cleared() -> dict[str, None]:
    return dict.fromkeys(name for name in st.query_params if name != "key")


def number(name: str) -> int | None:
    """Return a whole number from the query, or None if it holds none."""
    return whole_number(st.query_params.get(name))


def bind_query(
    name: str,
    value: Any,
    write: Callable[[Any], str | list[str] | None],
    also: Iterable[str] | Callable[[Any], Iterable[str]] = (),
) -> dict[str, Any]:
    """Return the arguments for a widget that shows `value` and writes its own to the query.

    A change also drops the names in `also`, which may be a function of the new value.
    """
    key = f"query-{name}"

    def write_to_query(chosen: Any) -> None:
        if _is_fragment_run():
            st.session_state[key] = value
            return
        dropped = also(chosen) if callable(also) else also
        go(**{**dict.fromkeys(dropped), name: write(chosen)})

    return bind(key, value, write_to_query, keep_typing=name == "q")


def _is_fragment_run() -> bool:
    """No such widget is in a fragment, so a change seen in one is nobody's choice.

    A timer sends every widget's value, which is out of date if the server has just set another.
    """
    context = get_script_run_ctx()
    return bool(context and context.fragment_ids_this_run)
