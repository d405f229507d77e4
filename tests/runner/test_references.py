"""What came from the environment is not stored, and what only shares a word with it is not damaged."""

import base64
import json

import pytest

from tests.support.file_server import serving
from tests.support.project import case

REPORTS = [part for name in ("r.md", "r.xml", "r.csv", "r.html", "r.json") for part in ("-o", name)]
ECHO = {"python": "app.py:answer"}


def everything_written(project, home, done):
    files = [path for folder in (project.folder, home) for path in folder.rglob("*") if path.is_file()]
    return "".join(path.read_bytes().decode("latin-1") for path in files) + done.out + done.err


def test_no_value_from_the_environment_is_stored_with_or_without_an_echo(project, own_home):
    values = {
        "FUNCTION_CODE": "wren42",
        "HOOK": "p4th7ok3nQ9zX",
        "JWT": "aaa.bbbb.cc",
        "DB_PW": "sparrow",
        "TEST_USER_PASSWORD": "hunter2",
        "TEST_PIN": "482913",
    }

    def reply(request):
        return f"{request.path} {request.body.decode()}"

    with serving(reply) as (origin, requests):
        body = {"q": "{{input}}", "a": "${JWT}", "b": "${DB_PW}", "n": "${LIMIT}"}
        http = {"url": "${ORIGIN}/t/${HOOK}/chat?code=${FUNCTION_CODE}", "body": body, "headers": {"X-T": "${TENANT}"}}
        cases = [
            {"input": "Log in with ${TEST_USER_PASSWORD} in ${CITY}", "ground_truth": "${TEST_USER_PASSWORD}"},
            {"input": "Use {{code}}", "vars": {"code": "${TEST_PIN}"}, "ground_truth": "no"},
        ]
        project.agent(*cases, metrics=[{"metric": "contains"}], target={"http": http}, model=None)
        env = values | {"ORIGIN": origin, "CITY": "Leeds", "LIMIT": "5", "TENANT": "east-hall"}
        done = project.run("test", "-v", *REPORTS, env=env)
    assert all(value in f"{requests[0].path}{requests[0].body}{requests[1].body}" for value in values.values())
    written = everything_written(project, own_home, done)
    assert [name for name, value in (values | {"TENANT": "east-hall"}).items() if value in written] == []
    stored = project.last_run()["metadata"]["agent_config"]["target"]["http"]
    assert stored["url"] == origin + "/t/${HOOK}/chat?code=${FUNCTION_CODE}"
    assert (stored["body"], stored["headers"]) == (body | {"n": 5}, http["headers"])
    assert project.outcomes() == {"Log in with ${TEST_USER_PASSWORD} in Leeds": "passed", "Use ${TEST_PIN}": "failed"}


def test_a_variable_that_is_a_whole_address_keeps_only_its_host(project, own_home):
    with serving(lambda request: request.path) as (origin, _):
        project.write("agent.yaml", "name: helper\ntarget: {http: {url: '${AGENT_URL}'}}\ntest_cases: [{input: a}]")
        done = project.run("test", *REPORTS, env={"AGENT_URL": f"{origin}/hook/9f8e7d6c5b4a?sig=wren42"})
        written = everything_written(project, own_home, done)
        assert ("9f8e7d6c5b4a" in written, "wren42" in written) == (False, False)
        assert project.last_run()["metadata"]["params"]["model"] == origin.removeprefix("http://") + "/${AGENT_URL}"
        project.run("test", env={"AGENT_URL": f"{origin}/v1/chat"})
        assert project.last_run()["metadata"]["params"]["model"] == origin.removeprefix("http://") + "/v1/chat"


