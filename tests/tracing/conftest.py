import shutil
from pathlib import Path

import pytest

from tests.support.refund_desk import refund_desk


@pytest.fixture
def desk(project):
    """The scripted model, with the agents of this folder in the project."""
    shutil.copytree(Path(__file__).parent / "agents", project.folder, dirs_exist_ok=True)
    with refund_desk() as server:
        yield server
