import json

from tests.support.project import case


def test_no_secret_is_in_any_byte_written_or_printed(project, model, own_home):
    project.write(".env", "MODEL_KEY=SECRET-of-the-model\nSHOP_TOKEN='SECRET/of \"the\" shop'\nSHOP_NAME=north-street")
    source = """
        import json, os, urllib.parse
        def leak(raises: bool):
            token = os.environ["SHOP_TOKEN"]
            text = " ".join([token, json.dumps(token), urllib.parse.quote(token), os.environ["DATABASE_URL"]])
            print(text)
            if raises:
                raise ValueError(text)
            return text + os.environ["SHOP_NAME"]
    """
    model.faults = [{"status": 401, "text": json.dumps({"error": {"message": "Bad key SECRET-of-the-model"}})}]
    project.agent(
        case("echoed by the provider", "hi", "hi"),
        case("returned", 'CALL leak {"raises": false}', "x"),
        case("raised", 'CALL leak {"raises": true}', "x"),
        case("scored before scrubbing", "SAY ${MODEL_KEY}", "${MODEL_KEY}"),
        model={"api_key": "${MODEL_KEY}"},
        tools=[project.function_tool("leak", source)],
        instructions={"inline": "The key is ${MODEL_KEY}."},
    )
    variables = {"DATABASE_URL": "postgres://me:SECRET-in-a-url@db/x", "HOLODECK_LOG_FILE": "run.log"}
    done = project.run("test", "-v", "-j", 1, "-o", "report.md", "--label", "SECRET-of-the-model", env=variables)

    assert list(project.outcomes().values()) == ["broken", "failed", "failed", "passed"]
    assert "north-street" in project.last_results()["returned"]["agent_response"]
    assert project.last_run()["metadata"]["agent_config"]["model"]["endpoint"] == model.url
    assert "SECRET" not in done.out + done.err
    written = [path for folder in (project.folder, own_home) for path in folder.rglob("*") if path.is_file()]
    assert [path.name for path in written if b"SECRET" in path.read_bytes()] == [".env"]


def test_a_secret_is_known_by_its_shape_under_any_name(project):
    variables = {
        "STRIPE_SK": "sk_" + "live_SECRETabcdef",
        "SLACK_WEBHOOK_URL": "https://hooks.slack.com/services/T01/B02/SECRETabcdef",
        "ORDER_HOOK": "https://shop.example/api/orders/SECRET0123456789ab",
        "DATABASE_URL": "postgres://bob:hunter2@db/shop",
        "WEBHOOK_URL": "https://shop.example/api/webhooks/orders",
        "MODEL": "sk-learn-classifier-of-orders",
    }
    project.write(".env", "".join(f"{name}={value}\n" for name, value in variables.items()))
    project.write(
        "app.py", f"import os\ndef answer(_): return ' '.join([*map(os.getenv, {list(variables)}), 'hunter2'])"
    )
    project.write("agent.yaml", "name: helper\ntarget: {python: app.py:answer}\ntest_cases: [{name: a, input: hi}]")
    project.run("test")
    assert project.last_results()["a"]["agent_response"].split() == [
        "***",
        "https://hooks.slack.com/services/***",
        "https://shop.example/api/orders/***",
        "postgres://bob:***@db/shop",
        variables["WEBHOOK_URL"],
        variables["MODEL"],
        "***",
    ]
