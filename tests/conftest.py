import os
import re
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from hypothesis import settings

from holodeck.config.user_dirs import cache_folder
from holodeck.examples.model_names import STARTER_MODELS
from tests.support.chromium import chromium, find_chromium
from tests.support.model_server import ModelServer
from tests.support.project import SERVED, WITHOUT_PLUGINS, Project, warm_start

# Logfire and LangSmith are installed for the tracing tests. Their plugins would slow every command that is started.
os.environ.update(WITHOUT_PLUGINS)
warm_start()  # With the variables as they are before any test changes them.

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

SMALL_MODEL = STARTER_MODELS["local"]
# Downloads are shared with the user's own caches, so that they happen once.
MODELS = cache_folder() / "models"
HUB_CACHE = os.environ.get("HF_HOME") or str(Path.home() / ".cache" / "huggingface")


def unavailable(reason):
    """On a user's machine a missing program skips its tests. In CI it fails them."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    """No test reads the user's keys or settings, or writes to their folders."""
    for name in list(os.environ):
        if re.match(
            r"(AZURE_|OPENAI_|ANTHROPIC_|GEMINI_|AWS_REGION|HOLODECK_(?!CHROMIUM|LLAMA)|GITHUB_|GITLAB_|CI_|NO_COLOR)",
            name,
        ):
            monkeypatch.delenv(name)
    (home := tmp_path / "home").mkdir()
    monkeypatch.setenv("COLUMNS", "160")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("HF_HOME", HUB_CACHE)
    monkeypatch.setenv("XDG_CACHE_HOME", str(home / "cache"))
    monkeypatch.setenv("XDG_STATE_HOME", str(home / "state"))
    return home


@pytest.fixture
def model():
    with ModelServer() as server:
        yield server


@pytest.fixture
def project(tmp_path, model):
    (folder := tmp_path / "project").mkdir()
    return Project(folder, model.url)


@pytest.fixture
def shared_models(own_home):
    MODELS.mkdir(parents=True, exist_ok=True)
    cache_folder().mkdir(parents=True, exist_ok=True)
    (cache_folder() / "models").symlink_to(MODELS)


@pytest.fixture
def small_model(shared_models):
    """The GGUF file of the demo's model."""
    from holodeck.models.local.weights import DownloadError, find_weights

    try:
        return find_weights(SMALL_MODEL, Path).resolve()
    except DownloadError as error:
        return unavailable(str(error))


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session: Playwright keeps an event loop running, which `asyncio.run` refuses."""
    if not find_chromium():
        unavailable("Chromium is not on PATH. Install it, or set HOLODECK_CHROMIUM.")
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser):
    """Opens a URL in a new browser profile. The test fails if a page raises or asks another host for anything.

    At localhost, the profile has opened the team link before, unless it is anonymous.
    """
    contexts, problems = [], []

    def open_page(url, anonymous=False, **options):
        contexts.append(browser.new_context(**{"viewport": {"width": 1440, "height": 1000}, **options}))
        address = urlsplit(url)
        if address.hostname == "localhost" and address.port in SERVED and not anonymous:
            name, value = SERVED[address.port].cookie
            contexts[-1].add_cookies([{"name": name, "value": value, "url": SERVED[address.port].url}])
        page = contexts[-1].new_page()
        page.set_default_timeout(20_000)
        own = ("/".join(url.split("/")[:3]), "data:", "blob:")
        page.on("request", lambda request: request.url.startswith(own) or problems.append(request.url))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not problems


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        for fixture, marker in (("browser", "browser"), ("shared_models", "real_model")):
            if fixture in item.fixturenames:
                item.add_marker(marker)
        if item.get_closest_marker("browser"):  # A test can act before Streamlit has drawn. The summary names reruns.
            item.add_marker(pytest.mark.flaky(reruns=1))
        if item.get_closest_marker("real_model"):  # One at a time: each takes every core.
            item.add_marker(pytest.mark.xdist_group("real_model"))
