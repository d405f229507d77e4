"""`target: {command: ...}`."""

import json
import signal
import sys

import psutil
import pytest

import holodeck
from tests.support.project import case, wait_until

TOKEN = "Zq81xKp04LmN7tRw"
HANGS = """
    trap '' TERM
    sleep 99 &
    echo $$ $! > pids.tmp && mv pids.tmp pids
    wait
"""


def evaluate(project, command, *cases, **more):
    cases = cases or [case("a", "q")]
    return holodeck.evaluate(name="helper", folder=project.folder, target={"command": command}, cases=cases, **more).run


def have_ended(project):
    def has_ended(pid):
        try:
            return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(has_ended, (project.folder / "pids").read_text().split()))


def test_the_input_is_data_and_secrets_among_the_arguments_are_not_stored(project):
    project.write("agent.sh", 'printf "%s|%s|%s|%s|" "$(basename "$PWD")" "$1" "$3" "$FROM_DOTENV"; cat')
    project.write(".env", "FROM_DOTENV=dot")
    text = "$(touch hacked); `id` 'é\"\n--help"
    command = "sh agent.sh ${TONE} --token ${ACCESS} --password hunter2hunter2 ${PLACE}"
    project.agent(case("a", text, f"{project.folder.name}|it's brief|{TOKEN}|dot|{text}"), target={"command": command})
    env = {"TONE": "it's brief", "ACCESS": TOKEN, "PLACE": "wiki/private"}
    done = project.run("test", project.folder, cwd=project.folder.parent, env=env)
    assert done.code == 0, done.out + done.err
    stored = project.run_files()[0].read_text()
    assert not any(secret in stored for secret in (TOKEN, "hunter2", "wiki/private"))
    assert not (project.folder / "hacked").exists()


def test_json_goes_in_with_history_and_a_session_and_messages_come_out(project):
    project.write(
        "bot/agent.py",
        """
        import json, os, sys
        given = json.load(sys.stdin)
        call = {"id": "c", "function": {"name": "look", "arguments": json.dumps(given)}}
        said = [{"role": "assistant", "tool_calls": [call]}, {"role": "assistant", "content": os.environ["WORD"]}]
        print(json.dumps({"all": [*given["past"], {"role": "user", "content": given["q"]}, *said], "id": 5}))
        """,
    )
    command = {
        "args": [sys.executable, "-S", "agent.py"],
        "cwd": "bot",
        "env": {"WORD": "yes"},
        "stdin": {"q": "{{input}}", "past": "{{history}}", "id": "{{session_id}}"},
        "response": {"messages": "all"},
        "session": "id",
    }
    turns = [{"input": text, "expected_tools": ["look"]} for text in ("one", "two")]
    run = evaluate(project, command, {"turns": turns})
    past = [{"role": "user", "content": "one"}, {"role": "assistant", "content": "yes"}]
    (result,) = run.report.results
    assert [call.args for call in result.tool_invocations] == [
        {"q": "one", "past": []},
        {"q": "two", "past": past, "id": 5},
    ]
    assert (result.outcome, run.metadata.params["provider"]) == ("passed", "command")


def test_a_failure_has_its_exit_code_and_standard_error_and_is_not_retried(project):
    scripts = {
        "fails": "echo half; yes noise | head -c 100000 >&2; echo 'no database' >&2; exit 4",
        "killed": "kill -9 $$",
        "endless": "cat /dev/zero",
        "stream": """echo '{"t": "Sor"}'; echo '{"t": "ry"}'""",
    }
    fails, killed, endless, stream = evaluate(
        project, ["sh"], *(case(*pair) for pair in scripts.items())
    ).report.results
    assert ("sh exited with code 4" in fails.errors[0], fails.errors[0].endswith("no database")) == (True, True)
    assert (len(fails.traceback) < 30_000, fails.tries, fails.agent_response) == (True, [], None)
    assert ("code 137" in killed.errors[0], "larger than 64 MB" in endless.errors[0]) == (True, True)
    assert "response: t" in stream.errors[0]


def test_a_program_that_streams_a_call_and_then_fails_keeps_the_call(project):
    script = """echo '{"t": "One moment."}'; echo '{"call": "refund"}'; exit 1"""
    command = {"args": "sh", "response": {"text": "t", "tool_calls": "call"}}
    (result,) = evaluate(project, command, case("a", script)).report.results
    assert (result.outcome, result.tool_calls) == ("broken", ["refund"])


