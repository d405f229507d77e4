import sys

import pytest

from holodeck import EvalRun
from holodeck.runs.indexing import entry_of
from holodeck.runs.store import read_head, read_run
from tests.support import histories
from tests.support.project import COMPAT

FILES = sorted(COMPAT.glob("runs/*/*.json"))


def compat_run(agent, index=0):
    return EvalRun.model_validate_json(sorted((COMPAT / "runs" / agent).iterdir())[index].read_text())


@pytest.mark.parametrize(
    ("agent", "index", "outcomes", "means"),
    [
        ("bike-workshop", 0, "ppfff", {"mentions_answer": (0.8, 5)}),
        ("bike-workshop", 1, "pbbbp", {"mentions_answer": (1, 1), "short_reply": (0.79, 2)}),
        ("ferry-desk", 0, "pffppfp", {"bleu": ((1 + 0.1659) / 3, 3), "equality": (1, 2), "numeric": (0.5, 2)}),
        ("ferry-desk", 1, "ppfpfpp", {"equality": (0.5, 2), "numeric": (1, 2)}),
        ("locker-service", 0, "pp", {}),
        ("observatory-guide", 0, "ppf", {"Helpfulness": (0.8, 1), "Completeness": (0.8, 1)}),
        ("seed-library", 0, "pfp", {"equality": (2.5 / 3, 3), "within_limit": (1, 1)}),
    ],
)
def test_old_files_open_with_zeros_counted_and_errors_left_out(agent, index, outcomes, means):
    report = compat_run(agent, index).report
    assert "".join(result.outcome[0] for result in report.results) == outcomes
    assert (report.summary.failed, report.summary.broken) == (len(outcomes) - outcomes.count("p"), outcomes.count("b"))
    for name, (mean, count) in means.items():
        assert report.summary.average_scores[name] == pytest.approx(mean, abs=1e-4)
        assert report.summary.metrics_evaluated[name] == count


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.parent.name)
def test_the_index_and_the_whole_file_agree_and_the_upgrade_round_trips(path):
    run = read_run(path)
    assert vars(entry_of("id", read_head(path))) == vars(entry_of("id", run))
    assert EvalRun.model_validate_json(run.model_dump_json()) == run
    assert "graders" not in sys.modules


def test_secrets_that_old_files_hold_in_clear_are_masked_on_reading():
    run = compat_run("locker-service")
    assert "FAKE-SECRET" not in run.model_dump_json()
    assert run.report.results[0].agent_response == "Locker 12 is free (checked with ***)"


def test_a_case_that_nothing_checked_is_marked():
    assert [result.unchecked for result in compat_run("locker-service").report.results] == [False, True]


def test_each_expected_tool_gets_its_own_verdict():
    results = compat_run("bike-workshop").report.results
    assert [[check.met for check in result.tool_checks] for result in results] == [
        [True],
        [True],
        [False],
        [False],
        [False],
    ]


def test_turns_become_one_conversation():
    conversation = compat_run("seed-library").report.results[0].conversation
    assert [message.role[0] for message in conversation] == list("uautaua")


def test_hashes_follow_the_prompt_and_not_the_cases_that_stayed():
    first, second = compat_run("ferry-desk", 0), compat_run("ferry-desk", 1)
    assert first.metadata.setup_hash != second.metadata.setup_hash
    same = [a.case_hash == b.case_hash for a, b in zip(first.report.results, second.report.results, strict=True)]
    assert same == [True, False, True, True, False, False, True]


def test_a_run_of_the_first_few_cases_is_a_subset(tmp_path):
    path = histories.write_run(tmp_path, histories.results("p"), cli_args=["test", "-n", "1"])
    assert read_run(path).metadata.subset
