"""Two people, a bare repository, CI jobs that vanish, one bucket, and a third person's dashboard."""

import shutil

import pytest
from playwright.sync_api import expect

from tests.support.git import commit, git
from tests.support.project import Project

pytestmark = pytest.mark.xdist_group("s3")


def test_branches_that_ci_pushed_are_each_shown_against_main(tmp_path, bucket, monkeypatch, visit):
    monkeypatch.delenv("HOLODECK_STORE")
    origin = tmp_path / "origin.git"
    git(tmp_path, "init", "--bare", "--initial-branch=main", origin)

    def clone(name):
        git(tmp_path, "clone", origin, name)
        return Project(tmp_path / name)

    def publish(person, branch, failing, version):
        git(person.folder, "switch", "--force-create", branch)
        person.steered("f" * failing + "p" * (24 - failing), version=version, store=bucket)
        commit(person.folder)
        git(person.folder, "push", "origin", branch)

    def ci(branch, *arguments, pull_request=None):
        job = clone("job")
        git(job.folder, "switch", "--detach", f"origin/{branch}")
        variables = {"GITLAB_CI": "true", "CI_DEFAULT_BRANCH": "main", "CI_JOB_URL": "https://ci.example/jobs/1"}
        variables |= {"CI_COMMIT_SHA": git(job.folder, "rev-parse", "HEAD"), "XDG_CACHE_HOME": str(job.folder / ".c")}
        if pull_request:
            variables |= {"CI_MERGE_REQUEST_SOURCE_BRANCH_NAME": branch, "CI_MERGE_REQUEST_IID": str(pull_request)}
        else:
            variables["CI_COMMIT_BRANCH"] = branch
        done = job.run("test", "--push", *arguments, env=variables)
        assert "Pushed 1 run" in done.out, done.out + done.err
        runs = [path.stem for path in job.run_files()]
        shutil.rmtree(job.folder)
        return done.code, runs

    ana = clone("ana")
    publish(ana, "main", 0, "v1")
    code, (at_the_fork,) = ci("main")
    assert code == 0
    ben = clone("ben")
    publish(ana, "main", 1, "v2")  # main moves on, and Ben has not seen it.
    ci("main")
    git(ana.folder, "switch", "--detach", "HEAD~")
    publish(ana, "tone", 4, "v3")
    publish(ben, "short", 9, "v4")
    gate = ["--baseline", "branch:main", "--no-confirm"]
    code, (baseline, _) = ci("tone", *gate, pull_request=11)
    assert (code, baseline) == (1, at_the_fork)

    with clone("cy").serve() as served:
        page = visit(f"{served.url}/Summary")
        expect(page.locator(".hd-lead").first).to_contain_text("23 of 24", timeout=30_000)
        branches = page.locator(".hd-branches > li")
        expect(branches.filter(has_text="tone #11")).to_contain_text("No clear change since main: 4 cases regressed")
        code, (baseline, _) = ci("short", *gate, pull_request=12)
        assert (code, baseline) == (1, at_the_fork)
        verdict = "Worse than main: 9 cases regressed, more than noise explains (p = 0.004)"
        expect(branches.filter(has_text="short #12")).to_contain_text(verdict, timeout=30_000)
        expect(page.locator(".hd-lead").first).to_contain_text("23 of 24")
        expect(page.get_by_text("still loading from the store")).to_have_count(0)
