"""What a server issues goes back to it within one attempt, and into no run file."""

import itertools
import json
import uuid

import holodeck
from tests.support.file_server import serving
from tests.support.stream_server import events, streaming


def talk(name, *inputs):
    return {"name": name, "turns": [{"input": text} for text in inputs]}


def evaluate(tmp_path, http, *cases):
    return holodeck.evaluate(name="a", folder=tmp_path, target={"http": http}, cases=cases).run.report.results


def test_an_id_and_a_cookie_stay_within_their_attempt_and_are_not_stored(project):
    sessions = {}

    def reply(request):
        body = json.loads(request.body)
        if "thread" not in body:
            assert (request.path, request.headers["cookie"]) == ("/?v=1", "own=1; lang=none")
            thread, cookie = str(uuid.uuid4()), f"s%3A{uuid.uuid4().hex}"
            sessions[thread] = (cookie, [body["q"]])
            headers = {"Set-Cookie": f"sid={cookie}; Path=/; Secure", "set-cookie": "lang=Europe/London"}
            return 200, headers, json.dumps({"a": f"Began {thread}", "meta": {"thread": thread}})
        cookie, said = sessions[body["thread"]]
        assert request.path == f"/?t={body['thread']}&v=1"
        assert set(request.headers["cookie"].split("; ")) == {"own=1", f"sid={cookie}", "lang=Europe/London"}
        if body["q"] == "break":
            return 500, {}, f"no such session {body['thread']} {cookie}"
        said.append(body["q"])
        return json.dumps({"a": f"{' '.join(said)} Europe/London"})

    with serving(reply) as (origin, _):
        http = {
            "url": origin + "/?t={{session_id}}&v=1",
            "headers": {"cookie": "own=1; lang=none"},
            "body": {"q": "{{input}}", "thread": "{{session_id}}"},
            "response": "a",
            "session": "meta.thread",
        }
        cases = talk("a", "a1", "a2", "a3"), talk("b", "b1", "break")
        project.agent(*cases, target={"http": http}, metrics=None, execution={"retries": 1})
        done = project.run("test", "--repeat", 2, "--verbose")
    results = project.last_run()["report"]["results"]
    assert [result["agent_response"] for result in results[:2]] == ["a1 a2 a3 Europe/London"] * 2
    assert (len(sessions), "no such session *** ***" in results[2]["errors"][0]) == (4, True)
    everything = done.out + done.err + project.run_files()[0].read_text()
    assert not any(thread in everything or cookie[4:] in everything for thread, (cookie, _) in sessions.items())
    assert "each turn alone" not in done.err


def test_an_id_in_a_header_goes_back_in_it_and_a_try_that_broke_begins_no_session(tmp_path):
    numbers = itertools.count()

    def reply(request):
        number = next(numbers)
        return 200 if number else 503, {"X-Session": f"s{number}", "Set-Cookie": f"c={number}"}, "ok"

    with serving(reply) as (origin, requests):
        evaluate(tmp_path, {"url": origin, "session": {"header": "x-session"}}, talk("a", "1", "2", "3"))
    assert [(request.headers["x-session"], request.headers["cookie"]) for request in requests] == [
        (None, None),
        (None, None),
        ("s1", "c=1"),
        ("s2", "c=2"),
    ]


def test_an_id_may_come_in_a_stream_and_one_that_never_came_breaks_the_next_turn(tmp_path):
    def reply(body):
        return events({"id": 7} if body["q"] == "issue" else {}, {"t": "ok"})

    with streaming(reply) as (origin, bodies):
        http = {"url": origin, "body": '{"q": {{input}}, "id": {{session_id}}}', "response": "t", "session": "id"}
        issued, lost = evaluate(tmp_path, http, talk("a", "issue", "next"), talk("b", "none", "lost"))
    assert sorted(bodies, key=str) == [{"q": "issue"}, {"q": "next", "id": 7}, {"q": "none"}]
    assert (issued.outcome, lost.outcome, "had no id" in lost.errors[0]) == ("passed", "broken", True)


def test_an_id_is_redacted_from_a_recorded_file(tmp_path):
    thread = str(uuid.uuid4())

    def grade(ctx):
        holodeck.h.file("answer.txt", ctx.agent_response.encode())
        return True

    with serving(lambda _: (200, {}, json.dumps({"a": f"Began {thread}", "thread": thread}))) as (url, _):
        target = {
            "http": {
                "url": url,
                "body": {"q": "{{input}}", "id": "{{session_id}}"},
                "response": "a",
                "session": "thread",
            }
        }
        result = holodeck.evaluate(
            name="a", folder=tmp_path, target=target, cases=[{"input": "Hi"}], evaluations=[grade]
        )
    assert [file.read_text() for file in result.path.with_suffix(".files").iterdir()] == ["Began ***"]
