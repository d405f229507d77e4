"""What a CI system's variables say about the commit that a job has checked out."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

_MERGE_QUEUE = re.compile(r"gh-readonly-queue/.+/pr-(\d{1,9})-\w+")
_SET_IN_OTHER_SYSTEMS = ("CI", "JENKINS_URL", "TF_BUILD", "TEAMCITY_VERSION")
_URLS_IN_OTHER_SYSTEMS = ("BUILD_URL", "CIRCLE_BUILD_URL", "BUILDKITE_BUILD_URL")


@dataclass(frozen=True)
class CiJob:
    """One job. Outside CI, its `url` is None."""

    url: str | None = None
    """Empty if the system gives none."""
    branch: str | None = None
    """None if the job has checked out something other than what started it."""
    pull_request: int | None = None
    default_branch: str | None = None
    base_commit: str | None = None
    """The commit of the target branch that a pull request's checkout builds on."""
    names_branches: bool = True
    """False for a system whose variables for the branch are not read."""


def ci_job(variables: Mapping[str, str], head: str | None, attached_to: str | None) -> CiJob:
    """Return the job that these variables describe. `head` and `attached_to` are git's commit and branch, if any."""
    if variables.get("GITHUB_ACTIONS") == "true":
        return _github_job(variables, head, attached_to)
    if variables.get("GITLAB_CI") == "true":
        return _gitlab_job(variables, head, attached_to)
    if any(variables.get(name, "").lower() not in ("", "0", "false") for name in _SET_IN_OTHER_SYSTEMS):
        return CiJob(next(filter(None, map(variables.get, _URLS_IN_OTHER_SYSTEMS)), ""), names_branches=False)
    return CiJob()


def _github_job(variables: Mapping[str, str], head: str | None, attached_to: str | None) -> CiJob:
    event = _read_event(variables.get("GITHUB_EVENT_PATH", ""))
    event_name = variables.get("GITHUB_EVENT_NAME")
    repository = variables.get("GITHUB_REPOSITORY", "")
    server = variables.get("GITHUB_SERVER_URL", "https://github.com")
    ref_name = variables.get("GITHUB_REF_NAME", "")
    default = _text(event, "repository.default_branch")
    if event_name == "schedule":  # It always runs on the default branch, and its event may name no repository.
        default = default or ref_name
    job = CiJob(f"{server}/{repository}/actions/runs/{variables.get('GITHUB_RUN_ID', '')}", default_branch=default)
    is_the_events_commit = head in (None, variables.get("GITHUB_SHA"))

    source = variables.get("GITHUB_HEAD_REF") or _text(event, "pull_request.head.ref")
    if source:
        target = variables.get("GITHUB_BASE_REF") or _text(event, "pull_request.base.ref")
        is_its_head = head is not None and head == _text(event, "pull_request.head.sha")
        is_its_base = head is not None and head == _text(event, "pull_request.base.sha")
        if not is_its_head:
            # The commit of `pull_request_target` holds none of the pull request's changes.
            if event_name == "pull_request_target" and is_the_events_commit:
                return replace(job, branch=ref_name or target)
            if is_its_base:
                return replace(job, branch=target)
            if attached_to and not is_the_events_commit and attached_to != source:
                return job
        number = _number(_text(event, "pull_request.number") or ref_name.removesuffix("/merge"))
        origin = _text(event, "pull_request.head.repo.full_name") or repository
        return replace(job, branch=_source_name(source, origin, repository, default or target), pull_request=number)

    if not is_the_events_commit:
        return job
    queued = _MERGE_QUEUE.fullmatch(ref_name)
    if queued:
        base = _text(event, "merge_group.base_sha")
        return replace(job, branch=f"merge-queue/{queued[1]}", pull_request=int(queued[1]), base_commit=base)
    if variables.get("GITHUB_REF_TYPE") == "tag":
        return replace(job, branch=f"tags/{ref_name}")
    return replace(job, branch=ref_name or None)


def _gitlab_job(variables: Mapping[str, str], head: str | None, attached_to: str | None) -> CiJob:
    job = CiJob(variables.get("CI_JOB_URL", ""), default_branch=variables.get("CI_DEFAULT_BRANCH"))
    is_the_pipelines_commit = head in (None, variables.get("CI_COMMIT_SHA"))
    source = variables.get("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME")
    if source and (is_the_pipelines_commit or attached_to in (None, source)):
        project = variables.get("CI_MERGE_REQUEST_PROJECT_PATH", "")
        origin = variables.get("CI_MERGE_REQUEST_SOURCE_PROJECT_PATH") or project
        # The first is set only where the pipeline runs on a merge with the target, as in a merge train.
        base = variables.get("CI_MERGE_REQUEST_TARGET_BRANCH_SHA") or variables.get("CI_MERGE_REQUEST_DIFF_BASE_SHA")
        return replace(
            job,
            branch=_source_name(source, origin, project, job.default_branch),
            pull_request=_number(variables.get("CI_MERGE_REQUEST_IID", "")),
            base_commit=base if is_the_pipelines_commit else None,
        )
    if not is_the_pipelines_commit:
        return job
    if variables.get("CI_COMMIT_TAG"):
        return replace(job, branch=f"tags/{variables['CI_COMMIT_TAG']}")
    return replace(job, branch=variables.get("CI_COMMIT_BRANCH"))


def _source_name(branch: str, origin: str, repository: str, default: str | None) -> str:
    """A fork's branch goes by `owner:branch`. So does any that would otherwise pass for the default branch."""
    if origin == repository and branch != default:
        return branch
    return f"{origin.rpartition('/')[0]}:{branch}"


def _number(text: str) -> int | None:
    return int(text) if re.fullmatch(r"[0-9]{1,9}", text) else None


def _read_event(path: str) -> Any:
    try:
        return json.loads(Path(path).read_bytes())
    except (OSError, ValueError):  # A container may be given the variables without the file.
        return {}


def _text(event: Any, path: str) -> str | None:
    for key in path.split("."):
        event = event.get(key) if isinstance(event, dict) else None
    return None if event is None else str(event)
