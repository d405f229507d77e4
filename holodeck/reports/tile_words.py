"""What a tile covers and leaves out, in words."""

from holodeck.reports import formatting
from holodeck.tiles.scope import Data

_NOUNS = {"sections": "section", "tags": "tag", "tests": "case"}
_MOST_NAMES = 3


def coverage(covers: Data) -> list[str]:
    """Return a phrase for each way in which a tile, or a selection of attempts, is narrowed."""
    phrases = [
        formatting.one_line(f"{name.removeprefix('info.')}={value}", 80)
        for name, value in covers.get("settings", {}).items()
    ]
    for field, noun in _NOUNS.items():
        names = covers.get(field)
        if names:
            label = noun if len(names) == 1 else field.replace("tests", "cases")
            phrases.append(with_noun(label, formatting.names(names, _MOST_NAMES)))
    if covers.get("runs"):
        phrases.append(last_runs(covers["runs"]))
    if covers.get("tries"):
        phrases.append("with retried calls")
    if covers.get("retests_left_out"):
        phrases.append(f"without {formatting.count(covers['retests_left_out'], 'retest')}")
    return phrases


def with_noun(noun: str, name: str) -> str:
    """Put a word such as "case" before a name, unless the name begins with it."""
    if name.casefold().startswith(f"{noun} "):
        return name
    return f"{noun} {name}"


def last_runs(count: int) -> str:
    """Name the newest runs by their number."""
    if count == 1:
        return "latest run"
    return f"last {count:,} runs"


def with_broken(text: str, figure: Data) -> str:
    """Add to a figure's text how many attempts it leaves out because they broke."""
    if figure.get("broken"):
        return f"{text} ({figure['broken']:,} broke)"
    return text
