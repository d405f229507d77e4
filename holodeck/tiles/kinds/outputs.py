"""What runs made. These read subset and incomplete runs too, since they compute nothing from them."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice, takewhile
from typing import Literal

from pydantic import Field

from holodeck.config.schema.base import Text
from holodeck.runs.results import statuses_to_show
from holodeck.tiles.scope import Data, Scope, about_attempt, about_run, how_to_set
from holodeck.tiles.tile import NameOrTrue, On, Tile, named

_MOST_CHARACTERS = 4000


def _outputs(scope: Scope, kinds: tuple[str, ...], name: str | bool) -> Iterator[Data]:
    """The last such output of each run, the newest run first.

    The first one found gives the name, if there is none, and the case to prefer in earlier runs.
    """
    case = None
    for run in reversed(scope.any_runs):
        found = [
            (a, own) for a in scope.attempts(run) for own, kind in a.outputs if kind in kinds and name in (True, own)
        ]
        if found:
            of_same_case = [each for each in found if each[0].case == case]
            attempt, name = (of_same_case or found)[-1]
            case = case or attempt.case
            results = (r for r in scope.sources.open_run(run).report.results if (r.case_id, r.repeat) == attempt.key)
            output = [each for each in next(results).outputs if each.name == name and each.kind in kinds][-1]
            text = output.text and output.text[:_MOST_CHARACTERS]
            yield {**about_attempt(run, attempt), **output.model_dump(exclude={"by_grader"}), "text": text}


class ValueTile(Tile):
    """The newest value of a param or fact, and when it last changed."""

    KIND = "value"
    VIEW = "word"

    value: Text = named(
        "settings", "Shows the newest value of this param, or of info.NAME for a fact, and when it last changed."
    )

    def default_title(self, scope: Scope) -> str:
        return self.value.removeprefix("info.")

    def advice(self, scope: Scope) -> str:
        return how_to_set(self.value)

    def compute(self, scope: Scope) -> Data | None:
        # It may have been the same since before the range.
        known = [run for run in reversed([*scope.earlier, *scope.any_runs]) if run.setting(self.value) is not None]
        if scope.cases:
            known = [run for run in known if scope.attempts(run)]
        if not known or known[0] not in scope.any_runs:
            return None
        value = known[0].setting(self.value)
        same = list(takewhile(lambda run: run.setting(self.value) == value, known))
        return {"value": value, "run": known[0].id, "since": about_run(same[-1]), "runs": len(same)}


class ShotTile(Tile):
    """The newest picture that a run recorded."""

    KIND = "shot"
    VIEW = "outputs"

    shot: NameOrTrue = named("shots", "Shows the newest h.shot of this name. true takes any.")
    compare: Literal["previous"] | None = Field(None, description="Shows an earlier run's image beside it.")

    def default_title(self, scope: Scope) -> str:
        if isinstance(self.shot, str):
            return self.shot
        return "Latest screenshot"

    def advice(self, scope: Scope) -> str:
        name = self.shot if isinstance(self.shot, str) else "name"
        return f"None yet. Record one with h.shot({name!r}, image)."

    def compute(self, scope: Scope) -> Data | None:
        shots = list(islice(_outputs(scope, ("shot",), self.shot), 2 if self.compare else 1))
        if not shots:
            return None
        return {"items": shots}


class OutputTile(Tile):
    """The newest text or file of one name."""

    KIND = "output"
    VIEW = "outputs"

    output: Text = named("outputs", "Shows the newest h.text or h.file of this name.")

    def default_title(self, scope: Scope) -> str:
        return self.output

    def advice(self, scope: Scope) -> str:
        return f"None yet. Record one with h.text({self.output!r}, text) or h.file({self.output!r}, path)."

    def compute(self, scope: Scope) -> Data | None:
        latest = next(_outputs(scope, ("text", "file"), self.output), None)
        if not latest:
            return None
        return {"items": [latest]}


class LatestTile(Tile):
    """The newest run, with its counts, params and facts."""

    KIND = "latest"
    VIEW = "run"

    latest: On

    @property
    def shows_outcomes(self) -> bool:
        return True

    def default_title(self, scope: Scope) -> str:
        return "Latest run"

    def compute(self, scope: Scope) -> Data | None:
        for run in reversed(scope.any_runs):
            counts = Counter(attempt.outcome for attempt in scope.attempts(run))
            if counts:
                worst = next(name for name in ("broken", "failed", "passed", "unchecked") if counts[name])
                return {
                    **about_run(run),
                    "status": worst if run.complete else "incomplete",
                    "counted": scope.counted([run]),
                    "subset": run.subset,
                    "counts": {outcome: counts[outcome] for outcome in statuses_to_show(bool(counts["unchecked"]))},
                    **{key: getattr(run, key) for key in ("label", "started_by", "params", "facts")},
                }
        return None
