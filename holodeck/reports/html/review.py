"""Reviews: the form, what people gave, and how far a judge agrees with them."""

from collections.abc import Mapping, Sequence

from holodeck.analysis.reviewing import Agreement, Criteria, Judged
from holodeck.config.prompt import NO_PROMPT
from holodeck.config.schema.review import Criterion
from holodeck.reports import formatting
from holodeck.reports.html.overview import figure
from holodeck.reports.html.tags import (
    Child,
    Html,
    Linker,
    chip,
    column_heads,
    details,
    heading,
    link,
    muted,
    table,
    tag,
    with_code,
)
from holodeck.reports.html.values import prose
from holodeck.runs.reviews import Review

_MOST_LISTED = 30
_VERDICTS = {True: "passed", False: "failed"}
_KEYS_HELP = (
    "Type each score in turn. Enter saves, s skips, p goes back, / goes to the note, Ctrl+Enter saves from there."
)


def review_form(criteria: Criteria, own: Review | None, *, with_keys: bool, has_previous: bool = False) -> Html:
    """Build the form for reviewing an attempt, filled in from the reviewer's `own` review.

    Each option's value is its position, and `data-key` is what is typed to pick it.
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
        buttons.append(tag("button", "hd-button", "Skip", type="button", data_action="skip"))
        previous = tag(
            "button", "hd-button", "Previous", type="button", data_action="previous", disabled=not has_previous
        )
        buttons.append(previous)
        footer.append(tag("small", "", _KEYS_HELP))
    note_box = tag("textarea", "", note, rows="2", placeholder="Note", aria_label="Note", maxlength="10000")
    return tag("form", "hd hd-stack hd-form", groups, note_box, tag("p", "hd-chips", buttons), footer, tabindex="-1")


def _criterion_group(number: int, name: str, criterion: Criterion, given: object, *, with_keys: bool) -> Html:
    labels = []
    for position, option in enumerate(criterion.options):
        text = formatting.review_answer(option)
        key = _key_of(criterion, position)
        radio = tag(
            "input",
            "",
            type="radio",
            name=str(number),
            value=str(position),
            data_key=key,
            data_pick=f"{name}: {text}",
            checked=given == option and criterion.accepts(given),
        )
        parts = [radio, text]
        if with_keys and key != text:
            parts.append(tag("kbd", "", key))
        labels.append(tag("label", "", parts))
    return tag("fieldset", "", tag("legend", "", name, " ", muted(criterion.description)), labels)


def _key_of(criterion: Criterion, position: int) -> str:
    if criterion.yes_no:
        return "yn"[position]
    if criterion.scale and criterion.scale[0] >= 0:
        return str(criterion.options[position])
    return str(position + 1)


def given_reviews(reviews: Sequence[Review], of_this_attempt: Sequence[Review] | None = None) -> Child:
    """Show each reviewer's answers and note. One that is not `of_this_attempt` says that it is of an identical one."""
    if of_this_attempt is None:
        of_this_attempt = reviews
    return [_review(review, is_own=review in of_this_attempt) for review in reviews]


def _review(review: Review, *, is_own: bool) -> Html:
    parts = [tag("strong", "", review.reviewer)]
    if not is_own:
        parts.append(muted(" on an identical answer"))
    parts += [chip(f"{name}: {formatting.review_answer(answer)}") for name, answer in review.answers.items()]
    if review.note:
        parts.append(prose(review.note))
    return tag("div", "hd-review", parts)


def agreement_section(name: str, evaluation: str, agreement: Agreement, href: Linker) -> Child:
    """Show how far an evaluation agrees with people on the criterion `name`, and where it does not."""
    title = heading(f"Does “{evaluation}” agree with people?", f"its verdict compared with reviewers' on “{name}”")
    left_out = _left_out(agreement)
    if not agreement.pairs:
        hint = f"No attempt has both a review of “{name}” and a verdict from “{evaluation}” yet."
        return [title, tag("p", "", muted(hint)), left_out]
    kappa_note = "beyond chance; 1 is perfect"
    if agreement.kappa is None:
        kappa_note = "needs both passes and failures"
    disagreements = formatting.count(len(agreement.disagreements), "disagreement")
    figures = [
        figure("Agreement", formatting.percent(agreement.share), disagreements),
        figure("Cohen's kappa", formatting.score(agreement.kappa), kappa_note),
        figure("Attempts", f"{len(agreement.pairs):,}", "with a verdict from both"),
    ]
    summary = tag("div", "hd-agreement", tag("div", "hd-figures", figures), _confusion_matrix(agreement))
    lists = [_attempt_list(agreement.disagreements, evaluation, href)]
    for verdict, word in _VERDICTS.items():
        agreed = agreement.pairs_with(people_pass=verdict, judge_passes=verdict)
        if agreed:
            lists.append(details(f"Both {word} ({len(agreed):,})", _attempt_list(agreed, evaluation, href)))
    return [title, summary, left_out, lists]


def _left_out(agreement: Agreement) -> Child:
    counts = {
        "on which people were split or gave the middle score": agreement.ties,
        "with no verdict from the judge, which broke, did not apply or had no threshold": agreement.unjudged,
        "in your queue, until you have given your own score": agreement.hidden,
        "judged before an edit to the case or its checks (`holodeck test rescore` judges again)": agreement.outdated,
    }
    parts = [f"{formatting.count(count, 'attempt')} {reason}" for reason, count in counts.items() if count]
    if not parts:
        return None
    return tag("p", "", muted(with_code(f"Left out: {'; '.join(parts)}.")))


def _confusion_matrix(agreement: Agreement) -> Html:
    rows = []
    for people_pass, word in _VERDICTS.items():
        cells = [agreement.pairs_with(people_pass=people_pass, judge_passes=verdict) for verdict in _VERDICTS]
        counts = [tag("td", "", f"{len(cell):,}") for cell in cells]
        rows.append(tag("tr", "", tag("th", "", f"People {word}", scope="row"), counts))
    return table([tag("td"), column_heads("Judge passed", "Judge failed")], rows, "hd-confusion")


def _attempt_list(pairs: Sequence[Judged], evaluation: str, href: Linker) -> Html:
    items = []
    for run, attempt, people_pass, _ in pairs[:_MOST_LISTED]:
        to = href("Explorer", run=run.id, case=attempt.case, repeat=str(attempt.repeat))
        version = None if run.prompt_version == NO_PROMPT else chip(run.prompt_version)
        case = tag("span", "", link(to, formatting.one_line(attempt.case, 80)), version)
        score = formatting.score(attempt.scores[evaluation])
        items.append(tag("li", "", case, muted(f"people {_VERDICTS[people_pass]} it; the judge gave {score}")))
    if len(pairs) > _MOST_LISTED:
        items.append(tag("li", "", muted(f"The newest {_MOST_LISTED} of {len(pairs):,}.")))
    return tag("ul", "hd-lines", items)
