"""Names that tell runs apart where there is little room: in a picker, or at the head of a column."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from os.path import commonprefix

from holodeck.config.prompt import NO_PROMPT
from holodeck.reports import formatting
from holodeck.reports.branches import branch_name
from holodeck.runs.entry import RunEntry

_LONGEST = 26
_SEPARATOR = re.compile(r"[-_/: ]")
_LAST_WORD = re.compile(r"[^-_/: ]*$")


def shorten(names: Collection[str], limit: int = _LONGEST) -> dict[str, str]:
    """Return each name in about `limit` characters, keeping the place at which it parts from the most alike."""
    ordered = sorted(names)
    short = {}
    for index, name in enumerate(ordered):
        neighbours = ordered[max(index - 1, 0) : index] + ordered[index + 1 : index + 2]
        starts = [commonprefix([name, other]) for other in neighbours]  # noqa: RUF071 (these are not paths)
        shared = max(starts, key=len, default="")
        short[name] = _around(name, shared, limit)
    if len(set(short.values())) < len(short):
        return {name: formatting.one_line(name) for name in ordered}
    return short


def _around(name: str, shared: str, limit: int) -> str:
    if len(name) <= limit or len(shared) < limit // 2:
        return formatting.one_line(name, limit)
    start = max(len(_LAST_WORD.sub("", shared)), len(shared) - limit // 2)
    word_starts = [found.end() for found in _SEPARATOR.finditer(shared)]
    start = next((earlier for earlier in word_starts if len(name) - earlier < limit), start)
    return formatting.one_line(f"…{name[start:]}", limit)


def short_models(runs: Iterable[RunEntry]) -> dict[str, str]:
    """Return a short name for each model of these runs."""
    models = {run.model for run in runs}
    if len(models) == 1:  # Alone, a model is told by the end of its name, which has its size.
        return {model: _around(model, model, _LONGEST) for model in models}
    return shorten(models)


def name_parts(runs: Sequence[RunEntry], models: Mapping[str, str]) -> dict[RunEntry, list[str]]:
    """Return each run's prompt version, model, label, and its branch and params where these runs differ."""
    versions = shorten({run.prompt_version for run in runs})
    params = {name: shorten(values) for name, values in _differing_params(runs).items()}
    has_branches = len({run.git_branch for run in runs} - {None}) > 1
    found = {}
    for run in runs:
        parts = [branch_name(run)] if has_branches else []
        if run.prompt_version != NO_PROMPT:
            parts.append(versions[run.prompt_version])
        parts.append(models[run.model])
        parts += [f"{name}={values[run.params[name]]}" for name, values in params.items() if name in run.params]
        parts.append(formatting.one_line(run.label or "", 40))
        found[run] = [part for part in parts if part]
    return found


def _differing_params(runs: Sequence[RunEntry]) -> dict[str, set[str]]:
    """The provider counts only where it alone tells two runs of one model apart."""
    names = {name for run in runs for name in run.params} - {"model", "prompt_version"}
    if len({(run.model, run.params.get("provider")) for run in runs}) == len({run.model for run in runs}):
        names.discard("provider")
    differing = [name for name in sorted(names) if len({run.params.get(name) for run in runs}) > 1]
    return {name: {run.params[name] for run in runs if name in run.params} for name in differing}


def picker_labels(runs: Sequence[RunEntry]) -> dict[str, str]:
    """Return a different label for each run, by its id."""
    labels: dict[str, str] = {}
    taken = set()
    for run, parts in name_parts(runs, short_models(runs)).items():
        label = " · ".join([f"{formatting.when(run.created_at)} UTC", *parts, formatting.pass_rate(run.tally)])
        if label in taken:
            label += f" ({run.id})"
        taken.add(label)
        labels[run.id] = formatting.one_line(label, 400)
    return labels
