"""Run and review files from someone else."""

import base64
import json
import math
import random
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from holodeck import examples
from holodeck.api.exporting import render_run
from holodeck.reports.files import FORMATS
from holodeck.runs.files import copy_files, files_folder
from holodeck.runs.store import UnreadableRunError, read_run
from holodeck.runs.tally import tally
from tests.support.awkward import acts_on_a_terminal
from tests.support.damage import MISSING, damaged, faults
from tests.support.project import COMPAT, case

V1 = Path(__file__).parent.parent / "stored_formats" / "v1"
RUN = json.loads((V1 / "run.json").read_bytes())
OLD = json.loads(next((COMPAT / "runs" / "seed-library").iterdir()).read_bytes())
FIRST = ("report", "results", 0)
SHOT = next(at for at, output in enumerate(RUN["report"]["results"][0]["outputs"]) if output["kind"] == "shot")
PICTURE = next((V1 / "run.files").glob("*.png"))


def some_faults(document, count):
    every = [(path, value) for path, value in faults(document) if "agent_config" not in path or len(path) < 5]
    return random.Random(0).sample(every, count)


def write(project, name, content):
    return project.write(f"results/ferry-desk/{name}.json", content)


def test_no_damaged_run_or_review_stops_a_command(project):
    gallery = examples.example_files("gallery")["agent.yaml"].replace("Words read", "Rows read")
    tiles = [
        tile
        for group in yaml.safe_load(gallery)["dashboard"]["groups"]
        for tile in group["tiles"]
        if "links" not in tile
    ]
    review = RUN["metadata"]["agent_config"]["review"]
    project.agent(
        name="Ferry Desk",
        review=review,
        dashboard={"runs": 200, "tiles": [*tiles, {"stat": "metric.cost", "of": "sum"}, {"output": "Query"}]},
    )
    numbers = [(path, value) for path, value in faults(RUN) if value in (1.7e308, 2**63) and "agent_config" not in path]
    for number, fault in enumerate([*some_faults(RUN, 150), *numbers, *numbers]):  # Twice, so that sums overflow.
        write(project, number, damaged(RUN, *fault))
    write(project, "run", (V1 / "run.json").read_bytes())
    write(project, "whole only in the index", damaged(RUN, (*FIRST, "conversation"), 1))
    stored = json.loads((V1 / "review.json").read_bytes())
    for number, fault in enumerate(faults(stored)):
        project.write(
            f".holodeck/ferry-desk/reviews/{number}.json", damaged(stored | {"reviewer": str(number)}, *fault)
        )
    for command in (
        ["list"],
        ["list", "--json"],
        ["flaky"],
        ["compare", "1.10", "run"],
        ["compare", "--json"],
        ["dashboard"],
    ):
        done = project.run("test", *command)
        assert (done.code, acts_on_a_terminal(done.out + done.err)) == (0, None), done.err[-500:]
        assert "Skipped" in done.err
    by_kind = {tile["kind"]: tile for tile in project.run("test", "dashboard", "--json").json["tiles"]}
    assert all(by_kind[kind]["data"] for kind in ("stat", "metric", "leaderboard", "scatter", "duration", "choices"))


@pytest.mark.parametrize("document", [RUN, OLD], ids=["1.0", "0.7.1"])
def test_a_damaged_run_is_refused_or_can_be_exported_in_every_format(tmp_path, document):
    known = [((*FIRST, "processed_files"), [{"metadata": 1}]), (("report", "timestamp"), "2026-03-01\x1b12:00")]
    opened = 0
    for fault in [*known, *some_faults(document, 250)]:
        (path := tmp_path / "run.json").write_bytes(damaged(document, *fault))
        try:
            run = read_run(path)
        except UnreadableRunError:
            continue
        opened += 1
        made = {form: render_run(str(path), path.parent, form) for form in FORMATS}
        assert len(ElementTree.fromstring(made["junit"]).findall(".//testcase")) >= len(run.report.results), fault
        assert not acts_on_a_terminal(made["markdown"]), fault
    assert 50 < opened < 250


@pytest.mark.parametrize(
    ("path", "value", "reason"),
    [
        ((*FIRST, "outcome"), MISSING, "'passed' and 'outcome' disagree"),
        ((*FIRST, "case_id"), MISSING, "no case_id"),
        ((*FIRST, "execution_time_ms"), 10**400, "execution_time_ms"),
        (("metadata", "shard"), {"index": 1, "count": 10**18, "cases": 10**18}, "shard.count"),
    ],
    ids=["outcome", "id", "time", "shard"],
)
def test_a_run_whose_numbers_would_be_wrong_is_refused(project, path, value, reason):
    with pytest.raises(UnreadableRunError, match=reason):
        read_run(write(project, "a", damaged(RUN, path, value)))


@pytest.mark.parametrize("value", [math.nan, math.inf, -1.7e308])
def test_a_cost_or_score_that_cannot_be_one_is_unknown_or_broken(project, value):
    def counted(*path):
        return tally(read_run(write(project, "a", damaged(RUN, (*FIRST, *path), value))).report.results)

    assert counted("cost").cost is None
    score = counted("metric_results", 0, "score").scores["contains"]
    assert (score.n, score.broke, score.mean) == (1, 1, 0.5)


def test_a_named_run_with_no_results_is_refused(project):
    done = project.run("test", "export", write(project, "a", damaged(RUN, ("report", "results"), [])))
    assert (done.code, "it holds no results" in done.err) == (2, True)


@pytest.mark.parametrize("way", ["own", "relative", "absolute", "backslash", "linked file", "linked folder"])
def test_a_run_can_name_no_file_outside_its_own_folder(project, way):
    private = project.write(f"private/{PICTURE.name}", PICTURE.read_bytes())
    relative = f"../../../private/{PICTURE.name}"
    name = {"relative": relative, "absolute": str(private), "backslash": relative.replace("/", "\\")}.get(
        way, PICTURE.name
    )
    run = write(project, "a", damaged(RUN, (*FIRST, "outputs", SHOT, "file"), name))
    folder = files_folder(run)
    folder.symlink_to(private.parent) if way == "linked folder" else folder.mkdir()
    if way in ("own", "linked file"):
        (folder / name).symlink_to(private) if way == "linked file" else (folder / name).hardlink_to(private)
    is_shown = base64.b64encode(private.read_bytes()).decode() in render_run(str(run), run.parent, "html")
    copy_files([name], [folder], project.folder / "copied")
    assert is_shown == (project.folder / "copied").exists() == (way == "own")


def test_no_code_that_a_run_names_is_imported(project):
    for name in ("graders.py", "sailings_tool.py"):
        project.write(name, "open('imported', 'w').close()")
    project.agent(case("first sailing", 'CALL sailings {"pier": "south"}', "7:15"), name="Ferry Desk")
    path = write(project, "run", (V1 / "run.json").read_bytes())
    assert project.run("test", "export", path, "-o", "a.html").code == 0
    assert "EvalRun persisted" in project.run("test", "rescore", path).out
    assert not (project.folder / "imported").exists()
