"""Two sides, compared on the cases that both have, unedited and with a verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean
from typing import Literal

from holodeck.analysis.branches import on_default_branch
from holodeck.analysis.pooling import evidence
from holodeck.analysis.series import at_merge_base, by_series, full_runs, has_same_setup, previous
from holodeck.analysis.sides import Side, run_side, span_side
from holodeck.analysis.statistics import (
    ALPHA,
    FEWEST_CASES,
    Interval,
    Moments,
    fisher,
    holm,
    paired_interval,
    paired_test,
)
from holodeck.analysis.untraced import traced_evidence
from holodeck.runs.entry import CaseKey, RunEntry
from holodeck.runs.retests import Confirmation, Finding
from holodeck.runs.tally import Counts

SCORED_DIFFERENTLY = "scored differently"
"""Why a case is not compared when one of its checks has changed in HoloDeck between the two sides."""
NOT_TRACED = "not traced"
"""Why it is not when its checks may look at tool calls or retrievals, which HoloDeck could not yet see on one side."""

Verdict = Literal["regressed", "improved", "unclear"]


@dataclass(frozen=True, eq=False)
class Comparison:
    """The paired cases of two sides, and what follows from them."""

    base: Side
    new: Side
    pairs: dict[CaseKey, tuple[Counts, Counts]]
    not_compared: dict[str, str]
    """Case to reason: added, removed, not run, edited, scored differently, not traced, broken or unchecked."""
    failing_apart: dict[str, tuple[Counts | None, Counts]] = field(default_factory=dict)
    """Of those, the ones that fail now, each with how it went in the base before it was edited."""
    left_out: Sequence[RunEntry] = ()
    """A prompt version's runs in series that the other side lacks."""
    no_longer_checked: Sequence[str] = ()
    """Unedited cases that passed in the base, and that nothing checked now."""
    renamed: Mapping[str, str] = field(default_factory=dict)
    """By its id now, the id that a case with the same content had in the base."""

    @cached_property
    def confirmation(self) -> Confirmation | None:
        """The outcome of retests that were made for these two sides, if any were."""
        retested = [(run, run.confirmation) for run in reversed(self.new.runs) if run.confirmation]
        if not retested:
            return None
        baselines = {run.created_at.isoformat() for run in self.base.runs}
        for run, found in retested:
            if found.baseline_created_at in baselines and has_same_setup(run, self.new.last):
                return self._still_standing(found, self.new.runs[self.new.runs.index(run) + 1 :])
        return None

    @staticmethod
    def _still_standing(found: Confirmation, later: Sequence[RunEntry]) -> Confirmation:
        """Without what was confirmed, and has gone the other way again in a later run of a pooled side."""
        if not later:
            return found
        since = evidence(later).items()
        undone = {(case, "regressed") for (case, _), counts in since if counts.passed}
        undone |= {(case, "fixed") for (case, _), counts in since if counts.failed}
        kept = [f for f in found.findings if f.conclusion != "confirmed" or (f.case_id, f.direction) not in undone]
        return found.model_copy(update={"findings": kept})

    @cached_property
    def findings(self) -> dict[str, Finding]:
        """By case, what those retests showed."""
        if not self.confirmation:
            return {}
        return {finding.case_id: finding for finding in self.confirmation.findings}

    @property
    def confirmed(self) -> list[str]:
        """The cases that retests have confirmed to have regressed."""
        return self.confirmation.cases("confirmed") if self.confirmation else []

    @cached_property
    def series(self) -> "dict[str, Comparison]":
        """Where two prompt versions share several series, each one's own comparison, by name and worst first."""
        if not self.base.kind == self.new.kind == "version":
            return {}
        after = by_series(self.new.runs)
        before = by_series(self.base.runs)
        if len(after) == 1 or {run.series for run in self.base.runs} != {run.series for run in self.new.runs}:
            return {}
        parts = {name: compare(span_side(before[name]), span_side(runs)) for name, runs in after.items()}
        return dict(sorted(parts.items(), key=lambda item: severity(item[1])))

    @property
    def _samples(self) -> list[tuple[Moments, Moments]]:
        """Each compared case's passes on both sides. Every series counts the same, however often it was run."""
        samples = []
        for key, (then, now) in self.pairs.items():
            own = [part.pairs[key] for part in self.series.values() if key in part.pairs]
            if own:
                samples.append((Moments.of([a.share for a, _ in own]), Moments.of([b.share for _, b in own])))
            else:
                samples.append((_moments(then), _moments(now)))
        return samples

    @cached_property
    def _shares(self) -> list[tuple[float, float]]:
        if not self.series:
            return [(then.share, now.share) for then, now in self.pairs.values()]
        return [(round(then.mean, 12), round(now.mean, 12)) for then, now in self._samples]

    @cached_property
    def differences(self) -> list[float]:
        """Each compared case's change in its share of passes."""
        return [now - then for then, now in self._shares]

    @cached_property
    def regressed(self) -> list[str]:
        """The cases whose share of passes fell by more than half."""
        return self._moved(-1)

    @cached_property
    def fixed(self) -> list[str]:
        """The cases whose share of passes rose by more than half."""
        return self._moved(+1)

    @property
    def regressed_anywhere(self) -> list[str]:
        """The cases that regressed in some series, which their mean over the series may hide."""
        return list({case: None for part in self.series.values() or [self] for case in part.regressed})

    @property
    def fixed_anywhere(self) -> list[str]:
        """The cases that were fixed in some series."""
        return list({case: None for part in self.series.values() or [self] for case in part.fixed})

    @property
    def moved(self) -> dict[str, str]:
        """The regressed and the fixed cases, each with that word. One that is both, in two series, has regressed."""
        regressed = dict.fromkeys(self.regressed_anywhere, "regressed")
        return regressed | {case: "fixed" for case in self.fixed_anywhere if case not in regressed}

    def series_that_moved(self, case: str) -> str | None:
        """Return the name of the worst series in which a case regressed, or else of one in which it was fixed."""
        regressed = [name for name, part in self.series.items() if case in part.regressed]
        fixed = [name for name, part in self.series.items() if case in part.fixed]
        return next(iter(regressed or fixed), None)

    @property
    def broken(self) -> list[str]:
        """The cases that are not compared because they broke on one side or both."""
        return [case for case, reason in self.not_compared.items() if reason == "broken"]

    @cached_property
    def broken_pairs(self) -> dict[str, tuple[Counts, Counts]]:
        """How each of those went on either side."""
        broken = set(self.broken)
        if not broken:
            return {}
        before = evidence(self.base.runs)
        after = evidence(self.new.runs)
        return {key[0]: (before[key], now) for key, now in after.items() if key[0] in broken and key in before}

    @property
    def cases(self) -> int:
        """The number of cases on either side, compared or not."""
        return len(self.pairs) + len(self.not_compared)

    @property
    def is_reversed(self) -> bool:
        """Whether the base was run after the new side. Between two branches, the time of a run says nothing."""
        branches = {self.base.last.git_branch, self.new.last.git_branch} - {None}
        if len(branches) > 1:
            return False
        return self.base.runs[0].created_at > self.new.last.created_at

    def _moved(self, sign: int) -> list[str]:
        """Cases whose share of passes moved by more than half."""
        return [case for (case, _), d in zip(self.pairs, self.differences, strict=True) if round(sign * d, 9) > 0.5]

    @cached_property
    def rates(self) -> tuple[float, float] | None:
        """The pass rates before and after, on the compared cases, each case counting the same."""
        if not self.pairs:
            return None
        return fmean(then for then, _ in self._shares), fmean(now for _, now in self._shares)

    @property
    def difference(self) -> float | None:
        """The mean change in the compared cases' share of passes."""
        if not self.pairs:
            return None
        return round(fmean(self.differences), 12)

    @cached_property
    def p_value(self) -> float:
        """The chance that noise alone gives a difference this large."""
        return paired_test(self._samples)

    @property
    def verdict(self) -> Verdict:
        """Whether the new side is better or worse, beyond noise."""
        return verdict(self.p_value, self.difference or 0)

    @property
    def worst_verdict(self) -> Verdict:
        """The verdict, unless a series fell. To be `regressed`, its drop must stand out among that many series."""
        parts = self.series.values()
        p_values = holm([part.p_value for part in parts])
        if any(verdict(p, part.difference or 0) == "regressed" for part, p in zip(parts, p_values, strict=True)):
            return "regressed"
        if self.verdict == "improved" and any(part.verdict == "regressed" for part in parts):
            return "unclear"
        return self.verdict

    @property
    def interval(self) -> Interval | None:
        """The 95% interval of the difference, clipped so that it never disagrees with the exact test about zero."""
        if not self.pairs:
            return None
        low, high = paired_interval(self.differences)
        if self.verdict == "unclear":
            return Interval(min(low, 0), max(high, 0))
        if self.verdict == "regressed":
            return Interval(low, min(high, 0))
        return Interval(max(low, 0), high)

    @cached_property
    def dropped(self) -> list[str]:
        """Cases whose own repeats show a drop."""
        if self.series or not self.has_repeats or min(self.differences) >= 0:
            return []
        moved = zip(self.pairs.values(), self.differences, strict=True)
        p_values = holm([fisher(a.passed, a.verdicts, b.passed, b.verdicts) if d else 1 for (a, b), d in moved])
        found = zip(self.pairs, self.differences, p_values, strict=True)
        return [case for (case, _), d, p in found if d < 0 and p < ALPHA]

    def worse_among(self, reason: str) -> dict[str, tuple[Counts, Counts]]:
        """Return the cases that are not compared for this reason, and pass less often than they did."""
        apart = {case: pair for case, pair in self.failing_apart.items() if self.not_compared[case] == reason}
        return {case: (then, now) for case, (then, now) in apart.items() if then and now.share < then.share}

    @cached_property
    def edited_and_worse(self) -> dict[str, tuple[Counts, Counts]]:
        """The edited cases that pass less often than they did."""
        return self.worse_among("edited")

    @property
    def to_rescore(self) -> list[RunEntry]:
        """The runs whose rescoring would let the cases that were scored differently be compared."""
        if SCORED_DIFFERENTLY not in self.not_compared.values():
            return []
        runs = [*self.base.runs, *self.new.runs]
        newest = max(run.scoring_version for run in runs)
        rescored = {run.created_at for run in runs if run.scoring_version == newest}
        return [run for run in runs if run.created_at not in rescored]

    @cached_property
    def regressed_with_edited(self) -> bool:
        """Whether the drop is more than noise only once the edited cases that got worse are counted too."""
        if not self.edited_and_worse or self.verdict == "regressed":
            return False
        pairs = [*self.pairs.values(), *self.edited_and_worse.values()]
        p_value = paired_test([(_moments(then), _moments(now)) for then, now in pairs])
        return verdict(p_value, sum(now.share - then.share for then, now in pairs)) == "regressed"

    @property
    def has_too_few_cases(self) -> bool:
        """Whether not even a change in every case could be told from noise."""
        return len(self.pairs) < FEWEST_CASES

    @property
    def has_repeats(self) -> bool:
        """Whether any compared case has several verdicts on one side."""
        return any(counts.verdicts > 1 for pair in self.pairs.values() for counts in pair)