def test_hashes_cover_every_value_but_a_secrets(project, model):
    def hashes(**changed):
        env = {
            "NAME": "small",
            "URL": model.url,
            "TENANT": "east",
            "TOKEN": "tok-1a2b3c4d5e",
            "PW": "hunter2",
            "CITY": "Leeds",
        }
        project.run("test", env=env | changed)
        run = project.last_run()
        (result,) = run["report"]["results"]
        return [
            run["metadata"]["setup_hash"],
            run["metadata"]["prompt_version"]["version"],
            result["case_hash"],
            result["case_id"],
        ]

    project.agent(
        {"input": "SAY ${PW}", "ground_truth": "${CITY}"},
        model={"name": "${NAME}", "endpoint": "${URL}/${TENANT}/..", "api_key": "${TOKEN}"},
        instructions={"inline": "The code is ${TOKEN}."},
    )
    before = hashes()
    assert hashes(TOKEN="tok-9z8y7x6w5v", PW="letmein") == before
    for changed in (
        {"NAME": "gpt-4o-mini-2024-07-18"},
        {"TENANT": "west"},
        {"URL": model.url.replace("127.0.0.1", "localhost")},
    ):
        assert [now == then for now, then in zip(hashes(**changed), before, strict=True)] == [False, True, True, True]
    assert hashes(CITY="York")[2] != before[2]
    assert project.last_run()["metadata"]["prompt_text"] == "The code is ${TOKEN}."


def test_a_param_and_a_servers_settings_keep_their_references(project, own_home):
    project.write("app.py", "def answer(message, params): return params['login']")
    params = {"login": "ann:${LOGIN_PASSWORD}", "city": "${CITY}"}
    project.agent(case("a", "Hi ${params.login}", "ann"), metrics=[{"metric": "contains"}], target=ECHO, params=params)
    env = {"LOGIN_PASSWORD": "sparrow", "CITY": "Leeds"}
    done = project.run("test", *REPORTS, env=env)
    assert (done.code, "sparrow" in everything_written(project, own_home, done)) == (0, False)
    assert project.last_run()["metadata"]["agent_config"]["params"] == params | {"city": "Leeds"}


@pytest.mark.parametrize("is_referenced", [False, True])
def test_an_ordinary_word_stays_in_answers_and_ids_and_a_regression_is_caught(project, is_referenced):
    words = {
        "POSTGRES_PASSWORD": "postgres",
        "JIRA_PROJECT_KEY": "PLATFORM",
        "PRIMARY_KEY": "customer_id",
        "SHOP_SECRET": "warehouse",
        "TOKEN_LIMIT": "12800000",
        "LOOKUP_TABLE_KEY": "order_date",
    }
    text = " ".join(words.values())
    project.write("app.py", "import os\ndef answer(message): return message + os.environ.get('WRONG', '')")
    cases = [{"input": f"{text} {n}", "ground_truth": f"{text} {n}"} for n in range(7)]
    cases += [case(f"{word} case", text, text) for word in words.values()]
    more = {"description": json.dumps({name: f"${{{name}}}" for name in words})} if is_referenced else {}
    project.agent(*cases, target=ECHO, **more)
    assert project.run("test", env=dict.fromkeys(words, "x9y8z7w6v5") if is_referenced else {}).code == 0
    ids = list(project.last_results())
    done = project.run("test", "--baseline", "previous", env=words | {"WRONG": "!"})
    assert (done.code, "13 cases regressed" in done.out, list(project.last_results())) == (1, True, ids)
    assert all(
        result["agent_response"].startswith(text) and not result["flags"] for result in project.last_results().values()
    )


def test_an_ordinary_word_goes_where_it_is_shown_as_the_secret(project):
    source = """
        def answer(message):
            text = 'sunshine today. DB_PASSWORD=sunshine {"password": "sunshine"} pg://ann:sunshine@db'
            return {"text": text, "tool_calls": [{"name": "f", "args": {"password": "sunshine", "sky": "sunshine"}}]}
    """
    project.write("app.py", source)
    project.agent(case("a", "a"), metrics=None, target=ECHO)
    project.run("test", env={"DB_PASSWORD": "sunshine"})
    result = project.last_results()["a"]
    assert result["agent_response"] == 'sunshine today. DB_PASSWORD=*** {"password": "***"} pg://ann:***@db'
    assert result["tool_invocations"][0]["args"] == {"password": "***", "sky": "sunshine"}


def test_a_secret_goes_whatever_its_name_ends_with_and_however_it_is_quoted(project, own_home):
    values = {
        "DB_PW_STAGING": "Xk29.fjq-k",
        "PIN_CODE": "493817",
        "API_KEY_HEADER": "ApiKey qz8w7e",
        "T": "tkq-plum-river",
    }
    with serving(lambda request: request.path) as (origin, _):
        cases = [
            {"input": "Log in with ${PIN_CODE} or ${API_KEY_HEADER}", "vars": {"p": "${DB_PW_STAGING}"}},
        ]
        metrics = [{"metric": "regex", "value": "^{{p}}"}]
        project.agent(*cases, metrics=metrics, target={"http": {"url": origin + "/hook/${T}"}}, model=None)
        written = everything_written(project, own_home, project.run("test", *REPORTS, env=values))
    assert [part for part in ("Xk29", "493817", "qz8w7e", "plum-river") if part in written] == []


