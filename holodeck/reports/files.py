"""A run as a file in one of the report formats."""

import errno
import os
from pathlib import Path
from typing import NamedTuple

from holodeck.runs.files import files_folder, recorded_file
from holodeck.runs.format import EvalRun
from holodeck.runs.store import replace_file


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
    if _can_be_replaced(path):
        try:
            return replace_file(Path(os.path.realpath(path)), content)
        except OSError as error:  # The file alone may be writable, or be mounted into a container.
            if error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS, errno.EBUSY) or not path.exists():
                raise
    path.write_bytes(content)
    return None


def _can_be_replaced(path: Path) -> bool:
    """Not a pipe, a device or a file that is protected. `/dev/stdout` may lead to a file that the shell holds open."""
    is_stream = path.parent in (Path("/dev"), Path("/dev/fd"))
    return not path.exists() or (path.is_file() and not is_stream and os.access(path, os.W_OK))
