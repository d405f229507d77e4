"""The settings that a model may refuse, and how servers word their refusals."""

import re
from typing import NamedTuple

from holodeck.errors import StepError


class Setting(NamedTuple):
    """A part of a request that a model may refuse."""

    pattern: str
    """How a refusal names it."""
    note: str | None = None
    """What the run says once it is left out. None if no answer changes by that."""


# In the order in which they are looked for, since a refusal may name several.
SETTINGS = {
    "max_tokens": Setting("max_completion_tokens"),
    "chat": Setting("v1/responses"),
    "thinking_budget": Setting("adaptive", "does not take a thinking budget, so adaptive thinking was used"),
    "top_p": Setting("top_p", "does not take top_p, so it was not sent"),
    "temperature": Setting("temperature", "does not take temperature, so it was not sent"),
    "logprobs": Setting("logprobs", "gives no log-probabilities, so its scores are not weighted by them"),
    "summary": Setting("summar(y|ies)", "gives this account no summary of its reasoning"),
    "encrypted_reasoning": Setting("encrypted.content"),
    "max_effort": Setting("'max'|\"max\"", "does not take effort max, so it was sent xhigh"),
    "effort": Setting("effort|support thinking|\\.think\\b", "does not take effort, so it was not sent"),
    "earlier_reasoning": Setting(
        "reasoning|extra_content", "does not accept its earlier reasoning as input, so that was not sent"
    ),
    "tool_images": Setting(
        "image input|`image_url`|image_url is|multimodal|vision|not support image",
        "takes no images, so those that tools returned were left out",
    ),
    "strict": Setting("strict", "does not enforce the schema strictly, though each answer is still checked"),
    "schema": Setting(
        "response_format|json_schema|text.format|output_config.format|output.format|structured.output|grammar",
        "has no structured output for this schema, so the schema was put in the prompt",
    ),
}
# Not "invalid" or "must be": a value out of range is the user's mistake, and is reported.
REFUSAL_WORDING = re.compile(
    r"unsupported|(not|n't) (currently )?(be )?(support|allowed|permitted|available|enabled)|deprecated|cannot both|"
    r"may only be set|unrecognized|unknown (param|field|name|variant)|not a multimodal|only supported|"
    r"unavailable|disallowed|only \S+ is allowed|is too (large|complex)|must be verified|cannot unmarshal",
    re.I,
)
EXTRAS = {
    "summary": "a reasoning summary",
    "encrypted_reasoning": "encrypted reasoning",
    "earlier_reasoning": "its earlier reasoning",
    "strict": "strict mode",
}
"""What we add to any request without being asked. `store` and `truncate` keep the user safe, and always go."""
JUDGE_EXTRAS = EXTRAS | {"temperature": "temperature", "logprobs": "log-probabilities", "schema": "a schema"}
"""What we add to a request to any model but the agent's own."""

# Error codes by which Azure and OpenAI say that their filter stopped the question or the reply.
_FILTERED = ("(content_filter)", "(bio_policy)", "(misalignment_policy_violation)", "(image_content_policy_violation)")


def is_filtered(error: StepError) -> bool:
    """Return whether the provider's content filter caused the error."""
    return error.status in (400, None) and str(error).endswith(_FILTERED)
