"""How cases are run: the `execution`, `openai` and `claude` blocks."""

from typing import Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from holodeck.config.schema.base import Block, Text

Seconds = PositiveInt | PositiveFloat


class Execution(Block):
    """None means that the key is not set here; `config.settings` fills in the rest."""

    file_timeout: Seconds | None = None
    llm_timeout: Seconds | None = None
    tool_timeout: Seconds | None = None
    download_timeout: Seconds | None = None
    cache_enabled: bool | None = None
    cache_dir: str | None = None
    verbose: bool | None = None
    quiet: bool | None = None
    parallel_test_cases: PositiveInt | None = None
    repeat: int | None = Field(None, ge=1, le=1000)
    confirm: bool | None = None
    retries: int | None = Field(None, ge=0, le=20)
    rate_limit_timeout: Seconds | None = None
    trace_timeout: Seconds | None = None


class Runtime(Block):
    max_turns: PositiveInt | None = None
    effort: Literal["low", "medium", "high", "max"] | None = None
    max_budget_usd: PositiveFloat | None = None
    fallback_model: str | None = None
    disallowed_tools: list[str] | None = None
    i_understand_this_is_unsafe: bool = False
    disable_default_hooks: bool = False
    disable_subprocess_env_scrub: bool = False
    max_concurrent_sessions: int | None = Field(None, ge=1, le=500)


class Permissions(Block):
    allowed_tools: list[str] | None = None
    disallowed_tools: list[str] | None = None


class OpenAIRuntime(Runtime):
    session_memory_estimate_mib: int = Field(100, ge=50, le=2000)
    permissions: Permissions | None = None

    @model_validator(mode="after")
    def _no_tool_is_both(self) -> Self:
        permissions = self.permissions or Permissions()
        refused = {*(self.disallowed_tools or ()), *(permissions.disallowed_tools or ())}
        both = sorted(refused.intersection(permissions.allowed_tools or ()))
        if both:
            raise ValueError(f"{both[0]!r} is both allowed and disallowed")
        return self


class ExtendedThinking(Block):
    enabled: bool = False
    budget_tokens: int = Field(10_000, ge=1000, le=100_000)


class Bash(Block):
    enabled: bool = False
    excluded_commands: list[str] = Field(default_factory=list)
    allow_unsafe: bool = False


class FileSystem(Block):
    read: bool = False
    write: bool = False
    edit: bool = False


class Subagent(Block):
    description: Text
    prompt: Text | None = None
    prompt_file: Text | None = None
    tools: list[str] | None = None
    model: Literal["sonnet", "opus", "haiku", "inherit"] | None = None

    @model_validator(mode="after")
    def _has_a_prompt(self) -> Self:
        self.exactly_one_of("prompt", "prompt_file")
        return self


class ClaudeRuntime(Runtime):
    session_memory_estimate_mib: int = Field(500, ge=50, le=2000)
    working_directory: str | None = None
    permission_mode: Literal["manual", "acceptEdits", "acceptAll"] = "manual"
    allowed_tools: list[str] | None = None
    web_search: bool = False
    extended_thinking: ExtendedThinking | None = None
    bash: Bash | None = None
    file_system: FileSystem | None = None
    setting_sources: list[Literal["user", "project", "local", "all"]] | Literal["all"] | None = None
    agents: dict[str, Subagent] | None = None
