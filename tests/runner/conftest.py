import pytest

from tests.support.forks import Forks


@pytest.fixture(scope="session")
def forks(tmp_path_factory):
    yield (made := Forks(tmp_path_factory.mktemp("forks")))
    made.close()
