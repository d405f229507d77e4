"""Case files as others publish them: under their own column names, and in their own shapes."""

import io
import json

import openpyxl
import pandas
import pytest

from holodeck.config.checks import check_agent
from holodeck.config.loader import load_agent
from holodeck.errors import ConfigError
from tests.support.documents import workbook

Q = {"input": "Q?", "ground_truth": "A"}
FIRST_COLUMN = {"columns": {"input": 1}}


def parquet(**columns):
    pandas.DataFrame(columns).to_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


def read(project, name, content, more=None, **source):
    project.write(name, content if isinstance(content, bytes) else content.encode())
    file = load_agent(project.agent(test_cases_file={"path": name, **source} if source else name, **more or {}))
    check_agent(file)
    return [case.model_dump(exclude_defaults=True) for case in file.agent.test_cases]


def short(value):
    return value if isinstance(value, str) and len(value) < 20 else ""


@pytest.mark.parametrize(
    ("name", "content", "source"),
    [
        ("usual.csv", "Question,Answer\nQ?,A", {}),
        ("title.csv", "Prompt\nprompt,reference\nQ?,A", {}),
        ("usual.jsonl", '{"user_input": "Q?", "expected_output": "A"}', {}),
        ("target.json", '[{"input": "Q?", "target": "A"}]', {}),
        ("usual.yaml", "- {query: 'Q?', ideal: A}", {}),
        ("usual.parquet", parquet(question=["Q?"], answer=["A"]), {}),
        ("mapped.csv", "Frage;Antwort;answer\nQ?;A;no", {"columns": {"input": "Frage", "ground_truth": "Antwort"}}),
        ("bare.csv", "Q?,x,A", {"columns": {"input": 1, "ground_truth": 3}}),
        ("bare.tsv", "A\tQ?", {"columns": {"input": 2, "ground_truth": 1}}),
        ("rows.json", '[["Q?", "A"]]', {"columns": {"input": 1, "ground_truth": 2}}),
        ("key.json", '{"v": 1, "data": {"rows": [{"question": "Q?", "answer": "A"}]}}', {"key": "data.rows"}),
        ("path.jsonl", '{"q": "Q?", "a": {"text": ["A"]}}', {"columns": {"input": "q", "ground_truth": "a.text[0]"}}),
        ("joined.csv", "input,b,c\nQ,?,A", {"columns": {"input": "{{input}}{{b}}", "ground_truth": "c"}}),
        (
            "chosen.xlsx",
            workbook(Notes=[["Read me"]], Cases=[["input", "ground_truth"], ["Q?", "A"]]),
            {"sheets": "Cases"},
        ),
        ("chat.jsonl", '{"messages": [{"role": "user", "content": "Q?"}, {"role": "assistant", "content": "A"}]}', {}),
        ("chat.csv", "input,ground_truth\n\"[{'role': 'user', 'content': 'Q?'}]\",A", {}),
    ],
    ids=short,
)
def test_a_data_set_loads_without_conversion(project, name, content, source):
    (case,) = read(project, name, content, **source)
    assert {key: case.get(key) for key in Q} == Q


def test_a_usual_column_stays_a_var_and_validate_says_so(project):
    assert read(project, "a.csv", "question,answer\nQ?,A") == [Q | {"vars": {"question": "Q?", "answer": "A"}}]
    assert "a.csv: the column 'answer' is used as the ground_truth, and is also" in project.run("validate").out


def test_beside_input_a_usual_name_is_only_a_var_unless_a_check_needs_a_ground_truth(project):
    more = {"metrics": [{"metric": "contains", "value": "x"}]}
    assert read(project, "a.csv", "input,expected\nQ?,A", more) == [{"input": "Q?", "vars": {"expected": "A"}}]


