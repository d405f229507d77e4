"""Real git repositories, and runs that were made on branches."""

import json
import subprocess

from tests.support.histories import results, write_run

_IDENTITY = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]


def git(folder, *arguments):
    done = subprocess.run(["git", *_IDENTITY, *map(str, arguments)], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def commit(folder, message="Change"):
    """Commit everything, and return the commit."""
    git(folder, "add", "--all")
    git(folder, "commit", "--allow-empty", "--message", message)
    return git(folder, "rev-parse", "HEAD")


def branch_run(folder, outcomes, hour, branch, commits, *, version="v1", model="small", **metadata):
    """Write a run of a branch. `commits` are the checkout's, newest first, each as one letter."""
    path = write_run(folder, results(outcomes), hour=hour, version=version, model=model)
    document = json.loads(path.read_text())
    document["metadata"] |= {
        "git_branch": branch,
        "git_default_branch": "main",
        "git_commit": commits[0] * 40,
        "git_ancestors": " ".join(letter * 10 for letter in commits),
        **metadata,
    }
    path.write_text(json.dumps(document))
    return path.stem


def team_history(folder):
    """main passes all 24 cases until its last run. Two pull requests forked before that, and are at 83% and 62%."""
    job = {"ci_url": "https://ci.example/jobs/1"}
    return {
        "old": branch_run(folder, "p" * 24, 0, "main", "a", **job),
        "fork": branch_run(folder, "p" * 24, 1, "main", "ba", **job),
        "later": branch_run(folder, "p" * 23 + "f", 2, "main", "cba", **job),
        "tone": branch_run(folder, "ffff" + "p" * 20, 3, "tone", "dba", version="v2", pull_request=11, **job),
        "short": branch_run(folder, "f" * 9 + "p" * 15, 4, "short", "eba", version="v2", pull_request=12, **job),
    }
