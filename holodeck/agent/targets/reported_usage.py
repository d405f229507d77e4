"""Token counts as a target or a log reports them, in OpenAI's or Anthropic's words."""

from typing import Any

from pydantic import AliasChoices, AliasPath, BaseModel, ConfigDict, Field, NonNegativeInt, ValidationError

from holodeck.runs.results import TokenUsage

_INPUT = AliasChoices("input_tokens", "prompt_tokens")
_OUTPUT = AliasChoices("output_tokens", "completion_tokens")
_CACHED = AliasChoices(
    AliasPath("prompt_tokens_details", "cached_tokens"), AliasPath("input_tokens_details", "cached_tokens")
)


class ReportedUsage(BaseModel):
    """Any count may be missing."""

    model_config = ConfigDict(from_attributes=True, defer_build=True)

    prompt_tokens: NonNegativeInt | None = None
    input_tokens: NonNegativeInt | None = None
    output_tokens: NonNegativeInt | None = Field(None, validation_alias=_OUTPUT)
    total_tokens: NonNegativeInt | None = None
    cached_tokens: NonNegativeInt | None = Field(None, validation_alias=_CACHED)
    cache_read_input_tokens: NonNegativeInt | None = None
    cache_creation_input_tokens: NonNegativeInt | None = None

    def counted(self) -> TokenUsage:
        """Return the usage as it is stored. Anthropic's `input_tokens` leaves out the cached ones."""
        read = self.cache_read_input_tokens or 0
        written = self.cache_creation_input_tokens or 0
        prompt = self.prompt_tokens or (self.input_tokens or 0) + read + written
        return TokenUsage.of(prompt, self.output_tokens, self.cached_tokens or read, written, total=self.total_tokens)


class TargetUsage(ReportedUsage):
    """A target must give both counts."""

    input_tokens: NonNegativeInt = Field(validation_alias=_INPUT)
    output_tokens: NonNegativeInt = Field(validation_alias=_OUTPUT)


def usage_if_readable(usage: Any) -> TokenUsage | None:
    """Return the token counts that a service volunteered. An answer stands without them."""
    try:
        return TargetUsage.model_validate(usage).counted()
    except ValidationError:
        return None
