"""A `holodeck test` that an admin starts from the dashboard, one at a time."""

import os
import re
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from holodeck.errors import ConfigError
from holodeck.server.auth.roles import Visitor
from holodeck.usercode.supervisor import INTERRUPT, OWN_GROUP

_TAIL_BYTES = 6000


class RunLauncher:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._child: subprocess.Popen[bytes] | None = None
        self._log: Path | None = None
        self.arguments: Sequence[str] = ()

    @property
    def is_running(self) -> bool:
        return self._child is not None and self._child.poll() is None

    @property
    def exit_code(self) -> int | None:
        return self._child.poll() if self._child else None

    def start(self, visitor: Visitor, project: Path, arguments: Sequence[str]) -> None:
        visitor.require("admin", "start a run")
        with self._lock:
            if self.is_running:
                raise ConfigError("A run that was started here is still going.")
            self.close()
            self.arguments = arguments
            # The dashboard's own variables hold its login key.
            env = {name: value for name, value in os.environ.items() if not name.startswith("HOLODECK_DASHBOARD_")}
            env |= {"HOLODECK_USER": visitor.name, "HOLODECK_FREQUENT_PROGRESS": "1", "PYTHONIOENCODING": "utf-8"}
            # A file, not a pipe: the run can finish and be saved even if the dashboard is killed.
            with tempfile.NamedTemporaryFile(prefix="holodeck-", suffix=".log", delete=False) as log:
                self._log = Path(log.name)
                command = [sys.executable, "-P", "-m", "holodeck", *arguments]
                self._child = subprocess.Popen(
                    command,
                    cwd=project,
                    env=env,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    creationflags=OWN_GROUP,
                )

    def stop(self, visitor: Visitor) -> None:
        visitor.require("admin", "stop a run")
        self._interrupt()

    def _interrupt(self) -> None:
        """It saves what is done."""
        if self._child and self.is_running:
            self._child.send_signal(INTERRUPT)

    def progress(self) -> tuple[float, str]:
        """The share that is done, and the end of what it has printed."""
        if not self._log:
            return 0, ""
        with self._log.open("rb") as log:
            log.seek(max(0, self._log.stat().st_size - _TAIL_BYTES))
            lines = log.read().decode(errors="replace").splitlines()
        counts = [re.match(r"([\d,]+)/([\d,]+)  ", line) for line in lines]
        done, total = next(([int(n.replace(",", "")) for n in c.groups()] for c in reversed(counts) if c), (0, 1))
        kept = [line for index, line in enumerate(lines) if not counts[index] or index == len(lines) - 1]
        return min(1, done / (total or 1)), "\n".join(kept)

    def close(self) -> None:
        self._interrupt()
        if self._log:
            with suppress(OSError):  # Windows keeps a file that is still being written.
                self._log.unlink()
        self._log = None