def test_a_real_list_gives_alternatives_and_a_cell_stays_text(project):
    table = parquet(
        input=["a", "b", "c"],
        ground_truth=[["x", "y"], [], None],
        n=[7, None, 1.5],
        day=pandas.to_datetime(["2027-01-02"] * 3).date,
    )
    first, second, third = read(project, "a.parquet", table)
    assert first == {"input": "a", "ground_truth": ["x", "y"], "vars": {"n": "7", "day": "2027-01-02"}}
    assert ("ground_truth" in second | third, second["vars"]["n"], third["vars"]["n"]) == (False, "", "1.5")
    assert read(project, "a.jsonl", '{"input": "a", "ground_truth": [1.10, true]}')[0]["ground_truth"] == [
        "1.10",
        "true",
    ]
    assert read(project, "a.csv", 'input,ground_truth\na,"[1, 2]"')[0]["ground_truth"] == "[1, 2]"
    assert read(project, "a.jsonl", '{"turns": ["a", "b"]}') == [{"turns": [{"input": "a"}, {"input": "b"}]}]


@pytest.mark.parametrize(
    ("name", "content", "inputs"),
    [
        (
            "a.csv",
            'input\nHello, you; hi\n"Quoted, ""twice""\nover"\n"Hi" in French?',
            ["Hello, you; hi", 'Quoted, "twice"\nover', '"Hi" in French?'],
        ),
        ("a.csv", "question\nOne, two, or three?\n", ["One, two, or three?"]),
        ("a.tsv", 'input\tn\n"Hello" in French?\t1\n"Hi"\t2', ['"Hello" in French?', '"Hi"']),
        ("a.tsv", 'input\tn\n"Open\t1\nShut\t2', ['"Open', "Shut"]),
        ("a.tsv", 'input\tn\n"Say ""hi"""\t1\n"a, b"\t2', ['Say "hi"', "a, b"]),
        ("a.tsv", 'input\tn\n"Two\nlines"\t1', ["Two\nlines"]),
    ],
    ids=short,
)
def test_commas_and_quotes_that_are_only_text_stay_text(project, name, content, inputs):
    assert [case["input"] for case in read(project, name, content)] == inputs


@pytest.mark.parametrize("column", ["retrieval_context", "tags"])
@pytest.mark.parametrize("cell", ["[\"It's Paris\", 'Rome']", "[\"It's Paris\" 'Rome']", "[\"It's Paris\"\n 'Rome']"])
def test_a_list_cell_reads_as_pandas_and_numpy_write_it(project, column, cell):
    table = pandas.DataFrame({"input": ["a"], column: [cell]}).to_csv()
    assert read(project, "a.csv", table) == [{"input": "a", column: ["It's Paris", "Rome"]}]


