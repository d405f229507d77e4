import os

import pytest

from tests.conftest import unavailable
from tests.support.project import Project
from tests.support.s3 import credentials, find_weed, seaweedfs


@pytest.fixture(autouse=True)
def made_up_credentials(own_home, monkeypatch):
    """No test here can reach a real account, or make an SDK look for a metadata service."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "GOOGLE_")):
            monkeypatch.delenv(name)
    for name, value in credentials("http://127.0.0.1:9").items():
        monkeypatch.setenv(name, value)


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    """Not for the whole session: an idle SeaweedFS sometimes keeps a core busy."""
    if not find_weed():
        unavailable("SeaweedFS's `weed` is not on PATH. conda-forge has it, as seaweedfs.")
    with seaweedfs(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture
def bucket(s3, made_up_credentials, monkeypatch):
    """An empty store on the S3 server, which HOLODECK_STORE names."""
    address = s3.new_store()
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3.url)
    monkeypatch.setenv("HOLODECK_STORE", address)
    return address


@pytest.fixture
def folder_store(tmp_path, monkeypatch):
    monkeypatch.setenv("HOLODECK_STORE", str(tmp_path / "store"))
    return tmp_path / "store"


@pytest.fixture
def clone(tmp_path):
    """Makes another machine's copy of one project."""

    def make(name, patterns="pppp", **more):
        project = Project(tmp_path / name)
        project.steered(patterns, **more)
        return project

    return make
