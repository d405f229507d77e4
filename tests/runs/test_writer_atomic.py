import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from holodeck.runs.store import read_run, save_run
from tests.support.project import COMPAT

RUN = read_run(next(COMPAT.glob("runs/seed-library/*")))


def test_a_run_is_named_for_its_end_to_the_millisecond(tmp_path):
    path = save_run(RUN, tmp_path / "new" / "folder")
    assert path.name == "2027-01-02T10-39-11.075Z.json"


@pytest.mark.parametrize("step", ["replace", "fsync"])
def test_an_interrupted_write_leaves_nothing(tmp_path, monkeypatch, step):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(os, step, interrupt)
    with pytest.raises(KeyboardInterrupt):
        save_run(RUN, tmp_path / "results")
    assert not list((tmp_path / "results").iterdir())


def test_runs_that_end_in_the_same_millisecond_all_keep_their_file(tmp_path):
    with ThreadPoolExecutor(20) as pool:
        paths = list(pool.map(save_run, [RUN] * 20, [tmp_path / "results"] * 20))
    assert sorted(paths) == sorted((tmp_path / "results").iterdir())