@pytest.mark.parametrize(
    ("name", "content", "source", "message"),
    [
        (
            "a.csv",
            "question,prompt\na,b",
            {},
            r"'question' and 'prompt' could each be the input.*columns: {input: question",
        ),
        ("a.csv", "question,answer,label\na,b,c", {}, r"Its columns are: question, answer, label"),
        ("a.jsonl", '{"frage": "a"}', {}, r"columns seem to be: frage.*columns: {input: COLUMN"),
        ("a.csv", "What is 2+2?,4", {}, r"no header, give positions"),
        ("a.csv", "q,answer\na,b", {"columns": {"input": "q", "ground_truth": "anwser"}}, r"Did you mean 'answer'"),
        ("a.csv", "q,a\na,b", {"columns": {"input": "q", "ground_truht": "a"}}, r"Did you mean 'ground_truth'"),
        ("a.jsonl", '{"q": "a"}', {"columns": {"ground_truth": "q"}}, r"does not say which is the input"),
        ("a.csv", "a,b", {"columns": {"input": 0, "ground_truth": 1}}, r"positions count from 1"),
        ("a.csv", "question,answer\na,b", {"columns": {"input": 1}}, r"this file has a header"),
        ("a.csv", "input\na", {"key": "rows"}, r"'key' is for JSON"),
        ("a.csv", "input\na", {"colums": {}}, r"Did you mean 'columns'"),
        ("a.json", '{"examples": [{"input": "a"}]}', {}, r"key: examples"),
        ("a.json", pandas.DataFrame({"input": ["a"]}).to_json(), {}, r'orient="records"'),
        ("a.jsonl", '{"input": "a", "ground_truth": {"text": ["b"]}}', {}, r"needs a text or a list of texts"),
        ("a.jsonl", '{"input": [{"role": "tool", "content": "a"}]}', {}, r"must answer one of"),
        ("a.parquet", b"PAR1", {}, r"not a whole Parquet file"),
        ("a.parquet", parquet(input=["a"], image=[b"x"]), {}, r"row 1: the column 'image' holds bytes"),
        ("a.csv", "input,tags\na,['x' 'y' ... 'z']", {}, r"may have left items out"),
        ("a.xlsx", workbook(A=[["input"], ["a"]], B=[["frage"], ["b"]]), {}, r"sheet B: no row is a header.*'sheets'"),
        ("a.xlsx", workbook(A=[["input"], ["a"]]), {"sheets": ["B"]}, r"no sheet 'B'"),
        ("a.csv", "input,__expected\na,contains: b", {}, r"column __expected: '__expected' looks like a check"),
        ("a.yaml", "- {input: a, assert: [{type: equals}]}", {}, r"a.yaml:1: .*'assert' looks like a check"),
        ("a.yaml", "- {input: a, vars: {expected_tools: [f]}}", {}, r"Move it out of 'vars'"),
        ("a.yaml", "- {input: a, must_contain: b}", {}, r"'must_contain' looks like a check"),
        ("a.yaml", "evaluations: []\ntest_cases: [{input: a}]", {}, r"nothing reads 'evaluations' here"),
        ("a.csv", "text,label\nIs it red?,question\nIt is.,statement", {}, r"no row is a header"),
        ("a.jsonl", '{"question": "a"}\n{}', {}, r"a.jsonl:2: this case has no 'question'"),
        ("a.csv", "a,1\nb, or c,2\nd,3", {"columns": {"input": 1, "ground_truth": 2}}, r"row 2: this row has 3 cells"),
        ("a.csv", "c,Q (EN)\na,b", {"columns": {"input": "{{c}} {{Q (EN)}}"}}, r"cannot be filled"),
        ("a.yaml", "- {input: a, ground_truth: '{{ x|trim }}', x: b}", {}, r"cannot be filled"),
        ("a.yaml", "- {input: a, ground_truth: '{{x}}', vars: {x: null}}", {}, r"'x' is empty"),
        ("a.csv", "input,ground_truth,id\na,Order {{id}},", {}, r"'id' is empty"),
        ("a.csv", "input,id\na,", {"columns": {"ground_truth": "Order {{id}}"}}, r"this case has no 'id'"),
        ("a.yaml", "- {input: a, also: [{metric: contains, value: [1,200, refund]}]}", {}, r"would split 1,200"),
        ("a.yaml", "- {question: a, answer: [1,200, twelve]}", {}, r"would split 1,200"),
        (
            "a.csv",
            "id,question,answer\n1,a,b",
            {"columns": {"name": 1, "input": 2, "ground_truth": 3}},
            r"has a header",
        ),
        ("a.csv", "text,answer\na,b", {"columns": {"ground_truth": 2, "input": 1}}, r"has a header"),
        ("a.csv", "Prompt,v3\ninput,topic\na,b", {}, r"rows 1 and 2 could each be the header"),
        ("a.csv", "France, Paris\nItaly, Rome", FIRST_COLUMN, r"',' may separate columns"),
        ("a.csv", "Capital?,Paris\nHi, you,hello", FIRST_COLUMN, r"',' may separate columns"),
        ("a.csv", "Capital?,Paris\nHi", FIRST_COLUMN, r"',' may separate columns"),
        ("a.csv", "q,answer,label\na,b,c", {"columns": {"input": "q"}}, r"columns are: q, answer, label\..*{input: q,"),
        ("a.yaml", "- {input: a, ground_truth: [1,200, twelve]}", {}, r"would split 1,200"),
        ("a.yaml", "- {input: a, vars: {expectedTools: [f]}}", {}, r"looks like a check"),
        ("a.jsonl", '{"input": {"question": "a"}}', {}, r"input: input.question"),
        ("a.yaml", "- {input: Hello, world}", {}, r"put quotes around text with a comma"),
    ],
    ids=short,
)
def test_what_cannot_be_read_or_would_be_dropped_is_an_error_that_says_what_to_write(
    project, name, content, source, message
):
    with pytest.raises(ConfigError, match=message):
        read(project, name, content, **source)


