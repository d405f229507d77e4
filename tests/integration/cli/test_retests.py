"""The gate retests the cases that changed, and is red unless the evidence says that a new failure is noise."""

import json
import re
import signal
import sys
import threading
from datetime import UTC, datetime, timedelta

import pytest
import yaml
from junitparser import JUnitXml

import holodeck
from holodeck.config.setups import switches_that_differ
from tests.support.project import case, wait_until

AGENT = """
import json, pathlib, time
from collections import Counter
here = pathlib.Path(__file__).parent
calls = Counter()

def answer(message, prompt, params):
    with (here / "calls.log").open("a") as log:
        log.write(json.dumps([message, prompt, params]) + "\\n")
    calls[message, prompt] += 1
    pattern = json.loads((here / ".patterns.json").read_text()).get(f"{prompt} {message}", "p")
    letter = pattern[min(calls[message, prompt], len(pattern)) - 1]
    if letter == "w":
        time.sleep(60)
    if f"break {message}." in prompt or message in params.get("broken", "").split():
        letter = "f"
    return {"p": "yes", "f": "no", "b": None}[letter]
"""


class Agent:
    """A case fails if the prompt says `break cN.`, and otherwise follows a pattern whose last letter repeats."""

    def __init__(self, project):
        self.project = project
        project.write("app.py", AGENT)

    def write(self, version="v1", broken=(), size=20, patterns=None, cases=None, text=None, **more):
        prompt = text or " ".join([version, *(f"break c{n}." for n in broken)])
        self.project.write("prompt.md", f"---\nversion: {version}\n---\n{prompt}")
        self.project.write(".patterns.json", json.dumps(patterns or {}))
        cases = cases or [case(f"c{n}", f"c{n}", "yes") for n in range(size)]
        agent = {"name": "helper", "target": {"python": "app.py:answer"}, "instructions": {"file": "prompt.md"}}
        agent |= {"evaluations": {"metrics": [{"metric": "equality"}]}, "test_cases": cases, **more}
        self.project.write("agent.yaml", yaml.safe_dump(agent))
        self.project.write("calls.log", "")

    def run(self, *args, **how):
        self.write(**how)
        return self.project.run("test", *args)

    def gate(self, *args, baseline="previous", **how):
        return self.run("--baseline", baseline, *args, **{"version": "v2"} | how)

    @property
    def calls(self):
        return [json.loads(line) for line in (self.project.folder / "calls.log").read_text().splitlines()]

    @property
    def confirmation(self):
        return self.project.last_run()["metadata"]["confirmation"]


@pytest.fixture
def agent(project):
    return Agent(project)


def test_one_broken_case_is_confirmed_on_both_setups_and_the_retests_are_in_no_figure(agent, project):
    agent.run()
    done = agent.gate("--cache", broken=[3])

    assert done.code == 1
    assert "Retesting 1 changed case on both setups, with at most 60 attempts." in done.err
    assert "`holodeck test blame` finds the edits" in done.out
    assert "Worse than prompt v1 in 1 case, confirmed by retests." in done.out
    assert "confirmed regression: c3: failed 4 of 4 with v2, passed 3 of 3 with v1" in done.out
    assert sorted(prompt for _, prompt, _ in agent.calls[20:]) == ["v1"] * 2 + ["v2 break c3."] * 3
    report = project.last_run()["report"]
    assert (len(report["results"]), report["summary"]["pass_rate"], len(report["retests"])) == (20, 95, 5)
    assert project.run("test", "flaky", "--json").json["pass_k"] == {"1": 0.95}
    compared = project.run("test", "compare", "--json").json
    assert (compared["verdict"], compared["confirmed"], compared["retests"]["attempts"]) == ("unclear", ["c3"], 5)


def test_with_no_change_there_is_no_extra_call_and_a_failure_that_never_comes_back_is_noise(agent):
    agent.run(broken=[0])
    assert (agent.gate(broken=[0]).code, len(agent.calls), agent.confirmation) == (0, 20, None)
    done = agent.gate(version="v3", patterns={"v3 c5": "fp"})
    assert (done.code, len(agent.calls), "noise, as the retests showed: c5" in done.out) == (0, 30, True)


def test_a_case_that_failed_by_chance_in_the_baseline_is_still_watched(agent):
    agent.run()
    assert agent.gate(patterns={"v2 c5": "fp"}).code == 0
    assert "confirm that these regressed: c5" in agent.gate(version="v3", broken=[5]).out


