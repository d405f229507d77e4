"""Save a review for a visitor."""

from holodeck.api.project import Project
from holodeck.runs.reviews import Review
from holodeck.server.auth.roles import Visitor


def save_review(agent: Project, visitor: Visitor, review: Review) -> None:
    """Save the review if the visitor may score. Only the owner chooses the reviewer's name."""
    visitor.require("user", "score")
    if not visitor.is_owner:
        review = review.model_copy(update={"reviewer": visitor.name})
    agent.reviews.save(review)
