import pytest
from playwright.sync_api import expect

from tests.support.histories import AGENT, results, write_run

expect.set_options(timeout=20_000)


@pytest.fixture
def history(project):
    """Twelve runs, a day apart. Each version has four, and the models take turns."""
    project.write("agent.yaml", AGENT)
    for day in range(12):
        version = day // 4 + 1
        outcomes = ("ppppffff", "pppppppf", "ffffffpb")[version - 1]
        options = {
            "version": f"v{version}",
            "model": ("small", "large")[day % 2],
            "tags": ["odd" if version % 2 else "even"],
        }
        write_run(project.results, results(outcomes), hour=24 * day, **options)
    return project
