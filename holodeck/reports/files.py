"""A run as a file in one of the report formats."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from holodeck.errors import ConfigError
from holodeck.reports.writing import write_file
from holodeck.runs.files import files_folder, recorded_file
from holodeck.runs.format import EvalRun

if TYPE_CHECKING:
    from holodeck.analysis.diagnosis import Diagnosis

Why = Callable[[], "Diagnosis"]
"""Gives a run's causes of failure. That takes its history and reviews, so only the formats that show them call it."""


class Format(NamedTuple):
    """How a report format is named in a menu, in a file name and over HTTP."""

    title: str
    suffix: str
    media_type: str


FORMATS = {
    "html": Format("HTML", ".html", "text/html"),
    "csv": Format("CSV", ".csv", "text/csv"),
    "junit": Format("JUnit XML", ".xml", "application/xml"),
    "markdown": Format("Markdown", ".md", "text/markdown"),
    "json": Format("JSON", ".json", "application/json"),
}
"""The text formats, which `render` gives. `write_report` also writes `parquet`."""

_FORMAT_BY_SUFFIX = {
    **{form.suffix: name for name, form in FORMATS.items()},
    ".markdown": "markdown",
    ".htm": "html",
    ".parquet": "parquet",
}


def format_of(path: Path, form: str | None = None) -> str:
    """Return the format that `write_report` uses: `form` if given, or that of the extension, or else JSON."""
    return form or _FORMAT_BY_SUFFIX.get(path.suffix.lower(), "json")


def check_writable(path: Path, form: str | None) -> None:
    """Raise ConfigError if the report's format needs an extra that is not installed. The disk is not touched."""
    if format_of(path, form) == "parquet":
        from holodeck.reports.table import require_parquet

        require_parquet()


def render(run: EvalRun, form: str, run_file: Path | None, why: Why) -> str:
    """Return the report in a text format. `run_file` leads to the images that the run recorded."""
    match form:
        case "html":
            from holodeck.reports.html.report import html_report

            return html_report(
                run, why(), lambda name: recorded_file(files_folder(run_file), name) if run_file else None
            )
        case "csv":
            from holodeck.reports.spreadsheet import csv_report

            return csv_report(run)
        case "junit":
            from holodeck.reports.junit import junit_report

            return junit_report(run)
        case "markdown":
            from holodeck.reports.markdown import markdown_report

            return markdown_report(run, why())
        case "parquet":
            raise ConfigError("Parquet is not text, so it cannot be printed. Add --output run.parquet.")
    return run.report.model_dump_json(indent=2) + "\n"


def write_report(run: EvalRun, path: Path, form: str | None, run_file: Path | None, why: Why) -> None:
    """Write the report atomically, in the format that `format_of` chooses."""
    form = format_of(path, form)
    if form == "parquet":
        from holodeck.reports.table import write_parquet

        run_id = run_file.stem if run_file else None
        write_parquet([(run_id, run)], path)
    else:
        write_file(path, render(run, form, run_file, why).encode())
