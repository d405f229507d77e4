"""The user's own tracing goes on working and gets nothing of ours, and we cause no upload."""

import json

import yaml

CASES = [{"name": app, "input": f"{app} Refund 5 on A1", "expected_tools": ["refund"]} for app in ("a", "b", "c")]

EXPORTED = """
import json
from pathlib import Path
from opentelemetry.sdk.trace.export import SimpleSpanProcessor, SpanExporter

class ToFile(SpanExporter):
    def export(self, spans):
        with Path(".exported").open("a") as file:
            for span in spans:
                print(json.dumps([span.instrumentation_scope.name, span.name, str(dict(span.attributes))]), file=file)

processor = SimpleSpanProcessor(ToFile())
"""


def run(project, desk, source, **env):
    project.write("exported.py", EXPORTED)
    project.write("app.py", source)
    project.write(
        "agent.yaml", yaml.safe_dump({"name": "helper", "target": {"python": "app.py:answer"}, "test_cases": CASES})
    )
    done = project.run("test", env=desk.env | env)
    assert done.code == 0, done.out + done.err
    exported = [json.loads(line) for line in (project.folder / ".exported").read_text().splitlines()]
    return {name: result["token_usage"]["total_tokens"] for name, result in project.last_results().items()}, exported


def test_logfire_and_langfuse_keep_their_spans_and_get_none_that_we_switched_on(project, desk):
    source = """
        import anthropic_app, langfuse, logfire, openai_app, pydantic_ai_app
        from exported import processor

        logfire.configure(send_to_logfire=False, console=False, additional_span_processors=[processor])
        logfire.instrument_pydantic_ai(include_content=False)
        langfuse.Langfuse(public_key="pk-made-up", secret_key="sk-made-up", span_exporter=processor.span_exporter)

        @langfuse.observe(name="mine", capture_input=False, capture_output=False)
        async def answer(message):
            if message.startswith("a"):
                return await pydantic_ai_app.answer(message)
            return (openai_app if message.startswith("b") else anthropic_app).answer(message)
    """
    tokens, exported = run(project, desk, source, LANGFUSE_BASE_URL=desk.env["ANTHROPIC_BASE_URL"])
    assert tokens == {"a": 4400, "b": 2200, "c": 2200}
    assert project.last_results()["a"]["tool_invocations"][1]["args"] == {"order": "A1", "amount": 5}
    assert {"mine", "chat gpt-4o", "anthropic.messages.create"} <= {name for _, name, _ in exported}
    assert not [scope for scope, _, _ in exported if "openinference" in scope]
    assert "A1" not in str(exported)


def test_an_agent_that_imports_and_traces_itself_late_is_traced_once_and_uploads_nothing(project, desk):
    source = """
        import functools, os
        from pathlib import Path

        @functools.cache
        def set_up():
            import agents, agents_sdk_app
            from agents.tracing.processors import BatchTraceProcessor, default_exporter, default_processor
            from exported import processor
            from openinference.instrumentation.openai import OpenAIInstrumentor
            from opentelemetry import trace
            from opentelemetry.sdk.trace import TracerProvider

            class Own:
                def export(self, items):
                    Path(".own").write_text(str(len(items)))

            own = BatchTraceProcessor(Own())
            agents.add_trace_processor(own)
            default_exporter().endpoint = os.environ["OPENAI_BASE_URL"] + "/traces/ingest"
            trace.set_tracer_provider(TracerProvider())
            trace.get_tracer_provider().add_span_processor(processor)
            OpenAIInstrumentor().instrument()
            return agents_sdk_app, [own, default_processor()]

        async def answer(message):
            app, processors = set_up()
            text = await app.answer(message)
            for processor in processors:
                processor.force_flush()
            return text
    """
    tokens, exported = run(project, desk, source)
    assert tokens == dict.fromkeys("abc", 4400)
    assert [name for _, name, _ in exported] == ["ChatCompletion"] * 12
    assert int((project.folder / ".own").read_text())
    assert not [path for path in desk.paths if "traces" in path]


def test_without_the_extra_a_check_of_unseen_calls_is_broken_and_says_what_to_install(project, desk):
    source = """
        import sys
        sys.modules["openinference"] = None
        import routing

        def refunds(message):
            import openai_app
            return openai_app.answer(message)

        answer = routing.router({"refunds": refunds})
    """
    project.write("routing.py", "def router(routes):\n    return lambda message: routes['refunds'](message)")
    project.write("app.py", source)
    project.write(
        "graders.py", "def quiet(seen):\n    return not seen.tool_invocations\ndef said(seen):\n    return True"
    )
    asked = {"input": "Refund 5 on A1"}
    cases = [
        asked | {"name": "some", "expected_tools": ["refund"]},
        asked | {"name": "none", "expected_tools": []},
        asked | {"name": "quiet", "evaluations": [{"type": "code", "grader": "graders:quiet"}]},
        asked | {"name": "said", "evaluations": [{"type": "code", "grader": "graders:said"}]},
    ]
    project.write(
        "agent.yaml", yaml.safe_dump({"name": "helper", "target": {"python": "app.py:answer"}, "test_cases": cases})
    )
    done = project.run("test", env=desk.env)
    outcomes = {"some": "broken", "none": "broken", "quiet": "broken", "said": "passed"}
    assert project.outcomes() == outcomes
    assert "pip install" in done.err and "[tracing]" in done.err
    assert "Install HoloDeck's `tracing` extra" in project.last_results()["none"]["errors"][0]
    project.run("test", "rescore")
    assert len(project.run_files()) == 2 and project.outcomes() == outcomes
