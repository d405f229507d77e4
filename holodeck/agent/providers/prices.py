"""What a call costs, in US dollars."""

import warnings
from collections.abc import Callable

from holodeck.config.schema.model import Model, Price
from holodeck.runs.results import TokenUsage

Pricer = Callable[[TokenUsage], float]

_SELLERS = {"openai": "openai", "azure_openai": "azure", "anthropic": "anthropic", "bedrock": "aws", "vertex": "google"}


def pricer_for(model: Model | None, price: Price | None = None) -> Pricer | None:
    """None when the price is unknown, which is not the same as free."""
    if price := price or (model.price if model else None):
        return lambda usage: _at(price, usage)
    if model is None or model.provider in ("local", "ollama"):
        return None
    import genai_prices  # Its prices ship with it, and nothing is fetched.

    seller = _SELLERS.get(model.auth_provider or "") or _SELLERS.get(model.provider)
    where = {"provider_id": seller} if seller else {"provider_api_url": model.endpoint or ""}

    def listed(usage: TokenUsage) -> float:
        tokens = genai_prices.Usage(
            input_tokens=max(usage.prompt_tokens, usage.cache_read_tokens + usage.cache_creation_tokens),
            output_tokens=usage.completion_tokens,
            cache_read_tokens=usage.cache_read_tokens,
            cache_write_tokens=usage.cache_creation_tokens,
        )
        return float(genai_prices.calc_price(tokens, model.name, **where).total_price)  # type: ignore[call-overload]

    try:
        with warnings.catch_warnings(action="ignore"):
            listed(TokenUsage())
    except LookupError:
        return None
    return listed


def _at(price: Price, usage: TokenUsage) -> float:
    cached = usage.cache_read_tokens
    cached_price = price.input if price.cached_input is None else price.cached_input
    spent = (
        (usage.prompt_tokens - cached) * price.input + cached * cached_price + usage.completion_tokens * price.output
    )
    return spent / 1e6