def verdict(p_value: float, difference: float) -> Verdict:
    """Return which way a difference goes, or `unclear` if it may be noise."""
    if p_value >= ALPHA:
        return "unclear"
    if difference < 0:
        return "regressed"
    return "improved"


def severity(comparison: Comparison | None) -> tuple[int, float]:
    """Return a sort key that puts the worst first: real drops, then what is unclear or unknown, then real gains."""
    if comparison is None:
        return 1, 0
    return ("regressed", "unclear", "improved").index(comparison.verdict), comparison.difference or 0


def _moments(counts: Counts) -> Moments:
    return Moments(counts.verdicts, counts.passed, counts.passed)


def since_previous(run: RunEntry, runs: Sequence[RunEntry]) -> Comparison | None:
    """Compare a run with the one that it follows, if there is one."""
    base = previous(run, runs)
    if base is None:
        return None
    return compare(run_side(base), run_side(run))


def since_fork(run: RunEntry, runs: Sequence[RunEntry]) -> Comparison | None:
    """Compare another branch's run with the default branch where it forked, if that has a run."""
    earlier = at_merge_base(run, on_default_branch(full_runs(runs)))
    if not earlier:
        return None
    return compare(run_side(earlier[-1]), run_side(run))


def compare(base: Side, new: Side, stand_ins: Mapping[CaseKey, Counts] | None = None) -> Comparison:
    """Pair the cases of two sides, and say why each of the others is not compared.

    `stand_ins` take the place of the base's own outcomes for those cases.
    """
    base, new, left_out = _shared_series(base, new)
    before, untraced_before = traced_evidence(base.runs, beside=new.runs)
    before |= stand_ins or {}
    after, untraced_after = traced_evidence(new.runs, beside=base.runs)
    renamed = _renamed(before, after)
    if renamed:
        new_ids = {old: case for case, old in renamed.items()}
        before = {(new_ids.get(case, case), case_hash): counts for (case, case_hash), counts in before.items()}
    pairs, not_compared = _pair_cases(base, new, before, after, untraced_before | untraced_after)

    edited = {case for case, reason in not_compared.items() if reason in ("edited", SCORED_DIFFERENTLY)}
    # Newest forms come first, so they are written last.
    before_edit = {case: then for (case, _), then in reversed(before.items()) if case in edited and then.verdicts}
    failing = {}
    no_longer_checked = []
    for key, now in after.items():
        case = key[0]
        if case not in not_compared:
            continue
        if now.failed:
            failing[case] = (before_edit.get(case), now)
        if not_compared[case] == "unchecked" and not now.verdicts and key in before and before[key].passed:
            no_longer_checked.append(case)
    return Comparison(base, new, pairs, not_compared, failing, left_out, no_longer_checked, renamed)


