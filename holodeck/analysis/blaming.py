"""Find the edits that break each case, by attempts on mixtures of two setups. It calls only the `Ask` that it is given.

Bisection proposes a set of edits, and fresh attempts must then show that each of them matters. So noise can make the
search longer, or leave a case unexplained, but it rarely gets an edit named. Each attempt is taken at its word until
one of a case contradicts another; from then on they are weighed by how often the case passes with no edit and with all.
"""

import asyncio
import math
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator, Sequence
from itertools import accumulate, combinations
from statistics import fmean
from typing import NamedTuple, TypeVar

from holodeck.analysis.availability import TRIES_WHEN_BROKEN
from holodeck.runs.blame import Reason
from holodeck.runs.retests import Verdicts

Mixture = frozenset[int]
"""The edits that are made to the old setup."""
Ask = Callable[[str, Mixture], Awaitable[bool | None]]
"""Makes one attempt at a case, and gives whether it passed, or None if it has no verdict."""
T = TypeVar("T")

MOST_CALLS = 200
"""For one case."""
MOST_CHECK_CALLS = 15
"""For one case, to check that it passes with a mixture."""

_NO_EDIT: Mixture = frozenset()
_STEADY_ROUNDS = 3
_PROOF = 80
"""The e-value that names an edit. It grows as candidates are rejected, so that all of them share one error rate."""
_HINT = 10
"""The odds that are enough to steer the search."""
_CONVINCING = 200
"""The odds that are enough to say whether undoing some culprits fixes the new setup."""
_SURE = 0.9
_BETS = ((4, 0, 0), (3.1, 0.4, 0.1), (2.15, 0.8, 0.25), (1.7, 1, 0.3))
"""What a round pays if only the attempt with an edit fails, if both go the same way, and if only the other fails.

If the edit makes no difference, none pays more than 1 on average, whatever the case's chance of passing.
"""


class _GaveUpError(Exception):
    def __init__(self, reason: Reason) -> None:
        self.reason: Reason = reason


class _Rates(NamedTuple):
    """A case's chance of passing without a culprit, and with one."""

    good: float
    bad: float

    def likelihoods(self, has_passed: bool) -> tuple[float, float]:
        return (self.good, self.bad) if has_passed else (1 - self.good, 1 - self.bad)


_STEADY = _Rates(good=1, bad=0)


class _Contest:
    """The evidence that a case fails more often with one mixture than with another, from fresh attempts in pairs."""

    def __init__(self) -> None:
        self._winnings = [1.0] * len(_BETS)
        self._lead = 0
        self._rounds = 0

    def add(self, suspect_passed: bool, other_passed: bool) -> None:
        lead = other_passed - suspect_passed
        self._winnings = [won * bet[1 - lead] for won, bet in zip(self._winnings, _BETS, strict=True)]
        self._lead += lead
        self._rounds += 1

    @property
    def evidence(self) -> float:
        return fmean(self._winnings)

    def is_hopeless(self, patience: int = 3) -> bool:
        return self._rounds > patience and self._lead < 0.25 * (self._rounds - patience)


def usual_calls(edits: int) -> int:
    """Return the most calls that a case with one culprit takes, if the agent is steady."""
    return math.ceil(math.log2(max(edits, 1))) + 2 * _STEADY_ROUNDS + 5


class Search:
    """The search for every case. What it has found so far can be read at any time."""

    def __init__(
        self,
        edits: Iterable[int],
        cases: Sequence[str],
        ask: Ask,
        flaky: Collection[str] = (),
        most_calls: int = MOST_CALLS,
    ) -> None:
        """`flaky` are the cases that are known to go both ways under one setup."""
        self.edits = frozenset(edits)
        self.ask = ask
        self.most_calls = most_calls
        self.rejected = 0
        self.has_met_noise = False
        self.known: set[Mixture] = set()
        """The culprits so far, which later cases try first."""
        self._cases = [_CaseSearch(self, case, is_noisy=case in flaky) for case in cases]

    async def run(self) -> None:
        """Search one case at a time while each finds something new, and more at once while none does."""
        begun = 0
        at_once = 1
        while begun < len(self._cases):
            known = len(self.known)
            await _together([case.run() for case in self._cases[begun : begun + at_once]])
            begun += at_once
            at_once = 2 * at_once if len(self.known) == known else 1

    @property
    def done(self) -> int:
        """The number of cases whose search has ended."""
        return sum(case.reason != "stopped" for case in self._cases)

    def culprits(self) -> dict[Mixture, list[str]]:
        """Return each culprit with the cases that it breaks, in the order of the edits."""
        found = defaultdict(list)
        for case in self._cases:
            for culprit in case.culprits:
                found[culprit].append(case.name)
        return {culprit: found[culprit] for culprit in sorted(found, key=sorted)}

    def unexplained(self) -> dict[str, Reason]:
        """Return the cases that their culprits, if they have any, do not account for."""
        return {case.name: case.reason for case in self._cases if case.reason}

    async def not_passing(self, mixture: Mixture) -> list[str]:
        """Return the cases that fresh attempts do not show to pass with a mixture."""
        passes = await _together([case.passes_afresh(mixture) for case in self._cases])
        return [case.name for case, has_passed in zip(self._cases, passes, strict=True) if not has_passed]


