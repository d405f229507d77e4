"""What a call costs, in US dollars."""

import functools
import math
import operator
import re
import warnings
from collections.abc import Callable
from typing import Any

from holodeck.config.schema.model import Model, Price
from holodeck.runs.results import TokenUsage

Pricer = Callable[[TokenUsage], float]

_SELLERS = {
    "openai": "openai",
    "azure_openai": "azure",
    "anthropic": "anthropic",
    "gemini": "google",
    "bedrock": "aws",
    "vertex": "google",
}


def pricer_for(model: Model | None, price: Price | None = None) -> Pricer | None:
    """Return the function that prices a call: at the user's price, else at the listed one.

    None when the price is unknown, which is not the same as free.
    """
    if model and not price:
        price = model.price
    if price:
        return lambda usage: _cost_at(price, usage)
    if model is None or model.provider in ("local", "ollama"):
        return None
    seller = _SELLERS.get(model.auth_provider or "") or _SELLERS.get(model.provider)
    if seller:
        return _listed_pricer(model.name, provider_id=seller)
    return _listed_pricer(model.name, provider_api_url=model.endpoint or "")


def traced_cost(
    own: Model | None, price: Price | None, provider: str | None, name: str | None, usage: TokenUsage
) -> float | None:
    """Return what a traced call cost, at its own model's price. `own` and `price` are those of the agent file."""
    pricer = None
    if own and (name is None or re.fullmatch(rf"{re.escape(own.name)}(-[\d-]{{4,}})?", name)):  # A reply adds a date.
        pricer = pricer_for(own, price)
    elif name:
        pricer = _listed_pricer(name, provider_id=provider)
    if not (pricer or own):
        pricer = pricer_for(None, price)
    return pricer(usage) if pricer else None


@functools.lru_cache(256)
def _listed_pricer(name: str, **where: Any) -> Pricer | None:
    import genai_prices  # Its prices ship with it, and nothing is fetched.

    def listed(fresh: int, read: int, written: int, out: int) -> Any:
        tokens = genai_prices.Usage(
            input_tokens=fresh + read + written, output_tokens=out, cache_read_tokens=read, cache_write_tokens=written
        )
        return genai_prices.calc_price(tokens, name.removeprefix("models/"), **where)

    try:
        with warnings.catch_warnings(action="ignore"):
            empty = listed(0, 0, 0, 0)
    except LookupError:
        return None
    prices = empty.model.prices
    if isinstance(prices, list):  # It depends on the time.
        return lambda usage: float(listed(*_counts(usage)).total_price)
    tiers = [tier for price in vars(prices).values() for tier in getattr(price, "tiers", ())]
    first_tier_ends = min((tier.start for tier in tiers), default=math.inf)
    fee = empty.total_price
    one_token_of_each_kind = [(1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1)]
    rates = [listed(*counts).total_price - fee for counts in one_token_of_each_kind]

    def cost(usage: TokenUsage) -> float:
        if usage.total_tokens >= first_tier_ends:
            return float(listed(*_counts(usage)).total_price)
        # Looking the price up each time would be a tenth of a call's work.
        return float(sum(map(operator.mul, rates, _counts(usage)), fee))

    return cost


def _counts(usage: TokenUsage) -> tuple[int, int, int, int]:
    read, written = usage.cache_read_tokens, usage.cache_creation_tokens
    return max(0, usage.prompt_tokens - read - written), read, written, usage.completion_tokens


def _cost_at(price: Price, usage: TokenUsage) -> float:
    cached = usage.cache_read_tokens
    cached_price = price.input if price.cached_input is None else price.cached_input
    spent = (
        (usage.prompt_tokens - cached) * price.input + cached * cached_price + usage.completion_tokens * price.output
    )
    return spent / 1e6
