"""The real command without the second that it spends on imports: one process makes them, and forks for each use.

A fork runs the installed script's entry point and ends as any process does, with its threads and exit handlers.
"""

import gc
import importlib
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

PRELOADED = ["openai", "openai.resources", "aiohttp", "holodeck.cli.main", "holodeck.cli.running"]
PRELOADED += ["holodeck.api.project", "holodeck.api.session", "holodeck.agent.targets.python"]
READ_AT_START = ("PYTHON", "PYDANTIC", "LC_", "LANG", "TZ", "SSL_", "AIOHTTP", "OPENAI_LOG")
"""The variables that Python and these modules read only once."""
TIMEOUT_S = 120


class WarmStart:
    def __init__(self, script):
        self._script = script
        self._env = dict(os.environ)
        self._lock = threading.Lock()
        self._parent = None
        self._used = set()

    def run(self, args, cwd, env):
        """Return the exit code, output and errors, or None if this use needs a process of its own."""
        if self._is_first_use(args) or _read_at_start(env) != _read_at_start(self._env):
            return None
        if not self._lock.acquire(blocking=False):
            return None
        try:
            with tempfile.TemporaryDirectory() as folder:
                order = {"argv": [self._script, *map(str, args)], "cwd": str(cwd), "env": env, "folder": folder}
                code = self._ask(order)
                return code, *(Path(folder, name).read_text(encoding="utf-8") for name in ("out", "err"))
        finally:
            self._lock.release()

    def _is_first_use(self, args):
        """Each command starts cold once, since modules that are loaded already would hide a circular import."""
        command = tuple(word for word in map(str, args[:2]) if re.fullmatch(r"[a-z][a-z-]*", word))
        is_first = command not in self._used
        self._used.add(command)
        return is_first

    def _ask(self, order):
        if not self._parent:
            command = [sys.executable, "-P", __file__]
            self._parent = subprocess.Popen(
                command, cwd="/", env=self._env, stdin=-1, stdout=-1, encoding="utf-8", bufsize=1
            )
        print(json.dumps(order), file=self._parent.stdin)
        return int(self._parent.stdout.readline())


def _read_at_start(env):
    return {name: value for name, value in env.items() if name.startswith(READ_AT_START)}


def preload(modules):
    from pydantic import BaseModel

    for name in modules:
        importlib.import_module(name)
    models = [BaseModel]
    for model in models:
        models += model.__subclasses__()
        if model.__module__.startswith("holodeck."):
            model.model_rebuild()
    gc.freeze()


def _fork_for_each_order():
    """Return in each fork, with its order. The parent ends when the tests do."""
    for line in sys.stdin:
        pid = os.fork()
        if not pid:
            return json.loads(line)
        signal.signal(signal.SIGALRM, lambda *_, pid=pid: os.kill(pid, signal.SIGKILL))
        signal.alarm(TIMEOUT_S)
        status = os.waitpid(pid, 0)[1]
        signal.alarm(0)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        print(os.waitstatus_to_exitcode(status), flush=True)
    sys.exit()


def become_the_command(argv, cwd, env, out, err):
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for descriptor, file in ((1, out), (2, err)):
        os.dup2(os.open(file, os.O_WRONLY | os.O_CREAT | os.O_APPEND), descriptor)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    sys.argv = argv


def _serve():
    preload(PRELOADED)
    order = _fork_for_each_order()
    folder = order.pop("folder")
    become_the_command(**order, out=f"{folder}/out", err=f"{folder}/err")

    from holodeck.cli.main import main

    sys.exit(main(prog_name="holodeck"))


if __name__ == "__main__":
    _serve()
