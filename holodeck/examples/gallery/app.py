"""A toy router of help requests, which records one of everything."""

import random
import struct
import zlib

from holodeck import h

TEAMS = {
    "billing": ["refund", "invoice", "charge"],
    "shipping": ["parcel", "delivery", "track"],
    "account": ["password", "email", "lock"],
}


def route(request: str, model: str, params: dict[str, str]) -> str:
    words = request.lower().split()[: 1 if model == "first-word" else None]
    votes = {
        team: sum(word.startswith(cue) if model == "stems" else word == cue for word in words for cue in cues)
        for team, cues in TEAMS.items()
    }
    team = max(votes, key=lambda name: votes[name])
    if not votes[team]:
        team = random.choice(list(TEAMS)) if params["guessing"] == "on" else "nobody"
        h.flag("no cue", kind="finding", message="No word of the request is known.")
    h.metric("Words read", len(words), unit="words")
    h.text("Reasoning", f"Read: {' '.join(words)}\nVotes: {votes}\nChose: {team}")
    h.file("votes.csv", "".join(f"{name},{count}\n" for name, count in votes.items()).encode())
    h.shot("Votes", bar_picture(list(votes.values())))
    h.info("rules", f"{sum(map(len, TEAMS.values()))} cues")
    return team


def bar_picture(counts: list[int]) -> bytes:
    """A PNG with a bar for each count."""

    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    blue, grey = bytes([47, 126, 216]), bytes([226, 232, 240])
    widths = [width for count in counts for width in [0] * 8 + [min(240, 10 + 150 * count)] * 22] + [0] * 8
    rows = b"".join(b"\0" + blue * width + grey * (240 - width) for width in widths)
    header = struct.pack(">IIBBBBB", 240, len(widths), 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
