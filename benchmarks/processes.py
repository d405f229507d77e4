"""Start a program, and watch the time and memory of it and its children."""

import itertools
import os
import re
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from benchmarks.harness import require
from tests.support.project import HOLODECK, free_port, wait_until

_SAMPLE_S = 0.025


class Program:
    """Leaving the `with` block ends it, and all that it started."""

    def __init__(self, command: Sequence[object], folder: Path, env: Mapping[str, str] | None = None) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._over = threading.Event()
        self.output, self.seconds, self.megabytes = "", 0.0, 0.0
        """`megabytes` is the peak of the resident memory of the whole tree."""
        self.started = time.perf_counter()
        streams = {"stdin": subprocess.DEVNULL, "stdout": self._log, "stderr": self._log}
        self.process = subprocess.Popen(list(map(str, command)), cwd=folder, env=env, **streams)
        self._root = psutil.Process(self.process.pid)
        threading.Thread(target=self._sample, daemon=True).start()

    def __enter__(self) -> "Program":
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        for process in self._family():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()
        self.output = self.read()
        self._log.close()

    def read(self) -> str:
        return os.pread(self._log.fileno(), 2**30, 0).decode(errors="replace")

    def cpu_seconds(self) -> float:
        return sum(sum(process.cpu_times()[:2]) for process in self._family())

    def _family(self) -> list[psutil.Process]:
        with suppress(psutil.NoSuchProcess):
            return [self._root, *self._root.children(recursive=True)]
        return []

    def _sample(self) -> None:
        for tick in itertools.count():
            if self._over.wait(_SAMPLE_S):
                return
            if tick % 10 == 0:  # Finding children reads all of /proc.
                family = self._family()
            total = 0
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    total += process.memory_info().rss
            self.megabytes = max(self.megabytes, total / 1e6)


def finish(
    command: Sequence[object], folder: Path, env: Mapping[str, str] | None = None, code: int | None = 0
) -> Program:
    """With `code` None, any exit code will do."""
    with Program(command, folder, env) as program:
        ended = program.process.wait()
        program.seconds = time.perf_counter() - program.started
    require(
        code in (None, ended) and "Traceback" not in program.output,
        f"{command} exited {ended}.\n{program.output[-2000:]}",
    )
    return program


def holodeck(*args: object, folder: Path, code: int = 0) -> Program:
    return finish([HOLODECK, *args], folder, code=code)


@contextmanager
def listening(command: Sequence[object], folder: Path, port: int, env: Mapping[str, str] | None) -> Iterator[Program]:
    """A server, as soon as its port is open."""

    def is_open() -> bool:
        require(server.process.poll() is None, f"{command} stopped.\n{server.read()[-2000:]}")
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with Program(command, folder, env) as server:
        wait_until(is_open, 300)
        yield server


@contextmanager
def dashboard(
    folder: Path, *args: str, binary: Path | str = HOLODECK, env: Mapping[str, str] | None = None
) -> Iterator[tuple[Program, str]]:
    """The server and its address, as soon as its port is open."""
    port = free_port()
    with listening([binary, "test", "view", "--no-browser", "--port", port, *args], folder, port, env) as server:
        yield server, f"http://127.0.0.1:{port}"
    require("Traceback" not in server.output, f"the dashboard had an error.\n{server.output[-2000:]}")


def viewer_link(server: Program, url: str) -> str:
    """HoloDeck's address with its viewer key, as soon as that is printed."""
    wait_until(lambda: "Send the team link" in server.read(), 300)
    key = re.findall(r"[?&]key=(\w+)", server.read())[0]
    return f"{url}/?key={key}"
