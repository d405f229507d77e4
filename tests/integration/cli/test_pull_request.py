"""The workflows that `holodeck init --ci` writes, with their shell steps run in real clones."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from holodeck.cli.init import init
from tests.conftest import unavailable
from tests.support.forge import BOT, GH, PERSON, TOKEN, forge
from tests.support.git import commit, git
from tests.support.project import HOLODECK, Project

MARK = "<!-- holodeck agent.yaml -->"


def initialised(folder, system, *more):
    done = CliRunner().invoke(init, [str(folder), "--ci", system, *more])
    assert done.exit_code == 0, done.exception
    return done.output


class Repository:
    """main passes every case. Each job gets a clean clone, and all share a folder as their store."""

    def __init__(self, folder, system, api):
        self.folder = folder
        self.system = system
        self.api = api
        self.origin = Project(folder / "origin")
        self.origin.steered("pppppppp")
        git(self.origin.folder, "init", "--initial-branch", "main")
        initialised(self.origin.folder, system)
        commit(self.origin.folder)
        (folder / "gh").write_text(GH)
        (folder / "gh").chmod(0o755)

    def push(self, outcomes, version):
        git(self.origin.folder, "checkout", "-B", "shorter")
        self.origin.steered(outcomes, version=version)
        commit(self.origin.folder)

    def job(self, *, is_pull_request=True, is_fork=False):
        """Return whether it passed."""
        head = git(self.origin.folder, "rev-parse", "HEAD")
        self.clone = self.folder / "clone"
        shutil.rmtree(self.clone, ignore_errors=True)
        git(self.folder, "clone", self.origin.folder, self.clone)
        git(self.clone, "checkout", "--detach", head)
        self.variables = {
            "PATH": f"{self.folder}:{Path(HOLODECK).parent}:{os.environ['PATH']}",
            "HOLODECK_STORE": str(self.folder / "store"),
            "HOLODECK_PUBLIC_URL": "https://evals.example/holodeck/",
        }
        return getattr(self, f"_{self.system}")(head, is_pull_request, is_fork)

    def _shell(self, script, **variables):
        command = ["bash", "-eo", "pipefail", "-c", script]
        done = subprocess.run(command, cwd=self.clone, env=os.environ | self.variables | variables, capture_output=True)
        print(done.stdout.decode(), done.stderr.decode())
        return done.returncode == 0

    def _github(self, head, is_pull_request, is_fork):
        job = yaml.safe_load((self.clone / ".github/workflows/holodeck.yml").read_text())["jobs"]["test"]
        steps = {step["name"]: step["run"] for step in job["steps"] if "name" in step}
        event = {"repository": {"default_branch": "main"}}
        github = {"ACTIONS": "true", "SHA": head, "REPOSITORY": "acme/desk", "SERVER_URL": "https://github.example"}
        github |= {"RUN_ID": "7", "EVENT_NAME": "push", "REF_NAME": "main"}
        github |= {"EVENT_PATH": str(self.folder / "event.json"), "STEP_SUMMARY": str(self.folder / "summary.md")}
        if is_pull_request:
            github |= {"EVENT_NAME": "pull_request", "REF_NAME": "12/merge", "HEAD_REF": "shorter", "BASE_REF": "main"}
        (self.folder / "event.json").write_text(json.dumps(event))
        self.variables |= {f"GITHUB_{name}": value for name, value in github.items()}
        self.variables |= {"AGENT": job["env"]["AGENT"], "BASELINE": "branch:main", "RUNNER_TEMP": str(self.folder)}
        if is_fork:
            return self._shell(steps["Refuse a fork"])
        if not is_pull_request:
            return self._shell(steps["Record the default branch"])
        passed = self._shell(steps["Gate"])
        given = {"GH_TOKEN": TOKEN, "FORGE": self.api, "NUMBER": "12", "COMMIT": head}
        assert self._shell(steps["Comment"], OUTCOME="success" if passed else "failure", **given)
        return passed

    def _gitlab(self, head, is_pull_request, is_fork):
        job = yaml.safe_load((self.clone / ".gitlab/holodeck.yml").read_text())["agent-tests"]
        gitlab = {"COMMIT_SHA": head, "DEFAULT_BRANCH": "main", "JOB_URL": "https://gitlab.example/jobs/7"}
        gitlab |= {"API_V4_URL": self.api, "PROJECT_ID": "6" if is_fork else "5"}
        if is_pull_request:
            request = {"IID": "12", "PROJECT_ID": "5", "SOURCE_BRANCH_NAME": "shorter"}
            gitlab |= {f"MERGE_REQUEST_{name}": value for name, value in request.items()}
        else:
            gitlab["COMMIT_BRANCH"] = "main"
        self.variables |= {f"CI_{name}": value for name, value in gitlab.items()} | job["variables"]
        return self._shell("\n".join([job["before_script"][0], *job["script"]]), GITLAB_CI="true", GITLAB_TOKEN=TOKEN)


@pytest.mark.parametrize("system", ["github", "gitlab"])
def test_a_pull_request_is_gated_against_main_and_has_one_comment(tmp_path, system):
    if not (shutil.which("jq") and shutil.which("curl")):
        unavailable("jq and curl are not both on PATH.")
    others = [{"id": 0, "body": f"{MARK} quoted", **PERSON}, {"id": 1, "body": "Coverage is fine.", **BOT}]
    comments = [dict(each) for each in others]
    with forge(comments) as api:
        repository = Repository(tmp_path, system, api)
        assert repository.job(is_pull_request=False)

        repository.push("fppppppp", "v2")
        assert not repository.job(is_fork=True)
        assert comments == others
        assert not repository.job()
        body = comments[2]["body"]
        assert body.startswith(MARK)
        for expected in ("**failed**", "Worse than main in 1 case, confirmed by retests", "+This is v2.", "Top causes"):
            assert expected in body
        assert body.index("> the answer is yes") < body.index("> the answer is no")
        assert "(https://evals.example/holodeck/Compare?agent=helper&base=" in body
        assert "shallow" not in body

        repository.push("pppppppp", "v3")
        assert repository.job()
        assert "**passed**" in comments[2]["body"]
        assert "No case changed since main" in comments[2]["body"]

        repository.origin.write("app.py", "import not_there")
        commit(repository.origin.folder)
        assert not repository.job()
        assert "There is nothing to compare" in comments[2]["body"]  # And not the run of the commit before.
    assert (comments[:2], len(comments)) == (others, 3)


def test_the_workflow_fits_the_agent_and_its_repository_and_passes_actionlint(tmp_path):
    git(tmp_path, "init", "--initial-branch", "master")
    commit(tmp_path)
    initialised(tmp_path / "agents" / "the desk", "github", "--provider", "azure_openai")
    path = tmp_path / ".github/workflows/holodeck.yml"
    workflow = yaml.safe_load(path.read_text())
    variables = workflow["jobs"]["test"]["env"]
    assert (workflow[True]["push"]["branches"], variables["AGENT"]) == (["master"], "agents/the desk/agent.yaml")
    assert [name for name in variables if "OPENAI" in name] == ["AZURE_OPENAI_API_KEY", "AZURE_OPENAI_ENDPOINT"]

    again = CliRunner().invoke(init, [str(tmp_path / "other"), "--ci", "github", "--provider", "openai"])
    assert "already exists, so nothing was written" in str(again.exception)
    assert not (tmp_path / "other").exists()
    (tmp_path / ".gitlab-ci.yml").write_text("lint: {script: ruff}")
    assert "under `include`" in initialised(tmp_path / "agents" / "the desk", "gitlab")
    assert (tmp_path / ".gitlab-ci.yml").read_text() == "lint: {script: ruff}"

    if not (program := shutil.which("actionlint")):
        unavailable("actionlint is not on PATH.")
    assert subprocess.run([program, path], capture_output=True, text=True).stdout == ""
