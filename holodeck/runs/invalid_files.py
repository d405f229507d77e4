"""Why a stored JSON file, such as a run or a review, failed validation."""

from pydantic import ValidationError

MERGE_CONFLICT = "it holds merge conflict marks"


def why_invalid(error: ValidationError, content: bytes, mismatch: str, depth: int | None = None) -> str:
    """Return the reason as a clause for a message.

    `mismatch` is what to say of JSON in the wrong shape. The first wrong key's path follows it, up to `depth` parts.
    """
    first = error.errors(include_input=False)[0]
    if first["loc"] == ("schema_version",) and first["type"] == "less_than_equal":
        return "a newer HoloDeck wrote it; upgrade to open it"
    if first["type"] != "json_invalid":
        place = ".".join(map(str, first["loc"][:depth])) or "top level"
        return f"{mismatch} ({place}: {first['msg']})"
    if not content.strip():
        return "it is empty"
    if b"\n=======" in content:
        return MERGE_CONFLICT
    return f"it is cut off or is not JSON ({first['ctx']['error']})"