def test_a_timeout_or_the_programs_exit_ends_all_that_it_started(project):
    project.write("leaves.sh", "sleep 99 &\necho $! > pids; echo done")
    assert evaluate(project, "sh leaves.sh").report.results[0].agent_response == "done"
    wait_until(lambda: have_ended(project))

    started = set(psutil.Process().children(recursive=True))
    (result,) = evaluate(project, "sleep 99", execution={"llm_timeout": 0.2, "retries": 0}).report.results
    assert "timeout" in result.errors[0]
    assert set(psutil.Process().children(recursive=True)) <= started


def test_ctrl_c_ends_a_program_that_ignores_it_and_all_that_it_started(project):
    project.write("agent.sh", HANGS)
    project.agent(case("a", "q", "a"), target={"command": ["sh", "agent.sh"]})
    process = project.start("test")
    wait_until((project.folder / "pids").exists)
    process.send_signal(signal.SIGINT)
    assert project.finish(process).code == 130
    wait_until(lambda: have_ended(project))


def test_an_edit_of_the_program_is_a_changed_setup_and_its_log_is_not(project):
    def setup(command):
        metadata = evaluate(project, command, evaluations=[{"type": "code", "grader": "checks:grade"}]).metadata
        return metadata.setup_hash, metadata.files_read

    project.write("agent.sh", "echo ok; echo ran >> run.txt")
    project.write("agent.py", "import tools")
    project.write("checks.py", "def grade(ctx): return True")
    for name in ("lib/tools.js", "tools.py", "rules.txt", "run.txt"):
        project.write(name, "1")
    shell = "sh agent.sh run.txt --rules=rules.txt"
    python = ["true", "agent.py"]
    chosen = {"args": "true", "sources": ["*.md"]}
    project.write("notes.md", "1")
    edits = [(shell, "lib/tools.js"), (shell, "rules.txt"), (python, "tools.py"), (chosen, "notes.md")]
    for command, name in [*edits, (shell, "checks.py"), (python, "lib/tools.js")]:
        before = setup(command)
        project.write(name, (project.folder / name).read_text() + "\n")
        assert (setup(command) != before) == ((command, name) in edits), (command, name)


@pytest.mark.parametrize(
    ("target", "advice"),
    [
        ({"command": "cat | tee log"}, "not run through a shell"),
        ({"command": "DEBUG=1 cat"}, "under 'env'"),
        ({"command": "echo {{input}}"}, "under 'stdin'"),
        ({"command": "cat 'a"}, "not closed"),
        ({"command": "./agnet"}, "agnet"),
        ({"command": "no-such-program"}, "no program 'no-such-program'"),
        ({"command": {"args": "cat", "cwd": "nowhere"}}, "no such folder"),
        ({"command": {"args": "cat", "sources": ["src/*.go"]}}, "no file matches"),
        ({"command": {"args": "cat", "stdin": "{{histroy}}"}}, "Did you mean 'history'?"),
        ({"command": {"args": "cat", "session": "id"}}, "never be sent back"),
        ({"command": {"args": "cat", "stream": {"event": "token"}}}, "needs 'response'"),
        ({"openai": "localhost:8000"}, "https://host/v1"),
        ({"openai": {"url": "http://127.0.0.1:9", "body": {"stream": True}}}, "beside 'url'"),
    ],
)
def test_a_mistake_in_a_target_is_found_before_it_is_asked(project, target, advice):
    with pytest.raises(holodeck.ConfigError) as raised:
        holodeck.evaluate(name="a", folder=project.folder, target=target, cases=[case("a", "q")])
    assert advice in str(raised.value)


def test_no_command_is_taken_from_a_run_file(project):
    project.write("new", "echo no")
    project.write("old", "touch old-ran; echo yes")
    cases = [case(name, "q", "yes") for name in "ab"]
    project.agent(*cases, target={"command": "sh ${params.which}"}, params={"which": "new"})
    assert project.run("test", "--param", "which=old").code == 0
    (project.folder / "old-ran").unlink()
    (baseline,) = project.run_files()
    assert project.run("test", "--baseline", baseline).code == 1
    project.run("test", "blame")

    run = json.loads(baseline.read_text())
    run["metadata"] |= {"complete": False, "planned": ["a", "b"]}
    del run["report"]["results"][1:]
    project.run_files()[-1].write_text(json.dumps(run))
    resumed = project.run("test", "--resume")
    assert (resumed.code, "--param: which" in resumed.err) == (2, True), resumed.err
    assert not (project.folder / "old-ran").exists()
