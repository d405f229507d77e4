"""What `holodeck test blame` would look into, from the two runs alone."""

from holodeck.analysis.comparison import Comparison
from holodeck.config.prompt import inline_prompt
from holodeck.config.setups import SAMPLING
from holodeck.runs.entry import RunEntry


def cases_to_blame(comparison: Comparison) -> list[str]:
    """Return the cases that regressed, without those that retests found to be noise."""
    noise = set(comparison.confirmation.cases("noise")) if comparison.confirmation else set()
    worse = {*comparison.regressed, *comparison.dropped, *comparison.confirmed} - noise
    return [case for case, _ in comparison.pairs if case in worse]


def could_be_blamed(comparison: Comparison) -> bool:
    """Return whether cases regressed, and the runs differ in something that they keep well enough to try again."""
    if comparison.is_reversed or not cases_to_blame(comparison):
        return False
    base = comparison.base.last
    new = comparison.new.last
    if base.prompt_hash != new.prompt_hash:
        return _keeps_its_prompt(base) and _keeps_its_prompt(new)
    return base.params.get("provider") == new.params.get("provider") and _settings(base) != _settings(new)


def _keeps_its_prompt(run: RunEntry) -> bool:
    text, _ = run.setup
    return text is not None and inline_prompt(text).version.body_hash.startswith(run.prompt_hash)


def _settings(run: RunEntry) -> object:
    _, config = run.setup
    model = config.get("model") or {}
    return run.series, [model.get(key) for key in SAMPLING]
