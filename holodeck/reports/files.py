"""A run as a file in one of the report formats."""

from pathlib import Path
from typing import NamedTuple

from holodeck.runs.files import files_folder, recorded_file
from holodeck.runs.format import EvalRun


class Format(NamedTuple):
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


def format_of(path: Path) -> str:
    by_suffix = {form.suffix: name for name, form in FORMATS.items()} | {".markdown": "markdown", ".htm": "html"}
    return by_suffix.get(path.suffix.lower(), "json")


def render(run: EvalRun, form: str, run_file: Path | None) -> str:
    """`run_file` leads to the images that the run recorded."""
    match form:
        case "html":
            from holodeck.reports.html.document import html_report

            return html_report(run, lambda name: recorded_file(files_folder(run_file), name) if run_file else None)
        case "csv":
            from holodeck.reports.spreadsheet import csv_report

            return csv_report(run)
        case "junit":
            from holodeck.reports.junit import junit_report

            return junit_report(run)
        case "markdown":
            from holodeck.reports.markdown import markdown_report

            return markdown_report(run.report)
    return run.report.model_dump_json(indent=2) + "\n"


def write_report(run: EvalRun, path: Path, form: str | None, run_file: Path | None) -> None:
    content = render(run, form or format_of(path), run_file).encode()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
