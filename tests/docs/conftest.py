from tests.runner.conftest import forks  # noqa: F401
