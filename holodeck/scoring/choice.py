"""choice: the answer picks the reference's letter of a multiple-choice question, and no other."""

from collections.abc import Iterator
from dataclasses import dataclass

import regex

from holodeck.config.schema.evaluations import StandardMetric
from holodeck.errors import StepError
from holodeck.scoring import typography
from holodeck.scoring.base import Scored, Scorer, ScorerResources, UnreadableAnswerError, excerpt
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
    rf'(?:correct|right|best|final|my) (?:option|choice|one)|(?<="){_NOUN}(?=":)'
)
_IS = r"is|would be|must be|should be|ist|lautet|est|es|é|è"
_DECLARED = _before(
    r"(?:(?<!\b(?:each|every|possible|incorrect|wrong|false|other) )"
    rf"""\b(?:{_ANSWER})["']?(?: to [\w ]{{1,30}})?(?: (?:{_IS}))?(?: \w+ly| therefore)?"""
    rf"|答案[是为]?|(?:正解|答え)は|정답[은는]?|\\boxed)[\s:=-]*(?:{_NOUN} )?{_OPENING}"
)
_SUPPOSED = _before(
    r"\b(?:if|suppose|assum\w+|whether|mistake\w*|misconception|tempt\w+|I thought|"
    r"(?:many|some|people|others|you|one)(?: \w+)? (?:think|say|believe))\b[^.,;!?\n]*"
)
_PICKS = (
    r"choose|pick|select|prefer|go with|(?:go|opt) for|switch to|settle on|say|think|guess|it is|it's|(?:must|would) be"
)
_PICKED = _before(rf"(?:\b(?:(?:{_PICKS}|answers are:?|is {_NOUN}) |is:\s+)(?:{_NOUN} )?|选择?){_OPENING}")
_CALLED_AN_OPTION = _before(rf"\b{_NOUN}:? {_OPENING}")
_OFFERED = _before(
    r"(?:^|[.!?:\n]|\b(?:so|thus|therefore|hence|is|corresponds to|matches|consistent with),? )"
    rf"{_OPENING}(?:{_NOUN}:? {_OPENING}|[(\[])"
)
"""As in "Option B." and "So option B.", where nothing is done to the option but to name it."""
_GLOSSED = _before(
    rf"(?:(?:^|[.!?:\n])\s*(?!I |we )(?:[^\s,]+ ){{1,3}}|\b(?:is|are|was|were|has|gives|get|{_PICKS}) [^,;!?\n]*)"
    rf"[(\[](?:{_NOUN} )?"
)
"""As in "Paris (B)" and "The capital is Paris (B)", where the letter follows the answer in words."""
_STARTS_A_LINE = _before(rf"(?:^|\n)(?:[#-]* |[✅✔☑👉]\ufe0f? ?)?{_OPENING}")
_RULES_OUT = r"eliminat\w+|exclud\w+|reject\w*|discard\w*|avoid\w*|(?:rul|cross)\w* (?:out|off)"
_NEGATED = _before(
    rf"(?:\b(?:not|no|never|neither|nor|cannot|than|except|unlike|(?:{_RULES_OUT})(?!.* the (?:correct )?answer is)|"
    rf"(?:incorrect|wrong) (?:answer|one|{_NOUN})|nicht|pas|não|не)\b|n't\b)"
    rf"(?:(?! (?:so|therefore|hence) the )[^.,;:!?\n])*(?:(?<= is):{_OPENING})?"
)
_LEFT_OPEN = _before(rf"(?:not|n't) (?:\w+ )?(?:{_RULES_OUT})\b[^.,;:!?\n]*")
_AFTER_A_REASON = _before(
    r"(?:^|[.!?\n] ?)(?:since|because|as) [\w ]+ (?:is|are|was|were)(?: not|n't) "
    rf"(?:(?!that |sure |certain |clear )\w+ )+the (?:correct )?answer is {_OPENING}"
)
"""As in "Since London is not in France the answer is B", whose negation belongs to the reason."""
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
_FAULTED = r"wrong|incorrect(?:ly)?|false|distractor|irrelevant|unrelated|ruled out|eliminated|excluded"
_DISMISSED = _after(
    r"(?:\([^()\n]*\) )?(?:(?:,|and|or|, and) \(?[A-Z]\)? *)*"
    rf"(?:(?:is|are|was|does|do|can|would)(?: not|n't|'t|not)(?! (?:be )?(?:{_FAULTED}))"
    rf"|(?:is|are|was) (?:{_FAULTED}))\b"
    r"|\.?[^.,\n]{0,60}(?: -| but) (?:wrong|incorrect)\b|\? no\b"
    r"|(?:ist|est|es|é|è) (?:nicht|falsch|faux|fausse|fals[ao]|incorr\w+|errad[ao]|sbagliat[ao])\b|n'est pas|no es\b"
    r"|[.?] (?:nein|non|нет)[,.!]|吗"
)
_VERDICT = regex.compile(
    rf"\b(?:not|\w+n't|cannot) (?:be )?(?:{_FAULTED})\b"
    rf"|\b(?P<against>{_FAULTED}|not|\w+n't|cannot)\b"
    r"|\b(?:correct\w*|right|valid|true|accurate|acceptable|better|best|real|answer|choose|pick|meant|works|too)\b",
    regex.IGNORECASE,
)
"""The first such word in a remark says whether it is against the option or for it."""
_REMARK = regex.compile(rf"(?:[.):]+ )?(?:(?!\b{_NOUN} \(?\w\b)[^.;!?\n])*", regex.IGNORECASE)
"""What is said of an option, up to the end of the sentence or the next option."""
_EXPLANATION = regex.compile(r"\b(?:explanation|reasoning|rationale|other (?:options|choices)|the others)\b", regex.I)
_DEFINED = _after(r"(?:\([^()\n]*\) )?(?:refers|describes|means|defines|applies|confuses)\b")
_JOINED = _after(r"(?:[,/&]|or |and )\s*\(?[A-Za-z]\b")
_STARTS_A_SENTENCE = _before(r"""(?:^|[.!?:)\n-])[\s"']*""")
_IN_AN_OPTIONS_TEXT = regex.compile(r"I(?:,| and| or)? (?:II+|IV|only)\b|(?<=\b[A-Z][.)] )[A-Z]\. [a-z]{3}")
"""As in "B. I and II only" and "B. E. coli"."""
_OPTION_WITH_AN_INITIAL = regex.compile(
    r"""(?:(?<!\S)\(?(?P<label>[A-Za-z\d])[.):] +|["']|^ *[-*•] +)[*_]*"""
    r"(?P<initial>\p{Lu})(?:\. ?|\p{Ll}+ )(?P<rest>(?:\p{Lu}\. ?)*\p{L}{2,})",
    regex.MULTILINE,
)
"""As "C. B. subtilis" and "C. Bacillus subtilis" have, in the question."""
_STARTS_A_PHRASE = regex.compile(r" (?!(?:is|was|or|and|would|seems|because|since|as|too)\b)[\p{L}\d]")
"""What follows the article A and the pronoun I, and would not follow an option's letter."""
_FOLLOWS_THE_PRONOUN = regex.compile(r" (?:would|was) (?!(?:be )?(?:also |the )?(?:correct|right|best|answer))")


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
    """Something is said of it, as in "Option A is London"."""
    is_set_aside: bool
    """What is said shows it to be no answer, as in "Option A refers to London"."""
    is_praised: bool


