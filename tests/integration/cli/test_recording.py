import json
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from holodeck import h
from holodeck.recording import MAX_FILE_BYTES, Recording, recording_into
from holodeck.runner.user_threads import following_threads
from holodeck.runs.entry import BUILT_IN_METRICS
from holodeck.runs.indexing import entry_of
from holodeck.runs.store import read_head
from tests.support.project import case, wait_until

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
GRADER = """
    from holodeck import h
    def grade(ctx):
        h.metric("graded", {version})
        h.file("verdict.txt", b"version {version}")
        h.flag("seen by {version}")
        return True
"""
KEEPS_A_FILE = """
    import os, time
    from holodeck import h
    def answer(message):
        if message == os.environ.get("HANG_ON"):
            time.sleep(60)
        h.file("log.txt", f"log of {message}".encode())
        h.metric("rows", 3)
        h.flag("odd")
        h.info(f"fact {message}", 1)
        return message
"""


def with_target(project, source, *names, **more):
    project.write("app.py", source)
    project.agent(*(case(name, name, name) for name in names), target={"python": "app.py:answer"}, **more)


def metrics(result):
    return [(metric["name"], metric["value"]) for metric in result["metrics"]]


def files(project):
    """What the last run kept, by case and name. Its folder holds nothing else."""
    folder = project.run_files()[-1].with_suffix(".files")
    kept = {
        (name, output["name"]): folder / output["file"]
        for name, result in project.last_results().items()
        for output in result["outputs"]
        if output["file"]
    }
    assert set(folder.iterdir()) == set(kept.values())
    return {key: path.read_bytes() for key, path in kept.items()}


def test_a_tool_and_a_grader_record_every_kind_of_thing(project):
    source = """
        import pathlib
        from holodeck import h
        def look(word: str):
            h.metric("Load ms", 12.5, unit="ms")
            h.metric("Load ms", 0)
            h.text("query", word)
            (scratch := pathlib.Path("rows.CSV")).write_bytes(b"a,b")
            h.file("rows", scratch)
            scratch.unlink()
            h.shot("page", "page.png")
            h.flag("slow", message="over a second")
            h.flag("blocked", kind="robot")
            h.info("service", "2.1")
            h.info("options", {"fast": True})
            return word
    """
    project.write("page.png", PNG)
    project.write("graders.py", GRADER.format(version=1))
    cases = case("calls", 'CALL look {"word": "ferry"}'), case("does not", "hi")
    project.agent(*cases, tools=[project.function_tool("look", source)], metrics=[{"grader": "graders:grade"}])
    assert project.run("test").code == 0

    result, other = project.last_results().values()
    assert [tuple(metric.values()) for metric in result["metrics"]] == [
        ("Load ms", 12.5, "ms", False),
        ("Load ms", 0, None, False),
        ("graded", 1, None, True),
    ]
    assert [(flag["name"], flag["kind"], flag["message"]) for flag in result["flags"]] == [
        ("slow", "finding", "over a second"),
        ("blocked", "robot", None),
        ("seen by 1", "finding", None),
    ]
    assert [(o["name"], o["kind"], o["text"], (o["file"] or "")[32:], o["size"]) for o in result["outputs"]] == [
        ("query", "text", "ferry", "", 5),
        ("rows", "file", None, ".csv", 3),
        ("page", "shot", None, ".png", 264),
        ("verdict.txt", "file", None, ".txt", 9),
    ]
    assert (files(project)["calls", "rows"], files(project)["calls", "page"]) == (b"a,b", PNG)
    assert metrics(other) == [("graded", 1)]
    assert project.last_run()["metadata"]["facts"] == {"service": "2.1", "options": '{"fast": true}'}
    assert not list((project.folder / ".holodeck").rglob("*.files"))


