"""A shared run. It draws all that it is given, and leads nowhere else."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from holodeck.analysis.listing import failures_first
from holodeck.reports import formatting
from holodeck.reports.html.document import document
from holodeck.reports.html.outputs import records
from holodeck.reports.html.overview import key_figures
from holodeck.reports.html.paging import Page
from holodeck.reports.html.report import attempt_list, mean_scores
from holodeck.reports.html.review import given_reviews
from holodeck.reports.html.tags import Child, Html, heading, join, muted, notice, nowhere, tag
from holodeck.reports.html.tiles import FindRunsFile, TileDrawer
from holodeck.reports.html.values import Block, Download
from holodeck.runs.entry import RunEntry
from holodeck.runs.results import TestResult
from holodeck.runs.reviews import AttemptKey, Review
from holodeck.tiles.scope import Data

_ATTEMPTS_PER_PAGE = 30


@dataclass(frozen=True)
class SharedRun:
    """What a share link shows of a run. `files_at` is the address under which its files are served."""

    run: RunEntry
    board: Data
    results: Sequence[TestResult]
    reviews: Mapping[AttemptKey, Sequence[Review]]
    has_metrics: bool
    find_file: FindRunsFile

    @cached_property
    def _failures_first(self) -> list[TestResult]:
        return failures_first(self.results)

    def attempt_page(self, position: int, files_at: str) -> str:
        """Return the page of one attempt, by its position in the list, counted from 1."""
        chosen = Page(self._failures_first, position, 1)
        shown = attempt_list(chosen.items, self.run.tally.has_repeats, partial(self._records, files_at), is_open=True)
        back = tag("a", "", "All cases", href=f"?page={chosen.start // _ATTEMPTS_PER_PAGE + 1}")
        return document(self.run.agent_name, tag("h1", "", self.run.agent_name), tag("p", "", back), shown)

    def page(self, number: int, files_at: str) -> str:
        """Return one page of the run's attempts. The first also has its figures and tiles."""
        run = self.run
        page = Page(self._failures_first, number, _ATTEMPTS_PER_PAGE)
        about = f"One run, of {formatting.when(run.created_at)} UTC"
        if run.label:
            about += f" · {run.label}"
        header: list[Child] = [tag("h1", "", run.agent_name), tag("p", "", muted(about))]
        tiles = None
        if page.number == 1:
            header.extend(self._overview())
            tiles = self._tiles()
        addresses = {id(result): f"?attempt={at}" for at, result in enumerate(page.items, page.start + 1)}
        more = partial(self._records, files_at)
        return document(
            f"{run.agent_name}: {formatting.outcome_counts(run.tally)}",
            header,
            tiles,
            tag("div", "", heading("Cases", "failures first"), id="cases"),
            attempt_list(page.items, run.tally.has_repeats, more, lambda result: addresses[id(result)]),
            page.links(lambda other: f"?page={other}"),
        )

    def _overview(self) -> Iterator[Child]:
        if not self.run.is_full:
            yield notice("This run holds only some of the agent's cases.")
        yield key_figures(self.run, with_metrics=self.has_metrics)

    def _tiles(self) -> Html:
        """On a phone they would be several screens long, so there the style sets them below the cases."""
        jump = tag("p", "hd-jump", tag("a", "", "Go to the cases ↓", href="#cases"))
        tiles = TileDrawer(nowhere, self.find_file).board(self.board)
        return tag("div", "hd-stack hd-run-tiles", jump, tiles, mean_scores(self.run.tally))

    def _records(self, files_at: str, result: TestResult) -> Iterator[Block]:
        for block in records(result, partial(self.find_file, self.run.id), with_metrics=self.has_metrics):
            if isinstance(block, Download):
                yield tag("p", "", tag("a", "", f"Download {block.file_name}", href=files_at + block.path.name))
            else:
                yield block
        reviews = self.reviews.get((result.case_id, result.repeat))
        if reviews:
            yield join([heading("Reviews"), given_reviews(reviews)])

    def download(self, stored_name: str) -> Download | None:
        """Find a recorded file, if it belongs to one of the shared attempts."""
        output = next((each for result in self.results for each in result.outputs if each.file == stored_name), None)
        if output is None:
            return None
        path = self.find_file(self.run.id, stored_name)
        if path is None:
            return None
        return Download(output.name, path)
