"""Reviews: the form, what people gave, and how far a judge agrees with them."""

from collections.abc import Sequence

from holodeck.analysis.reviewing import Agreement, Criteria
from holodeck.reports import formatting
from holodeck.reports.html.overview import figure
from holodeck.reports.html.tags import Child, Html, Linker, chip, heading, link, muted, tag
from holodeck.reports.html.values import prose
from holodeck.runs.reviews import Review

_MOST_DISAGREEMENTS = 30


def answer_text(answer: object) -> str:
    return ("yes" if answer else "no") if isinstance(answer, bool) else str(answer)


def review_form(criteria: Criteria, own: Review | None, *, with_keys: bool) -> Html:
    """Each option's value is its position, and `data-key` is the key that picks it."""
    groups = []
    for number, (name, criterion) in enumerate(criteria.items()):
        options = []
        for position, option in enumerate(criterion.options):
            is_digit = criterion.scale and criterion.scale[0] >= 0
            key = "yn"[position] if criterion.yes_no else str(option if is_digit else position + 1)
            is_own = own and criterion.accepts(own.answers.get(name)) and own.answers[name] == option
            radio = tag(
                "input",
                "",
                type="radio",
                name=str(number),
                value=str(position),
                data_key=key.replace("10", "t"),
                data_pick=f"{name}: {answer_text(option)}",
                checked="" if is_own else None,
            )
            hint = (
                tag("kbd", "", key.replace("10", "t"))
                if (with_keys and key != answer_text(option) and len(key) < 2) or key == "10"
                else None
            )
            options.append(tag("label", "", radio, answer_text(option), hint))
        groups.append(tag("fieldset", "", tag("legend", "", name, " ", muted(criterion.description)), options))
    note = tag(
        "textarea", "", own.note if own else "", rows="2", placeholder="Note", aria_label="Note", maxlength="10000"
    )
    buttons = [tag("button", "hd-button hd-primary", "Save", type="submit")]
    if with_keys:
        buttons.append(tag("button", "hd-button", "Skip", type="button", data_skip=""))
    keys = "Type each score in turn. Enter saves, s skips, / goes to the note, Ctrl+Enter saves from there."
    return tag(
        "form",
        "hd hd-stack hd-form",
        groups,
        note,
        tag("p", "hd-chips", buttons),
        tag("p", "hd-failed", role="status"),
        tag("small", "", keys) if with_keys else None,
    )


def given_reviews(reviews: Sequence[Review]) -> Child:
    return [
        tag(
            "div",
            "hd-review",
            tag("strong", "", review.reviewer),
            [chip(f"{name}: {answer_text(answer)}") for name, answer in review.answers.items()],
            review.note and prose(review.note),
        )
        for review in reviews
    ]


def agreement_section(name: str, evaluation: str, agreement: Agreement, href: Linker) -> Child:
    title = heading(f"Does “{evaluation}” agree with people?", f"its verdict against theirs on “{name}”")
    if not agreement.pairs:
        return [
            title,
            tag("p", "", muted(f"No attempt has both a verdict on “{name}” and a score from “{evaluation}” yet.")),
        ]
    beyond = "beyond chance; 1 is perfect" if agreement.kappa is not None else "needs both passes and failures"
    figures = [
        figure(
            "Agreement",
            formatting.percent(agreement.share),
            formatting.count(len(agreement.disagreements), "disagreement"),
        ),
        figure("Cohen's kappa", formatting.score(agreement.kappa), beyond),
        figure("Attempts", f"{len(agreement.pairs):,}", "with a verdict from both"),
    ]
    items = [
        tag(
            "li",
            "",
            tag(
                "span",
                "",
                link(
                    href("Explorer", run=run.id, case=attempt.case, repeat=str(attempt.repeat)),
                    formatting.one_line(attempt.case, 80),
                ),
                chip(run.prompt_version),
            ),
            muted(
                f"people {'passed' if people else 'failed'} it; "
                f"the judge gave {formatting.score(attempt.scores[evaluation])}"
            ),
        )
        for run, attempt, people, _ in agreement.disagreements[:_MOST_DISAGREEMENTS]
    ]
    return [title, tag("div", "hd-figures", figures), tag("ul", "hd-lines", items)]
