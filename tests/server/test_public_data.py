from holodeck.api.project import open_agents
from holodeck.runs.store import read_run, save_run
from holodeck.server.public_data import Public
from tests.support.histories import AGENT, result, write_run


def test_a_public_visitor_gets_the_question_and_the_answer_but_nothing_that_may_quote_the_setup(project, tmp_path):
    call = {"name": "lookup", "args": {"query": "MARK-arguments"}, "result": "MARK-result"}
    written = result("a", "broken", {"Tone": None, "bleu": 1}, tool_invocations=[call])
    run = read_run(write_run(tmp_path / "draft", [written]))
    (attempt,) = run.report.results
    attempt.conversation.append(attempt.conversation[0].model_copy(update={"role": "thinking", "content": "MARK-idea"}))
    attempt.metric_results[0].error, attempt.metric_results[1].reasoning = "MARK-error", "MARK-reasoning"
    attempt.retrieval_context = ["MARK-context"]
    assert save_run(run, project.results).read_text().count("MARK-") == 6

    agent = open_agents([project.write("agent.yaml", AGENT)])["helper"]
    public = Public(agent, agent.definition(), agent.reviews.load())
    (shown,) = public.open_run(public.entry(agent.history().runs[0])).report.results
    assert [message.content for message in shown.conversation] == ["question of a", "answer to a"]
    assert "MARK-" not in repr(shown)