@pytest.mark.parametrize("changes_code", [False, True])
@pytest.mark.parametrize(
    ("size", "before", "after"),
    [(6, [], range(5)), (100, range(30, 48), range(30)), (50, range(1, 19), [0]), (1, [], [0])],
)
def test_a_deterministic_drop_is_red_whatever_was_fixed(agent, project, size, before, after, changes_code):
    agent.run(size=size, broken=before)
    if changes_code:
        project.write("app.py", f"{AGENT}\nchanged = True")
    done = agent.gate(size=size, broken=after)
    assert (done.code, "the new setup only" in done.err) == (1, changes_code)
    assert len(agent.calls) - size <= max(60, 2 * size)


@pytest.mark.parametrize("baseline", ["previous", "latest", "v1"])
def test_a_red_run_never_becomes_the_baseline(agent, project, baseline):
    agent.run()
    codes = [agent.gate(baseline=baseline, version="v1", broken=range(n)).code for n in (5, 5, 10)]
    agent.run(broken=range(2))
    assert [*codes, agent.gate(baseline=baseline, version="v1", broken=range(2)).code] == [1] * 4
    project.run("test", "rescore", "--label", "accepted")
    assert agent.gate(baseline=baseline, version="v1", broken=range(2)).code == 0


def test_a_good_run_that_is_dated_ahead_is_still_the_baseline(agent, project):
    agent.run(broken=[0])
    agent.run()
    run = project.last_run()
    run["metadata"]["created_at"] = (datetime.now(UTC) + timedelta(hours=1)).isoformat()
    project.run_files()[-1].write_text(json.dumps(run))
    assert agent.gate(broken=[0]).code == 1
    assert project.run("test", "confirm").code == 1
    project.run("test", "rescore", "--label", "accepted")
    assert agent.gate(broken=[0]).code == 0


def test_new_cases_must_pass_and_renamed_ones_are_known_by_their_content(agent):
    agent.run(size=3, broken=[0])
    renamed = [case(f"new{n}", f"c{n}", "yes") for n in range(4)]
    assert agent.gate(cases=renamed, broken=[0]).code == 0
    assert (
        "confirm that these regressed: other1"
        in agent.gate(
            version="v3", cases=[each | {"name": f"other{n}"} for n, each in enumerate(renamed)], broken=[0, 1]
        ).out
    )
    done = agent.gate(cases=[*renamed, case("added", "c9", "yes")], broken=[0, 9])
    assert (done.code, "these are new, and fail: added" in done.out) == (1, True)


def test_a_known_failure_may_fail_and_is_named_when_it_passes(agent, project):
    agent.run(size=2)
    cases = [case(f"c{n}", f"c{n}", "yes", known_failure=n > 0) for n in range(3)]
    assert (agent.gate("-o", "junit.xml", cases=cases, broken=[1, 2]).code, len(agent.calls)) == (0, 3)
    (suite,) = JUnitXml.fromfile(str(project.folder / "junit.xml"))
    assert (suite.failures, suite.skipped) == (0, 2)
    done = agent.run(cases=cases, broken=[1])
    assert (done.code, "pass now, so remove the mark: c2\n" in done.out) == (0, True)
    assert agent.run(cases=[case("c", "c", "yes", known_failure=True, must_pass=True)]).code == 2


@pytest.mark.parametrize(("flags", "more"), [(["--no-confirm"], {}), ([], {"execution": {"confirm": False}})])
def test_without_retests_a_new_failure_is_red_unless_the_case_is_known_to_be_flaky(agent, flags, more):
    agent.run("--repeat", 2, "-j", 1, patterns={"v1 c1": "fp"})
    agent.run("--label", "accepted")
    done = agent.gate(*flags, broken=[1], **more)
    assert (done.code, "known to be flaky: c1" in done.out) == (0, True)
    done = agent.gate(*flags, version="v3", broken=[2], **more)
    assert (done.code, "nothing shows that to be noise: c2" in done.out, len(agent.calls)) == (1, True, 20)
    assert "confirm that these regressed: c1" in agent.gate(broken=[1]).out


def test_an_outage_in_the_retests_is_never_green_and_resume_finishes_them(agent, project):
    agent.run()
    done = agent.gate(patterns={"v2 c1": "fb"})
    assert (done.code, "3 retests broke" in done.out, "A retest broke: " in done.out) == (3, True, True)
    assert project.run("test", "--resume").code == 2
    assert (agent.gate("--resume").code, len(agent.calls)) == (0, 10)


