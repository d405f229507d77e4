"""Scoring an attempt, on the Review page and in the Explorer."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote
from uuid import uuid4

import streamlit as st

from dashboard_app.components.draw import asset, show
from dashboard_app.components.review_trail import Trail
from dashboard_app.context import PageContext
from holodeck.errors import ConfigError
from holodeck.reports.html.review import given_reviews, review_form
from holodeck.reports.html.tags import muted, notice, with_code
from holodeck.runs.entry import RunEntry
from holodeck.runs.identity import digest
from holodeck.runs.reviews import AttemptKey, Review
from holodeck.server.auth.keys import LONGEST_NAME
from holodeck.server.auth.roles import role_needed_message
from holodeck.server.reviews import default_reviewer, save_review

_NAME_COOKIE = "holodeck-reviewer"


def reviewer_name(context: PageContext) -> str:
    """Return the name under which the visitor reviews. Only the owner can choose it."""
    if not context.visitor.is_owner:
        return context.visitor.name
    remembered = unquote(st.context.cookies.get(_NAME_COOKIE, ""))[:LONGEST_NAME]
    return str(st.session_state.get("reviewer") or remembered or default_reviewer(context.agent, context.visitor))


def draw_review(context: PageContext, run: RunEntry, attempt: AttemptKey, trail: Trail | None = None) -> None:
    """Draw an attempt's reviews and the form for one's own.

    With a `trail` this is a queue: worked by keys, and blind to what others gave.
    """
    reviews = context.state.reviews.of(run).get(attempt, [])
    if not trail:
        show(given_reviews(reviews, context.state.reviews.given_on(run).get(attempt, [])))
    if not context.visitor.may("user"):
        show(muted(with_code(role_needed_message("user", "score"))))
        return
    name = reviewer_name(context)
    if context.visitor.is_owner:
        st.text_input("Reviewing as", name, max_chars=LONGEST_NAME, key="reviewer-input", on_change=_remember_name)
    else:
        show(muted(f"Reviewing as {name}"))
    own = _review_by(name, reviews)
    key = f"review-{digest([run.id, attempt])}"
    draft = f"holodeck-draft-{digest([context.agent.id, run.id, attempt])}"

    def on_sent() -> None:
        sent = st.session_state.get(key, {}).get("sent")
        if not sent:
            return
        receipt = {"id": uuid4().hex}
        st.session_state["review-receipt"] = receipt
        try:
            if sent["action"] == "save":
                _remember_name()  # The click on Save may be what takes a new name out of its field.
                _save(context, run, attempt, sent, reviews)
                receipt["saved"] = draft
                st.toast("Saved")
            if trail and sent["action"] == "previous":
                trail.go_back()
            elif trail:
                trail.move_on()
        except (ConfigError, OSError) as error:
            st.session_state["review-problem"] = f"Not saved. {getattr(error, 'strerror', None) or error}"

    form = st.components.v2.component("holodeck_review", js=asset("review_form.js"), isolate_styles=False)
    form(
        key=key,
        data={
            "html": review_form(
                context.criteria, own, with_keys=bool(trail), has_previous=bool(trail and trail.passed)
            ),
            "keys": bool(trail),
            "draft": draft,
            "receipt": st.session_state.get("review-receipt"),
            "cookie": _NAME_COOKIE,
            "name": st.session_state.get("reviewer"),
        },
        on_sent_change=on_sent,
    )
    problem = st.session_state.pop("review-problem", None)
    if problem:
        show(notice(problem, kind="error"))


def _remember_name() -> None:
    if "reviewer-input" in st.session_state:
        st.session_state["reviewer"] = st.session_state["reviewer-input"].strip()


def _review_by(name: str, reviews: Sequence[Review]) -> Review | None:
    return next((review for review in reviews if review.is_by(name)), None)


def _save(
    context: PageContext, run: RunEntry, attempt: AttemptKey, sent: dict[str, Any], reviews: Sequence[Review]
) -> None:
    name = reviewer_name(context)
    own = _review_by(name, reviews)
    picked = zip(context.criteria.items(), sent["picks"], strict=False)
    answers = {title: criterion.options[int(pick)] for (title, criterion), pick in picked if pick is not None}
    if not answers and not sent["note"].strip():
        raise ConfigError("Give a score or a note first.")
    case, repeat = attempt
    if own:
        answers = own.answers | answers  # The form leaves out answers that no longer fit.
    save_review(
        context.agent,
        context.visitor,
        Review(run=run.id, case=case, repeat=repeat, reviewer=name, answers=answers, note=sent["note"].strip()),
    )
