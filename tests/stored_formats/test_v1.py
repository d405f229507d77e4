"""The files in v1/ are as release 1.0 writes them. Never edit them: add a folder for a new format."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from holodeck import EvalRun
from holodeck.runs.files import files_folder, recorded_file
from holodeck.runs.reviews import ReviewStore
from holodeck.runs.store import read_run
from tests.support.damage import places

V1 = Path(__file__).parent / "v1"


def lost(stored, opened):
    """A later version may add keys, but each stored value must still be where it was."""
    now = {path: len(value) if isinstance(value, list) else value for path, value in places(opened)}
    before = {path: len(value) if isinstance(value, list) else value for path, value in places(stored)}
    return [
        path
        for path, value in before.items()
        if not isinstance(value, dict) and now.get(path, ...) != value and path != ("schema_version",)
    ]


@pytest.mark.parametrize("name", ["run.json", "stopped-shard.json"])
def test_a_stored_run_opens_whole(name):
    content = (V1 / name).read_bytes()
    for run in (read_run(V1 / name), EvalRun.model_validate_json(content)):
        assert lost(json.loads(content), run.model_dump(mode="json")) == []


def test_the_files_that_a_stored_run_recorded_are_found():
    outputs = read_run(V1 / "run.json").report.results[0].outputs
    found = {o.name: recorded_file(files_folder(V1 / "run.json"), o.file).read_bytes()[:4] for o in outputs if o.file}
    assert found == {"times.csv": b"7:15", "Map": b"\x89PNG"}


def test_a_stored_review_opens_whole_and_counts_for_its_run(project):
    stored = json.loads((V1 / "run.json").read_bytes())["metadata"]["agent_config"]
    tiles = [{"stat": "passrate"}, {"stat": "score.quality"}, {"stat": "score.Tone"}, {"stat": "metric.Rows read"}]
    project.agent(name="Ferry Desk", review=stored["review"], dashboard={"tiles": tiles})
    shutil.copy(V1 / "run.json", project.write("results/ferry-desk/run.json", ""))
    shutil.copy(V1 / "review.json", project.write(".holodeck/ferry-desk/reviews/a.json", ""))
    done = project.run("test", "dashboard", "--json")
    # Of its five attempts, one passed and one was unchecked.
    assert ([tile["data"]["value"] for tile in done.json["tiles"]], done.err) == ([0.5, 4, 0.8, 12], "")

    run = SimpleNamespace(id="run", supersedes=())
    ((review,),) = ReviewStore(project.folder / ".holodeck" / "ferry-desk").load().of(run).values()
    assert lost(json.loads((V1 / "review.json").read_bytes()), review.model_dump()) == []
