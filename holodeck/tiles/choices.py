"""People's answers to a criterion, by the names that a tile gives them."""

from holodeck.analysis.reviewing import answers
from holodeck.config.schema.review import Criterion
from holodeck.runs.entry import AttemptEntry, RunEntry
from holodeck.tiles.scope import Sources


def answer_name(criterion: Criterion, answer: bool | int | str) -> str:
    """Return an answer as text."""
    if criterion.yes_no:
        return "yes" if answer else "no"
    return str(answer)


def given_answers(sources: Sources, run: RunEntry, attempt: AttemptEntry, name: str) -> list[str]:
    """Return each person's answer to the criterion of this name, for one attempt."""
    criterion = sources.criteria.get(name)
    reviews = sources.reviews.of(run).get(attempt.key)
    if not (criterion and reviews and attempt.has_answer):
        return []
    return [answer_name(criterion, answer) for answer in answers(reviews, name, criterion)]
