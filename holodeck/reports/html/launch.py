"""The progress and the results of runs that were started from the dashboard."""

from holodeck.reports import formatting
from holodeck.reports.html.tags import Child, Html, Linker, link, muted, notice, tag
from holodeck.reports.progress_file import CommandProgress, RunProgress

_ENDINGS = {
    0: ("Finished, with no failure.", "info"),
    1: ("Finished, with failures.", "warning"),
    2: ("Stopped by a configuration error.", "error"),
    3: ("Finished, but the agent broke on some attempts.", "error"),
    4: ("Finished, but an evaluation gave no verdict.", "error"),
    130: ("Stopped early. The finished attempts were saved.", "warning"),
}


def has_crashed(progress: CommandProgress, exit_code: int) -> bool:
    """Return whether the command ended without saying why. Python exits with 1 too, as a failed case does."""
    return exit_code not in _ENDINGS or (exit_code in (0, 1) and not progress.is_complete)


def running_text(progress: CommandProgress) -> str:
    """Say that a run is going, and in a sweep which one."""
    if progress.run_count == 1:
        return "A run is in progress"
    return f"Run {len(progress.runs)} of {progress.run_count} is in progress"


def ending(progress: CommandProgress, exit_code: int) -> Html:
    """Say how the command ended."""
    if has_crashed(progress, exit_code):
        return notice(f"The run ended unexpectedly, with exit code {exit_code}.", kind="error")
    text, kind = _ENDINGS[exit_code]
    return notice(text, kind=kind)


def run_list(progress: CommandProgress, href: Linker, *, is_going: bool) -> Child:
    """List each run that has begun: a bar while it is going, and then a link to its results."""
    items = [_run(run, href, is_going=is_going and not run.has_ended) for run in progress.runs]
    left = progress.run_count - len(progress.runs)
    if is_going and not items:
        items.append(tag("li", "", muted("Loading the agent and its cases…")))
    elif items and left:
        items.append(tag("li", "", muted(formatting.count(left, "more run"), " to go" if is_going else " not made")))
    return tag("ul", "hd-launch", items)


def _run(run: RunProgress, href: Linker, *, is_going: bool) -> Html:
    state = run.state
    name = formatting.one_line(", ".join(f"{name}={value}" for name, value in run.swept.items()))
    done = f"{state.done:,} of {formatting.count(state.total, 'attempt')}"
    head: list[Child] = [tag("span", "", tag("strong", "", name), ": " if name else "", done)]
    bar = None
    if is_going:
        head.append(muted(state.outlook))
        bar = tag("progress", "", value=str(state.done), max=str(state.total), aria_label="Attempts done")
    elif run.run_id:
        head.append(link(href("Explorer", run=run.run_id), "See the results"))
    return tag("li", "", tag("div", "hd-row", head), bar, tag("small", "", state.outcomes))
