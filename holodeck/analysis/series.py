"""Which runs make the trend, and which run each one follows."""

from collections.abc import Sequence

from holodeck.runs.entry import RunEntry

SeriesKey = tuple[tuple[str, str], ...]


def series_key(run: RunEntry) -> SeriesKey:
    return tuple(sorted(item for item in run.params.items() if item[0] != "prompt_version"))


def off_trend(runs: Sequence[RunEntry]) -> dict[str, str]:
    """By id, why a run is listed but feeds no figure."""
    superseded = {run_id for run in runs for run_id in run.supersedes}
    return {
        run.id: "superseded" if run.id in superseded else "subset" if run.complete else "incomplete"
        for run in runs
        if run.id in superseded or run.subset or not run.complete
    }


def trend(runs: Sequence[RunEntry]) -> list[RunEntry]:
    left_out = off_trend(runs)
    return [run for run in runs if run.id not in left_out]


def by_series(runs: Sequence[RunEntry]) -> dict[str, list[RunEntry]]:
    """Runs by the name of their series: the model, and whichever other params tell the series apart."""
    grouped: dict[SeriesKey, list[RunEntry]] = {}
    for run in runs:
        grouped.setdefault(series_key(run), []).append(run)

    def name(key: SeriesKey) -> str:
        params = dict(key)
        alike = [dict(other) for other in grouped if dict(other).get("model") == params.get("model")]
        differing = [f"{k}={v}" for k, v in key if any(other.get(k) != v for other in alike)]
        return ", ".join([params.get("model", ""), *differing])

    return {name(key): members for key, members in grouped.items()}


def previous(run: RunEntry, runs: Sequence[RunEntry]) -> RunEntry | None:
    """The last full run of the same series or, for a series' first, the full run just before it."""
    earlier = [other for other in trend(runs) if (other.created_at, other.id) < (run.created_at, run.id)]
    key = series_key(run)
    return next((other for other in reversed(earlier) if series_key(other) == key), earlier[-1] if earlier else None)


def version_boundaries(runs: Sequence[RunEntry]) -> list[RunEntry]:
    """The runs at which the prompt version changes, the first run included."""
    return [run for index, run in enumerate(runs) if not index or runs[index - 1].prompt_version != run.prompt_version]
