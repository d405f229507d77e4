"""Awkward texts in every field, through every command that prints or exports them."""

import csv
import io
import json
import os
import pty
import re
import subprocess
from contextlib import suppress
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from holodeck.reports import markdown, terminal
from holodeck.reports.spreadsheet import csv_report
from holodeck.runs.store import read_run
from tests.support.awkward import ALL, ARGUMENT, SHOWN, STORED, acts_on_a_terminal, awkward_project
from tests.support.histories import results, write_run
from tests.support.project import Project

ALL_SHOWN = " ".join(SHOWN.values())
PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("awkward"))
    with pytest.MonkeyPatch.context() as patch:
        for name in ("HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME"):
            patch.setenv(name, str(tmp_path_factory.mktemp("home")))
        patch.setenv("COLUMNS", "160")
        return project, awkward_project(project, outputs=["r.md", "r.xml", "r.csv", "r.json"])


def exported(made, name):
    return (made[0].folder / name).read_bytes().decode("utf-8-sig")


def test_a_runs_report_shows_each_text_as_typed(made):
    done = made[1]
    assert not acts_on_a_terminal(done.out + done.err)
    for text in SHOWN.values():
        fields = [
            ("input", text),
            ("expected", text),
            ("actual", text),
            ("why", f"{text} scored 0: {text}"),
            ("note", text),
        ]
        assert f"failed  {text}\n" + "".join(f"    {label:<9} {value}\n" for label, value in fields) in done.out


