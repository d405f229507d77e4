"""Texts that a terminal, a page or a spreadsheet might act on, and a project that has them in every field."""

import json
import re

import yaml

from holodeck.runs.reviews import Review, ReviewStore
from holodeck.runs.store import agent_folder

AWKWARD = {
    "formula": "=1+1",
    "html": "<img src=//x.test/a>&lt;",
    "script": "<script>alert(1)</script>",
    "image": "![a](http://x.test/a.png)",
    "dollars": "$5 or $6",
    "streamlit": ":red[r] :smile:",
    "escapes": "\x1b[31mr\x1b]0;t\x07\x9b2J",
    "rich": "[bold]b[/bold] [/x]",
    "controls": "a\x00b\x08c\rd\u202ee",
    "surrogate": "half \ud83d pair",
    "markdown": "**b** `c` a|b ``` # _i_",
    "quotes": "]]> \"'\\ %s {0} 日本",
}
SHOWN = AWKWARD | {
    "escapes": r"\x1b[31mr\x1b]0;t\x07\x9b2J",
    "controls": r"a\x00b\x08c\rd\u202ee",
    "surrogate": "half \ufffd pair",
}
"""What a person must see of each: controls are spelled out, and UTF-8 cannot hold half a surrogate pair."""
STORED = AWKWARD | {"surrogate": SHOWN["surrogate"]}
"""What a run file, or other JSON, must hold of each."""
ALL = " ".join(STORED.values())
"""For a field that a run has only one of, such as the agent's name."""
ARGUMENT = ALL.replace("\x00", "")
"""ALL, as far as a command line can carry it."""

_CODE = """
import collections, json, pathlib
from holodeck import GraderResult, h

TEXTS = json.loads(pathlib.Path(__file__).with_name("texts.json").read_bytes())
calls = collections.Counter()

def answer(message, vars, prompt):
    text = TEXTS[vars["kind"]]
    if vars.get("role") == "broken":
        raise ValueError(text)
    h.metric(text, 1, unit=text)
    h.text(text, text)
    h.file(text, text.encode(errors="replace"))
    h.flag(text, kind=text, message=text)
    h.info(text, text)
    call = {"name": text, "args": {text: text}, "result": text}
    return {"text": text, "tool_calls": [call, {**call, "error": text}], "context": [text], "cost": 0.01}

def grade(ctx):
    kind, role = ctx.vars["kind"], ctx.vars.get("role")
    is_first_run = "second" not in pathlib.Path(__file__).with_name("prompt.md").read_text(encoding="utf-8")
    calls[kind, role] += 1
    passed = role is None and is_first_run and calls[kind, role] < 3
    return GraderResult(float(passed), passed, reason=TEXTS[kind], details={TEXTS[kind]: TEXTS[kind]})
"""


def awkward_project(project, *, outputs=()):
    """Make two runs of an agent named ALL, and a review of each case in the second. Returns what the second printed.

    There is a case for each text, with that text as its name, input, truth, section, tag, evaluation, answer, tool,
    and all that `h` records. Each is flaky in the first run (three repeats) and fails in the second. One more case is a
    conversation, and one breaks. The prompt's version is `1 ` or `2 `, and then ALL.
    """
    project.write("texts.json", json.dumps(AWKWARD).encode())
    project.write("app.py", _CODE)
    cases = [
        {
            **dict.fromkeys(("name", "input", "ground_truth", "section"), text),
            "tags": [text],
            "vars": {"kind": kind, text: text},
            "expected_tools": [text.replace("\ud83d", "?")],
            "evaluations": [{"grader": "app:grade", "name": text}],
        }
        for kind, text in AWKWARD.items()
    ]
    turn = {"input": ALL, "ground_truth": ALL, "expected_tools": [{"name": "absent", "args": {ALL: ALL}}]}
    cases.append({"name": "conversation", "turns": [turn, turn], "vars": {"kind": "html", "role": "turns"}})
    cases.append({"name": "broken", "input": ALL, "vars": {"kind": "escapes", "role": "broken"}})
    project.write("cases.json", json.dumps(cases).encode())
    for number, word in ((1, "first"), (2, "second")):
        about = {"version": f"{number} {ALL}", "author": ALL, "description": ALL, "tags": [*STORED.values()], ALL: ALL}
        lines = "\n".join(f"{text} {word}" for text in STORED.values())
        project.write("prompt.md", f"---\n{yaml.safe_dump(about)}---\n{lines}".encode())
        agent = {
            **dict.fromkeys(("name", "author"), ALL),
            "description": f"{number} {ALL}",
            "target": {"python": "app.py:answer"},
            "instructions": {"file": "prompt.md"},
            "params": {"model": ALL, **STORED},
            "review": {text: {"choices": [text, "other"], "description": text} for text in STORED.values()},
            "test_cases_file": "cases.json",
        }
        project.write("agent.yaml", yaml.safe_dump(agent).encode())
        more = ["--repeat", 3] if number == 1 else [part for name in outputs for part in ("-o", name)]
        done = project.run("test", "--verbose", f"--label={ARGUMENT}", *more)
        assert done.code == 3, done.err
    reviews = ReviewStore(agent_folder(project.folder, ALL))
    for text in STORED.values():
        run = project.run_files()[-1].stem
        reviews.save(Review(run=run, case=text, reviewer=text, answers={text: text}, note=text))
    return done


def acts_on_a_terminal(text):
    return re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e]", text)
