"""A model and the account that reaches it."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveInt

from holodeck.config.schema.base import Block, Proportion, Secret, Text

ProviderName = Literal["openai", "azure_openai", "anthropic", "gemini", "ollama", "openai_compatible", "local"]


class Price(Block):
    """US dollars per million tokens."""

    input: NonNegativeFloat
    output: NonNegativeFloat
    cached_input: NonNegativeFloat | None = None


class Model(Block):
    """A setting left at None is not sent, so the provider's own default applies."""

    provider: ProviderName
    name: Text
    temperature: float | None = Field(None, ge=0, le=2)
    max_tokens: PositiveInt | None = None
    top_p: Proportion | None = None
    endpoint: str | None = None
    api_key: Secret | None = None
    api_version: str | None = None
    auth_provider: Literal["api_key", "oauth_token", "bedrock", "vertex", "foundry", "custom", "entra"] | None = None
    price: Price | None = None
