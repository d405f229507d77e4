from holodeck.server.auth.roles import Visitor
from holodeck.server.run_launcher import RunLauncher
from tests.support.project import case, wait_until

APP = """
import pathlib, time
def answer(text):
    print("999/999  passed")
    time.sleep(0.6)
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
        wait_until(lambda: launcher.progress().done == 1)
        assert launcher.progress().fraction == 0.5
        assert launcher.progress().text.startswith("1/2  1 passed")
        project.write("go", "")
        wait_until(lambda: not launcher.is_running)
        assert (launcher.exit_code, launcher.progress().fraction) == (0, 1)
        assert "Pass rate" in launcher.output()
    finally:
        launcher.close()
