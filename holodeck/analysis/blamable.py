"""What `holodeck test blame` would look into, from the two runs alone."""

from holodeck.analysis.comparison import Comparison
from holodeck.analysis.pooling import evidence
from holodeck.config.prompt import Prompt, inline_prompt
from holodeck.config.setups import SAMPLING
from holodeck.runs.entry import RunEntry


def cases_to_blame(comparison: Comparison) -> list[str]:
    """Return the cases that regressed, without those that passed again in their retests."""
    worse = {*comparison.regressed, *comparison.dropped, *comparison.confirmed}.difference(noisy_cases(comparison))
    return [case for case, _ in comparison.pairs if case in worse]


def noisy_cases(comparison: Comparison) -> list[str]:
    """Return the cases that passed again in their retests, and were not confirmed."""
    return comparison.confirmation.passed_again if comparison.confirmation else []


def broken_cases(comparison: Comparison) -> list[str]:
    """Return the cases that may have regressed unseen, because they broke on one side and do not pass now."""
    passing = {case for (case, _), counts in evidence(comparison.new.runs).items() if counts.passed}
    return [case for case in comparison.broken if case not in passing]


def could_be_blamed(comparison: Comparison) -> bool:
    """Return whether cases regressed, and the runs differ in something that they keep well enough to try again."""
    if comparison.is_reversed or not cases_to_blame(comparison):
        return False
    base = comparison.base.last
    new = comparison.new.last
    if base.prompt_hash != new.prompt_hash:
        return bool(kept_prompt(base) and kept_prompt(new))
    return base.params.get("provider") == new.params.get("provider") and _settings(base) != _settings(new)


def kept_prompt(run: RunEntry) -> Prompt | None:
    """Return a run's prompt, or None if it was redacted or not kept."""
    text, _ = run.setup
    if text is None:
        return None
    prompt = inline_prompt(text)
    return prompt if prompt.version.body_hash.startswith(run.prompt_hash) else None


def _settings(run: RunEntry) -> object:
    _, config = run.setup
    model = config.get("model") or {}
    return run.series, [model.get(key) for key in SAMPLING]
