import pytest

from holodeck.runs.indexing import entry_of
from holodeck.runs.store import read_head
from tests.support.histories import results, write_run


@pytest.fixture
def make_run(tmp_path):
    """Each call gives a run an hour after the last."""
    hours = iter(range(10_000))

    def make(cases, **options):
        cases = results(cases) if isinstance(cases, str) else cases
        path = write_run(tmp_path / "runs", cases, **{"hour": next(hours), **options})
        return entry_of(path.stem, read_head(path))

    make.folder = tmp_path / "runs"
    return make