class _CaseSearch:
    def __init__(self, search: Search, name: str, *, is_noisy: bool) -> None:
        self.name = name
        self.culprits: list[Mixture] = []
        self.reason: Reason | None = "stopped"
        self._search = search
        self._is_noisy = is_noisy
        self._rates: _Rates | None = None
        """Once those of a noisy case have been measured."""
        self._history: dict[Mixture, list[bool]] = defaultdict(list)
        self._calls_left = search.most_calls

    async def run(self) -> None:
        try:
            await self._explain()
            self.reason = None
        except _GaveUpError as error:
            if error.reason == "out of calls":  # They may be harmless beside edits not yet reached.
                self.culprits = []
            is_partly = self.culprits and error.reason != "broke"
            self.reason = "partly" if is_partly else error.reason

    async def passes_afresh(self, mixture: Mixture) -> bool:
        self._calls_left = MOST_CHECK_CALLS
        if self._is_noisy and not self._rates:
            self._estimate_rates(self._search.edits)
        self._history.pop(mixture, None)
        try:
            return not await self._fails(mixture)
        except _GaveUpError:
            return False

    async def _explain(self) -> None:
        """Take one culprit after another out of the edits, until the case passes with the rest."""
        rest = self._search.edits
        while await self._is_broken_by(rest):
            culprit = await self._proven(await self._candidate(rest), rest)
            if not culprit:
                self._note_noise()
                continue
            if self._is_noisy:
                self._estimate_rates(culprit)
            self.culprits.append(culprit)
            self._search.known.add(culprit)
            rest -= culprit
            if not rest or not await self._fails(rest, _CONVINCING):
                break
            if await self._are_interchangeable():
                self.culprits = []
                raise _GaveUpError("many sets")
        if not self.culprits:
            raise _GaveUpError(self._why_no_difference())
        await self._narrow_down()

    async def _are_interchangeable(self) -> bool:
        """Whether the last two culprits can swap an edit, as when it is the number of edits that does the harm."""
        latest = self.culprits[-2:]
        if len(latest) < 2 or min(map(len, latest)) < 2:
            return False
        one, other = latest
        return await self._fails(one - {max(one)} | {max(other)})

    async def _narrow_down(self) -> None:
        """Keep the fewest culprits whose undoing fixes the new setup.

        Edits that each break the old setup may be harmless together, as are the lines of a rename.
        """
        for undone in _choices(self.culprits):
            if not await self._fails(self._search.edits.difference(*undone), _CONVINCING):
                self.culprits = undone
                await self._narrow_down()
                return

    async def _is_broken_by(self, edits: Mixture) -> bool:
        """Whether the case passes with no edit, and fails with these. Of a noisy one, this finds the rates too."""
        if not self._is_noisy:
            old_fails, new_fails = await _together([self._fails(_NO_EDIT), self._fails(edits)])
            if new_fails and not old_fails:
                return True
        contest = _Contest()
        for suspect_passed, other_passed in zip(self._history[edits], self._history[_NO_EDIT], strict=False):
            contest.add(suspect_passed, other_passed)
        while contest.evidence < _HINT:
            if contest.is_hopeless(patience=4):
                return False
            contest.add(*await self._attempts([edits, _NO_EDIT]))
        self._estimate_rates(edits)
        return True

    def _estimate_rates(self, broken: Mixture) -> None:
        bad = min(_chance(self._seen(broken)), 0.6)
        self._rates = _Rates(max(_chance(self._seen(_NO_EDIT)), bad + 0.25), bad)

    def _why_no_difference(self) -> Reason:
        if not self._seen(_NO_EDIT).passed:
            return "old fails"
        new = self._seen(self._search.edits)
        return "new passes" if new.passed > new.failed else "unclear"

    async def _candidate(self, edits: Mixture) -> Mixture:
        """Bisect for the edit that tips the case over, and then for any earlier one that it needs. May be empty."""
        known = edits & _NO_EDIT.union(*self._search.known)
        order = [*sorted(known), *sorted(edits - known)]
        needed = _NO_EDIT
        while order:
            position = await self._tipping_point(needed, order, known)
            tipping = order[position]
            order = order[:position]
            before = needed.union(order)
            needed |= {tipping}
            if not order or await self._fails(needed):
                break
            if not await self._is_worse(before | {tipping}, before):  # Noise led here.
                return _NO_EDIT
        return needed

    async def _is_worse(self, suspect: Mixture, other: Mixture) -> bool:
        """A second look, which is enough to steer by."""
        for _ in range(2):
            await self._attempts([suspect, other])
        if self._is_noisy and not self._rates:
            return False
        return await self._fails(suspect) and not await self._fails(other)

    async def _tipping_point(self, needed: Mixture, order: Sequence[int], known: Mixture) -> int:
        """Each attempt halves the belief. Half of it starts on the edits that broke other cases."""
        suspects = len(known.intersection(order))
        belief = _normalised([1 / (suspects if edit in known else len(order) - suspects) for edit in order])
        while max(belief) < _SURE:
            distances = [abs(share - 0.5) for share in accumulate(belief[:-1])]
            taken = distances.index(min(distances)) + 1
            has_passed = await self._attempt(needed.union(order[:taken]))
            good, bad = (self._rates or _STEADY).likelihoods(has_passed)
            belief = _normalised([share * (bad if at < taken else good) for at, share in enumerate(belief)])
        return belief.index(max(belief))

    async def _proven(self, candidate: Mixture, among: Mixture) -> Mixture:
        """Return the part of a candidate in which every edit is shown to matter, which may be none of it."""
        while candidate:
            idle = await self._idle_edit(candidate, among)
            if idle is None:
                break
            self._search.rejected += 1
            candidate -= {idle}
        return candidate

    async def _idle_edit(self, candidate: Mixture, among: Mixture) -> int | None:
        """Return an edit without which the candidate does as badly, or None once each is shown to matter."""
        search = self._search
        contests = {edit: _Contest() for edit in sorted(candidate)}
        is_shared = candidate in search.known and not search.has_met_noise
        steady_rounds = 1 if is_shared else _STEADY_ROUNDS
        proof = _PROOF * (1 + search.rejected) ** 1.5
        is_clear_cut = not self._is_noisy
        rounds = 0
        while contests:
            with_all, *without = await self._attempts([candidate, *(candidate - {edit} for edit in contests)])
            rounds += 1
            for contest, has_passed in zip(contests.values(), without, strict=True):
                contest.add(with_all, has_passed)
            is_clear_cut &= all(without) and not with_all and not self._is_noisy
            # If undoing the candidate fixes the new setup too, that stands for further rounds.
            if is_clear_cut and rounds == steady_rounds and not await self._fails(among - candidate):
                return None
            contests = {edit: contest for edit, contest in contests.items() if contest.evidence < proof}
            idle = next((edit for edit, contest in contests.items() if contest.is_hopeless()), None)
            if idle is not None:
                return idle
        return None

    async def _fails(self, mixture: Mixture, odds: float = 2 * _HINT) -> bool:
        """Whether a mixture does as one with a culprit would. Earlier attempts with it count."""
        if not self._rates:
            if not self._seen(mixture).total:
                await self._attempt(mixture)
            return self._seen(mixture).failed > self._seen(mixture).passed
        good, bad = self._rates
        while True:
            passed, failed = self._seen(mixture)
            log_odds = passed * math.log(bad / good) + failed * math.log((1 - bad) / (1 - good))
            if abs(log_odds) >= math.log(odds) or passed + failed >= MOST_CHECK_CALLS:
                return log_odds > 0
            await self._attempt(mixture)

    async def _attempts(self, mixtures: Sequence[Mixture]) -> list[bool]:
        return await _together([self._attempt(mixture) for mixture in mixtures])

    async def _attempt(self, mixture: Mixture) -> bool:
        """One that breaks is no evidence, and is made again."""
        for _ in range(TRIES_WHEN_BROKEN):
            if not self._calls_left:
                raise _GaveUpError("out of calls")
            self._calls_left -= 1
            has_passed = await self._search.ask(self.name, mixture)
            if has_passed is not None:
                self._history[mixture].append(has_passed)
                if all(self._seen(mixture)):
                    self._note_noise()
                return has_passed
        raise _GaveUpError("broke")

    def _seen(self, mixture: Mixture) -> Verdicts:
        history = self._history[mixture]
        return Verdicts(history.count(True), history.count(False))

    def _note_noise(self) -> None:
        self._is_noisy = True
        self._search.has_met_noise = True


def _choices(culprits: Sequence[Mixture]) -> Iterator[list[Mixture]]:
    """Yield each one, all but each one, each two, all but each two, and so on."""
    for size in range(1, len(culprits) // 2 + 1):
        groups = [list(group) for group in combinations(culprits, size)]
        yield from groups
        yield from ([culprit for culprit in culprits if culprit not in group] for group in groups)


def _chance(verdicts: Verdicts) -> float:
    """Never 0 or 1, since the next attempt may go the other way."""
    return (verdicts.passed + 0.5) / (verdicts.total + 1)


def _normalised(weights: Sequence[float]) -> list[float]:
    total = sum(weights)
    return [weight / total for weight in weights]


async def _together(work: Sequence[Awaitable[T]]) -> list[T]:
    """An error is raised only once all have ended, so that no attempt that is paid for is left running."""
    results = []
    for outcome in await asyncio.gather(*work, return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome
        results.append(outcome)
    return results
