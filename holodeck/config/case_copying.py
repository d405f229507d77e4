"""What a new case takes over from the case that it was made of: its checks, files and fixture, as they are written.

They come from the agent file and never from a run, which may be anyone's, since they can name code and addresses.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from holodeck.config.document import Unquoted, typed
from holodeck.config.loader import AgentFile
from holodeck.config.schema.evaluations import Metric

_OF_ANY_TURN = ("vars", "fixture", "section", "tags")
_OF_ONE_TURN = ("expected_tools", "tool_order", "max_tool_calls", "retrieval_context")


def copied_keys(
    file: AgentFile, position: int, turn: int, turns: int, due: Mapping[int, int]
) -> tuple[dict[str, Any], list[str]]:
    """Return the keys for a case that asks one turn, counted from 1, of the case at this position.

    `due` has the number of calls that each of the conversation's `expected_tools` needs in that turn.
    Also return the keys that were left out because they check the whole conversation.
    """
    case = (file.agent.test_cases or [])[position]
    written = file.source.root["test_cases"][position]
    earlier = written["turns"][:turn] if case.turns else []
    of_turn = earlier[-1] if len(earlier) == turn else {}
    copied = {key: written.get(key) for key in _OF_ANY_TURN}
    copied |= {key: (written if turns == 1 else {}).get(key) for key in _OF_ONE_TURN}
    copied |= {key: of_turn[key] for key in _OF_ONE_TURN if key in of_turn}
    if turn == turns:
        copied["ground_truth"] = written.get("ground_truth")
    copied["files"] = [attached for each in (written, *earlier) for attached in each.get("files") or ()]
    left_out = [key for key in _OF_ONE_TURN if turns > 1 and written.get(key) is not None]
    if "expected_tools" in left_out and "expected_tools" not in of_turn:
        left_out.remove("expected_tools")
        entries = written["expected_tools"]
        needed = [_with_count(entries[index], count) for index, count in due.items()]
        copied["expected_tools"] = (needed or None) if entries else []

    forbidden = written.get("forbidden_tools") or []
    if forbidden and "expected_tools" in left_out:  # Those allow calls to forbidden tools.
        forbidden = []
        left_out.append("forbidden_tools")
    copied["forbidden_tools"] = [*forbidden, *(of_turn.get("forbidden_tools") or ())]

    def of_this_turn(key: str, metrics: Sequence[Metric] | None) -> list[Any]:
        pairs = list(zip(written.get(key) or (), metrics or (), strict=True))
        kept = [each for each, metric in pairs if turn == turns or (case.turns and not metric.reads_conversation)]
        if len(kept) < len(pairs):
            left_out.append(key)
        return kept

    copied["evaluations"] = of_turn.get("evaluations") or of_this_turn("evaluations", case.evaluations)
    copied["also"] = [*of_this_turn("also", case.also), *(of_turn.get("also") or ())]
    given = {key: value for key, value in copied.items() if value or (key == "expected_tools" and value == [])}
    return _as_data(given), left_out


def _with_count(entry: Any, count: int) -> Any:
    return entry | {"count": count} if isinstance(entry, dict) and "count" in entry else entry


def _as_data(written: Any) -> Any:
    """A number that would be spelled otherwise, such as 1.50, stays a text."""
    if isinstance(written, dict):
        return {key: _as_data(value) for key, value in written.items()}
    if isinstance(written, list):
        return list(map(_as_data, written))
    if type(written) is Unquoted and json.dumps(typed(written)) == written.lower():
        return typed(written)
    return written
