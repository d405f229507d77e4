"""Thinking that a model writes into its reply, between tags such as <think> and </think>."""

import json
import re
from bisect import bisect
from typing import NamedTuple

_NAMES = r"(?:\w+:)?(?:think|thinking|thought)"
_LEADING_NAMES = "reasoning|thoughts"
"""These are ordinary XML too, so they mark thinking only at the start of a reply."""
_CLOSING_TOKENS = {
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<|channel|>analysis<|message|>": "<|channel|>final<|message|>",
    "<|channel>thought": "<channel|>",
}
_OPENING_TOKENS = {closing: opening for opening, closing in _CLOSING_TOKENS.items()}
_ANY_OPENING_TOKEN = "|".join(map(re.escape, _CLOSING_TOKENS))
_ANY_CLOSING_TOKEN = "|".join(map(re.escape, _OPENING_TOKENS))
_TAG = re.compile(
    rf"<(?P<closes>/)?{_NAMES}(?: \w+=[^<>\n]{{1,100}})? ?>"
    r"|\[(?P<closes_too>/)?(?-i:THINK)\]|◁(?P<closes_also>/)?think▷"
    rf"|(?-i:{_ANY_OPENING_TOKEN}|(?P<closing_token>{_ANY_CLOSING_TOKEN}))",
    re.IGNORECASE,
)
_FRAMING = re.compile(r"<\|(?:start\|>assistant|(?:end|return|(?:begin|end)_of_solution|(?:START|END)_RESPONSE)\|>)")
"""What the formats with special tokens put around their parts."""
_LEADING_BLOCK = re.compile(rf"\s*(?P<tag><(?P<name>{_LEADING_NAMES})>)(?P<thought>.*?)(?:</(?P=name)>|\Z)", re.DOTALL)
_ELEMENT = re.compile(r"\s*<\w+[ >]")
_FENCE = re.compile(r"^```", re.MULTILINE)
_CODE_AT_THE_END = re.compile(r"(?<!\S)`[^`\n]+`\Z")
_BEFORE_A_NAME = re.compile(r"\b(?:the|an?|no|tags?|tokens?|called|named) \Z", re.IGNORECASE)
_AFTER_A_NAME = re.compile(r"[.,]|\s(?:tag|token|block|element|marker|section)s?\b", re.IGNORECASE)
_MAY_HAVE_A_TAG = re.compile("[>▷]|K]")
_TAG_IN_A_CHECK = re.compile(
    rf"[<\[◁]\\?/?\??(?:{_NAMES}|{_LEADING_NAMES})\\?[>\]▷]|<\\?\|(?:channel|\w+_(?:thought|thinking))", re.IGNORECASE
)


class Split(NamedTuple):
    """A reply, divided into its answer and its thinking."""

    answer: str
    thinking: str = ""
    tag: str | None = None
    """The tag that opened the thinking. None if the text had none, and is the answer as it stands."""


def split_thinking(text: str) -> Split:
    """Take the thinking out of a reply, and trim what remains.

    A chat template may have written the opening tag, so that only the closing one is in the reply. And a reply that
    was cut off may never close its thinking, which then leaves no answer.
    """
    tags = _tags(text) if _MAY_HAVE_A_TAG.search(text) else []
    if not tags or _is_json(text):
        return _split_leading(text)
    answer: list[str] = []
    thinking: list[str] = []
    position = 0
    is_thinking = False
    for tag in tags:
        closes = tag.lastgroup is not None
        if closes and not is_thinking:  # All that came before was thinking too.
            thinking += answer
            answer = []
        part = text[position : tag.start()]
        if closes or is_thinking:
            thinking.append(part)
        else:
            answer.append(part)
        position = tag.end()
        is_thinking = not closes
    if is_thinking:
        thinking.append(text[position:])
    else:
        answer.append(text[position:])
    opening = _OPENING_TOKENS.get(tags[0][0], tags[0][0].replace("/", ""))
    return _trimmed("".join(answer), thinking, opening)


def _split_leading(text: str) -> Split:
    """A reply that goes on with another element, such as <answer>, is XML that was asked for, and stays whole."""
    blocks = _leading_blocks(text)
    if not blocks or _ELEMENT.match(text, blocks[-1].end()):
        return Split(text)
    return _trimmed(text[blocks[-1].end() :], [block["thought"] for block in blocks], blocks[0]["tag"])


def after_leading_reasoning(text: str) -> str:
    """Return XML without the <reasoning> or <thoughts> that it starts with."""
    blocks = _leading_blocks(text)
    if not blocks:
        return text
    return text[blocks[-1].end() :]


def _leading_blocks(text: str) -> list[re.Match[str]]:
    blocks = []
    block = _LEADING_BLOCK.match(text)
    while block:
        blocks.append(block)
        block = _LEADING_BLOCK.match(text, block.end())
    return blocks


def _trimmed(answer: str, thoughts: list[str], tag: str) -> Split:
    answer, *thoughts = (_FRAMING.sub("", part).strip() for part in (answer, *thoughts))
    return Split(answer, "\n\n".join(filter(None, thoughts)), tag)


def _tags(text: str) -> list[re.Match[str]]:
    """Without those that are talked about: in backticks, in a code block, or unclosed and used as a name."""
    found = list(_TAG.finditer(text))
    fences = [fence.start() for fence in _FENCE.finditer(text)]
    last_closing = max((tag.start() for tag in found if tag.lastgroup), default=-1)
    tags: list[re.Match[str]] = []
    for tag in found:
        start, end = tag.span()
        is_thinking = bool(tags) and not tags[-1].lastgroup
        fences_before = bisect(fences, start)
        is_in_a_block = fences_before % 2 == 1 and fences_before < len(fences)
        is_in_backticks = text[start - 1 : start] == "`" == text[end : end + 1] and not _ends_code(text, start)
        is_named = start > last_closing and _is_named(text, start, end)
        is_in_prose = is_in_backticks and text[start - 2 : start - 1].isspace()
        if (is_thinking and not is_in_prose) or not (is_in_a_block or is_in_backticks or is_named):
            tags.append(tag)
    return tags


def _is_named(text: str, start: int, end: int) -> bool:
    """As in "Use the <think> tag", and not in "Let me <think> maybe Paris"."""
    is_in_a_sentence = start > 1 and text[start - 1] == " " and text[start - 2].isalnum()
    is_a_noun = _BEFORE_A_NAME.search(text, max(0, start - 10), start) or _AFTER_A_NAME.match(text, end)
    return is_in_a_sentence and bool(is_a_noun)


def _ends_code(text: str, position: int) -> bool:
    """Whether the backtick before this position closes a piece of code, and so does not open one."""
    return bool(_CODE_AT_THE_END.search(text, max(0, position - 200), position))


def tagged(thinking: str, tag: str) -> str:
    """Return thinking between its tags, as it stood in the reply."""
    closing = _CLOSING_TOKENS.get(tag, f"{tag[0]}/{tag[1:]}")
    return f"{tag}{thinking}{closing}"


def names_a_thinking_tag(text: str) -> bool:
    """Return whether a check's text or pattern looks for a thinking tag."""
    return bool(_TAG_IN_A_CHECK.search(text))


def _is_json(text: str) -> bool:
    """A tag is then inside a string, and cutting there would leave neither JSON nor an answer."""
    try:
        return isinstance(json.loads(text), dict | list)
    except (ValueError, RecursionError):
        return False
