"""A provider's rate limit for the scripted model, with refusals in the providers' own words."""

import json
import math
import time
from dataclasses import dataclass


def tokens_of(body):
    """Of the last message alone, so that every client is charged the same for a question."""
    messages = body.get("messages") or body["input"]
    return len(messages if isinstance(messages, str) else str(messages[-1]["content"])) // 4


@dataclass
class RateLimit:
    amount: int
    seconds: float
    unit: str = "requests"
    """Or tokens."""
    refills: bool = True
    """Evenly, as at OpenAI and Anthropic. Otherwise it starts afresh after each window, as at Gemini."""
    states: str | None = "header"
    """Where the wait is stated: in the header, in the body, or nowhere."""
    refusals: int = 0
    spent: int = 0
    _left: float = 0
    _since: float | None = None

    def refusal(self, body):
        """Keyword arguments of aiohttp's Response, or None if the request is admitted."""
        now, cost = time.monotonic(), tokens_of(body) if self.unit == "tokens" else 1
        if self._since is None or (not self.refills and now >= self._since + self.seconds):
            self._left, self._since = self.amount, now
        elif self.refills:
            self._left = min(self.amount, self._left + (now - self._since) * self.amount / self.seconds)
            self._since = now
        if cost <= self._left:
            self._left -= cost
            self.spent += cost
            return None
        self.refusals += 1
        wait = (cost - self._left) * self.seconds / self.amount if self.refills else self._since + self.seconds - now
        return {"status": 429, "content_type": "application/json", **self._words(wait)}

    def _words(self, wait):
        if self.states == "body":
            message = (
                "You exceeded your current quota, please check your plan and billing details.\n* Quota exceeded for "
                f"metric: generate_content_free_tier_{self.unit}, limit: {self.amount}\nPlease retry in {wait:.6f}s."
            )
            return {"text": json.dumps([{"error": {"code": 429, "message": message, "status": "RESOURCE_EXHAUSTED"}}])}
        error = {"message": f"Rate limit reached on {self.unit} per min.", "code": "rate_limit_exceeded"}
        headers = {"Retry-After": str(math.ceil(wait))} if self.states == "header" else {}
        return {"text": json.dumps({"error": error}), "headers": headers}

    def least_seconds(self):
        """Until the last of what was spent can have been admitted."""
        if self.refills:
            return max(0, self.spent / self.amount - 1) * self.seconds
        return (math.ceil(self.spent / self.amount) - 1) * self.seconds
