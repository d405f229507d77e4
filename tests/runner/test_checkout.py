import json
from types import SimpleNamespace

import pytest

from holodeck.redaction.scrubber import Scrubber
from holodeck.runner.checkout import describe_checkout, user_name
from tests.support.git import commit, git


def described(folder):
    return SimpleNamespace(**describe_checkout(folder, "helper", Scrubber()))


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    """main is `fork` and then `tip`. A pull request has `head` on top of `fork`, and `merge` joins it to `tip`."""
    folder = tmp_path_factory.mktemp("origin")
    git(folder, "init", "--initial-branch", "main")
    (folder / "prompt.md").write_text("Help.")
    (folder / "results" / "helper").mkdir(parents=True)
    (folder / "results" / "helper" / "old.json").write_text("{}")
    fork = commit(folder, "Fork")
    tip = commit(folder, "Tip")
    git(folder, "checkout", "-b", "shorter", fork)
    head = commit(folder, "Head")
    git(folder, "checkout", "-b", "merged", tip)
    git(folder, "merge", "--no-ff", "--no-edit", "shorter")
    merge = git(folder, "rev-parse", "HEAD")
    git(folder, "checkout", "main")
    return SimpleNamespace(folder=folder, fork=fork, tip=tip, head=head, merge=merge)


def shallow(origin, folder, name):
    """As CI checks out: one commit, detached."""
    git(folder, "init")
    git(folder, "fetch", "--depth", "1", origin.folder.as_uri(), getattr(origin, name))
    git(folder, "checkout", "FETCH_HEAD")
    return folder


def on_github(monkeypatch, home, event_name, sha, event=None, **variables):
    (home / "event.json").write_text(json.dumps({"repository": {"default_branch": "main"}, **(event or {})}))
    usual = {"ACTIONS": "true", "REPOSITORY": "acme/desk", "RUN_ID": "7", "EVENT_PATH": str(home / "event.json")}
    for name, value in {**usual, "EVENT_NAME": event_name, "SHA": sha, **variables}.items():
        monkeypatch.setenv(f"GITHUB_{name}", value)


def test_a_clone_records_its_branch_and_where_it_forked(origin, tmp_path, monkeypatch):
    monkeypatch.delenv("CI", raising=False)
    clone = tmp_path / "clone"
    git(tmp_path, "clone", origin.folder, clone)
    git(clone, "remote", "set-url", "origin", "https://someone:hunter2secret@example.com/desk.git")
    on_main = described(clone)
    assert (on_main.git_branch, on_main.git_default_branch, on_main.git_merge_base) == ("main", "main", None)
    git(clone, "checkout", "shorter")
    found = described(clone)
    assert (found.git_branch, found.git_merge_base, found.git_dirty) == ("shorter", origin.fork, False)
    assert found.git_ancestors.split() == [origin.head[:10], origin.fork[:10]]
    assert found.git_forked_at
    assert "hunter2" not in str(found)

    (clone / "results" / "helper" / "old.json").unlink()
    (clone / "report.html").write_text("")
    assert described(clone).git_dirty is False
    (clone / "prompt.md").write_text("Help more.")
    (clone / "below").mkdir()
    assert described(clone).git_dirty is True
    assert described(clone / "below").git_dirty is True
    git(clone, "checkout", "--detach")
    assert described(clone).git_branch is None


