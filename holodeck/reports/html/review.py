"""Reviews: the form, what people gave, and how far a judge agrees with them."""

from collections.abc import Mapping, Sequence

from holodeck.analysis.reviewing import Agreement, Criteria
from holodeck.config.schema.review import Criterion
from holodeck.reports import formatting
from holodeck.reports.html.overview import figure
from holodeck.reports.html.tags import Child, Html, Linker, chip, heading, link, muted, tag
from holodeck.reports.html.values import prose
from holodeck.runs.reviews import Review

_MOST_DISAGREEMENTS = 30
_KEYS_HELP = "Type each score in turn. Enter saves, s skips, / goes to the note, Ctrl+Enter saves from there."


def answer_text(answer: object) -> str:
    """Format a reviewer's answer, with yes and no for booleans."""
    if answer is True:
        return "yes"
    if answer is False:
        return "no"
    return str(answer)


def review_form(criteria: Criteria, own: Review | None, *, with_keys: bool) -> Html:
    """Build the form for reviewing an attempt, filled in from the reviewer's `own` review.

    Each option's value is its position, and `data-key` is the key that picks it.
    """
    answers: Mapping[str, object] = {}
    note = ""
    if own:
        answers = own.answers
        note = own.note
    groups = [
        _criterion_group(number, name, criterion, answers.get(name), with_keys=with_keys)
        for number, (name, criterion) in enumerate(criteria.items())
    ]
    buttons = [tag("button", "hd-button hd-primary", "Save", type="submit")]
    footer = [tag("p", "hd-failed", role="status")]
    if with_keys:
        buttons.append(tag("button", "hd-button", "Skip", type="button", data_skip=""))
        footer.append(tag("small", "", _KEYS_HELP))
    note_box = tag("textarea", "", note, rows="2", placeholder="Note", aria_label="Note", maxlength="10000")
    return tag("form", "hd hd-stack hd-form", groups, note_box, tag("p", "hd-chips", buttons), footer)


def _criterion_group(number: int, name: str, criterion: Criterion, given: object, *, with_keys: bool) -> Html:
    labels = []
    for position, option in enumerate(criterion.options):
        text = answer_text(option)
        key = _key_of(criterion, position)
        pressed = key.replace("10", "t")
        radio = tag(
            "input",
            "",
            type="radio",
            name=str(number),
            value=str(position),
            data_key=pressed,
            data_pick=f"{name}: {text}",
            checked=given == option and criterion.accepts(given),
        )
        parts = [radio, text]
        if key == "10" or (with_keys and key != text and len(key) < 2):
            parts.append(tag("kbd", "", pressed))
        labels.append(tag("label", "", parts))
    return tag("fieldset", "", tag("legend", "", name, " ", muted(criterion.description)), labels)


def _key_of(criterion: Criterion, position: int) -> str:
    if criterion.yes_no:
        return "yn"[position]
    if criterion.scale and criterion.scale[0] >= 0:
        return str(criterion.options[position])
    return str(position + 1)


def given_reviews(reviews: Sequence[Review]) -> Child:
    """Show each reviewer's answers and note."""
    return [_review(review) for review in reviews]


def _review(review: Review) -> Html:
    parts = [tag("strong", "", review.reviewer)]
    parts += [chip(f"{name}: {answer_text(answer)}") for name, answer in review.answers.items()]
    if review.note:
        parts.append(prose(review.note))
    return tag("div", "hd-review", parts)


def agreement_section(name: str, evaluation: str, agreement: Agreement, href: Linker) -> Child:
    """Show how far an evaluation agrees with people on the criterion `name`, and where it does not."""
    title = heading(f"Does “{evaluation}” agree with people?", f"its verdict against theirs on “{name}”")
    if not agreement.pairs:
        hint = muted(
            f"No attempt has a verdict both from people on “{name}” and from “{evaluation}” yet. "
            "A score that had no threshold is no verdict."
        )
        return [title, tag("p", "", hint)]
    kappa_note = "beyond chance; 1 is perfect"
    if agreement.kappa is None:
        kappa_note = "needs both passes and failures"
    disagreements = formatting.count(len(agreement.disagreements), "disagreement")
    figures = [
        figure("Agreement", formatting.percent(agreement.share), disagreements),
        figure("Cohen's kappa", formatting.score(agreement.kappa), kappa_note),
        figure("Attempts", f"{len(agreement.pairs):,}", "with a verdict from both"),
    ]
    items = []
    for run, attempt, people_passed, _ in agreement.disagreements[:_MOST_DISAGREEMENTS]:
        to = href("Explorer", run=run.id, case=attempt.case, repeat=str(attempt.repeat))
        case = tag("span", "", link(to, formatting.one_line(attempt.case, 80)), chip(run.prompt_version))
        verdict = "passed" if people_passed else "failed"
        score = formatting.score(attempt.scores[evaluation])
        items.append(tag("li", "", case, muted(f"people {verdict} it; the judge gave {score}")))
    return [title, tag("div", "hd-figures", figures), tag("ul", "hd-lines", items)]
