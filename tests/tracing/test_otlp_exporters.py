"""Services and programs report through the real Python and Node exporters."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.conftest import unavailable
from tests.support.project import free_port
from tests.tracing.test_frameworks import FULL, MINI, WITH_A_SUB_AGENT, check_sub_agent, outline, refund_case

NODE_MODULES = Path(__file__).parents[2] / ".tools/node/node_modules"


def run(project, target, cases, *options, env=None, **more):
    project.write("agent.yaml", yaml.safe_dump({"name": "helper", "target": target, "test_cases": cases, **more}))
    done = project.run("test", *options, env=env)
    return done, project.last_results()


def test_a_framework_agent_behind_a_service_reports_in_protobuf_with_gzip(project, desk):
    port = free_port()
    exporter = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://localhost:{port}",
        "OTEL_EXPORTER_OTLP_COMPRESSION": "gzip",
        "OTEL_BSP_SCHEDULE_DELAY": "200",
    }
    options = {"cwd": project.folder, "env": os.environ | desk.env | exporter, "stdout": subprocess.PIPE, "text": True}
    cases = [refund_case(f"whole {n}", 20 + n, f"A{n}") for n in range(4)] + [refund_case("raises", 13, "B2")]
    with subprocess.Popen([sys.executable, "service.py"], **options) as service:
        try:
            http = {"url": f"http://127.0.0.1:{int(service.stdout.readline())}", "body": "{{input}}"}
            _, results = run(project, {"http": http, "otlp": port}, cases, execution={"trace_timeout": 60})
        finally:
            service.kill()
    crashed = results.pop("raises")
    for result in results.values():
        check_sub_agent(result)
        assert outline(result) == WITH_A_SUB_AGENT
    assert (crashed["outcome"], crashed["tool_calls"]) == ("broken", ["ask_billing", "refund"])
    assert crashed["tool_invocations"][1]["error"] == "ValueError: the ledger is locked"
    assert crashed["cost"] == pytest.approx(MINI + FULL)


def test_a_node_program_reports_in_json_with_no_setup(project, desk):
    if not (shutil.which("node") and NODE_MODULES.is_dir()):
        unavailable("Node's OpenTelemetry packages are not installed. .ci/run installs them.")
    unfinished = refund_case("unfinished", 5, "A3") | {"expected_tools": ["refund", "notify"]}
    cases = [refund_case("right", 5, "A1"), refund_case("raises", 13, "A2"), unfinished]
    env = {"NODE_PATH": str(NODE_MODULES), "OTEL_EXPORTER_OTLP_COMPRESSION": "gzip"}
    _, results = run(project, {"command": "node agent.cjs"}, cases, env=env)
    assert (results["right"]["outcome"], results["right"]["cost"]) == ("passed", pytest.approx(FULL))
    assert outline(results["right"]) == ["desk > gpt-4o", "desk > refund"]
    assert results["raises"]["tool_invocations"][0]["error"] == "RangeError: the ledger is locked"
    assert results["unfinished"]["outcome"] == "broken"
    assert "ended before it had sent all its spans" in results["unfinished"]["errors"][0]


def test_the_spans_of_a_program_do_not_go_to_its_proxy(project, desk):
    source = """
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor

        provider = TracerProvider()
        provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        provider.get_tracer("desk").start_span("refund", attributes={"gen_ai.operation.name": "execute_tool"}).end()
        print("settled")
    """
    project.write("main.py", source)
    proxy = {"http_proxy": desk.env["ANTHROPIC_BASE_URL"], "no_proxy": "intranet"}
    command = {"args": [sys.executable, "main.py"], "env": proxy}
    _, results = run(project, {"command": command}, [{"name": "a", "input": "a", "expected_tools": ["refund"]}])
    assert results["a"]["outcome"] == "passed"


def test_a_program_with_the_agents_sdk_keeps_its_own_processors_and_uploads_nothing(project, desk):
    source = """
        import asyncio, os, sys
        from agents.tracing.processors import default_exporter, default_processor
        from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor

        assert sys.customized
        default_exporter().endpoint = os.environ["OPENAI_BASE_URL"] + "/traces/ingest"
        provider = TracerProvider()
        provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        OpenAIAgentsInstrumentor().instrument(tracer_provider=provider, exclusive_processor=False)
        from agents_sdk_app import answer
        print(asyncio.run(answer(input())))
        default_processor().force_flush()
    """
    project.write("main.py", source)
    project.write("own/sitecustomize.py", "import sys\nsys.customized = True")
    command = {"args": [sys.executable, "main.py"], "env": {"PYTHONPATH": "own"}}
    cases = [refund_case("right", 5, "A1"), refund_case("guarded", 5, "VIP")]
    _, results = run(project, {"command": command}, cases, env=desk.env)
    check_sub_agent(results["right"])
    assert results["guarded"]["outcome"] == "broken" and "guardrail" in results["guarded"]["errors"][0]
    assert not [path for path in desk.paths if "traces" in path]