def test_a_secret_under_a_joined_or_coded_name_goes_and_text_under_a_like_name_stays(project):
    secrets = {
        "DBPASS": "Qm38!tz",
        "USERPW": "Xk29!fz",
        "MFA_CODE": "839201",
        "RECOVERY_CODE": "ab12-cd34",
        "CARD_CVV": "7391",
        "DB_PASS_PROD": "correct horse battery",
    }
    texts = {"AUTH_METHOD": "OAuth2", "AUTH_FLOW": "OAuth3", "BOARDING_PASS_SEAT": "Row 12A", "COUNTRY_CODE": "GB-ENG"}
    project.write("app.py", "def answer(message): return message")
    project.agent(*(case(name, f"See ${{{name}}} now") for name in secrets | texts), metrics=None, target=ECHO)
    project.run("test", env=secrets | texts)
    results = project.last_results()
    expected = dict.fromkeys(secrets, "See *** now") | {name: f"See {text} now" for name, text in texts.items()}
    assert {name: result["agent_response"] for name, result in results.items()} == expected
    assert [value for value in secrets.values() if f"See {value}" in json.dumps(project.last_run())] == []


@pytest.mark.parametrize(
    ("field", "values"),
    [
        ("model", ("llama3p1-70b-instruct", "llama3p3-70b-instruct")),
        ("flow", ("asst_ab12cd34ef56", "asst_zy98xw76vu54")),
    ],
)
def test_an_id_that_looks_like_a_token_is_still_part_of_the_setup(project, field, values):
    with serving(lambda request: "ok") as (origin, _):
        http = {"url": origin, "body": {"q": "{{input}}", field: "${WHICH}"}}
        project.agent(case("a", "a", "ok"), target={"http": http}, model=None)
        hashes = set()
        for value in values:
            project.run("test", env={"WHICH": value})
            hashes.add(project.last_run()["metadata"]["setup_hash"])
    assert len(hashes) == 2


def test_a_short_key_in_the_environment_changes_no_id(project):
    project.steered("p", cases=[case("index docs_2027q1v2", "0", "the answer is yes")])
    project.run("test", env={"SEARCH_KEY": "docs_2027q1v2"})
    assert list(project.outcomes()) == ["index docs_2027q1v2"]


def test_rescoring_leaves_out_a_secret_that_the_older_run_stored(project):
    with serving(lambda request: "ok") as (origin, _):
        project.agent(case("a", "a", "ok"), target={"http": {"url": origin + "/h?code=${FUNCTION_CODE}"}}, model=None)
        project.run("test", env=(env := {"FUNCTION_CODE": "p4th7ok3nQ9zX"}))
    (old,) = project.run_files()
    old.write_text(old.read_text().replace("${FUNCTION_CODE}", env["FUNCTION_CODE"]))
    assert project.run("test", "rescore", "latest", env=env).code == 0
    assert [env["FUNCTION_CODE"] in path.read_text() for path in project.run_files()] == [True, False]


def test_a_short_or_ordinary_secret_is_redacted_alone_and_in_base64(project):
    def encoded(text):
        return base64.b64encode(text.encode()).decode()

    secret = [encoded(text) for text in ("hunter2", "al:hunter2", "sparrow", "admin:sparrow", '{"pw": "sparrow"}')]
    secret += [encoded("hunter2:"), f"api/v1/{encoded('sparrow')}", f"20{encoded('al:hunter2')}"]
    ordinary = [encoded("a sparrow flew by"), "7370", "yes"]
    project.write("app.py", f"def answer(message):\n    return message[:3] + ' ' + {' '.join(secret + ordinary)!r}")
    project.agent(case("pay", "${CARD_CVV} ${API_TOKEN}"), metrics=(), target=ECHO, model=None)
    project.run("test", env={"CARD_CVV": "737", "API_TOKEN": "yes", "A_PASSWORD": "hunter2", "DB_PW": "sparrow"})
    assert project.last_results()["pay"]["agent_response"].split() == ["***"] * 9 + ordinary