def test_each_record_lands_on_its_own_attempt_while_all_run_at_once(project):
    source = """
        import asyncio, threading
        from concurrent.futures import ThreadPoolExecutor
        from holodeck import h
        everyone, pool, loop = threading.Barrier(6), ThreadPoolExecutor(2), asyncio.new_event_loop()
        threading.Thread(target=loop.run_forever, daemon=True).start()

        async def later(name, n):
            await asyncio.sleep(0)
            h.metric(name, n)

        class Worker(threading.Thread):
            def run(self):
                n = int(self.name)
                everyone.wait(20)
                h.metric("thread", n)
                list(pool.map(h.metric, ["shared pool"], [n]))
                asyncio.run(later("own loop", n))
                asyncio.run_coroutine_threadsafe(later("shared loop", n), loop).result()

        def blocking(n):
            (worker := Worker(name=str(n))).start()
            worker.join()

        async def answer(message):
            n = int(message)
            with ThreadPoolExecutor(1) as own:
                await asyncio.get_running_loop().run_in_executor(own, blocking, n)
            await asyncio.gather(later("task", n), asyncio.to_thread(h.metric, "to_thread", n))
            return message

        def grade(ctx):
            everyone.wait(20)
            pool.submit(h.metric, "grader", value=int(ctx.turn_input)).result()
            return True
    """
    with_target(project, source, *"012345", metrics=[{"grader": "app:grade"}])
    assert project.run("test", "-j", 6).code == 0
    places = ["grader", "own loop", "shared loop", "shared pool", "task", "thread", "to_thread"]
    found = {name: sorted(metrics(result)) for name, result in project.last_results().items()}
    assert found == {str(n): [(place, n) for place in places] for n in range(6)}


def test_a_pool_does_not_credit_the_attempt_that_first_used_it_with_later_work():
    start, submit = threading.Thread.start, ThreadPoolExecutor.submit
    with following_threads(), ThreadPoolExecutor(1) as pool:
        with recording_into(first := Recording()):
            pool.submit(h.metric, "own", 1).result()
        pool.submit(h.metric, "nobody's", 2).result()
    assert [entry.name for entry in first.entries] == ["own"]
    assert (threading.Thread.start, ThreadPoolExecutor.submit) == (start, submit)


