import json
import subprocess
import sys
from types import SimpleNamespace

import pytest

from holodeck.errors import ConfigError
from holodeck.runs.reviews import Review, ReviewStore
from holodeck.runs.store import agent_folder
from tests.support.histories import results, write_run

SAVER = """
import pathlib, sys
from holodeck.runs.reviews import Review, ReviewStore
store = ReviewStore(pathlib.Path(sys.argv[1]))
print(flush=True)
sys.stdin.read()
for case in range(15):
    for reviewer in (sys.argv[2], "everyone"):
        store.save(Review(run="r", case=str(case), reviewer=reviewer, answers={"by": sys.argv[2]}, note="n" * 50_000))
"""


def run(run_id="r", *supersedes):
    return SimpleNamespace(id=run_id, supersedes=supersedes)


def review(reviewer, quality, **more):
    return Review(**{"run": "r", "case": "a", "reviewer": reviewer, "answers": {"quality": quality}, **more})


def scores(store, of=None):
    found = store.load().of(of or run())
    return {(*key, each.reviewer): each.answers["quality"] for key, reviews in found.items() for each in reviews}


def test_several_people_score_one_attempt_and_each_may_change_their_mind(tmp_path):
    store = ReviewStore(tmp_path)
    for each in (review("ann", 1), review("Bo", 2), review("Ann", 5), review("Bo", 3, repeat=2)):
        store.save(each)
    store.save(review("Cy", 4, run="another"))
    assert scores(ReviewStore(tmp_path)) == {("a", 1, "Ann"): 5, ("a", 1, "Bo"): 2, ("a", 2, "Bo"): 3}


def test_answers_keep_their_types(tmp_path):
    saved = review("Ann", 0, answers={"yes": True, "scale": 1, "choice": "1"}, note="très bien\n")
    ReviewStore(tmp_path).save(saved)
    [loaded] = ReviewStore(tmp_path).load().of(run())["a", 1]
    assert (loaded, [type(answer) for answer in loaded.answers.values()]) == (saved, [bool, int, str])


def test_processes_that_save_at_once_lose_nothing(tmp_path, caplog):
    people, pipes = ["Ann", "Bo", "Cy"], {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    savers = [subprocess.Popen([sys.executable, "-c", SAVER, tmp_path, name], **pipes) for name in people]
    for saver in savers:
        saver.stdout.readline()
        saver.stdout.close()
    for saver in savers:
        saver.stdin.close()
    store = ReviewStore(tmp_path)
    while any(saver.poll() is None for saver in savers):
        store.load()
    assert [saver.returncode for saver in savers] == [0, 0, 0]
    found = {case: sorted(each.reviewer for each in reviews) for (case, _), reviews in store.load().of(run()).items()}
    assert found == {str(case): [*people, "everyone"] for case in range(15)}
    assert (len(list((tmp_path / "reviews").iterdir())), caplog.text) == (60, "")


def test_a_review_is_one_file_under_the_agents_folder_whatever_its_names(tmp_path):
    project = tmp_path / "project"
    path = write_run(project / "results" / "helper", results("p"))
    before = path.read_bytes()
    ReviewStore(agent_folder(project, "helper")).save(review("../../Ann", 3, run=path.stem, case="../請求/\0"))
    [saved] = [each for each in tmp_path.rglob("*.json") if each != path]
    assert (saved.parent, path.read_bytes()) == (project / ".holodeck/helper/reviews", before)


def test_a_store_sees_what_others_save_change_and_delete(tmp_path):
    mine, theirs = ReviewStore(tmp_path), ReviewStore(tmp_path)
    assert scores(mine) == {}
    for quality in (1, 2):
        theirs.save(review("Ann", quality))
        assert scores(mine) == {("a", 1, "Ann"): quality}
    assert mine.load() is mine.load()
    next((tmp_path / "reviews").iterdir()).unlink()
    assert scores(mine) == {}


def test_a_run_has_the_reviews_of_those_it_replaces_and_the_latest_counts(tmp_path):
    store = ReviewStore(tmp_path)
    store.save(review("Ann", 1, saved_at="2026-03-01T13:00:00+02:00"))
    store.save(review("Ann", 2, saved_at="2026-03-01T12:00:00+00:00", run="rescored"))
    store.save(review("Bo", 3))
    assert scores(store, run("rescored", "r")) == {("a", 1, "Ann"): 2, ("a", 1, "Bo"): 3}
    assert scores(store) == {("a", 1, "Ann"): 1, ("a", 1, "Bo"): 3}


def test_a_review_that_an_editor_saved_with_a_byte_order_mark_counts(tmp_path):
    (store := ReviewStore(tmp_path)).save(review("Ann", 1))
    (path,) = (tmp_path / "reviews").iterdir()
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert scores(store) == {("a", 1, "Ann"): 1}


def test_no_review_is_saved_that_could_not_be_read_back(tmp_path):
    (store := ReviewStore(tmp_path)).save(review("Ann", 1, note="half \ud83d"))
    with pytest.raises(ConfigError, match="1 MB at most"):
        store.save(review("Ann", 2, note="n" * 1024**2))
    assert scores(store) == {("a", 1, "Ann"): 1}


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        (None, "it holds merge conflict marks"),
        ({"schema_version": 2}, "a newer HoloDeck wrote it"),
        ({"saved_at": "today"}, "it cannot be read (saved_at"),
        ({"answers": []}, "it cannot be read (answers"),
    ],
)
def test_a_file_that_cannot_be_read_is_skipped_with_a_warning(tmp_path, caplog, changes, reason):
    (store := ReviewStore(tmp_path)).save(review("Ann", 1))
    text = json.dumps(review("Bo", 2).model_dump() | changes) if changes else "<<<<<<< HEAD\n=======\n"
    (tmp_path / "reviews" / "bad.json").write_text(text)
    assert scores(store) == {("a", 1, "Ann"): 1}
    assert f"bad.json: {reason}" in caplog.text
