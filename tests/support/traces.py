"""Traced attempts written by hand, as a graph of agents with two models would leave them."""

import json
import random

from tests.support.histories import result, write_run

PROMPT = (
    "You are a help desk's agent. Check the order before you refund it, and never refund twice. " * 20
    + "The end of the prompt."
)
PRICES = {"small": 1e-6, "large": 1e-5}
"""Dollars a token."""
_WORDS = ["the", "parcel", "was", "sent", "refund", "within", "days", "of", "order", "account", "label", "we"]


class Traced:
    """One attempt, which grows span by span. Every step takes time after the last."""

    def __init__(self, name):
        self.name, self.spans, self.calls, self.messages, self.turns = name, [], [], [], []
        self._now, self._rng, self._prompt_at = 0, random.Random(0), None

    def words(self, count):
        return " ".join(self._rng.choices(_WORDS, k=count))

    def span(self, kind, name, parent, took=1, **more):
        made = {"id": str(len(self.spans) + 1), "kind": kind, "name": name, "turn": len(self.turns) - 1}
        made |= {"parent": parent and parent["id"], "start_ms": self._now, "duration_ms": took, **more}
        self._now += took
        self.spans.append(made)
        return made

    def end(self, *spans):
        for span in spans:
            span["duration_ms"] = self._now - span["start_ms"]

    def model(self, name, parent, reply):
        """100 tokens in and 20 out."""
        history = {"$repeated": len(self.spans)}
        if self._prompt_at is None:
            self._prompt_at = f"/trace/{len(self.spans)}/input/0/content"
            history = {"role": "system", "content": PROMPT}
        given = [history, {"role": "user", "content": self.words(60)}]
        usage = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
        content = {"input": given, "output": [{"role": "assistant", **reply}]}
        took = self._rng.randrange(300, 900)
        self.span("model", name, parent, took, model=name, token_usage=usage, cost=120 * PRICES[name], **content)

    def tool(self, name, parent, args, returned=None, error=None):
        position = len(self.calls)
        self.calls.append({"name": name, "args": args, "result": returned, "error": error, "duration_ms": 120})
        self.messages.append({"role": "tool", "tool_call": position, "turn": len(self.turns) - 1})
        output = {"$same_as": f"/tool_invocations/{position}/result"}
        self.span("tool", name, parent, 120, input=args, output=output, error=error, tool_call=position)

    def step(self, agent, model, tool, error=None):
        """Seven spans, of which five are the graph's own."""
        args = {"order": len(self.calls) + 1, "reason": self.words(4)}
        state = {"messages": [{"$repeated": len(self.spans)}, {"type": "ai", "content": self.words(40)}]}
        state["policy"] = {"$same_as": self._prompt_at} if self._prompt_at else None
        node = self.span("other", "call_model", agent, input=state, output=state)
        sequence = self.span("other", "RunnableSequence", node, input=state, output=state)
        self.span("other", "Prompt", sequence, input=state, output=self.words(40))
        self.model(
            model, sequence, {"tool_calls": [{"id": f"call_{len(self.calls)}", "name": tool, "arguments": args}]}
        )
        self.span("other", "should_continue", node, input=state, output="tools")
        self.end(node, sequence)
        node = self.span("other", "tools", agent, input=state, output=state)
        found = [{"id": item, "note": self.words(20)} for item in range(5)]
        self.tool(tool, node, args, None if error else {"order": args["order"], "items": found}, error)
        self.end(node)

    def turn(self, question, *, agents=1, steps=1, error=None):
        """Triage hands over to so many sub-agents. An error is the last call's, and fails the turn."""
        index = len(self.turns)
        answer = f"answer to {question}"
        self.turns.append({"turn_index": index, "input": question, "response": answer, "passed": not error})
        score = {"metric_name": "Tone", "score": 0.9, "threshold": 0.5, "passed": True, "reasoning": "It is polite."}
        self.turns[-1]["metric_results"] = [score]
        if error:
            self.turns[-1]["errors"] = ["expected refund() with no error: it failed"]
            self.turns[-1]["tool_checks"] = [
                {"expected": "refund() with no error", "met": False, "reason": "it failed"}
            ]
        self.messages.append({"role": "user", "content": question, "turn": index})
        root = self.span("agent", f"Turn {index + 1}", None, input=question, output=answer)
        triage = self.span("agent", "triage", root, input=question, output=answer)
        self.step(triage, "small", "find_order")
        for number in range(1, agents + 1):
            agent = self.span("agent", f"billing {number}", triage, input=self.words(12), output=self.words(30))
            for step in range(1, steps + 1):
                self.step(agent, "large", "refund", error if (number, step) == (agents, steps) else None)
            self.end(agent)
        self.model("small", triage, {"content": answer})
        self.end(root, triage)
        self.messages.append({"role": "assistant", "content": answer, "turn": index})
        return self

    def result(self, **more):
        outcome = "passed" if all(turn["passed"] for turn in self.turns) else "failed"
        parts = {
            "turns": self.turns,
            "conversation": self.messages,
            "tool_invocations": self.calls,
            "trace": self.spans,
        }
        return result(self.name, outcome, {}, case_id=self.name, **parts | more) | {"outcome": outcome}


def write_traced_run(folder, results, **options):
    """In today's format, which keeps the conversation as it is given."""
    path = write_run(folder, [], **options)
    document = json.loads(path.read_bytes()) | {"schema_version": 1}
    document["report"]["results"] = results
    path.write_text(json.dumps(document), encoding="utf-8")
    return path
