import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from holodeck.runs.store import read_run, results_folder, save_run, slugify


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
def test_a_slug_is_ascii_unless_that_would_leave_nothing(name, slug):
    assert slugify(name) == slug


@given(st.text(min_size=1))
def test_any_name_gives_one_safe_folder_name(name):
    slug = slugify(name)
    assert 0 < len(slug.encode()) < 255
    assert not set(slug) & set("/\\.\0 ")


def test_only_on_windows_does_an_agent_named_after_a_device_get_another_folder(tmp_path, monkeypatch):
    def folders():
        return [results_folder(tmp_path, name).name for name in ("Aux", "COM1", "Auxiliary")]

    assert folders() == ["aux", "com1", "auxiliary"]
    monkeypatch.setattr(sys, "platform", "win32")
    assert folders() == ["aux-agent", "com1-agent", "auxiliary"]


def test_a_large_run_is_saved_with_a_line_for_each_result_and_reads_back_equal(tmp_path):
    run = read_run(Path(__file__).parents[1] / "stored_formats" / "v1" / "run.json")
    run.report.agent_name = run.report.environment["results"] = '"results":[]'
    run.report.summary.average_scores["results"] = 1
    run.report.results = [run.report.results[-1].model_copy(update={"repeat": n + 1}) for n in range(2001)]
    path = save_run(run, tmp_path)
    assert read_run(path) == run
    assert len(path.read_bytes().splitlines()) == 2006