def test_a_column_that_reads_as_a_check_loads_once_it_is_used_or_renamed(project):
    assert read(project, "a.csv", "input,assert\na,b", columns={"notes": "assert"})[0]["vars"] == {"notes": "b"}
    more = {"metrics": [{"metric": "contains", "value": "{{must_contain}}"}]}
    assert read(project, "a.csv", "input,must_contain\na,b", more)


@pytest.mark.parametrize(
    "line",
    [
        *("ground_truth: Order #1234 has shipped", "ground_truth: #1234", "ground_truth: Post it in #général"),
        *("ground_truth: Ticket # 77 is closed", "name: Order #12", "ground_truth:\n    - We are #1"),
        *("ground_truth: Order  #1234 has shipped", "ground_truth: 1.5 #2 pencils", "ground_truth: PO # 4411"),
        *("ground_truth: See #note-taking", "vars:\n    response: Order #12 shipped"),
        *("ground_truth: We are  #1 in town", "ground_truth: Invoice number # 1234", "ground_truth: It is  #ff0000"),
        *("ground_truth: Press # to continue", "ground_truth: Use the # key", "ground_truth: Dial 1, then #"),
    ],
)
def test_text_that_yaml_would_cut_at_a_hash_is_refused(project, line):
    with pytest.raises(ConfigError, match=r"a.yaml:\d: .*Put quotes around the text"):
        read(project, "a.yaml", f"- input: é\n  {line}")


@pytest.mark.parametrize(
    ("written", "truth"),
    [
        *((f"Paris {comment}", "Paris") for comment in ("# the capital", " #capital", "#TODO check", "# 1 of 3", "#")),
        ("42 #6*7", "42"),
        ("Press # the button's label", "Press"),
        ("Paris # to be checked", "Paris"),
        ("the item # 2nd opinion", "the item"),
        ('"Order #1" #quoted', "Order #1"),
        ("C#", "C#"),
    ],
)
def test_an_ordinary_comment_stays_a_comment(project, written, truth):
    assert read(project, "a.yaml", f"- input: a\n  ground_truth: {written}")[0]["ground_truth"] == truth


@pytest.mark.parametrize(
    ("name", "content", "source", "cases"),
    [
        ("a.csv", "question,answer\nTag?,input\nQ?,A", {}, [("Tag?", "input"), ("Q?", "A")]),
        ("a.tsv", 'name\tinput\nfix\t"Fix:\n\tfoo()"\n', {}, [("Fix:\n\tfoo()", None)]),
        ("a.csv", "Hello, world?\nHi", {"columns": {"input": 1}}, [("Hello, world?", None), ("Hi", None)]),
        ("a.csv", "Is 1,000 odd?\nIs 2,000 odd?", FIRST_COLUMN, [("Is 1,000 odd?", None), ("Is 2,000 odd?", None)]),
        ("a.csv", "Capital?;Paris\nHi, you;hello", FIRST_COLUMN, [("Capital?", None), ("Hi, you", None)]),
        ("a.csv", 'Capital?,Paris\n"Hi, you",hello', FIRST_COLUMN, [("Capital?", None), ("Hi, you", None)]),
        ("a.csv", "Q?, Paris\nR?, Rome", FIRST_COLUMN, [("Q?", None), ("R?", None)]),
        ("a.csv", "What is Au?,gold", {"columns": {"input": 1, "ground_truth": 2}}, [("What is Au?", "gold")]),
        ("a.csv", "Prompt,v3\n\ninput,ground_truth\na,b", {}, [("a", "b")]),
        ("a.csv", "Prompt,v3\n\ninput,topic\na,b", {}, [("a", None)]),
        ("a.csv", "Prompt,v3\nquestion,answer\na,b", {}, [("a", "b")]),
        ("a.csv", "Prompt\nDraft\ninput,ground_truth\na,b", {}, [("a", "b")]),
        ("a.csv", "question,answer\nTag,input", {}, [("Tag", "input")]),
        ("a.csv", "It fails,problem", {"columns": {"input": 1, "ground_truth": 2}}, [("It fails", "problem")]),
        ("a.csv", "id,input,expectedOutput\n1,Q?,A", {}, [("Q?", "A")]),
        ("a.csv", "q,reference\nQ?,A", {"columns": {"input": "q"}}, [("Q?", "A")]),
        ("a.csv", "question,answer,ground_truths\nQ?,wrong,A", {}, [("Q?", "A")]),
        ("a.yaml", "- {input: Q, ground_truth: '{{o.v}}', o: {v: 12.50}}", {}, [("Q", "12.50")]),
        ("a.yaml", "- {input: Q, ground_truth: '{{v}}', v: [3.10, 3.20]}", {}, [("Q", ["3.10", "3.20"])]),
        ("a.jsonl", '{"c": null, "q": "Q?"}', {"columns": {"input": "{{c}}{{q}}"}}, [("Q?", None)]),
        ("a.jsonl", '{"turns": ["Q?", "R?"], "reference": ["A", "B"]}', {}, [("Q?", "A"), ("R?", "B")]),
        ("a.parquet", parquet(input=["Q"], ground_truth=pandas.array([0.1], "float32")), {}, [("Q", "0.1")]),
    ],
    ids=short,
)
def test_no_row_or_ground_truth_is_lost_or_rewritten(project, name, content, source, cases):
    found = read(project, name, content, {"metrics": [{"metric": "contains"}]}, **source)
    asked = [question for case in found for question in case.get("turns", [case])]
    assert [(question["input"], question.get("ground_truth")) for question in asked] == cases


