import sqlite3

import pytest

from holodeck.config.user_dirs import cache_folder
from holodeck.models.disk_cache import Cache
from holodeck.runs.sqlite_recovery import discard_if_damaged


def test_a_damaged_model_cache_starts_afresh():
    cache_folder().mkdir(parents=True, exist_ok=True)
    (cache_folder() / "damaged.sqlite").write_bytes(b"not a database" * 100)
    cache = Cache("damaged")
    assert cache.load([b"key"]) == {}
    cache.store({b"key": b"value"})
    assert cache.load([b"key"]) == {b"key": b"value"}
    cache._close()


@pytest.mark.parametrize("error", [sqlite3.OperationalError("locked"), sqlite3.ProgrammingError("closed"), OSError()])
def test_a_cache_that_is_not_damaged_is_kept(tmp_path, error):
    path = tmp_path / "cache.sqlite"
    path.touch()
    discard_if_damaged(path, error)
    assert path.exists()
