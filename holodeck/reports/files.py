"""Report files, for `--output`."""

from pathlib import Path

from holodeck.reports.markdown import markdown_report
from holodeck.runs.format import EvalRun


def write_report(run: EvalRun, path: Path, form: str | None) -> None:
    """With no format named, the extension decides: Markdown for .md and .markdown, else JSON."""
    is_markdown = form == "markdown" if form else path.suffix.lower() in (".md", ".markdown")
    content = markdown_report(run.report) if is_markdown else run.report.model_dump_json(indent=2) + "\n"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content, encoding="utf-8")
