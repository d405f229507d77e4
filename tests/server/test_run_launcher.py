from holodeck.reports.html.launch import has_crashed
from holodeck.server.auth.roles import Visitor
from holodeck.server.run_launcher import RunLauncher
from tests.support.project import case, wait_until

APP = """
import pathlib, time
def answer(text):
    print("999/999  passed")
    while text == "wait" and not pathlib.Path("go").exists():
        time.sleep(0.05)
    return text
"""


def test_progress_comes_from_the_run_and_not_from_what_it_prints(project):
    project.write("app.py", APP)
    cases = [case("a", "a", "a"), case("b", "wait", "wait")]
    project.agent(*cases, target={"python": "app.py:answer"})
    launcher = RunLauncher()
    launcher.start(Visitor("admin", "Ann"), project.folder, ["test"])
    try:
        wait_until(lambda: [run.state.done for run in launcher.latest().progress.runs] == [1])
        state = launcher.latest().progress.runs[0].state
        assert (state.total, state.passed, launcher.latest().exit_code) == (2, 1, None)
        project.write("go", "")
        wait_until(lambda: not launcher.is_running)
        launch = launcher.latest()
        (run,) = launch.progress.runs
        assert (launch.exit_code, run.state.done, run.run_id) == (0, 2, project.run_files()[0].stem)
        assert not has_crashed(launch.progress, launch.exit_code)
    finally:
        launcher.close()


def test_a_run_that_is_killed_is_not_taken_for_one_that_finished(project):
    project.write("app.py", "import os, signal\ndef answer(text):\n    os.kill(os.getpid(), signal.SIGKILL)")
    project.agent(case("a", "a", "a"), target={"python": "app.py:answer"})
    launcher = RunLauncher()
    launcher.start(Visitor("admin", "Ann"), project.folder, ["test"])
    try:
        wait_until(lambda: not launcher.is_running)
        launch = launcher.latest()
        assert has_crashed(launch.progress, launch.exit_code)
        assert has_crashed(launch.progress, 1)
    finally:
        launcher.close()
