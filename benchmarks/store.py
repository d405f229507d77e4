"""A team's store of 10,000 runs on SeaweedFS, behind a proxy that adds 30 ms to each request."""

import json
import os
import random
import resource
import shutil
import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import pydantic_core

import holodeck
from benchmarks.harness import Row, require, use_fresh_cache
from holodeck.api.project import Project as ReadProject
from holodeck.api.transfers import required_store
from holodeck.remote.bucket import Bucket, in_parallel
from holodeck.remote.catalog import Catalog
from holodeck.remote.local_runs import LocalRuns
from holodeck.remote.stored_runs import StoredRuns
from holodeck.runs.entry import RunEntry
from holodeck.runs.indexing import entry_of
from holodeck.runs.store import parse_run
from tests.support.chromium import chromium
from tests.support.git import git
from tests.support.project import Project, wait_until
from tests.support.s3 import Proxy, credentials, find_weed, seaweedfs

RUNS = 10_000
CASES = 20
DELAY_S = 0.03
REPEATS = 3


def _samples(project: Project) -> list[dict[str, Any]]:
    """Return a run for each way that the two flaky cases can go, the usual one first."""
    project.steered("p" * CASES)
    git(project.folder, "init", "--initial-branch=main")
    git(project.folder, "add", ".")
    git(project.folder, "commit", "--message=Add the agent")
    samples = []
    for flaky in ("pp", "pf", "fp", "ff"):
        project.steered(flaky.ljust(CASES, "p"))
        samples.append(json.loads(holodeck.evaluate(project.folder).path.read_bytes()))
    project.steered("p" * CASES)
    shutil.rmtree(project.results)
    project.results.mkdir()
    return samples


def _places(runs: int, rng: random.Random) -> Iterator[dict[str, Any]]:
    """A year of runs. One in four is main's, and the rest are pull requests'."""
    start = datetime.now(UTC) - timedelta(days=366)
    on_main: list[str] = []
    for number in range(runs):
        commit = rng.randbytes(20).hex()
        place = {"git_commit": commit, "git_dirty": False, "ci_url": f"https://ci.example.com/{number}"}
        place["created_at"] = start + number * timedelta(days=365) / runs
        place["git_ancestors"] = " ".join(each[:10] for each in [commit, *on_main[:-101:-1]])
        if number % 4:
            place |= {"git_branch": f"change-{number // 4}", "pull_request": number // 4 + 1}
            place["git_merge_base"] = on_main[-1]
        else:
            on_main.append(commit)
        yield place


def fill_store(project: Project, runs: int, address: str) -> None:
    """Write a history to the project and to the store. A push would parse every file, which takes minutes."""
    samples = _samples(project)
    entries = [entry_of("", parse_run(pydantic_core.to_json(sample))) for sample in samples]
    os.environ["HOLODECK_STORE"] = address
    opened = ReadProject.open(project.folder)
    stored = StoredRuns(Bucket(required_store(opened)), LocalRuns(opened.index, opened.name))
    rng = random.Random(0)
    kinds = rng.choices(range(len(samples)), weights=[16, 4, 4, 1], k=runs)

    def add(kind_and_place: tuple[int, dict[str, Any]]) -> tuple[str, RunEntry]:
        kind, place = kind_and_place
        made = place["created_at"]
        entry = replace(entries[kind], id=f"{made:%Y-%m-%dT%H-%M-%S}.{made.microsecond // 1000:03}Z", **place)
        content = pydantic_core.to_json(samples[kind] | {"metadata": samples[kind]["metadata"] | place}, indent=2)
        stored.local.path(entry.id).write_bytes(content)
        return stored.create(entry.id, content, entry).checksum, entry

    Catalog(stored.bucket, stored.root).add(dict(in_parallel(add, zip(kinds, _places(runs, rng), strict=True))))


def _fresh_machine(origin: Project, folder: Path) -> Project:
    use_fresh_cache(folder / "home")
    git(origin.folder, "clone", ".", folder / "clone")
    return Project(folder / "clone")


def _cpu_of_children() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def _timed(work: str, target: float, proxy: Proxy, machines: Iterator[Project], *arguments: str) -> Iterator[Row]:
    """The whole command, as the median of the machines."""
    trials = []
    for machine in machines:
        proxy.requests.clear()
        started, cpu = time.perf_counter(), _cpu_of_children()
        done = machine.finish(machine.start("test", *arguments))  # `run` would leave out the time of its imports.
        trials.append((time.perf_counter() - started, _cpu_of_children() - cpu, len(proxy.requests)))
        require(done.code == 0, done.out + done.err)
    wall, cpu, requests = sorted(trials)[len(trials) // 2]
    yield Row(work, wall, "s", target)
    yield Row("Its CPU time", cpu, "s")
    yield Row("Its requests", requests, "requests")


def _first_view(origin: Project, job: Project, teammate: Project) -> Iterator[Row]:
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1440, "height": 1000})
        page.set_default_timeout(120_000)
        started = time.perf_counter()
        with teammate.serve() as served:
            page.goto(served.link("Local"), wait_until="commit")
            page.wait_for_selector(".js-plotly-plot .scatterlayer .point")
            shown = time.perf_counter() - started
            require((teammate.results / origin.run_files()[-1].name).exists(), "the newest run was not pulled first")
            yield Row("A teammate's first `view`, from the command until the newest runs are drawn", shown, "s", 5)
            newest = holodeck.evaluate(job.folder, push=True).path.name
            pushed = time.perf_counter()
            wait_until((teammate.results / newest).exists, 120)
            yield Row("A run that is pushed meanwhile, until `view` has it", time.perf_counter() - pushed, "s", 13)


def measure(scratch: Path, runs: int) -> Iterator[Row]:
    require(find_weed(), "SeaweedFS's `weed` is not on PATH")
    origin = Project(scratch / "origin")
    with seaweedfs(scratch / "s3") as server, Proxy(server, DELAY_S) as proxy:
        os.environ.update(credentials(server.url))
        fill_store(origin, runs, server.new_store())
        os.environ.update(credentials(proxy.url))
        yield from _timed("A pull with nothing new", 2, proxy, iter([origin] * REPEATS), "pull")
        for name in ("branch:main", "previous"):

            def jobs(name: str = name) -> Iterator[Project]:
                for repeat in range(REPEATS):
                    job = _fresh_machine(origin, scratch / f"{name.replace(':', '-')}-{repeat}")
                    if name == "branch:main":
                        git(job.folder, "switch", "--create", "change")
                    yield job
                    require(len(job.run_files()) == 2, "more was fetched than the baseline")

            work = f"A fresh CI machine's whole `holodeck test --baseline {name}`, with an instant agent"
            yield from _timed(work, 3, proxy, jobs(), "--baseline", name)
        job = _fresh_machine(origin, scratch / "job")
        yield from _first_view(origin, job, _fresh_machine(origin, scratch / "teammate"))
