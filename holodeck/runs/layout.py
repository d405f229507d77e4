"""How a run's JSON is laid out in lines, and how those lines lead to one attempt without parsing the others.

A JSON string cannot hold a line break, so a marker that has one is never found inside anyone's text.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO, NamedTuple

from pydantic import BaseModel

from holodeck.runs.format import EvalRun
from holodeck.runs.results import TestResult

_MOST_INDENTED = 2000


class _Markers(NamedTuple):
    """The text around a run's long parts: its results, the rest of its report, and its agent's cases."""

    results_open: bytes
    result_opens: bytes
    results_close: bytes
    report_closes: bytes
    cases_open: bytes
    cases_close: bytes


_COMPACT = _Markers(
    results_open=b'"results":[',
    result_opens=b"\n",
    results_close=b'\n],"retests"',
    report_closes=b'\n},"metadata"',
    cases_open=b'\n"test_cases":[',
    cases_close=b"]\n",
)
_INDENTED = _Markers(
    results_open=b'\n    "results": [',
    result_opens=b"\n      {",
    results_close=b'\n    ],\n    "retests"',
    report_closes=b'\n  },\n  "metadata"',
    cases_open=b'\n      "test_cases": [\n',
    cases_close=b"\n      ]",
)


def encoded(run: EvalRun, lines: Sequence[bytes] = ()) -> Iterator[bytes]:
    """Yield the content of a run's file. `lines` are its results as JSON, if the caller has them already.

    It is indented, for people. A large run has a line for each result, which halves the file and the time to save it.
    """
    results = run.report.results
    if len(results) <= _MOST_INDENTED:
        yield EvalRun.__pydantic_serializer__.to_json(run, indent=2)
        yield b"\n"
        return
    report = _members(run.report.model_copy(update={"results": []}))
    # The first match is the key: inside a text its quotes would be escaped, and no list comes before it.
    before, key, after = report.partition(_COMPACT.results_open)
    yield b'{%b,"report":{%b' % (_members(run, exclude={"report", "metadata"}), before + key)
    separator = b"\n"
    for line in lines or map(TestResult.__pydantic_serializer__.to_json, results):
        yield separator + line
        separator = b",\n"
    yield b'\n%b\n},"metadata":{%b' % (after, _members(run.metadata, exclude={"agent_config"}))
    agent = run.metadata.agent_config
    yield b',"agent_config":{%b,\n' % _members(agent, exclude={"test_cases"})
    yield _members(agent, include={"test_cases"})
    yield b"\n}}}\n"


def _members(model: BaseModel, **chosen: Any) -> bytes:
    """Return a model's JSON without the braces around it."""
    return model.__pydantic_serializer__.to_json(model, **chosen)[1:-1]


@dataclass(frozen=True)
class Offsets:
    """Where the parts of a run's file are."""

    results: list[int]
    """Where each result starts, and then where the last one ends."""
    report_end: int
    cases: range
    """What stands between the brackets of the agent's cases."""

    def excerpt(self, file: BinaryIO, positions: Iterable[int], *, with_retests: bool, with_cases: bool) -> bytes:
        """Return the run's JSON with only the results at these positions."""

        def read(start: int, end: int | None = None) -> bytes:
            file.seek(start)
            return file.read(-1 if end is None else end - start)

        results = [read(*self.results[position : position + 2]).removesuffix(b",") for position in positions]
        parts = [
            read(0, self.results[0]),
            b",".join(results),
            read(self.results[-1], self.report_end) if with_retests else b"]",
            read(self.report_end, self.cases.stop if with_cases else self.cases.start),
            read(self.cases.stop),
        ]
        return b"".join(parts)


def find_offsets(content: bytes) -> Offsets | None:
    """Return where the parts of a run's file are, or None if it is not laid out as `encoded` does it."""
    markers = _INDENTED if content.startswith(b"{\n") else _COMPACT
    opening = content.find(markers.results_open + markers.result_opens)
    end = content.rfind(markers.results_close)
    report_end = content.find(markers.report_closes, end)
    if not 0 <= opening < end < report_end:
        return None
    starts = []
    start = opening + len(markers.results_open)
    while start >= 0:
        starts.append(start)
        start = content.find(markers.result_opens, start + 1, end)
    return Offsets([*starts, end], report_end, _cases_in(content, report_end, markers))


def _cases_in(content: bytes, after: int, markers: _Markers) -> range:
    opening = content.find(markers.cases_open, after)
    closing = content.find(markers.cases_close, opening)
    if not 0 <= opening < closing:
        return range(after, after)
    return range(opening + len(markers.cases_open), closing)
