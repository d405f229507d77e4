"""A page's `console` blocks, followed word for word in an empty folder."""

import os
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from tests.support.manual import assert_shows, every_block
from tests.support.project import Done, Project, checked


def is_session(block):
    return block.language == "console" and block.text.startswith("$ ")


def steps(block):
    """Each command, with the output that the page shows for it."""
    for step in re.split(r"(?m)^\$ ", block.text.replace("\\\n", " "))[1:]:
        command, _, shown = step.partition("\n")
        yield command, shown


class Session(ExitStack):
    """A dashboard that a command starts is `served` until the session is closed."""

    def __init__(self, project):
        super().__init__()
        self.project = project
        self.served = None
        self._code = 0
        self._env = {
            "OPENAI_BASE_URL": project.model_url,
            "OPENAI_API_KEY": "a-key-for-the-scripted-model",
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        }

    def follow(self, page):
        for block in every_block(page):
            if block.title and block.language == "diff":
                self._patch(block)
            elif block.title:
                self.project.write(block.title, block.text.encode())
            elif is_session(block):
                for command, shown in steps(block):
                    self._check(command, shown)

    def _patch(self, block):
        lines = block.text.splitlines()
        old = "".join(f"{line[1:]}\n" for line in lines if not line.startswith("+"))
        new = "".join(f"{line[1:]}\n" for line in lines if not line.startswith("-"))
        text = (self.project.folder / block.title).read_text(encoding="utf-8")
        assert text.count(old) == 1, f"{block}: {block.title} has these lines {text.count(old)} times:\n{old}"
        self.project.write(block.title, text.replace(old, new).encode())

    def _check(self, command, shown):
        done = self.run(command)
        self._code = done.code
        assert done.code == 0 or shown, f"`{command}` exited {done.code}:\n{done.err}{done.out}"
        if shown:
            assert done.code in (0, 1) or shown.strip() != "...", f"`{command}` exited {done.code}:\n{done.err}"
            assert_shows(shown, done.err + done.out)

    def run(self, command):
        program, *args = shlex.split(command, comments=True)
        if program == "cd":
            self.project = Project(self.project.folder / args[0], self.project.model_url)
            return Done(0, "", "")
        if program == "export":
            self._env |= dict(arg.split("=", 1) for arg in args)
            return Done(0, "", "")
        if program == "holodeck" and (args[:2] == ["test", "view"] or args[0] == "demo"):
            self.served = self.enter_context(self.project.serve(command=args, env=self._env))
            return Done(0, self.served.log.read_text(encoding="utf-8"), "")
        if program == "holodeck" and not re.search(r"[|<>$*&;]", command):
            return self.project.run(*args, env=self._env)
        script = ["bash", "-o", "pipefail", "-c", f"(exit {self._code}); {command}"]
        ended = subprocess.run(
            script, cwd=self.project.folder, env=os.environ | self._env, capture_output=True, text=True, timeout=120
        )
        return checked(Done(ended.returncode, ended.stdout, ended.stderr))
