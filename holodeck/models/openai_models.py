"""What the name of an OpenAI model says of it. An Azure deployment may have any name, and then says nothing."""

import re

_REASONS = re.compile(r"(o[134]|gpt-[5-9])(?!.*-chat)")
_REASONS_ONLY_WITH_AN_EFFORT = re.compile(r"gpt-5\.[1-4](?!\d|.*-(pro|codex))")
_NEVER_REASONS = re.compile(r"(ft:)?(chat)?gpt-[34]")


def reasons(name: str, effort: str | None) -> bool:
    """Whether it is known to reason at this effort. It then takes neither temperature nor top_p."""
    if _REASONS_ONLY_WITH_AN_EFFORT.match(name):
        return effort is not None
    return bool(_REASONS.match(name))


def may_reason(name: str) -> bool:
    """Return False only for a model that is known never to reason."""
    return not _NEVER_REASONS.match(name)
