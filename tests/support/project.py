"""A user's project folder, and the real command run in it."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from http.client import HTTPConnection
from pathlib import Path
from textwrap import dedent
from urllib.parse import parse_qs, urlsplit

import yaml

from tests.support.warm_start import WarmStart

WITHOUT_PLUGINS = {
    "PYDANTIC_DISABLE_PLUGINS": "logfire-plugin",
    "PYTEST_ADDOPTS": "-p no:logfire -p no:pytest_logfire -p no:langsmith_plugin",
}
HOLODECK = shutil.which("holodeck", path=Path(sys.executable).parent)
COMPAT = Path(__file__).parent.parent / "compat"

STEERED = """
import itertools, json, pathlib
turns = [itertools.cycle(pattern) for pattern in json.loads(pathlib.Path(__file__).with_name(".steering.json").read_text())]
def answer(message, prompt):
    return {"p": "the answer is yes", "f": "the answer is no", "b": None}[next(turns[int(message)])]
"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


def case(name, text, truth=None, **more):
    return {"name": name, "input": text, **({} if truth is None else {"ground_truth": truth}), **more}


@dataclass
class Done:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def checked(done):
    assert "Traceback" not in f"{done.out}{done.err}", f"{done.out}{done.err}"
    return done


@cache
def warm_start():
    return WarmStart(HOLODECK)


@dataclass
class Served:
    process: subprocess.Popen
    port: int
    log: Path

    def link(self, kind):
        return re.search(rf"{kind} link: +(\S+)", self.log.read_text(encoding="utf-8"))[1]

    @property
    def url(self):
        return f"http://localhost:{self.port}"

    @property
    def key(self):
        return parse_qs(urlsplit(self.link("Team")).query)["key"][0]

    @cached_property
    def cookie(self):
        """The name and value that the team link leaves in a browser."""
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=30)) as connection:
            connection.request("GET", f"/favicon.png?key={self.key}")
            name, _, value = connection.getresponse().headers["set-cookie"].partition(";")[0].partition("=")
        return name, value


SERVED = {}
"""The dashboards that are running, by port."""


@dataclass
class Project:
    folder: Path
    model_url: str = "http://127.0.0.1:9/v1"
    launcher: Sequence[str] = ()
    """What goes before the command, to run it on another host."""

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else dedent(content).lstrip("\n").encode())
        return path

    def agent(self, *cases, metrics=({"metric": "equality"},), model=None, **more):
        agent = {
            "name": "helper",
            "model": {"provider": "openai_compatible", "name": "small", "endpoint": self.model_url, **(model or {})},
            "instructions": {"inline": "Help."},
            **({"evaluations": {"metrics": list(metrics)}} if metrics else {}),
            **({"test_cases": list(cases)} if cases else {}),
            **more,
        }
        return self.write("agent.yaml", yaml.safe_dump(agent, sort_keys=False, allow_unicode=True).encode())

    def function_tool(self, name, source, **more):
        self.write(f"{name}_tool.py", source)
        return {
            "name": name,
            "type": "function",
            "description": "A tool.",
            "file": f"{name}_tool.py",
            "function": name,
            **more,
        }

    def steered(self, patterns, *, version="v1", cases=None, **more):
        """An agent whose case `cN` follows the Nth pattern, a letter a call: p passes, f fails, b breaks.

        The patterns are in a hidden file, so that a change in them is no change of setup.
        """
        self.write(".steering.json", json.dumps(patterns if isinstance(patterns, list) else list(patterns)))
        self.write("prompt.md", f"---\nversion: {version}\n---\nBe brief.\nThis is {version}.")
        self.write("app.py", STEERED)
        made = cases or [case(f"c{n}", str(n), "the answer is yes") for n in range(len(patterns))]
        agent = {"name": "helper", "target": {"python": "app.py:answer"}, "instructions": {"file": "prompt.md"}}
        agent |= {"evaluations": {"metrics": [{"metric": "equality"}]}, "test_cases": made, **more}
        self.write("agent.yaml", yaml.safe_dump(agent))

    def copy_compat(self, name, *, with_runs=False):
        shutil.copytree(COMPAT / "agents" / name, self.folder, dirs_exist_ok=True)
        if with_runs:
            shutil.copytree(COMPAT / "runs" / name, self.folder / "results" / name)

    def start(self, *args, env=None, **options):
        options = {"cwd": self.folder, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        command = [*self.launcher, HOLODECK, *map(str, args)]
        return subprocess.Popen(
            command, env=os.environ | (env or {}), stdin=subprocess.DEVNULL, encoding="utf-8", **options
        )

    def finish(self, process, timeout=120):
        try:
            out, err = process.communicate(timeout=timeout)
        finally:
            process.kill()
        return checked(Done(process.returncode, out, err))

    def run(self, *args, env=None, **options):
        if not (options or self.launcher):
            ended = warm_start().run(args, self.folder, os.environ | (env or {}))
            if ended:
                return checked(Done(*ended))
        return self.finish(self.start(*args, env=env, **options))

    @property
    def results(self):
        return self.folder / "results" / "helper"

    def run_files(self):
        return sorted(self.folder.glob("results/*/*.json"))

    def last_run(self):
        return json.loads(self.run_files()[-1].read_bytes())

    def last_results(self):
        return {result["case_id"]: result for result in self.last_run()["report"]["results"]}

    def outcomes(self):
        return {name: result["outcome"] for name, result in self.last_results().items()}

    @contextmanager
    def serve(self, *args, command=("test", "view"), port=None, seconds=30, env=None, may_raise=False):
        port = port or free_port()
        log = self.folder.parent / f"server-{port}.log"
        with log.open("wb") as output:
            options = {"stdout": output, "stderr": output, "env": env}
            process = self.start(*command, "--port", port, "--no-browser", *args, **options)
        try:
            wait_until(lambda: "Team link" in log.read_text(encoding="utf-8") or process.poll() is not None, seconds)
            assert process.poll() is None, log.read_text(encoding="utf-8")
            SERVED[port] = Served(process, port, log)
            yield SERVED[port]
        finally:
            SERVED.pop(port, None)
            process.send_signal(signal.SIGINT)
            process.wait(15)
        assert may_raise or "Traceback" not in log.read_text(encoding="utf-8"), log.read_text(encoding="utf-8")