def build(metric: StandardMetric, _: ScorerResources) -> Scorer:
    """Return the scorer for a `choice` evaluation."""

    def check(answer: str, reference: str, question: str) -> Scored:
        try:
            expected = chosen_letter(reference, "Z")
        except UnreadableAnswerError:
            raise StepError(f"the reference {excerpt(reference)} is not one letter, such as B") from None
        actual = chosen_letter(_without_initials(answer, question), max(expected, _LAST_USUAL_LETTER))
        if actual == expected:
            return Scored(1, f"the answer picks {actual}")
        return Scored(0, f"the answer picks {actual}, not {expected}")

    return text_scorer(metric, check)


def _without_initials(answer: str, question: str) -> str:
    """The B of "B. subtilis" is no label if that is how the text of one of the question's options begins."""
    for label, initial, rest in set(_OPTION_WITH_AN_INITIAL.findall(question)):
        following = rf"{regex.escape(rest)}(?![^\W_])"
        is_also_an_option = regex.search(rf"(?m)(?:^ *|\(){initial}[.):] +{following}", question)
        if label.upper() != initial and not is_also_an_option:
            answer = regex.sub(rf"(?i)(?<![^\W_]){initial}\. ?{following}", "name", answer)
    return answer


def chosen_letter(answer: str, last_letter: str) -> str:
    """Return the letter that the answer picks, in upper case.

    Raises UnreadableAnswerError unless it plainly picks exactly one.
    """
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
    """Once an answer is declared, what came before is reasoning, and the other options may be explained.

    It takes a sign that they are only explained: what is said of one, a heading, or that several are gone through.
    """
    declared = _declared(mentions)
    if declared is None:
        return mentions
    later = [mention for mention in mentions if mention.position >= declared.position]
    described = [mention for mention in later if mention.is_described and mention.letter != declared.letter]
    goes_through_several = len({mention.letter for mention in described}) > 1
    lists_them_all = len({mention.letter for mention in later if mention.is_label}) > 2
    heading = _EXPLANATION.search(text, declared.position)

    def only_explains(mention: _Mention) -> bool:
        if mention.letter == declared.letter or mention.is_reconsidered or mention.is_praised:
            return False
        if not mention.is_described:
            return lists_them_all and mention.is_label and declared.is_declared
        is_under_the_heading = heading is not None and heading.end() <= mention.position
        return mention.is_set_aside or is_under_the_heading or goes_through_several

    return [mention for mention in later if not only_explains(mention)]


