"""The peers, and HoloDeck's core, each installed in a folder of its own. Nothing else here needs a network."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.viewers import write_inspect_logs

ROOT = Path(__file__).parent.parent
PROMPTFOO = "promptfoo@0.121.20"
LIBRARIES = ("pydantic-evals==2.85.0", "inspect-ai==0.3.299")
OLD = ("holodeck-ai[dashboard,openai-agents]==0.7.1", "exceptiongroup", "openai==2.41.0")
"""It does not start without the last two."""


@dataclass(frozen=True)
class Installs:
    """Each method returns an installation's folder, and first makes it if it is missing or out of date."""

    folder: Path

    def promptfoo(self) -> Path:
        def install(home: Path) -> None:
            node = self._program("node", "nodejs>=24", r"v(2[4-9]|[3-9]\d)\.")
            (home / "node").symlink_to(node)
            npm = ("env", f"PATH={node.parent}:{os.environ['PATH']}", "npm")
            # One of the scripts would download a browser.
            _run(*npm, "install", "--prefix", home, "--ignore-scripts", "--no-audit", "--no-fund", PROMPTFOO)

        return self._once("promptfoo", PROMPTFOO, install)

    def old(self) -> Path:
        def install(home: Path) -> None:
            _pip(self._program("python3.12", "python=3.12", r"Python 3\.12\."), home, *OLD)

        return self._once("holodeck-ai-0.7.1", " ".join(OLD), install)

    def libraries(self) -> Path:
        return self._once("libraries", " ".join(LIBRARIES), lambda home: _pip(sys.executable, home, *LIBRARIES))

    def inspect_logs(self, count: int) -> Path:
        home = self.libraries()
        return self._once(f"inspect-logs-{count}", LIBRARIES[1], lambda logs: write_inspect_logs(home, logs, count))

    def core(self) -> Path:
        needs = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["dependencies"]
        return self._once(
            "core", " ".join(needs), lambda home: _pip(sys.executable, home, "-c", ROOT / "constraints.txt", ROOT)
        )

    def _once(self, name: str, recipe: str, install: Callable[[Path], None]) -> Path:
        home = self.folder / name
        done = home / "installed.txt"
        if not done.exists() or done.read_text(encoding="utf-8") != recipe:
            print(f"Installing {name} into {home}.", file=sys.stderr)
            if home.exists():
                shutil.rmtree(home)
            home.mkdir(parents=True)
            install(home)
            done.write_text(recipe, encoding="utf-8")
        return home

    def _program(self, name: str, package: str, version: str) -> Path:
        """From PATH if it is there in that version, and else from conda-forge."""
        if found := shutil.which(name):
            said = subprocess.run([found, "--version"], capture_output=True, text=True).stdout
            if re.match(version, said):
                return Path(found)
        if not shutil.which("micromamba"):
            sys.exit(f"The peers need {package}. Put `{name}` or `micromamba` on PATH.")
        prefix = self.folder / name
        if not (prefix / "bin" / name).exists():
            _run("micromamba", "create", "--quiet", "--yes", "--prefix", prefix, "--channel", "conda-forge", package)
        return prefix / "bin" / name


def _pip(python: Path | str, home: Path, *what: object) -> None:
    _run(python, "-m", "venv", "--without-pip", home)
    _run(sys.executable, "-m", "pip", "--python", home, "install", "--quiet", "--no-compile", *what)


def _run(*command: object) -> None:
    if subprocess.run(list(map(str, command)), stdout=sys.stderr).returncode:
        sys.exit("Installing failed. With a network, run `python -m benchmarks install`.")


def megabytes(folder: Path) -> float:
    """Of its files, without bytecode or what links point to."""
    files = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink() and path.suffix != ".pyc")
    return sum(path.stat().st_size for path in files) / 1e6