def test_a_case_that_still_passes_at_times_is_undecided_until_the_old_setup_or_its_history_tells(agent):
    agent.run()
    patterns = {"v1 c1": "fffp" * 9, "v2 c1": "fffp" * 9}
    done = agent.gate(version="v1", patterns=patterns)
    assert (done.code, "The change in 1 case is undecided" in done.out) == (0, True)
    assert "could not tell a regression from noise: c1\nEvalRun" in done.out
    first = agent.project.run_files()[0]
    assert "confirmed regression: c1" in agent.gate(baseline=first, patterns={"v2 c1": patterns["v2 c1"]}).out


def test_where_the_old_setup_only_breaks_the_new_one_is_retested_alone(agent):
    agent.run()
    done = agent.gate(broken=[1], patterns={"v1 c1": "b"})
    assert (done.code, "confirmed regression: c1" in done.out, "a model is retired" in done.out) == (1, True, True)


def test_a_case_that_now_fails_on_both_setups_is_red_and_says_so(agent):
    agent.run()
    done = agent.gate(broken=[1], patterns={"v1 c1": "f"})
    assert (done.code, "with v1, which now fails too" in done.out) == (1, True)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_retests_survive_an_interruption(agent, project, how):
    agent.run()
    agent.write("v2", patterns={"v2 c1": "ffw"})
    process = project.start("test", "--baseline", "previous", "-j", 1)
    wait_until(lambda: len(agent.calls) == 22)
    process.send_signal(how)
    assert project.finish(process).code == (130 if how == signal.SIGINT else -how)
    done = agent.gate("--resume", patterns={"v2 c1": "f"})
    assert (done.code, "failed 4 of 4 with v2" in done.out, len(agent.calls)) == (1, True, 4)


@pytest.mark.parametrize("command", [["confirm"], ["--resume", "--baseline", "previous"]])
def test_the_retests_of_a_killed_confirm_are_used_by_the_next_command(agent, project, command):
    agent.run()
    agent.gate(patterns={"v2 c1": "fb"})
    agent.write("v2", patterns={"v2 c1": "fw"})
    process = project.start("test", "confirm", "-j", 1)
    wait_until(lambda: len(agent.calls) == 2)
    process.kill()
    project.finish(process)
    done = agent.run(*command, version="v2", patterns={"v2 c1": "f"})
    assert (done.code, "failed 4 of 4 with v2" in done.out, len(agent.calls)) == (1, True, 4)
    assert not list(project.folder.glob(".holodeck/**/*.jsonl"))


BUILT_ONCE = """
built = []

def answer(message, prompt):
    if not built:
        built.append(prompt)
    return "no" if f"break {message}." in built[0] else "yes"
"""


def test_a_target_that_builds_its_agent_once_gets_each_prompt_in_retests_and_in_blame(agent, project):
    project.write("built.py", BUILT_ONCE)
    project.write("app.py", "from built import answer")
    agent.run(size=2, text="Help.")
    assert "with v2, passed 3 of 3 with v1\n" in agent.gate(size=2, text="Help.\nSmile.\nbreak c1.").out
    (culprit,) = project.run("test", "blame", "--json").json["culprits"]
    assert culprit["edits"] == [{"kind": "added", "old": "", "new": "break c1."}]


FINDS_MODULES_BY_NAME = """
import importlib, pickle, secrets
api_token = None
with open("imports.log", "a") as log:
    log.write("imported\\n")

class Memory:
    pass

def answer(message, prompt):
    global api_token
    api_token = api_token or "tk9Zq" + secrets.token_hex(12)
    assert isinstance(pickle.loads(pickle.dumps(Memory())), Memory)
    return {"text": importlib.import_module("built").answer(message, prompt), "context": [api_token]}
"""


def test_each_setup_has_its_own_modules_while_it_answers_and_each_import_is_announced(agent, project):
    project.write("built.py", BUILT_ONCE)
    project.write("app.py", FINDS_MODULES_BY_NAME)
    agent.run(size=2, text="Help.")
    done = agent.gate(size=2, text="Help.\nSmile.\nbreak c1.")
    assert ("with v2, passed 3 of 3 with v1\n" in done.out, "imported again for the old" in done.err) == (True, True)
    imports = (project.folder / "imports.log").read_text().split()
    assert (len(imports), "tk9Zq" in json.dumps(project.last_run())) == (3, False)
    done = project.run("test", "blame", "--json")
    assert ([each["cases"] for each in done.json["culprits"]], "imported again" in done.err) == ([["c1"]], True)


