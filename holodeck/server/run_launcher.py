"""A `holodeck test` that an admin starts from the dashboard, one at a time."""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path

from holodeck.errors import ConfigError
from holodeck.reports.progress import PROGRESS_FILE_VARIABLE, ProgressRecord
from holodeck.server.auth.roles import Visitor
from holodeck.usercode.supervisor import INTERRUPT, OWN_GROUP

_TAIL_BYTES = 6000
_OUTPUT_FILE = "output.log"
_PROGRESS_FILE = "progress.json"


class RunLauncher:
    """Starts one agent's run as a child process, and reports on it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._child: subprocess.Popen[bytes] | None = None
        self._scratch: Path | None = None
        self.arguments: Sequence[str] = ()

    @property
    def is_running(self) -> bool:
        """Whether a run was started here and has not ended."""
        return self._child is not None and self._child.poll() is None

    @property
    def exit_code(self) -> int | None:
        """The last run's exit code. None before it has ended."""
        if not self._child:
            return None
        return self._child.poll()

    def start(self, visitor: Visitor, project: Path, arguments: Sequence[str]) -> None:
        """Start `holodeck` with these arguments, in the project's folder and in the visitor's name."""
        visitor.require("admin", "start a run")
        with self._lock:
            if self.is_running:
                raise ConfigError("A run that was started here is still going.")
            self.close()
            self.arguments = arguments
            scratch = Path(tempfile.mkdtemp(prefix="holodeck-"))
            # The dashboard's own variables hold its login key.
            env = {name: value for name, value in os.environ.items() if not name.startswith("HOLODECK_DASHBOARD_")}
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

    def stop(self, visitor: Visitor) -> None:
        """Interrupt the run, which then saves what is done."""
        visitor.require("admin", "stop a run")
        self._interrupt()

    def _interrupt(self) -> None:
        if self._child and self.is_running:
            self._child.send_signal(INTERRUPT)

    def progress(self) -> ProgressRecord:
        """Return how far the run has come."""
        if not self._scratch:
            return ProgressRecord()
        return ProgressRecord.read(self._scratch / _PROGRESS_FILE)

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
