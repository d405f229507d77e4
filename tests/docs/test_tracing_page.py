"""The first example of the page on traces, on the agent that `holodeck init` writes."""

from tests.support.manual import assert_shows, data, example

QUESTION = "Where is parcel B42?"
STEERED = 'CALL track {"parcel": "B42"}'


def test_the_wrong_argument_is_reported_as_the_page_shows(project, model):
    project.run("init", "--example", "pydantic-ai")
    cases = data(example("tracing.md", "expected_tools: [{name: track").text)
    cases["test_cases"][0]["input"] = STEERED
    settings = {"model": {"provider": "openai", "name": "gpt-6-luna"}, "instructions": {"file": "prompt.md"}}
    project.agent(*cases["test_cases"], target=cases["target"], metrics=[], **settings)
    done = project.run("test", env={"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "none"})
    shown = example("tracing.md", "failed  Where").text
    assert_shows(f"...{shown}...", done.out.replace(STEERED, QUESTION))
