"""choice: the answer picks the reference's letter of a multiple-choice question, and no other."""

from collections.abc import Iterator
from dataclasses import dataclass

import regex

from holodeck.config.schema.evaluations import StandardMetric
from holodeck.errors import StepError
from holodeck.scoring import typography
from holodeck.scoring.base import Scored, Scorer, UnreadableAnswerError, Workbench, excerpt
from holodeck.scoring.text import text_scorer

_LAST_USUAL_LETTER = "J"
"""A later one, such as the X of a formula, is no option unless the reference is that late too."""
_REACH = 120
_ADVICE = "To say where its letter is, set extract: {regex: ...}"

_LATEX = regex.compile(r"\\(?:text\w*|math\w+)\{([^{}]*)\}|\\[()\[\]]|[$*`]")
_LETTER = regex.compile(r"(?<![\p{Latin}\d_°-]|\p{Latin}['.])[A-Za-z](?![\p{Latin}\d_+#]|['.-]\p{Latin})")
_OPENING = r"""[\s(\[{"'>]*"""
_NOUN = r"(?:option|choice|letter)"


def _before(pattern: str) -> regex.Pattern[str]:
    return regex.compile(rf"(?r)(?:{pattern})\Z", regex.IGNORECASE)


def _after(pattern: str) -> regex.Pattern[str]:
    return regex.compile(rf"""[)\]}}"']* *(?:{pattern})""", regex.IGNORECASE)


_ANSWER = (
    r"answer|antwort|réponse|respuesta|resposta|risposta|ответ|correct(?=:)|"
    r"(?:correct|right|best|final|my) (?:option|choice|one)"
)
_IS = r"is|would be|must be|should be|ist|lautet|est|es|é|è"
_DECLARED = _before(
    r"(?:(?<!\b(?:each|every|possible|incorrect|wrong|false|other) )"
    rf"""\b(?:{_ANSWER})["']?(?: to [\w ]{{1,30}})?(?: (?:{_IS}))?(?: \w+ly| therefore)?"""
    rf"|答案[是为]?|(?:正解|答え)は|정답[은는]?|\\boxed)[\s:=-]*(?:{_NOUN} )?{_OPENING}"
)
_SUPPOSED = _before(
    r"\b(?:if|suppose|assum\w+|whether|(?:many|some|people|others)(?: \w+)? (?:think|say|believe))\b[^.,;!?\n]*"
)
_PICKED = _before(
    r"(?:\b(?:choose|pick|select|go with|say|think|guess|it is|it's|(?:must|would) be|answers are:?|"
    rf"is {_NOUN}) (?:{_NOUN} )?|选择?){_OPENING}"
)
_CALLED_AN_OPTION = _before(rf"\b{_NOUN}:? {_OPENING}")
_STARTS_A_LINE = _before(rf"(?:^|\n)(?:[#-]* )?{_OPENING}")
_NEGATED = _before(
    r"(?:\b(?:not|no|never|neither|nor|cannot|than|except|eliminate|rule out|(?:incorrect|wrong) answer|"
    r"nicht|pas|não|не)\b|n't\b)[^.,;:!?\n]*"
)
_HEDGED = _before(
    r"\b(?:or|also|maybe|perhaps|possibly|actually|could|might|wait|instead|alternatively|correction|sorry)\b[^.!?\n]*"
)
_NAMED = _before(
    r"\b(?!(?:or|and|nor|either|both|maybe|perhaps|possibly|also|actually|be|is|then|but|as|plus|with|meant?|"
    rf"oder|und|ou|et|o|y|e|или|и|{_NOUN}) )[\w']+ "
)
"""As in "vitamin C" and "plan B"."""
_ENDS_AS_A_LABEL = regex.compile(r"""[.):\]]|["']? *(?:- |[!,]? *(?:\n|\Z))""")
_AFFIRMED = _after(
    r"(?:(?:is|seems|would be) (?:also |the )?(?:correct|right|best|answer|true|most)|best|matches|fits)\b"
)
_DISMISSED = _after(
    r"(?:\([^()\n]*\) )?(?:(?:,|and|or|, and) \(?[A-Z]\)? *)*"
    r"(?:(?:is|are|was|does|do|can|would)(?: not|n't|'t|not)|(?:is|are|was) (?:wrong|incorrect|false))\b"
)
_JOINED = _after(r"(?:[,/&]|or |and )\s*\(?[A-Za-z]\b")
_STARTS_A_SENTENCE = _before(r"""(?:^|[.!?:)\n-])[\s"']*""")
_IN_AN_OPTIONS_TEXT = regex.compile(r"I(?:,| and| or)? (?:II+|IV|only)\b|(?<=\b[A-Z][.)] )[A-Z]\. [a-z]{3}")
"""As in "B. I and II only" and "B. E. coli"."""
_STARTS_A_PHRASE = regex.compile(r" (?!(?:is|was|or|and|would|seems|because|since|as|too)\b)[\p{L}\d]")
"""What follows the article A and the pronoun I, and would not follow an option's letter."""


