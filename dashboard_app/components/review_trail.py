"""A visitor's way through the review queue."""

from dataclasses import dataclass, field

import streamlit as st

from dashboard_app import address
from dashboard_app.context import PageContext
from holodeck.analysis.reviewing import InRun
from holodeck.api.review_queue import Waiting


@dataclass
class Trail:
    """The attempts that a visitor has saved or skipped in this tab, and the one on screen."""

    passed: list[InRun] = field(default_factory=list)
    """Those that Previous goes back through, latest last."""
    ahead: list[InRun] = field(default_factory=list)
    """The one on screen, last, after those that the visitor has come back from."""
    view: dict[str, list[str]] = field(default_factory=dict)
    """The address at which `ahead` was chosen."""

    def choose(self, waiting: Waiting) -> InRun | None:
        """Return the attempt to show. The one on screen stays, even if someone else scores it or a run arrives."""
        if not self.ahead:
            first = waiting.first({attempt.answer_hash for _, attempt in self.passed})
            if not first:
                return None
            self.ahead.append(first)
        return self.ahead[-1]

    def move_on(self) -> None:
        """Leave the attempt on screen behind."""
        if self.ahead:
            self.passed.append(self.ahead.pop())

    def go_back(self) -> None:
        """Show the attempt that was last saved or skipped."""
        if self.passed:
            self.ahead.append(self.passed.pop())

    def start_again(self) -> None:
        """Offer the skipped attempts again."""
        self.passed.clear()


def trail_of(context: PageContext) -> Trail:
    """Return the visitor's trail for this agent, without what another view chose or a run that is gone held."""
    trail: Trail = st.session_state.setdefault(f"review-trail-{context.agent.id}", Trail())
    view = address.query(key=None, new_run=None, preset=None)
    if trail.view != view:
        trail.view = view
        trail.ahead = []
    runs = set(context.all_runs)
    trail.passed = [(run, attempt) for run, attempt in trail.passed if run in runs]
    trail.ahead = [(run, attempt) for run, attempt in trail.ahead if run in runs]
    return trail
