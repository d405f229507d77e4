"""The journal of a run in progress, so that a finished attempt outlives the process.

It is JSON Lines: the run without results, then each result as it finishes. Saving the run removes it.
"""

import logging
import secrets
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from pydantic import BaseModel

from holodeck.runs.store import slugify

log = logging.getLogger(__name__)


class Journal:
    """A journal that cannot be written is given up, and the run goes on in memory."""

    def __init__(self, project: Path, agent_name: str) -> None:
        folder = project / ".holodeck" / slugify(agent_name) / "journal"
        self.path = folder / f"{datetime.now(UTC):%Y-%m-%dT%H-%M-%S}-{secrets.token_hex(4)}.jsonl"
        self._file: BinaryIO | None = None
        try:
            folder.mkdir(parents=True, exist_ok=True)
            (folder / ".gitignore").write_text("*\n", encoding="utf-8")
            self._file = self.path.open("xb")
        except OSError as error:
            log.debug("No journal for this run: %s", error)

    def add(self, record: BaseModel) -> None:
        if self._file:
            try:
                self._file.write(record.model_dump_json().encode() + b"\n")
                self._file.flush()
            except OSError as error:
                log.debug("The journal stops here: %s", error)
                self.close()

    def close(self) -> None:
        file, self._file = self._file, None
        if file:
            with suppress(OSError):
                file.close()

    def remove(self) -> None:
        self.close()
        with suppress(OSError):
            self.path.unlink()
