import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from holodeck import EvalRun
from holodeck.runs.identity import case_ids
from holodeck.runs.store import read_run, results_folder, save_run, slugify
from tests.support.project import COMPAT

RUN = read_run(next(COMPAT.glob("runs/seed-library/*")))


def test_a_run_is_named_for_its_end_to_the_millisecond_and_reads_back_equal(tmp_path):
    path = save_run(RUN, tmp_path / "new" / "folder")
    assert path.name == "2027-01-02T10-39-11.075Z.json"
    assert EvalRun.model_validate_json(path.read_text(encoding="utf-8")) == RUN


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


@pytest.mark.parametrize(
    ("name", "slug"),
    [
        ("Ferry Desk", "ferry-desk"),
        ("../a/b c!", "a-b-c"),
        ("Café 2", "caf-2"),
        ("客服 机器人", "客服-机器人"),
        ("सहायक", "सहायक"),
    ],
)
def test_slugs(name, slug):
    assert slugify(name) == slug


@given(st.text(min_size=1))
def test_any_name_gives_one_safe_folder_name(name):
    slug = slugify(name)
    assert 0 < len(slug.encode()) < 255
    assert not set(slug) & set("/\\.\0 ")


@given(
    st.lists(st.tuples(st.sampled_from([None, "a", "b"]), st.sampled_from(["x", "y", "z" * 60]), st.sampled_from("12")))
)
def test_case_ids_are_unique_and_survive_reordering(cases):
    ids = case_ids(cases)
    assert len(set(ids)) == len(cases)
    assert set(zip(cases, ids, strict=True)) == set(zip(cases[::-1], case_ids(cases[::-1]), strict=True))


def test_only_on_windows_does_an_agent_named_after_a_device_get_another_folder(tmp_path, monkeypatch):
    def folders():
        return [results_folder(tmp_path, name).name for name in ("Aux", "COM1", "Auxiliary")]

    assert folders() == ["aux", "com1", "auxiliary"]
    monkeypatch.setattr(sys, "platform", "win32")
    assert folders() == ["aux-agent", "com1-agent", "auxiliary"]
