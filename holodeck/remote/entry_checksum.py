"""What ties an entry of the catalog to its run, so that a wrong entry can neither hide a baseline nor stand for one.

It is part of the run's key, and so must stay the same for a run in later versions: a run whose entry no longer matches
is downloaded by every gate. A new field of RunEntry that older runs leave at its default does not change it.
"""

from functools import lru_cache

from holodeck.remote.local_runs import checksum
from holodeck.runs.entry import RunEntry, entry_adapter

_LEFT_OUT = {"id", "tally", "roster_json", "setup_json", "attempts_json", "causes_json", "read_whole"}
"""The roster and the tally's counts are added apart. No gate takes the rest from the catalog."""
_roster_checksum = lru_cache(256)(checksum)


def entry_checksum(entry: RunEntry) -> str:
    """Return a hash of all that a baseline is chosen by, and that a gate reads from the runs before it."""
    tally = entry.tally
    counts = (tally.passed, tally.failed, tally.broken, tally.unchecked, tally.cached)
    head = entry_adapter().dump_json(entry, exclude=_LEFT_OUT, exclude_defaults=True)
    return checksum(head + f"{counts}{_roster_checksum(entry.roster_json)}".encode())
