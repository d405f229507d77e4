"""A `holodeck test` that an admin starts from the dashboard, one at a time."""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

from holodeck.errors import ConfigError
from holodeck.reports.progress_file import PROGRESS_FILE_VARIABLE, CommandProgress
from holodeck.server.auth.roles import Visitor
from holodeck.usercode.supervisor import INTERRUPT, OWN_GROUP

_TAIL_BYTES = 6000
_OUTPUT_FILE = "output.log"
_PROGRESS_FILE = "progress.json"


@dataclass(frozen=True)
class Launch:
    """A command that was started from the dashboard, at one moment."""

    started_by: str
    started_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    id: str = field(default_factory=lambda: uuid4().hex)
    progress: CommandProgress = field(default_factory=CommandProgress)
    is_stopping: bool = False
    exit_code: int | None = None
    """None while it is going."""


class RunLauncher:
    """Starts one agent's run as a child process, and reports on it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._child: subprocess.Popen[bytes] | None = None
        self._scratch: Path | None = None
        self._launch: Launch | None = None

    @property
    def is_running(self) -> bool:
        """Whether a run was started here and has not ended."""
        return self._child is not None and self._child.poll() is None

    def start(self, visitor: Visitor, project: Path, arguments: Sequence[str]) -> None:
        """Start `holodeck` with these arguments, in the project's folder and in the visitor's name."""
        visitor.require("admin", "start a run")
        with self._lock:
            if self.is_running:
                raise ConfigError("A run that was started here is still in progress.")
            self.close()
            scratch = Path(tempfile.mkdtemp(prefix="holodeck-"))
            # The dashboard's own variables hold its login key.
            env = {name: value for name, value in os.environ.items() if not name.startswith("HOLODECK_DASHBOARD_")}
            if not visitor.is_owner:  # The owner's run has the same name as one from their terminal.
                env["HOLODECK_USER"] = visitor.name
            env["PYTHONIOENCODING"] = "utf-8"
            env[PROGRESS_FILE_VARIABLE] = str(scratch / _PROGRESS_FILE)
            # A file, not a pipe: the run can finish and be saved even if the dashboard is killed.
            with (scratch / _OUTPUT_FILE).open("wb") as log:
                self._scratch = scratch
                self._child = subprocess.Popen(
                    [sys.executable, "-P", "-m", "holodeck", *arguments],
                    cwd=project,
                    env=env,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    creationflags=OWN_GROUP,
                )
            self._launch = Launch(visitor.name)

    def stop(self, visitor: Visitor) -> None:
        """Interrupt the run, which then saves what is done."""
        visitor.require("admin", "stop a run")
        with self._lock:
            if self._launch and not self._launch.is_stopping:  # A second interruption would not wait for the save.
                self._launch = replace(self._launch, is_stopping=True)
                self._interrupt()

    def _interrupt(self) -> None:
        if self._child and self.is_running:
            self._child.send_signal(INTERRUPT)

    def latest(self) -> Launch | None:
        """Return the last command that was started here, as it stands now."""
        with self._lock:
            if not (self._launch and self._child and self._scratch):
                return None
            exit_code = self._child.poll()  # First, so that the progress of one that has ended is its last.
            progress = CommandProgress.read(self._scratch / _PROGRESS_FILE)
            return replace(self._launch, progress=progress, exit_code=exit_code)

    def output(self) -> str:
        """Return the end of what the run has printed."""
        if not self._scratch:
            return ""
        try:
            with (self._scratch / _OUTPUT_FILE).open("rb") as log:
                size = log.seek(0, os.SEEK_END)
                log.seek(max(0, size - _TAIL_BYTES))
                return "\n".join(log.read().decode(errors="replace").splitlines())
        except FileNotFoundError:  # Another run is just being started.
            return ""

    def close(self) -> None:
        """Interrupt the run, and delete its output."""
        self._interrupt()
        if self._scratch:
            shutil.rmtree(self._scratch, ignore_errors=True)  # Windows keeps a file that is still being written.
        self._scratch = None