@pytest.mark.parametrize(
    ("command", "texts"),
    [
        ("validate", [ALL_SHOWN]),
        ("test list", [f"2 {ALL_SHOWN[:25]}", ALL_SHOWN[:39]]),
        (
            "test compare",
            [f"\n  +{text} second\n" for text in SHOWN.values() if "\\r" not in text],
        ),  # That ends a line.
        ("test flaky", [f"\n  {text}  " for text in SHOWN.values()]),
        ("test dashboard", [f"{SHOWN['formula']}, {SHOWN['html']}"]),
        ("test export", ["[bold]b[/bold] [/x]"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_on_a_terminal_that_is_not_utf8_texts_are_shown_and_only_our_colours_act(made, command, texts):
    ours, theirs = pty.openpty()
    process = made[0].start(*command.split(), stdout=theirs, env={"PYTHONIOENCODING": "cp1252"})
    os.close(theirs)
    seen = b""
    with suppress(OSError):  # How Linux says that the other end has closed.
        while piece := os.read(ours, 1 << 16):
            seen += piece
    os.close(ours)
    assert made[0].finish(process).code == 0
    out = re.sub(r"\x1b\[\d+m", "", seen.decode("cp1252").replace("\r\n", "\n"))
    assert not acts_on_a_terminal(out)
    assert [text for text in texts if text.encode("cp1252", "backslashreplace").decode("cp1252") not in out] == []


def texts_in(document):
    """What a reader of the Markdown sees. Anything but text and our own bold fails the test."""
    seen = []
    for token in PARSER.parse(document):
        assert token.type != "html_block"
        assert {child.type for child in token.children or ()} <= {"text", "strong_open", "strong_close"}, token.content
        seen.append("".join(child.content for child in token.children) if token.children else token.content)
    return [each.replace("\u200b", "") for each in seen]  # It keeps GitHub from making a mention.


def test_markdown_shows_each_text_as_typed(made):
    report, comparison = exported(made, "r.md"), made[0].run("test", "compare", "--format", "markdown").out
    assert not acts_on_a_terminal(report + comparison)
    in_report, in_comparison = texts_in(report), texts_in(comparison)
    assert f"Test Report: {ALL_SHOWN}" in in_report
    for text in SHOWN.values():
        assert {f"Test: {text}", text, f"{text}\n", f"{text}: {text}"} <= set(in_report)
        assert text in in_comparison
    assert r"\$5 or \$6" in report  # GitHub would set it as a formula.


@pytest.mark.parametrize("text", ["- a", "+ a", "1. a", "2) a", "---", "# a", "> a"])
def test_text_opens_no_markdown_block(text):
    assert [each for each in texts_in(f"- {markdown.text(text)}") if each] == [text]


def test_junit_shows_each_text_as_typed(made):
    (suite,) = ElementTree.fromstring(exported(made, "r.xml"))
    assert suite.get("name") == ALL_SHOWN
    params = {each.get("name"): each.get("value") for each in suite.find("properties")}
    assert SHOWN.items() <= params.items()
    for text, case in zip(SHOWN.values(), suite.findall("testcase"), strict=False):
        assert (case.get("name"), case.get("classname")) == (text, f"{ALL_SHOWN}.{text}")
        assert case.findtext("failure") == f"{text} scored 0: {text}\ninput: {text}\nexpected: {text}\nactual: {text}"


def test_csv_shows_each_text_as_typed_and_holds_no_formula(made):
    rows = list(csv.DictReader(io.StringIO(exported(made, "r.csv"), newline="")))
    for text, row in zip(SHOWN.values(), rows, strict=False):
        cells = {row[column] for column in ("case", "section", "tags", "input", "ground_truth", "answer")}
        assert (cells, row[f"score.{text}"]) == ({f"'{text}" if text[0] == "=" else text}, "0.0")
    assert not [cell for row in rows for cell in (*row, *row.values()) if cell.startswith("=")]


def test_only_what_a_spreadsheet_would_work_out_gets_an_apostrophe(made):
    run = read_run(made[0].run_files()[-1])
    formulas, numbers = ["-1+1", "+1", "@a", "\t=a", "＝1"], ["-5", "-0.25"]
    for result, answer in zip(run.report.results, [*formulas, *numbers], strict=False):
        result.agent_response = answer
    answers = [row["answer"] for row in csv.DictReader(io.StringIO(csv_report(run)))]
    assert answers[:7] == [*(f"'{text}" for text in formulas), *numbers]


def test_json_holds_each_text_as_typed(made):
    report = json.loads(exported(made, "r.json"))
    for text, result in zip(STORED.values(), report["results"], strict=False):
        call, flag, score = result["tool_invocations"][0], result["flags"][0], result["metric_results"][0]
        fields = [result[key] for key in ("case_id", "section", "test_input", "ground_truth", "agent_response")]
        assert {*fields, *result["tags"], call["name"], *call["args"], flag["message"], score["reasoning"]} == {text}
    listed = made[0].run("test", "list", "--json").json[-1]
    assert (listed["label"], listed["prompt_version"]) == (ARGUMENT, f"2 {ALL}")
    assert listed["facts"] == {text: text for text in STORED.values()}
    assert STORED.items() <= listed["params"].items()


@pytest.mark.parametrize(("form", "name"), [("csv", "r.csv"), ("json", "r.json")])
def test_a_redirected_export_is_the_file_whatever_the_systems_encoding(made, tmp_path, form, name):
    with (tmp_path / name).open("wb") as file:
        process = made[0].start(
            "test",
            "export",
            "--format",
            form,
            stdout=file,
            stderr=subprocess.DEVNULL,
            env={"PYTHONIOENCODING": "cp1252"},
        )
    assert process.wait(60) == 0
    assert (tmp_path / name).read_bytes() == (made[0].folder / name).read_bytes()


def test_columns_line_up_with_wide_letters_and_accents():
    rows = [["日本", "1"], ["e\u0301", "2"], ["abcd", "3"]]
    assert list(terminal.table(rows, right=set())) == ["日本  1", "e\u0301     2", "abcd  3"]


def test_a_run_files_git_commit_cannot_act_on_a_terminal(project):
    for hour, commit in enumerate(("abc", "\x1b]0;x\x07")):
        path = write_run(project.results, results("p"), hour=hour)
        run = json.loads(path.read_text())
        run["metadata"]["git_commit"] = commit
        path.write_text(json.dumps(run))
    assert (
        "The git commit: abc → \\x1b]0;x\\x07." in project.run("test", "compare", "--agent", str(project.results)).out
    )
