"""Following a store, for the dashboard."""

from __future__ import annotations

import logging
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from holodeck.api.project import Project
from holodeck.api.shared_history import open_store
from holodeck.api.store_status import write_status
from holodeck.errors import ConfigError
from holodeck.remote.address import Address

if TYPE_CHECKING:
    from holodeck.remote.team_store import TeamStore

log = logging.getLogger(__name__)

_POLL_EVERY_S = 5
_PULL_EVERY_S = 60
_FIRST_RUNS = 32
_FIRST_PULL_S = 0.25
_MOST_PROBLEMS = 5


class Follower:
    """Keeps a results folder up with its store. It only ever pulls, and says each problem once."""

    def __init__(self, project: Project, address: Address) -> None:
        self._project = project
        self._address = address
        self._store: TeamStore | None = None
        self._pushes: list[str] | None = None
        """As they were before the last pull that finished."""
        self._pulled_at = 0.0
        self._said: set[str] = set()
        self._is_down = False

    def follow(self) -> None:
        """Never return."""
        self.begin()
        while True:
            time.sleep(_POLL_EVERY_S)
            while not self.step():
                pass

    def begin(self) -> None:
        """Pull the runs for the first page. On a new machine the rest wait, or they would slow the server."""
        with suppress(ConfigError):  # A step says what is wrong.
            self._store = open_store(self._project, self._address)
            if self._store.pull_newest(_FIRST_RUNS) == _FIRST_RUNS:
                return
        self.step(_FIRST_PULL_S)

    def step(self, seconds: float = _POLL_EVERY_S) -> bool:
        """Pull for a few seconds, if there may be something new. Return False if there is more to pull at once."""
        try:
            is_finished = self._pull(seconds)
        except ConfigError as error:
            if not self._is_down:
                log.warning("%s Until it works, the dashboard shows the runs on this machine.", error)
            self._is_down = True
            write_status(self._project, "down")
            self._pushes = None
            self._store = None  # Its credentials may have run out.
            return True
        if self._is_down:
            log.info("The store %s works again.", self._address)
        self._is_down = False
        return is_finished

    def _pull(self, seconds: float) -> bool:
        store = self._store = self._store or open_store(self._project, self._address)
        pushes = store.latest_pushes()
        # A review, or the run of a push that was killed, shows only in the whole listing.
        if pushes == self._pushes and time.monotonic() < self._pulled_at + _PULL_EVERY_S:
            return True
        transfer = store.pull(seconds)  # So that a new run never waits behind thousands of old ones.
        for problem in sorted(set(transfer.problems) - self._said)[:_MOST_PROBLEMS]:
            log.warning("%s", problem)
        self._said.update(transfer.problems)
        self._pushes = pushes if transfer.is_finished else None
        self._pulled_at = time.monotonic()
        if not transfer.is_finished:
            write_status(self._project, "loading")
        else:
            write_status(self._project, "damaged" if transfer.problems else None)
        return transfer.is_finished
