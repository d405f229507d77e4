"""The execution settings in force: flags, then the agent and its config files, then variables, then defaults."""

from dataclasses import dataclass, fields
from typing import Any

from pydantic import ValidationError

from holodeck.config.loader import AgentFile
from holodeck.config.schema.runtime import Execution
from holodeck.errors import ConfigError

_MUST_BE = {
    **dict.fromkeys(("cache_enabled", "verbose", "quiet", "confirm"), "true or false"),
    "parallel_test_cases": "a positive whole number",
    "repeat": "a whole number from 1 to 1000",
    "retries": "a whole number from 0 to 20",
}


@dataclass(frozen=True)
class Settings:
    """How cases are run, with every setting filled in. Timeouts are in seconds."""

    file_timeout: float = 30
    llm_timeout: float = 300
    tool_timeout: float = 60
    download_timeout: float = 30
    cache_enabled: bool = True
    cache_dir: str = ".holodeck/cache"
    verbose: bool = False
    quiet: bool = False
    parallel_test_cases: int = 8
    repeat: int = 1
    confirm: bool = True
    retries: int = 2
    rate_limit_timeout: float = 180
    trace_timeout: float = 15


def settings_for(file: AgentFile, flags: Execution) -> Settings:
    """Return the settings in force for an agent, given the command's flags."""
    values: dict[str, Any] = {}
    # These servers answer one request at a time, and waiting in their queue would count as the agent's time.
    if file.agent.provider in ("local", "ollama"):
        values["parallel_test_cases"] = 1
    for layer in (_from_variables(file.variables), file.agent.execution or Execution(), flags):
        values |= layer.model_dump(exclude_none=True)
    return Settings(**values)


def _from_variables(variables: dict[str, str]) -> Execution:
    values = {field.name: variables.get(f"HOLODECK_{field.name.upper()}") or None for field in fields(Settings)}
    try:
        return Execution.model_validate(values)
    except ValidationError as error:
        name = str(error.errors()[0]["loc"][0])
        needed = _MUST_BE.get(name, "a positive number")
        raise ConfigError(f"HOLODECK_{name.upper()} must be {needed}, not {values[name]!r}.") from None
