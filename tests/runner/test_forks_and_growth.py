import os
import signal

import psutil

from tests.support.project import case, wait_until

ECHO = {"python": "app.py:answer"}


def test_a_forked_child_ends_when_it_is_told_to(project):
    source = """
        import multiprocessing, time
        def grade(ctx):
            for pause in (0, 0.2):
                child = multiprocessing.get_context("fork").Process(target=time.sleep, args=[60])
                child.start(), time.sleep(pause), child.terminate(), child.join()
            return child.exitcode == -15
    """
    project.write("graders.py", source)
    project.agent(case("a", "a"), metrics=[{"grader": "graders:grade"}], execution={"tool_timeout": 10})
    assert project.run("test").code == 0


def test_a_worker_that_outlives_a_killed_run_does_not_keep_it_from_being_resumed(project):
    source = """
        import os, pathlib, time
        def answer(message):
            if message == "b" and not os.path.exists("worker"):
                if worker := os.fork():
                    pathlib.Path("worker").write_text(str(worker))
                    time.sleep(0.3), os.kill(os.getpid(), 9)
                os.close(1), os.close(2), time.sleep(60), os._exit(0)
            return message
    """
    project.write("app.py", source)
    project.agent(case("a", "a", "a"), case("b", "b", "b"), target=ECHO)
    assert project.run("test", "-j", 1).code == -9
    worker = int((project.folder / "worker").read_text())
    try:
        done = project.run("test", "--resume")
        assert (done.code, "1 case left" in done.out, psutil.pid_exists(worker)) == (0, True, True)
    finally:
        os.kill(worker, signal.SIGKILL)


def test_only_one_of_two_resumes_finishes_a_run(project):
    source = """
        import os, pathlib, signal, time
        def answer(message):
            if message == "b" and "STOP" in os.environ:
                os.kill(os.getpid(), signal.SIGINT), time.sleep(60)
            if message == "b":
                pathlib.Path(f"asked-{os.getpid()}.log").touch()
                while not os.path.exists("go"):
                    time.sleep(0.02)
            return message
    """
    project.write("app.py", source)
    project.agent(case("a", "a", "a"), case("b", "b", "b"), target=ECHO)
    assert project.run("test", "-j", 1, env={"STOP": "1"}).code == 130
    first = project.start("test", "--resume")
    wait_until(lambda: list(project.folder.glob("asked-*")))
    second = project.run("test", "--resume")
    project.write("go", "")
    assert (project.finish(first).code, second.code, "another `holodeck test --resume`" in second.err) == (0, 2, True)
    assert (len(project.run_files()), project.run("test", "--resume").code) == (2, 2)


def test_a_conversations_file_grows_with_its_turns_and_judges_still_see_all_that_was_retrieved(project, model):
    project.write("app.py", "def answer(message, history): return {'text': 'a', 'context': [message * 2000]}")
    project.write("graders.py", "def grade(ctx): return len(ctx.retrieval_context) == ctx.turn_index + 1")
    metrics = [{"grader": "graders:grade"}, {"metric_type": "contextual_precision"}]
    sizes = []
    for turns in (5, 20):
        talk = {"name": "a", "turns": [{"input": f"{n:02}", "ground_truth": "a"} for n in range(turns)]}
        project.agent(talk, metrics=metrics, target=ECHO)
        assert project.run("test").code == 0
        sizes.append(project.run_files()[-1].stat().st_size)
    assert sizes[1] < 4.2 * sizes[0]
    assert project.run("test", "rescore").code == 0


def test_an_edit_to_a_graders_helper_anywhere_is_an_edit_to_the_check_and_not_to_the_agent(project):
    graders = """
        import pathlib, sys
        sys.path.insert(0, str(pathlib.Path(__file__).parents[1] / "lib"))
        import agent
        from checks import rules
        def grade(ctx):
            import late
            return rules.is_good() and late.OK
    """
    project.write("../lib/checks/__init__.py", "")
    project.write("../lib/checks/rules.py", "from .limits import OK\ndef is_good(): return OK")
    files = {"checks/limits.py": "OK = True", "late.py": "OK = True", "agent.py": "def answer(message): return message"}
    for name, source in files.items():
        project.write(f"../lib/{name}", source)
    project.write("graders.py", graders)
    cases = [case(f"c{n}", "a") for n in range(7)]
    project.agent(*cases, metrics=[{"grader": "graders:grade"}], target={"python": "../lib/agent.py:answer"})
    project.run("test")
    for name in ("checks/limits.py", "late.py"):
        project.write(f"../lib/{name}", "OK = False")
        out = project.run("test").out
        assert ("not compared, edited" in out, "regressed" in out) == (True, False)
    case_hash = project.last_results()["c0"]["case_hash"]
    project.write("../lib/agent.py", files["agent.py"] + " * 2")
    for command in (["test"], ["test", "rescore"]):
        project.run(*command)
        assert project.last_results()["c0"]["case_hash"] == case_hash