def test_outside_a_run_nothing_is_raised_or_written(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    before = set(tmp_path.rglob("*"))
    for value in (1, None, "text", float("nan"), PNG):
        for record in (h.metric, h.text, h.file, h.shot, h.flag, h.info):
            assert record("name", value) is record("", value) is None
    assert (set(tmp_path.rglob("*")), caplog.text) == (before, "")


def test_names_are_kept_as_written_and_never_become_paths(project, tmp_path):
    names = ["Load ms", "время ответа", "請求書.pdf", "../../../escaped.txt", f"{tmp_path}/escaped", "a\\b.c/d", "CON"]
    names += ["nul\0.\0", "long" * 200, "x." + "long" * 200]
    source = f"""
        from holodeck import h
        def answer(message):
            for name in {names!r}:
                h.metric(name, 1), h.flag(name), h.info(name, 1), h.file(name, name.encode())
            h.text("half \\ud83d", "an emoji \\ud83d")
            return message
    """
    with_target(project, source, "a")
    assert project.run("test").code == 0
    result = project.last_results()["a"]
    assert [m["name"] for m in result["metrics"]] == [f["name"] for f in result["flags"]] == [*result["facts"]] == names
    assert files(project) == {("a", name): name.encode() for name in names}
    assert result["outputs"][-1]["text"] == "an emoji \ufffd"
    assert not list(tmp_path.rglob("escaped*"))


def test_no_secret_is_kept_in_anything_recorded(project, own_home):
    source = """
        import os
        from holodeck import h
        def answer(message):
            token = os.environ["SHOP_TOKEN"]
            h.metric(token, 1, unit=token), h.metric(token, float("nan")), h.text(token, token), h.info(token, [token])
            h.flag(token, kind=token, message=token)
            h.file("utf-8", f"café {token}".encode()), h.file("latin-1", f"café {token}".encode("latin-1"))
            return message
    """
    with_target(project, source, "a")
    done = project.run("test", "-v", "-o", "report.html", env={"SHOP_TOKEN": "SECRET-of-the-shop"})
    assert files(project) == {("a", code): "café ***".encode(code) for code in ("utf-8", "latin-1")}
    written = [path for folder in (project.folder, own_home) for path in folder.rglob("*") if path.is_file()]
    assert [path.name for path in written if b"SECRET" in path.read_bytes()] == []
    assert "SECRET" not in done.out + done.err


def test_what_a_broken_try_recorded_is_not_the_attempts(project):
    source = """
        import collections, threading
        from holodeck import h
        tries, retried, woke = collections.Counter(), threading.Event(), threading.Event()
        def answer(message):
            tries[message] += 1
            h.metric("try", number := tries[message]), h.text("try", number), h.flag(f"try {number}")
            if message == "never works" or (message, number) == ("raises once", 1):
                raise ConnectionError("down")
            if (message, number) == ("hangs once", 1):
                try:
                    retried.wait(20)
                finally:
                    h.metric("too late", 1), woke.set()
            elif message == "hangs once":
                retried.set(), woke.wait(20)
            return message
    """
    with_target(project, source, "raises once", "hangs once", "never works")
    assert project.run("test", "--timeout", 1).code == 3
    for result, last in zip(project.last_results().values(), (2, 2, 3), strict=True):
        assert metrics(result) == [("try", last)]
        assert (result["outputs"][0]["text"], [f["name"] for f in result["flags"]]) == (str(last), [f"try {last}"])
        assert [each["metrics"] for each in result["tries"]] == [{"try": [n]} for n in range(1, last)]


def test_a_missing_number_is_left_out_with_one_warning_and_a_missing_file_is_an_error(project):
    source = """
        from holodeck import h
        def grade(ctx):
            h.metric("ratio", float("nan")), h.metric("speed", float("inf")), h.metric("size", None), h.metric("ok", 1)
            if ctx.turn_input == "b":
                h.file("log", "gone.txt")
            return True
    """
    project.write("graders.py", source)
    project.agent(case("a", "a"), case("b", "b"), metrics=[{"grader": "graders:grade"}])
    done = project.run("test", "-j", 1)
    assert (done.code, project.outcomes()) == (4, {"a": "passed", "b": "broken"})
    assert [metrics(result) for result in project.last_results().values()] == [[("ok", 1)]] * 2
    assert done.err.count("h.metric('ratio', nan) is left out") == 1
    assert "h.file('log', ...) cannot read 'gone.txt': No such file" in done.out


@pytest.mark.parametrize(
    ("what", "name", "value", "message"),
    [
        ("metric", "n", "12", "takes a number, not str"),
        ("metric", "n", 1j, "takes a number, not complex"),
        ("metric", " ", 1, "h.metric needs a name"),
        ("file", "n", {"a": 1}, "takes a path or bytes, not dict"),
        ("file", "n", ".", "cannot read '.'"),
        ("file", "n", "the text itself " * 100, "cannot read that path"),
        ("shot", "n", None, "takes a path or bytes, not NoneType"),
        ("shot", "n", b"<svg/>", "takes a PNG, JPEG, GIF or WebP image"),
        ("shot", "n", b"RIFF\0\0\0\0WAVEfmt ", "takes a PNG, JPEG, GIF or WebP image"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_value_says_what_is_wrong(what, name, value, message):
    with recording_into(recording := Recording()), pytest.raises((TypeError, ValueError, OSError), match=message):
        getattr(h, what)(name, value)
    assert not recording.entries


def test_a_file_may_be_50_mb_and_no_more(tmp_path):
    with (path := tmp_path / "big").open("wb") as file, recording_into(recording := Recording()):
        file.truncate(MAX_FILE_BYTES)
        h.file("fits", path)
        file.truncate(MAX_FILE_BYTES + 1)
        with pytest.raises(ValueError, match="'too big' is larger than 50 MB"):
            h.file("too big", path)
    assert [len(entry.value) for entry in recording.entries] == [50 * 1024 * 1024]


def test_a_shot_may_be_a_pillow_image_in_any_format():
    image = pytest.importorskip("PIL.Image").new("RGB", (2, 2))
    with recording_into(recording := Recording()):
        h.shot("drawn", image)
        h.shot("webp", b"RIFF\n\0\0\0WEBPVP8 ")
    assert [(entry.value[:4], entry.detail) for entry in recording.entries] == [(PNG[:4], ".png"), (b"RIFF", ".webp")]


def test_a_rescore_keeps_what_the_agent_recorded_and_graders_record_afresh(project):
    with_target(project, KEEPS_A_FILE, "a", metrics=[{"grader": "graders:grade"}])
    project.write("graders.py", GRADER.format(version=1))
    project.run("test")
    project.write("graders.py", GRADER.format(version=22))
    assert project.run("test", "rescore", "latest").code == 0
    result = project.last_results()["a"]
    assert files(project) == {("a", "log.txt"): b"log of a", ("a", "verdict.txt"): b"version 22"}
    assert metrics(result) == [("rows", 3), ("graded", 22)]
    assert [flag["name"] for flag in result["flags"]] == ["odd", "seen by 22"]
    assert project.last_run()["metadata"]["facts"] == {"fact a": "1"}


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_resumed_run_has_the_files_of_both_halves(project, how):
    with_target(project, KEEPS_A_FILE, "a", "b")
    process = project.start("test", env={"HANG_ON": "b"})
    wait_until(lambda: any(path.read_bytes().count(b"\n") == 2 for path in project.folder.rglob("*.jsonl")))
    process.send_signal(how)
    project.finish(process)
    assert project.run("test", "--resume").code == 0
    assert files(project) == {("a", "log.txt"): b"log of a", ("b", "log.txt"): b"log of b"}
    assert project.last_run()["metadata"]["facts"] == {"fact a": "1", "fact b": "1"}
    assert not list((project.folder / ".holodeck").rglob("*.files"))


def test_a_merged_run_has_the_files_of_every_shard_even_json_ones(project):
    with_target(project, KEEPS_A_FILE.replace("log.txt", "log.json"), "a", "b")
    for shard in ("1/2", "2/2"):
        project.run("test", "--shard", shard)
    shutil.move(project.results, project.folder / "shards")
    assert project.run("test", "merge", "shards").code == 0
    assert files(project) == {("a", "log.json"): b"log of a", ("b", "log.json"): b"log of b"}
    assert project.last_run()["metadata"]["facts"] == {"fact a": "1", "fact b": "1"}


def test_built_in_metrics_and_robot_flags_need_no_code(project):
    call = json.dumps({"word": "x"})
    project.agent(
        case("plain", "SAY x", "x"),
        case("tool", f"CALL echo {call}", "x"),
        case("cut", "CUT SAY x", "x"),
        case("refused", "REFUSE SAY no", "x"),
        case("loops", f"LOOP echo {call}", "x"),
        case("down", "HTTP 400", "x"),
        tools=[project.function_tool("echo", "def echo(word: str): return word")],
        openai={"max_turns": 3},
        price={"input": 1000, "output": 2000},
    )
    project.run("test")
    attempts = {attempt.case: attempt for attempt in entry_of("run", read_head(project.run_files()[0])).attempts}
    assert {name: (each.outcome, [tuple(flag[:2]) for flag in each.flags]) for name, each in attempts.items()} == {
        "plain": ("passed", []),
        "tool": ("passed", []),
        "cut": ("passed", [("cut off", "robot")]),
        "refused": ("failed", [("refusal", "robot")]),
        "loops": ("failed", [("loop limit", "robot")]),
        "down": ("broken", []),
    }
    tool, down = ({m: getattr(attempts[n], key) for m, (key, _) in BUILT_IN_METRICS.items()} for n in ("tool", "down"))
    assert tool.pop("time") >= tool.pop("model time") >= 0
    assert tool.pop("time to first token") is None
    # Two replies, each of 20 tokens in and 10 out.
    assert tool == {"tokens in": 40, "tokens out": 20, "cost": pytest.approx(0.08), "tool calls": 1}
    assert (down["time"], down["model time"], down["tokens in"]) == (None, None, None)