def _renamed(before: Mapping[CaseKey, Counts], after: Mapping[CaseKey, Counts]) -> dict[str, str]:
    """Pair each case that only the new side has with one of the same content that only the base has."""
    if before.keys() >= after.keys():
        return {}
    earlier_ids = {case for case, _ in before}
    later_ids = {case for case, _ in after}
    gone: dict[str, list[str]] = {}
    for case, case_hash in reversed(list(before)):
        if case not in later_ids:
            gone.setdefault(case_hash, []).append(case)
    return {case: gone[case_hash].pop() for case, case_hash in after if case not in earlier_ids and gone.get(case_hash)}


def _pair_cases(
    base: Side, new: Side, before: Mapping[CaseKey, Counts], after: Mapping[CaseKey, Counts], untraced: set[str]
) -> tuple[dict[CaseKey, tuple[Counts, Counts]], dict[str, str]]:
    """Return the cases that can be compared, and the reason for each one that cannot."""
    runs = [*base.runs, *new.runs]
    if len({run.scoring_version for run in runs}) > 1:
        changed = SCORED_DIFFERENTLY
        with_thinking = {case for run in runs for case in run.scored_with_thinking}
    else:
        changed = "edited"
        with_thinking = set()
    regraded = _graded_with_other_data(base, new)
    only_in_new = "added" if base.is_full else "not run"
    only_in_base = "removed" if new.is_full else "not run"

    earlier_names = dict.fromkeys(case for case, _ in before)
    pairs: dict[CaseKey, tuple[Counts, Counts]] = {}
    compared: set[str] = set()
    reasons: dict[str, str] = {}
    for key, now in after.items():  # A case that was edited within a side is compared in its newest shared form.
        case = key[0]
        then = before.get(key)
        if case in untraced and case in earlier_names:
            reasons.setdefault(case, NOT_TRACED)
        elif then is None or case in with_thinking:
            reasons.setdefault(case, changed if case in earlier_names else only_in_new)
        elif case in regraded:
            reasons.setdefault(case, "edited")
        elif then.verdicts and now.verdicts and case not in compared:
            pairs[key] = then, now
            compared.add(case)
        elif any(counts.unchecked and not counts.verdicts for counts in (then, now)):
            reasons.setdefault(case, "unchecked")
        else:
            reasons.setdefault(case, "broken")
    for case in earlier_names:
        reasons.setdefault(case, only_in_base)
    return pairs, {case: reason for case, reason in reasons.items() if case not in compared}