@dataclass(frozen=True)
class _Mention:
    letter: str
    position: int
    is_declared: bool
    """As in "The answer is B"."""
    is_picked: bool
    is_dismissed: bool
    is_reconsidered: bool
    """As in "or maybe C" and "C is also right"."""
    is_label: bool
    """It begins a line, as in a list of the options."""
    is_described: bool
    """As in "Option A refers to London"."""


def build(metric: StandardMetric, _: Workbench) -> Scorer:
    def check(answer: str, reference: str) -> Scored:
        try:
            expected = chosen_letter(reference, "Z")
        except UnreadableAnswerError:
            raise StepError(f"the reference {excerpt(reference)} is not one letter, such as B") from None
        actual = chosen_letter(answer, max(expected, _LAST_USUAL_LETTER))
        if actual == expected:
            return Scored(1, f"the answer picks {actual}")
        return Scored(0, f"the answer picks {actual}, not {expected}")

    return text_scorer(metric, check)


def chosen_letter(answer: str, last_letter: str) -> str:
    """In upper case. Raises UnreadableAnswerError unless the answer plainly picks exactly one."""
    text = _LATEX.sub(r"\1", typography.without_emphasis(typography.plain(answer))).strip()
    mentions = _that_count(list(_mentions(text, last_letter)), text)
    upheld = [mention for mention in mentions if not mention.is_dismissed]
    letters = sorted({mention.letter for mention in upheld})
    if len(letters) > 1:
        raise UnreadableAnswerError(f"the answer picks more than one letter: {', '.join(letters)}. {_ADVICE}")
    is_withdrawn = any(mention.is_dismissed and mention.letter in letters for mention in mentions)
    if is_withdrawn or not any(mention.is_picked for mention in upheld):
        raise UnreadableAnswerError(f"the answer does not plainly pick a letter. {_ADVICE}")
    return letters[0]


def _that_count(mentions: list[_Mention], text: str) -> list[_Mention]:
    """Once an answer is declared, what came before is reasoning, and the other options may be explained."""
    declared = _declared(mentions)
    if declared is None:
        return mentions
    paragraph_end = (text + "\n\n").index("\n\n", declared.position)

    def only_explains(mention: _Mention) -> bool:
        if mention.is_declared or mention.is_reconsidered or mention.letter == declared.letter:
            return False
        return mention.is_described or (mention.is_label and mention.position > paragraph_end)

    return [mention for mention in mentions if mention.position >= declared.position and not only_explains(mention)]


def _declared(mentions: list[_Mention]) -> _Mention | None:
    """An answer that opens with its only label, as "B. Paris" does, declares it too."""
    if declared := next((each for each in mentions if each.is_declared and not each.is_dismissed), None):
        return declared
    labels = [mention for mention in mentions if mention.is_label]
    return labels[0] if len(labels) == 1 and labels[0].position <= 1 else None


def _mentions(text: str, last_letter: str) -> Iterator[_Mention]:
    for found in _LETTER.finditer(text):
        letter, start, end = found[0], found.start(), found.end()
        before, after = text[max(0, start - _REACH) : start], text[end : end + _REACH]
        if letter.upper() > last_letter or _is_a_word(letter, before, after) or _IN_AN_OPTIONS_TEXT.match(text, start):
            continue
        is_supposed, is_affirmed = bool(_SUPPOSED.search(before)), bool(_AFFIRMED.match(after))
        is_declared = bool(_DECLARED.search(before)) and not is_supposed
        ends_there = bool(_ENDS_AS_A_LABEL.match(after))
        is_label = ends_there and bool(_STARTS_A_LINE.search(before))
        is_last = not any(map(str.isalnum, after))
        is_option = bool(_CALLED_AN_OPTION.search(before))
        is_bracketed = before.endswith((" (", " [")) and after.startswith((")", "]"))
        is_chosen = is_declared or bool(_PICKED.search(before))
        is_picked = is_chosen or is_label or is_bracketed or (is_option and (ends_there or after.startswith(",")))
        is_in_a_name = _NAMED.search(before) and not _JOINED.match(after) and not regex.match(r"[.)] \w", after)
        if is_in_a_name and not (is_picked or is_supposed):
            continue
        yield _Mention(
            letter.upper(),
            start,
            is_declared,
            (is_picked or is_affirmed) and not is_supposed,
            is_dismissed=bool(_NEGATED.search(before) or _DISMISSED.match(after)),
            is_reconsidered=is_affirmed or bool(_HEDGED.search(before)),
            is_label=is_label,
            is_described=(is_option or is_bracketed or is_supposed) and not (is_chosen or is_last),
        )


def _is_a_word(letter: str, before: str, after: str) -> bool:
    """The article is a capital only at the start of a sentence."""
    if letter not in "AaIi" or not _STARTS_A_PHRASE.match(after):
        return False
    return letter != "A" or bool(_STARTS_A_SENTENCE.search(before))
