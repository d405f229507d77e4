"""Save a review, or the causes of an attempt, for a visitor."""

from collections.abc import Sequence

from holodeck.api.errors import NotFoundError, RefusalError
from holodeck.api.project import Project
from holodeck.api.shared_history import store_of
from holodeck.errors import ConfigError
from holodeck.runner.checkout import earlier_names, login_name, user_name
from holodeck.runs.entry import RunEntry
from holodeck.runs.reviews import AttemptKey, Review
from holodeck.server.auth.roles import Visitor

MOST_CAUSES = 10
LONGEST_CAUSE = 100


def default_reviewer(agent: Project, visitor: Visitor) -> str:
    """Return the visitor's name. The owner keeps the one on their earlier reviews, or those would count twice."""
    if not visitor.is_owner:
        return visitor.name
    name = user_name(agent.folder)
    reviewers = {review.reviewer for review in agent.reviews.files().values()}
    earlier = earlier_names(reviewers)
    if name in reviewers or not earlier:
        return name
    may_be_a_teammate = earlier[0].casefold() != login_name().casefold() and _has_store(agent)
    return name if may_be_a_teammate else earlier[0]


def _has_store(agent: Project) -> bool:
    try:
        return store_of(agent) is not None
    except ConfigError:
        return True


def save_review(agent: Project, visitor: Visitor, review: Review) -> None:
    """Save the review if the visitor may score. Only the owner chooses the reviewer's name."""
    visitor.require("user", "score")
    if not visitor.is_owner:
        review = review.model_copy(update={"reviewer": visitor.name})
    agent.reviews.save(review)


def tag_attempt(
    agent: Project, visitor: Visitor, run: RunEntry, attempt: AttemptKey, causes: Sequence[str], reviewer: str
) -> None:
    """Set the causes that one person gives an attempt, in place of their earlier ones. No cause removes them."""
    case, repeat = attempt
    if not any(each.key == attempt for each in run.attempts):
        raise NotFoundError(f"the run {run.id} has no attempt {repeat} at a case named {case!r}.")
    tidy = (" ".join(cause.split()) for cause in causes)
    distinct = list({cause.casefold(): cause for cause in tidy if cause}.values())
    if len(distinct) > MOST_CAUSES or any(len(cause) > LONGEST_CAUSE for cause in distinct):
        raise RefusalError(f"an attempt takes up to {MOST_CAUSES} causes, of {LONGEST_CAUSE} characters each.")
    review = Review(run=run.id, case=case, repeat=repeat, reviewer=reviewer, answers={}, causes=distinct)
    save_review(agent, visitor, review)