def test_a_null_in_parquet_stays_in_a_ground_truth_and_is_padding_in_expected_arguments(project):
    calls = [[{"name": "f", "args": {"x": 1}}], [{"name": "f", "args": {"y": 2}}]]
    table = parquet(input=["a", "b"], answer=[{"a": 1, "b": None}] * 2, calls=calls)
    more = {"metrics": [{"metric": "equality", "json": True}], "target": {"python": "app.py:answer"}}
    project.write("app.py", "def answer(message): ...")
    first, _ = read(project, "a.parquet", table, more, columns={"expected_tools": "calls"})
    assert (first["ground_truth"], first["expected_tools"]) == ('{"a": 1, "b": null}', calls[0])


CHAT = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Hi"},
    {"role": "assistant", "content": "Hello"},
    {"role": "user", "content": [{"type": "text", "text": "SAY yes"}]},
]


@pytest.mark.parametrize("provider", ["openai", "openai_compatible", "anthropic"])
def test_the_messages_before_the_last_reach_the_model(project, model, provider):
    project.write("a.jsonl", json.dumps({"input": CHAT, "ideal": ["yes", "aye"]}))
    endpoint = model.origin if provider == "anthropic" else model.url
    project.agent(test_cases_file="a.jsonl", model={"provider": provider, "endpoint": endpoint, "api_key": "k"})
    assert project.run("test").code == 0
    sent = json.dumps(model.requests[0].body)
    assert r"Help.\n\nBe brief." in sent
    assert sent.index('"Hi"') < sent.index('"Hello"') < sent.index("SAY yes")


def test_a_target_gets_them_as_history_or_the_run_is_refused(project):
    project.write("app.py", "def deaf(message): ...\ndef answer(message, history): return history[-1]['content']")
    for function, code in (("deaf", 2), ("answer", 0)):
        project.agent({"input": CHAT, "ground_truth": "Hello"}, target={"python": f"app.py:{function}"})
        assert project.run("test").code == code


def test_every_text_file_may_be_utf16(project, model):
    project.agent({"input": "SAY ${WORD}", "ground_truth": "é"}, instructions={"file": "prompt.md"})
    texts = {"agent.yaml": (project.folder / "agent.yaml").read_text(), "prompt.md": "Hé\r\n", ".env": "WORD=é\r\n"}
    for name, text in texts.items():
        project.write(name, text.encode("utf-16"))
    assert (project.run("test").code, model.requests[0].body["messages"][0]["content"]) == (0, "Hé")


def test_a_hidden_sheet_is_left_out_with_a_note(project):
    book = openpyxl.load_workbook(io.BytesIO(workbook(A=[["input"], ["a"]], Old=[["input"], ["b"]])))
    book["Old"].sheet_state = "hidden"
    book.save(buffer := io.BytesIO())
    assert read(project, "a.xlsx", buffer.getvalue()) == [{"input": "a"}]
    assert "the sheet 'Old' is hidden" in project.run("validate").out
