"""The real command, many times over: one process imports it once, and forks for each use.

A fork can be given a `moment`, at which it sends itself signals. A moment is a number of steps, and a step is the
start or the end of a call that changes a file or a signal's handler. So a moment is the same on a busy machine, and
the narrow ones, such as between creating a file and filling it, are as likely as the wide ones.
"""

import ctypes
import json
import os
import signal
import subprocess
import sys
import threading
import traceback
from dataclasses import dataclass
from pathlib import Path

from tests.support.project import Done
from tests.support.warm_start import become_the_command, preload

STEPS = {"open", "write", "writelines", "flush", "fsync", "sendfile", "truncate", "flock", "signal", "poll"}
STEPS |= {"replace", "rename", "unlink", "mkdir", "rmdir"}
PRELOADED = ["cli.main", "cli.running", "agent.targets.python", "agent.targets.http", "agent.tools.mcp_server"]
PRELOADED += ["reports.junit", "reports.spreadsheet", "reports.markdown", "reports.html.report", "runner.rescore"]


@dataclass
class Fork:
    pid: int
    log: Path

    @property
    def steps(self):
        """How many it took, if it had a moment and was not killed."""
        return int(self.log.with_suffix(".steps").read_text(encoding="utf-8"))

    @property
    def met_its_moment(self):
        return self.log.with_suffix(".met").exists()


class Forks:
    def __init__(self, folder):
        self._folder, self._count = folder, 0
        command, root = [sys.executable, "-m", __name__], Path(__file__).parents[2]
        self._parent = subprocess.Popen(command, cwd=root, stdin=-1, stdout=-1, encoding="utf-8", bufsize=1)

    def close(self):
        self._parent.communicate(timeout=30)

    def _ask(self, **order):
        print(json.dumps(order), file=self._parent.stdin)
        return int(self._parent.stdout.readline())

    def start(self, project, *args, env=None, moment=None, signals=(), unprivileged=False):
        """`signals` are pairs of seconds after the moment, and number. `unprivileged` makes root heed permissions."""
        self._count += 1
        log = self._folder / str(self._count)
        how = {"moment": moment, "signals": list(signals), "unprivileged": unprivileged}
        env, args = {**os.environ, **(env or {})}, list(map(str, args))
        return Fork(self._ask(cwd=str(project.folder), args=args, env=env, log=str(log), **how), log)

    def finish(self, fork):
        code = self._ask(wait=fork.pid)
        out, err = (fork.log.with_suffix(name).read_text(encoding="utf-8") for name in (".out", ".err"))
        assert "Traceback" not in out + err, out + err
        return Done(code, out, err)

    def run(self, project, *args, **options):
        return self.finish(self.start(project, *args, **options))


def _serve():
    preload(["openai", *(f"holodeck.{name}" for name in PRELOADED)])
    for line in sys.stdin:
        if "wait" in (order := json.loads(line)):
            reply = os.waitstatus_to_exitcode(os.waitpid(order["wait"], 0)[1])
        elif not (reply := os.fork()):
            code = 1
            try:
                code = _be_the_command(**order)
            except BaseException:
                traceback.print_exc()
            finally:
                sys.stdout.flush()
                os._exit(code)
        print(reply, flush=True)


def _be_the_command(cwd, args, env, log, moment, signals, unprivileged):
    import faulthandler

    from holodeck.cli.main import main

    become_the_command(["holodeck", *args], cwd, env, f"{log}.out", f"{log}.err")
    faulthandler.dump_traceback_later(90, exit=True)
    if unprivileged and os.geteuid() == 0:  # Linux's capset, version 3, with no capability at all.
        assert ctypes.CDLL(None).capset((ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()) == 0
    steps, is_over = 0, threading.Event()

    def send(number):
        if not is_over.is_set():
            Path(f"{log}.met").touch()
            os.kill(os.getpid(), number)

    def count(frame, event, function):
        nonlocal steps
        is_step = event in ("c_call", "c_return") and function.__name__ in STEPS
        if is_step and not isinstance(function.__self__, str | bytes) and (steps := steps + 1) == moment:
            for seconds, number in sorted(signals, reverse=True):
                threading.Timer(seconds, send, [number]).start() if seconds else send(number)

    sys.setprofile(None if moment is None else count)
    code = None
    try:
        try:
            main(prog_name="holodeck")
        except SystemExit as ending:
            code = ending.code
        is_over.set()
        sys.setprofile(None)
        signal.signal(signal.SIGINT, lambda *_: None)
    except KeyboardInterrupt:
        if code is None:  # Otherwise it came as the command ended, and has met only these lines.
            raise
    Path(f"{log}.steps").write_text(str(steps), encoding="utf-8")
    return code


if __name__ == "__main__":
    _serve()