def _graded_with_other_data(base: Side, new: Side) -> set[str]:
    """Return the cases that have a code grader, if a file or value that graders use differs between the sides.

    Where one side's graders were given the other's answers, the cases' hashes already tell which of them that changed.
    """
    before = {item for run in base.runs for item in run.grader_data.items()}
    after = {item for run in new.runs for item in run.grader_data.items()}
    shared = dict(before).keys() & dict(after).keys()
    if not any(name in shared for name, _ in before ^ after):
        return set()
    if _has_regraded(new, base) or _has_regraded(base, new):
        return set()
    graders = {name for run in new.runs for name, score in run.tally.scores.items() if score.kind == "code"}
    return {attempt.case for run in new.runs for attempt in run.attempts if not graders.isdisjoint(attempt.scores)}


def _has_regraded(side: Side, other: Side) -> bool:
    key = other.last.grading_key
    return any(key in run.regraded_runs for run in side.runs)


def _shared_series(base: Side, new: Side) -> tuple[Side, Side, list[RunEntry]]:
    """Narrow both sides to the series that both have, if any, and return the runs that this leaves out.

    Otherwise a weak model on one side would be blamed on its prompt.
    """
    shared = {run.series for run in base.runs} & {run.series for run in new.runs}
    others = [run for run in (*base.runs, *new.runs) if run.series not in shared]
    if not shared or not others:
        return base, new, []
    base, new = (replace(side, runs=[run for run in side.runs if run.series in shared]) for side in (base, new))
    return base, new, others