CONFIGURES_A_LIBRARY = """
import string
is_configured = False

def answer(message, prompt):
    global is_configured
    if not is_configured:
        string.agent_prompt = prompt
        is_configured = True
    return "no" if f"break {message}." in string.agent_prompt else "yes"
"""


def test_an_old_setup_that_takes_over_through_a_library_excuses_nothing(agent, project):
    project.write("app.py", CONFIGURES_A_LIBRARY)
    agent.run(size=2)
    done = agent.gate(size=2, broken=[1])
    assert (done.code, "confirmed regression: c1" in done.out, "were not counted" in done.out) == (1, True, True)
    assert project.run("test", "confirm").code == 1


def test_each_run_of_a_sweep_builds_its_own_agent_or_says_that_it_may_not_have(agent, project):
    def sweep(**more):
        results = holodeck.evaluate(project.folder, sweep={"skip": ["c0", "c9"]}, **more)
        return [result.pass_rate for result in results], " ".join(results[1].run.metadata.notes)

    project.write("built.py", BUILT_ONCE)
    project.write("app.py", "def answer(message, prompt):\n    import built\n    return built.answer(message, prompt)")
    agent.write(size=2, params={"skip": "c0"}, instructions={"inline": "break ${params.skip}."})
    assert (sweep(), {"app", "built"} & sys.modules.keys()) == (([0.5, 1], ""), set())
    with pytest.warns(RuntimeWarning, match="Every run gave the same answers"):
        assert "cannot be imported again" in sweep(target=lambda message, prompt: "yes")[1]


def test_a_target_that_cannot_be_imported_afresh_is_not_said_to_fail_with_the_old_prompt(agent, project):
    project.write("built.py", BUILT_ONCE)
    project.write("app.py", "import sys\nassert not hasattr(sys, 'once')\nsys.once = True\nfrom built import answer")
    agent.run(size=2)
    done = agent.gate(size=2, broken=[1])
    assert (done.code, "which now fails too, unless the target kept" in done.out) == (1, True)
    assert "as it would if the target built its agent only once: c1" in project.run("test", "blame").out


@pytest.mark.parametrize(
    ("old", "more", "is_rebuilt"),
    [
        ({"broken": "none"}, {}, True),
        ({"broken": "../x"}, {}, False),
        ({"broken": "none", "apiHost": "there"}, {}, False),
        ({"broken": "none", "where": "10.0.0.1"}, {}, False),
        ({"broken": "none", "host": "elsewhere"}, {}, False),
        ({"broken": "none", "kind": "prompt"}, {"instructions": {"file": "${params.kind}.md"}}, False),
    ],
)
def test_only_plain_params_are_taken_from_a_run(agent, project, old, more, is_rebuilt):
    agent.run(params=old, **more)
    project.write("other.md", "Other.")
    today = dict.fromkeys(old, "other") | {"broken": "c1"}
    done = agent.gate(version="v1", params=today, **more)
    assert (done.code, any(params["broken"] != "c1" for _, _, params in agent.calls)) == (1, is_rebuilt)


def test_a_switch_is_never_turned_back_for_a_python_target_unasked(agent):
    agent.run(size=2, params={"send_emails": "true"})
    done = agent.gate(size=2, broken=[1], params={"send_emails": "false"})
    assert (done.code, {params["send_emails"] for _, _, params in agent.calls}) == (1, {"false"})
    assert "send_emails is a switch" in done.out


@pytest.mark.parametrize(
    ("old", "new", "is_a_switch"),
    [
        ({"mode": "send"}, {"mode": "log"}, True),
        ({"mode": "full"}, {"mode": "dry-run"}, True),
        ({}, {"mode": "mock"}, True),
        ({"sendTo": "everyone"}, {"sendTo": "nobody"}, True),
        ({"mail": "all"}, {"mail": "off"}, True),
        ({"tone": "warm", "mode": "send"}, {"tone": "brief", "mode": "send"}, False),
        ({"top_k": "3", "model": "o1-preview"}, {"top_k": "1", "model": "o3"}, False),
    ],
)
def test_a_word_that_acts_or_holds_back_is_a_switch_too(old, new, is_a_switch):
    assert bool(switches_that_differ(old, new)) == is_a_switch