def test_a_detached_checkout_on_another_ci_system_is_main_only_at_mains_commit(origin, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("JENKINS_URL", "https://ci.example/")
    monkeypatch.setenv("BUILD_URL", "https://ci.example/job/3")
    git(tmp_path, "clone", origin.folder, "clone")
    for at, expected in [(origin.tip, "main"), (origin.head, "shorter"), (origin.fork, f"commits/{origin.fork[:10]}")]:
        assert not caplog.text
        git(tmp_path / "clone", "checkout", "--detach", at)
        found = described(tmp_path / "clone")
        assert (found.git_branch, found.ci_url) == (expected, "https://ci.example/job/3")
    assert "Set HOLODECK_BRANCH" in caplog.text


def test_without_a_repository_only_the_variable_names_a_branch(tmp_path, monkeypatch):
    assert not any(vars(described(tmp_path)).values())
    monkeypatch.setenv("HOLODECK_BRANCH", "shorter")
    assert described(tmp_path).git_branch == "shorter"


@pytest.mark.parametrize(
    ("event_name", "checked_out", "source", "expected"),
    [
        ("pull_request", "merge", "acme/desk:shorter", ("shorter", 12)),
        ("pull_request", "head", "acme/desk:shorter", ("shorter", 12)),
        ("pull_request", "tip", "acme/desk:shorter", ("main", None)),
        ("pull_request", "merge", "guest/desk:main", ("guest:main", 12)),
        ("pull_request", "merge", "acme/desk:main", ("acme:main", 12)),
        ("pull_request_target", "tip", "guest/desk:main", ("main", None)),
        ("pull_request_target", "head", "guest/desk:main", ("guest:main", 12)),
    ],
)
def test_a_pull_request_on_github(origin, tmp_path, own_home, monkeypatch, event_name, checked_out, source, expected):
    repository, branch = source.split(":")
    head = {"sha": origin.head, "ref": branch, "repo": {"full_name": repository}}
    event = {"pull_request": {"number": 12, "head": head, "base": {"sha": origin.tip, "ref": "main"}}}
    sha, ref_name = (origin.merge, "12/merge") if event_name == "pull_request" else (origin.tip, "main")
    on_github(monkeypatch, own_home, event_name, sha, event, HEAD_REF=branch, BASE_REF="main", REF_NAME=ref_name)
    found = described(shallow(origin, tmp_path, checked_out))
    assert (found.git_branch, found.pull_request) == expected
    assert found.ci_url == "https://github.com/acme/desk/actions/runs/7"
    assert (origin.tip[:10] in found.git_ancestors) == (checked_out != "head")


def test_tags_queues_and_other_commits_on_github_are_not_main(origin, tmp_path, own_home, monkeypatch):
    shallow(origin, tmp_path, "merge")
    for event_name, sha, ref_type, ref_name, expected in [
        ("push", origin.merge, "branch", "main", ("main", None)),
        ("push", origin.merge, "tag", "main", ("tags/main", None)),
        ("merge_group", origin.merge, "branch", f"gh-readonly-queue/main/pr-9-{origin.tip}", ("merge-queue/9", 9)),
        ("issue_comment", origin.tip, "branch", "main", (f"commits/{origin.merge[:10]}", None)),
    ]:
        on_github(monkeypatch, own_home, event_name, sha, REF_TYPE=ref_type, REF_NAME=ref_name, HEAD_REF="")
        found = described(tmp_path)
        assert (found.git_branch, found.pull_request) == expected


def test_gitlab(origin, tmp_path, monkeypatch):
    shallow(origin, tmp_path, "head")
    monkeypatch.setenv("GITLAB_CI", "true")

    def with_variables(**variables):
        usual = {"COMMIT_SHA": origin.head, "DEFAULT_BRANCH": "main", "JOB_URL": "https://gitlab.example/jobs/3"}
        with monkeypatch.context() as patch:
            for name, value in (usual | variables).items():
                patch.setenv(f"CI_{name}", value)
            return described(tmp_path)

    assert with_variables(COMMIT_BRANCH="shorter").git_branch == "shorter"
    assert with_variables(COMMIT_TAG="v1").git_branch == "tags/v1"
    found = with_variables(
        MERGE_REQUEST_IID="4",
        MERGE_REQUEST_SOURCE_BRANCH_NAME="main",
        MERGE_REQUEST_PROJECT_PATH="acme/desk",
        MERGE_REQUEST_SOURCE_PROJECT_PATH="guest/desk",
        MERGE_REQUEST_TARGET_BRANCH_SHA="",
        MERGE_REQUEST_DIFF_BASE_SHA=origin.fork,
    )
    assert (found.git_branch, found.pull_request, found.git_merge_base) == ("guest:main", 4, origin.fork)
    assert (found.git_default_branch, found.ci_url) == ("main", "https://gitlab.example/jobs/3")


def test_people_with_one_login_name_are_told_apart(tmp_path, monkeypatch):
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.setenv("LOGNAME", "ubuntu")
    folders = [tmp_path / name for name in ("named", "one", "other")]
    for folder in folders:
        git(tmp_path, "init", folder)
    git(folders[0], "config", "user.name", "Ana Lee")
    named, one, other = map(user_name, folders)
    assert (named, one[:7], other[:7]) == ("Ana Lee", "ubuntu-", "ubuntu-")
    assert one != other
    assert user_name(folders[1].rename(tmp_path / "moved")) == one