def _declared(mentions: list[_Mention]) -> _Mention | None:
    """An answer that opens with its only label, as "B. Paris" does, declares it too."""
    for mention in mentions:
        if mention.is_declared and not mention.is_dismissed:
            return mention
    labels = [mention for mention in mentions if mention.is_label]
    if len(labels) == 1 and labels[0].position <= 1:
        return labels[0]
    return None


def _mentions(text: str, last_letter: str) -> Iterator[_Mention]:
    for found in _LETTER.finditer(text):
        letter = found[0]
        start, end = found.span()
        before = text[max(0, start - _REACH) : start]
        after = text[end : end + _REACH]
        if letter.upper() > last_letter or _is_a_word(letter, before, after) or _IN_AN_OPTIONS_TEXT.match(text, start):
            continue
        mention = _mention(letter.upper(), start, before, after)
        if mention:
            yield mention


def _mention(letter: str, position: int, before: str, after: str) -> _Mention | None:
    """None for a letter that is part of a name."""
    is_supposed = bool(_SUPPOSED.search(before))
    is_affirmed = bool(_AFFIRMED.match(after))
    is_declared = bool(_DECLARED.search(before)) and not is_supposed
    is_chosen = is_declared or bool(_PICKED.search(before))
    ends_there = bool(_ENDS_AS_A_LABEL.match(after))
    may_stand_for_answer = letter == "A" and not before and after.startswith(":")  # As in "Q: ... A: ...".
    is_label = ends_there and bool(_STARTS_A_LINE.search(before)) and not may_stand_for_answer
    is_bracketed = before.endswith((" (", " [")) and after.startswith((")", "]"))
    is_option = is_bracketed or bool(_CALLED_AN_OPTION.search(before))
    is_offered = (ends_there or after.startswith(",")) and bool(_OFFERED.search(before) or _GLOSSED.search(before))
    is_in_a_name = _NAMED.search(before) and not _JOINED.match(after) and not regex.match(r"[.)] \w", after)
    if is_in_a_name and not (is_chosen or is_label or is_option or is_supposed or _LEFT_OPEN.search(before)):
        return None
    found = _REMARK.match(after)
    remark = found[0] if found else ""
    words = len(regex.findall(r"\w+", remark))
    verdict = _VERDICT.search(remark)
    is_faulted = bool(verdict and verdict["against"])
    fewest_words = 3 if is_label else 1
    says_something = is_faulted or words >= fewest_words
    return _Mention(
        letter,
        position,
        is_declared,
        is_picked=(is_chosen or is_label or is_offered or is_affirmed) and not is_supposed,
        is_dismissed=_is_negated(before) or bool(_DISMISSED.match(after)),
        is_reconsidered=is_affirmed or bool(_HEDGED.search(before)),
        is_label=is_label,
        is_described=is_supposed or ((is_option or is_label) and says_something and not is_chosen),
        is_set_aside=is_faulted or is_supposed or bool(_DEFINED.match(after)),
        is_praised=bool(verdict) and not is_faulted,
    )


def _is_negated(before: str) -> bool:
    return bool(_NEGATED.search(before)) and not (_LEFT_OPEN.search(before) or _AFTER_A_REASON.search(before))


def _is_a_word(letter: str, before: str, after: str) -> bool:
    """The article is a capital only at the start of a sentence."""
    if letter == "I" and _FOLLOWS_THE_PRONOUN.match(after):
        return True
    if letter not in "AaIi" or not _STARTS_A_PHRASE.match(after):
        return False
    return letter != "A" or bool(_STARTS_A_SENTENCE.search(before))