def test_an_earlier_outage_that_no_hash_shows_does_not_excuse_the_next(tmp_path):
    def evaluate(name, *, is_down, **more):
        service.is_down = is_down
        cases = [case(f"c{n}", f"c{n}", "yes") for n in range(12)]
        evaluations = [{"metric": "equality"}]
        return holodeck.evaluate(name=name, folder=tmp_path, target=ask, cases=cases, evaluations=evaluations, **more)

    def ask(message):
        return "no" if service.is_down and message in ("c0", "c1", "c2") else "yes"

    service = threading.Event()  # No hash looks into it.
    for name, history in (("once", "ffp"), ("back", "pfp")):
        for letter in history:
            evaluate(name, is_down=letter == "f")
    assert not evaluate("once", is_down=True, baseline="previous", confirm=False).passed
    assert not evaluate("once", is_down=True, baseline="previous").passed
    gates = [evaluate("back", is_down=True, baseline="previous", confirm=False) for _ in range(6)]
    assert [gate.passed for gate in gates] == [True] * 4 + [False] * 2


def test_an_old_prompt_is_sent_as_it_was_saved_or_not_at_all(agent, project, monkeypatch):
    monkeypatch.setenv("CITY", "Leeds")
    agent.run(text="In ${CITY}")
    agent.gate(broken=[1])
    assert {prompt for _, prompt, _ in agent.calls} == {"In ${CITY}", "v2 break c1."}
    monkeypatch.setenv("SHOP_TOKEN", "Zq81xKp04LmN7tRw")
    agent.run(text="Use Zq81xKp04LmN7tRw")
    done = agent.gate(broken=[1])
    assert (done.code, "its prompt was redacted" in done.out, len({call[1] for call in agent.calls})) == (1, True, 1)


def test_the_old_model_is_asked_at_todays_address_and_retests_count_in_cost(project, model):
    def write(name, **settings):
        cases = [case(f"c{n}", "SAY a", "a", vars={"n": n}) for n in range(3)]
        project.agent(*cases, model={"name": name, **settings}, price={"input": 1000, "output": 1000})

    def gate(body):
        choice = {"message": {"content": "a" if body["model"] == "old" else "b"}, "finish_reason": "stop"}
        return {"text": json.dumps({"choices": [choice], "usage": {"prompt_tokens": 9, "completion_tokens": 1}})}

    model.gate = gate
    write("old", temperature=0.5)
    project.run("test")
    run = project.last_run()
    run["metadata"]["agent_config"]["model"]["endpoint"] = "http://127.0.0.1:9/elsewhere"
    project.run_files()[0].write_text(json.dumps(run))
    write("new")

    done = project.run("test", "--baseline", "previous")
    assert (done.code, "failed 4 of 4 with new, passed 3 of 3 with old" in done.out) == (1, True)
    assert "at most 60 attempts, or about $0.60" in done.err
    assert {(each.body["model"], each.body.get("temperature")) for each in model.requests} == {
        ("old", 0.5),
        ("new", None),
    }


def test_retests_stop_at_the_limit_on_cost(project, model):
    def write(prompt, said):
        model.gate = lambda _: {"text": json.dumps({"choices": [{"message": {"content": said}}], "usage": usage})}
        project.agent(case("a", "a", "a"), instructions={"inline": prompt}, price={"input": 1000, "output": 1000})

    usage = {"prompt_tokens": 9, "completion_tokens": 1}
    write("One.", "a")
    project.run("test")
    write("Two.", "b")
    done = project.run("test", "--baseline", "previous", "--max-cost", 0.035)
    assert (done.code, "The retests stopped at --max-cost" in done.out) == (130, True)
    assert project.last_run()["report"]["summary"]["cost"] == pytest.approx(0.03)


def test_both_notes_of_what_the_retests_cost_agree_and_give_the_judges_apart(project, model):
    judge = {"type": "geval", "name": "kind", "criteria": "Kind.", "evaluation_steps": ["Kind?"], "threshold": 0.5}
    project.agent(case("a", "SAY a", "a"), metrics=[judge], price={"input": 1000, "output": 1000})
    model.judge = lambda *_: {"reason": "So.", "score": 9}
    project.run("test")
    model.judge = lambda *_: {"reason": "So.", "score": 1}
    out = project.run("test", "--baseline", "previous").out
    share, count = re.search(r"(\S+) of it for (\d+) retests", out.replace("(", "")).groups()
    assert f"Retests: {count} attempts, {share}, judges $" in out


