"""The facets: read from the query, and drawn as widgets that write to it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from typing import Any

import streamlit as st

from dashboard_app import address
from holodeck.analysis.facets import Facets, FacetValues
from holodeck.api.comparing import RunChoices
from holodeck.config.prompt import NO_PROMPT
from holodeck.reports import formatting
from holodeck.reports.run_names import shorten
from holodeck.runs.entry import RunEntry

_EARLIEST = date(1970, 1, 1)
_LATEST = date(2999, 12, 31)
_TILE_FILTERS = {"model": ["f.model"], "version": ["f.prompt_version"]}
"""The Dashboard page's own filters on the same thing. A new choice here replaces them, or the two could cancel out."""


def _write_day(day: date | None) -> str | None:
    if day is None:
        return None
    return day.isoformat()


WRITERS: dict[str, tuple[str, Callable[[Any], str | list[str] | None]]] = {
    "from": ("first_day", _write_day),
    "to": ("last_day", _write_day),
    "version": ("versions", list),
    "model": ("models", list),
    "min_pass": ("min_pass", lambda percent: str(percent or "")),
    "tag": ("tags", list),
    "branch": ("branches", list),
}
"""By its name in the query: each facet's field, and how its value is written."""


def read_facets() -> Facets:
    """Return the facets that the query holds."""

    def every(name: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, st.query_params.get_all(name))))

    return Facets(
        _day("from"), _day("to"), every("version"), every("model"), _percent() or 0, every("tag"), every("branch")
    )


def _day(name: str) -> date | None:
    try:
        day = date.fromisoformat(st.query_params.get(name, ""))
    except ValueError:
        return None
    if not _EARLIEST <= day <= _LATEST:
        return None
    return day


def _percent() -> int | None:
    percent = address.number("min_pass")
    if percent is None or percent > 100:
        return None
    return percent


def unreadable() -> Iterator[str]:
    """Yield a sentence for each facet in the link that cannot be understood."""
    for name, value, form in (
        ("from", _day("from"), "a date such as 2027-01-31"),
        ("to", _day("to"), "a date such as 2027-01-31"),
        ("min_pass", _percent(), "a whole percentage from 0 to 100"),
    ):
        if st.query_params.get(name) and value is None:
            yield f"This link has {name}={st.query_params[name]}, which is not {form}. That filter is not applied."


def gone(facets: Facets, offered: FacetValues) -> Iterator[str]:
    """Yield a sentence for each value in the link that no run has."""
    for noun, chosen, known in (
        ("prompt version", facets.versions, offered.versions),
        ("model", facets.models, offered.models),
        ("prompt tag", facets.tags, offered.tags),
        ("branch", facets.branches, offered.branches),
    ):
        missing = [value for value in chosen if value not in (known or [NO_PROMPT])]
        yield from (f"This link asks for the {noun} “{value}”, which no run has." for value in missing)


def _excluded(facets: Facets, runs: Sequence[RunEntry], page: str) -> list[str]:
    """Return the names in the query that keep the page on runs which these facets leave out."""
    if page == "Compare":
        choices = RunChoices(runs, facets)
        names = ["base", "new", "run"]
        if any(choices.is_left_out(st.query_params.get(name)) for name in names):
            return [*names, "grid"]
    if page == "Explorer" and "counted" not in st.query_params:  # That list follows the filters by itself.
        run_id = st.query_params.get("run")
        if any(run.id == run_id and not facets.admits(run) for run in runs):
            return ["run"]
    return []


def draw_facets(facets: Facets, offered: FacetValues, runs: Sequence[RunEntry], page: str) -> None:
    """Draw a widget for each facet."""
    # A run that is only remembered in the address should not outlive the filters under which it was chosen.
    dropped = ["page", "branches"]
    if page not in ("Explorer", "Compare"):
        dropped += ["run", "base", "new"]

    def binding(name: str) -> dict[str, Any]:
        field, write = WRITERS[name]
        value = getattr(facets, field)
        if isinstance(value, tuple):
            value = list(value)

        def also_dropped(chosen: Any) -> Iterator[str]:
            yield from (*dropped, *_TILE_FILTERS.get(name, ()))
            yield from _excluded(replace(facets, **{field: chosen}), runs, page)

        return address.bind_query(name, value, write, also_dropped)

    for name, label in (("from", "From (UTC)"), ("to", "To (UTC)")):
        st.date_input(label, None, _EARLIEST, _LATEST, format="YYYY-MM-DD", **binding(name))
    for name, label, chosen, known in (
        ("branch", "Branch", facets.branches, offered.branches),
        ("version", "Prompt version", facets.versions, offered.versions),
        ("model", "Model", facets.models, offered.models),
        ("tag", "Prompt tag", facets.tags, offered.tags),
    ):
        # A value that is gone stays chosen: dropping it would show other runs than the link meant.
        options = list(dict.fromkeys([*known, *chosen]))
        if name == "branch" and not options:
            continue
        placeholder = "All" if options else "No run has one"
        labels = {option: formatting.visible(option) for option in options}
        if name == "model":
            labels = shorten(options, 20)
        st.multiselect(
            label,
            options,
            format_func=labels.__getitem__,
            placeholder=placeholder,
            disabled=not options,
            **binding(name),
        )
    st.slider("Pass rate at least", 0, 100, format="%d%%", **binding("min_pass"))
