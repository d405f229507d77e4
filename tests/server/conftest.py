import pytest

from holodeck.server.auth.keys import Keys


@pytest.fixture
def keys(project):
    """A key for each role, named for it."""
    store = Keys(project.folder)
    return {role: store.add(role, role) for role in ("viewer", "user", "admin")}