def test_confirm_retests_regressed_and_fixed_cases_afterwards(agent, project):
    agent.run(broken=[0])
    done = agent.run(version="v2", broken=[1], patterns={"v2 break c1. c2": "f"})
    assert "`holodeck test confirm` retests those cases" in done.out
    saved = [path.read_bytes() for path in project.run_files()]

    done = agent.run("confirm", version="v3")

    assert done.code == 1
    found = {each["case_id"]: (each["direction"], each["conclusion"]) for each in agent.confirmation["findings"]}
    assert found == {"c0": ("fixed", "confirmed"), "c1": ("regressed", "confirmed"), "c2": ("regressed", "noise")}
    assert [path.read_bytes() for path in project.run_files()[:2]] == saved
    assert "confirmed fix: c0: passed" in project.run("test", "compare").out
    project.write("app.py", f"{AGENT}\nchanged = True")
    done = project.run("test", "confirm")
    assert (done.code, "cannot be run again" in done.err) == (2, True)


def test_confirm_with_no_change_calls_nothing_and_saves_nothing(agent, project):
    agent.run()
    agent.run()
    assert (agent.run("confirm").code, agent.calls, len(project.run_files())) == (0, [], 2)


def test_a_merge_keeps_what_the_shards_retests_showed(agent, project):
    agent.run()
    baseline = project.write("baseline.json", project.run_files()[0].read_bytes())
    for flags, code in ((["--baseline", baseline], 0), ([], 1)):
        for shard in ("1/2", "2/2"):
            agent.run("--shard", shard, *flags, version="v2", patterns={"v2 c1": "fp"})
        assert project.run("test", "merge", "results", "--baseline", baseline).code == code


def test_evaluate_retests_too(project):
    def evaluate(prompt, **more):
        return holodeck.evaluate(
            name="helper",
            folder=project.folder,
            instructions=prompt,
            target=lambda message, prompt: "no" if message in prompt else "yes",
            cases=[case(f"c{n}", f"c{n}", "yes") for n in range(8)],
            evaluations=[{"metric": "equality"}],
            **more,
        )

    before = evaluate("Help.")
    after = evaluate("Help, but not c3.", baseline=before)
    assert (after.passed, after.pass_rate, "confirmed regression: c3" in after.explain()) == (False, 7 / 8, True)
    assert {retest.setup for retest in after.run.report.retests} == {"old", "new"}
    assert evaluate("Help, but not c3.", baseline=before, confirm=False).run.report.retests == []


def test_earlier_green_runs_of_the_new_setup_excuse_no_break(agent):
    agent.run()
    agent.gate(baseline="v1")
    done = agent.gate(baseline="v1", patterns={"v1 c1": "f", "v2 c1": "f"})
    assert (done.code, "confirmed regression: c1" in done.out, "`holodeck test blame v1`" in done.out) == (
        1,
        True,
        True,
    )


@pytest.mark.parametrize("flags", [[], ["--no-confirm"]])
def test_a_fault_that_no_hash_shows_is_red_when_it_comes_back(agent, flags):
    agent.run(patterns={"v1 c2": "f"})
    broken = {"v1 c1": "f", "v1 c2": "f"}
    assert agent.gate(*flags, version="v1", patterns=broken).code == 1
    assert agent.gate(*flags, version="v1").code == 0
    done = agent.gate(*flags, version="v1", patterns=broken)
    assert (done.code, ": c1, c2.\n" in done.out) == (1, True)


def test_confirm_takes_no_red_run_for_its_baseline_and_heeds_an_agents_side_effects(agent):
    agent.run()
    for _ in range(2):
        agent.run(version="v2", broken=[1])
    done = agent.run("confirm", version="v2", broken=[1], execution={"confirm": False})
    assert (done.code, agent.calls) == (1, [])


def test_a_param_that_changed_in_the_file_accepts_no_drop_and_one_that_is_given_has_its_own_baseline(agent):
    agent.run("--param", "broken=none", params={"broken": "none"})
    agent.run("--param", "broken=c2", params={"broken": "none"})
    assert agent.gate("--param", "broken=c2", version="v1", params={"broken": "none"}).code == 0
    agent.run(params={"broken": "c1"})
    assert agent.gate(version="v1", params={"broken": "c1"}).code == 1


def test_a_rescoring_with_the_same_checks_keeps_the_retests(agent, project):
    agent.run()
    agent.gate(patterns={"v2 c5": "fp"})
    assert project.run("test", "rescore", "--baseline", "previous").code == 0
