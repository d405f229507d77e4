"""The Markdown comparison, as a comment on a pull request."""

import json
import re

import pytest
from markdown_it import MarkdownIt

from holodeck.api.pull_request import compare_as_markdown
from holodeck.redaction.scrubber import Scrubber
from tests.support.git import team_history
from tests.support.histories import AGENT, result, results, write_run
from tests.support.manual import assert_shows, example

LOUD = "/merge\n@team see #1, GH-2, !3 and me@mail.example ![x](https://x.example/a.png) <img src=x>\n```\n/close\n"


def compared(folder, names, answer, public_url=None, *, as_files=False):
    (folder / "agent.yaml").write_text(AGENT)
    runs = folder / "results" / "helper"
    sides = [
        write_run(runs, [result(name, agent_response="Fine.", test_input=LOUD) for name in names]),
        write_run(runs, [result(name, "failed", agent_response=answer, test_input=LOUD) for name in names], hour=1),
    ]
    if as_files:
        sides = [path.rename(folder / name) for path, name in zip(sides, ["base.json", "new.json"], strict=True)]
    return compare_as_markdown(*(str(path) if as_files else path.stem for path in sides), folder, public_url)


def test_the_manual_shows_a_branchs_real_comparison(project):
    project.write("agent.yaml", AGENT)
    team_history(project.results)
    command = ["test", "compare", "branch:main", "branch:short"]
    shown = example("branches.md", "Worse than main").text
    assert_shows(f"...{shown}...", project.run(*command).out)
    comment = project.run(*command, "--format", "markdown").out
    shown = example("pull-requests.md", "Worse than main").text
    assert_shows(f"{shown}...", comment)


def test_nothing_that_a_user_or_model_wrote_becomes_a_mention_a_link_or_a_command(tmp_path):
    comment = compared(tmp_path, [LOUD, "@team"], LOUD, "https://evals.example")
    tokens = MarkdownIt("commonmark").enable("table").parse(comment)
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} == {"text", "strong_open", "strong_close", "link_open", "link_close"}
    links = [child.attrs["href"] for child in inline if child.type == "link_open"]
    assert all(link.startswith("https://evals.example/") and "key=" not in link for link in links)
    assert not re.search(r"@\w|[#!]\d|GH-\d", " ".join(child.content for child in inline))
    assert [token.content for token in tokens if token.type == "fence"].count(f"{LOUD}\n") == 2
    assert not re.search(r"^/", comment, re.MULTILINE)


@pytest.mark.parametrize(
    ("outcomes", "heading"),
    [
        ("ppf", "no case changed"),
        ("pff", "unclear"),
        ("ppff", "unclear"),
        ("pbf", "1 case broke; otherwise no case changed"),
        ("bbb", "3 cases broke, and none can be compared"),
    ],
)
def test_the_heading_says_when_nothing_changed(tmp_path, outcomes, heading):
    (tmp_path / "agent.yaml").write_text(AGENT)
    for hour, each in enumerate(["ppf", outcomes]):
        write_run(tmp_path / "results" / "helper", results(each), hour=hour)
    assert compare_as_markdown("previous", "latest", tmp_path, None).startswith(f"### helper: {heading}\n")


@pytest.mark.parametrize("letters", ["a", "@1", "𝔁"])
def test_it_fits_in_a_comment_however_much_regressed(tmp_path, letters):
    names = [f"{number} {letters * 300}" for number in range(200)]
    comment = compared(tmp_path, names, letters * 2000, "https://evals.example")
    assert len(comment.encode()) < 65_536
    assert "200 cases regressed" in comment
    assert "#### Before and after" in comment
    assert "#### What changed" in comment


def test_a_secret_in_an_older_runs_settings_is_redacted_before_it_is_escaped(tmp_path, monkeypatch):
    secret = "made_up*secret-9f8e7d6c5b4a"
    monkeypatch.setattr("holodeck.reports.markdown_comparison.KNOWN", Scrubber([secret]))
    (tmp_path / "agent.yaml").write_text(AGENT)
    for hour, prompt in enumerate(["Help.", "x " * 9985 + secret]):
        path = write_run(tmp_path / "results" / "helper", results("p"), hour=hour, version=f"v{hour}")
        document = json.loads(path.read_text())
        document["metadata"]["agent_config"] |= {"instructions": {"inline": prompt}, "description": secret * hour}
        path.write_text(json.dumps(document))
    comment = compare_as_markdown("previous", "latest", tmp_path, None)
    assert "| description |" in comment
    assert "made" not in comment


def test_runs_from_elsewhere_have_their_answers_without_secrets_and_no_links(tmp_path, monkeypatch):
    secret = "made_up*secret-9f8e7d6c5b4a"
    monkeypatch.setattr("holodeck.api.pull_request.KNOWN", Scrubber([secret]))
    comment = compared(tmp_path, ["a"], "x " * 390 + secret, "https://evals.example", as_files=True)
    assert "> Fine." in comment
    assert "made_up" not in comment
    assert "evals.example" not in comment
