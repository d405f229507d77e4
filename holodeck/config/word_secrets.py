"""Secrets that the agent refers to and that any text could hold by chance: a word, a small number, two characters.

One that is distinct enough is redacted wherever it stands alone. The others go only where they are an echo.
"""

import itertools
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from holodeck.config.loader import AgentFile
from holodeck.config.schema.cases import Case
from holodeck.config.stored_agent import AgentForms
from holodeck.redaction.names import VARIABLE, is_ordinary, is_stock_password
from holodeck.redaction.scrubber import Scrubber, Secret

_DISTINCT_ENOUGH = re.compile(r".{4,}|(?![^\W\d]+$).{3}|[^\W\d][\d!#$%&*@^~]|[\d!#$%&*@^~][^\W\d]", re.DOTALL)
"""A card's three digits and `x7` are. A short word and a smaller number are not."""
_IN_ANY_ANSWER = re.compile(
    r"(?is).|\W+|am|an|as|at|be|by|do|go|he|hi|if|in|is|it|me|my|no|of|ok|on|or|so|to|up|us|we|all|and|any|are|but|can|"
    r"did|for|get|had|has|her|him|his|how|its|may|new|not|now|off|one|our|out|see|she|the|two|use|was|who|why|yes|you"
)
_REACH = 60
_TELLING_START = re.compile(r"(?:\w+[^\w\s]+|\w+\W+\w+\W+)\Z")
_TELLING_END = re.compile(r"[^\w\s]+\w+|\W+\w+\W+\w+")
"""Two words, or one that is joined on by a sign, as in an address."""
_KEY = re.compile(r"""([\w-]+)["']? ?[:=] ?["']?\Z""")
_MOST_ECHOES_OF_CASES = 100
"""Every text of a run is searched for each of these. An attempt is searched for those of its own case as well."""


class WordSecrets:
    """Says where each such secret of one agent is redacted."""

    def __init__(self, file: AgentFile, forms: AgentForms) -> None:
        self._file = file
        self._stored = forms.stored
        self._words = {value for value in forms.withheld.secrets if is_ordinary(value)}
        self._by_name = {name: value for name, value in forms.withheld.by_name.items() if value in self._words}

    def everywhere(self) -> set[Secret]:
        """Return what is redacted in the whole run."""
        if not self._words:
            return set()
        cases = self._stored.test_cases or []
        public = "\n".join([self._public, *map(_text_of, cases)])
        echoes = set(self._echoes(self._setup))
        of_cases = (echo for case in cases for echo in self._echoes(case.model_dump(exclude_defaults=True)))
        echoes.update(itertools.islice(dict.fromkeys(of_cases), _MOST_ECHOES_OF_CASES))
        words = self._words - self._small_numbers_of_cases()
        alone = {Secret(word) for word in words if _DISTINCT_ENOUGH.fullmatch(word) and _says_something(word)}
        return _absent_from(public, alone | echoes)

    def in_attempts_at(self, case: Case) -> set[Secret]:
        """Return what is also redacted in an attempt that was sent it. `case` is as a run stores it."""
        if not self._by_name:
            return set()
        text = _text_of(case)
        sent = {self._by_name[name] for name in VARIABLE.findall(text) if name in self._by_name}
        if not sent:
            return set()
        alone = {Secret(word) for word in sent if _says_something(word)}
        echoes = self._echoes(case.model_dump(exclude_defaults=True))
        return _absent_from(f"{self._public}\n{text}", alone.union(echoes))

    def in_any_attempt(self) -> set[Secret]:
        """Return what a cache may not hold, since it cannot tell which attempt a text came from."""
        return {Secret(word) for word in self._by_name.values() if _says_something(word)}

    def _small_numbers_of_cases(self) -> set[str]:
        """In an attempt that was never sent a card's three digits, they are a price or part of an order's id."""
        in_the_setup = {self._by_name.get(name) for name in VARIABLE.findall(self._public)}
        return {word for word in self._by_name.values() if word.isdigit() and len(word) <= 3} - in_the_setup

    @cached_property
    def _setup(self) -> dict[str, Any]:
        return self._stored.model_dump(exclude={"test_cases"}, exclude_defaults=True)

    @cached_property
    def _public(self) -> str:
        """What the agent's files say anyway, apart from its cases."""
        text = self._stored.model_dump_json(exclude={"test_cases"}, exclude_defaults=True)
        instructions = self._file.agent.instructions
        if instructions and instructions.inline:
            return text
        return text + self._file.prompt.text

    def _echoes(self, data: Any, key: str = "") -> Iterator[Secret]:
        if isinstance(data, dict):
            for name, item in data.items():
                yield from self._echoes(item, str(name))
        elif isinstance(data, list):
            for previous, item in itertools.pairwise([None, *data]):
                if isinstance(item, str) and str(previous).startswith("--"):
                    yield from self._echoes(f"{previous} {item}")
                yield from self._echoes(item, key)
        elif isinstance(data, str):
            for reference in VARIABLE.finditer(data):
                if reference[1] in self._by_name:
                    yield from self._echoes_of(reference, key)

    def _echoes_of(self, reference: re.Match[str], key: str) -> Iterator[Secret]:
        """The value under its variable's name or its key, and within the text around its reference."""
        value = self._by_name[reference[1]]
        start = self._filled(reference.string[: reference.start()])[-_REACH:]
        end = self._filled(reference.string[reference.end() :])[:_REACH]
        yield Secret(value, key=reference[1])
        named = _KEY.search(start)
        if named:
            yield Secret(value, key=named[1])
        if not start and not end:
            yield Secret(value, key=key)
            if key in ("value", "ground_truth"):  # A check's reason quotes it.
                yield Secret(value, after='"', before='"')
        telling_start = _TELLING_START.search(start)
        if telling_start:
            yield Secret(value, after=telling_start[0])
        telling_end = _TELLING_END.match(end)
        if telling_end:
            yield Secret(value, before=telling_end[0])
        if not telling_start and not telling_end and re.search(r"\w", start + end):
            yield Secret(value, after=start.lstrip(), before=end.rstrip())

    def _filled(self, text: str) -> str:
        return VARIABLE.sub(lambda found: self._file.variables.get(found[1], found[0]), text)


def _text_of(case: Case) -> str:
    return case.model_dump_json(exclude_defaults=True)


def _says_something(word: str) -> bool:
    return not is_stock_password(word) and not _IN_ANY_ANSWER.fullmatch(word)


def _absent_from(public: str, secrets: set[Secret]) -> set[Secret]:
    """What the agent's files say anyway, in a prompt, a case or a variable's name, gives nothing away."""
    public = public.lower()
    return {secret for secret in secrets if not Scrubber([Secret(*map(str.lower, secret))]).finds_any(public)}
