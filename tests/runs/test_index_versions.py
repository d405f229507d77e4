import pytest

from holodeck.runs import index
from holodeck.runs.index import RunIndex
from holodeck.runs.store import read_head
from tests.support.histories import results, write_run


@pytest.mark.parametrize("name", ["LAYOUT", "__version__"])
def test_what_another_release_or_layout_cached_is_read_afresh(tmp_path, monkeypatch, name):
    file = write_run(tmp_path / "runs", results("pf"))
    RunIndex(file.parent, "helper").history()
    read = []
    monkeypatch.setattr(index, name, "next")
    monkeypatch.setattr(index, "read_head", lambda path: read.append(path) or read_head(path))
    RunIndex(file.parent, "helper").history()
    assert read == [file]
