import json
from datetime import datetime, timedelta

import pytest

from holodeck.config.loader import load_agent
from holodeck.errors import ConfigError
from tests.support.documents import with_sheet_xml, workbook
from tests.support.project import case

CLEAN = 'name,input,ground_truth,tags,order id\nfirst,Where is {{order id}}?,1.10,"a, b",007\nsecond,"Two\nlines ${HOME}",no,,NA\n'
EXPECTED = [
    {
        "name": "first",
        "input": "Where is 007?",
        "ground_truth": "1.10",
        "tags": ["a", "b"],
        "vars": {"order_id": "007"},
    },
    {"name": "second", "input": "Two\nlines ${HOME}", "ground_truth": "no", "vars": {"order_id": "NA"}},
]
AS_JSON = [
    '{"name": "first", "input": "Where is {{order_id}}?", "ground_truth": 1.10, "tags": ["a", "b"], "order_id": "007"}',
    '{"name": "second", "input": "Two\\nlines ${HOME}", "ground_truth": "no", "order_id": "NA"}',
]
ROWS = [
    ["Name", "Input", "Ground Truth", "Tags", "Order ID"],
    ["first", "Where is {{Order ID}}?", (1.1, "0.00"), "a; b", (7, "000")],
    [],
    ["second", "Two\nlines ${HOME}", "no", None, "NA"],
]


def read(project, name, content, pattern=None):
    project.write(name, content if isinstance(content, bytes) else content.encode())
    agent = load_agent(project.agent(test_cases_file=pattern or name)).agent
    return [case.model_dump(exclude_defaults=True) for case in agent.test_cases]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("clean.csv", CLEAN),
        ("excel.csv", "\ufeff" + CLEAN.replace("\n", "\r\n")),
        ("semicolons.csv", "sep=;\n" + CLEAN.replace(",", ";")),
        ("tabs.tsv", CLEAN.replace(",", "\t").replace("a\t b", "a, b")),
        ("title.csv", "My cases, March\n,,,,\n" + CLEAN.replace("\nsecond", "\n\n,,,,\nsecond")),
        ("header.csv", CLEAN.replace("name,input,ground_truth", " Name , INPUT,Ground Truth")),
        ("joined.csv", CLEAN.replace("\nsecond", "\n\ufeff" + CLEAN.partition("\n")[0] + "\nsecond")),
        ("joined.jsonl", "\n\ufeff".join(AS_JSON)),
        ("blanks.jsonl", "\n".join(AS_JSON).replace('{"name"', '{"section": "", "must_pass": null, "name"')),
        ("a.json", f"[{','.join(AS_JSON)}]"),
        ("under.json", f'{{"test_cases": [{",".join(AS_JSON)}]}}'),
        ("a.jsonl", "\r\n\r\n".join(AS_JSON)),
        ("lines.json", "\n".join(AS_JSON)),
        ("utf-16.csv", CLEAN.replace("\n", "\r\n").encode("utf-16")),
        ("utf-16be.jsonl", ("\ufeff" + "\n".join(AS_JSON)).encode("utf-16-be")),
        ("a.xlsx", workbook(Blank=[], Cases=[["My cases"], [], *ROWS])),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_every_format_and_way_of_saving_gives_the_same_cases(project, name, content):
    assert read(project, name, content) == EXPECTED


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        (4, "4"),
        (0.1 + 0.2, "0.3"),
        (123456789012345, "123456789012345"),
        (0.00001, "0.00001"),
        ((0.4, "0%"), "40%"),
        ((1250.5, '"$"#,##0.00'), "$1,250.50"),
        ((12.5, '0.0"%"'), "12.5%"),
        ((2500000, '0.0,,"M"'), "2.5M"),
        ((-1234.5, '#,##0.00 "EUR"'), "-1,234.50 EUR"),
        ((-5, "0.00;(0.00)"), "(5.00)"),
        ((21234, r"00000\-0000"), "00002-1234"),
        ((5550100123, r"\(###\)\ ###\-####"), "(555) 010-0123"),
        ((5551234567, r"[<=9999999]###\-####;\(###\)\ ###\-####"), "(555) 123-4567"),
        ((1234567, r"[<=9999999]###\-####;\(###\)\ ###\-####"), "123-4567"),
        ((timedelta(minutes=90), "[mm]:ss"), "90:00"),
        ((timedelta(hours=90), "[h]:mm"), "90:00"),
        ((timedelta(seconds=83.5), "mm:ss.0"), "01:23.5"),
        ((0.5, "# ?/?"), "1/2"),
        ((1.375, "# ??/??"), "1 3/8"),
        ((0, '0;-0;"none"'), "none"),
        ((0, '_(* #,##0_);_(* (#,##0);_(* "-"??_);_(@_)'), "0"),
        ((timedelta(hours=26, minutes=5), "[h]:mm"), "26:05"),
        ((datetime(2024, 3, 4), 'd "de" mmmm'), "4 de March"),
        (True, "TRUE"),
        ((datetime(2024, 1, 5), "mm-dd-yy"), "2024-01-05"),
        ((datetime(2024, 1, 5), "dd/mm/yyyy"), "05/01/2024"),
        ((datetime(2024, 1, 5, 14, 7), "d mmm yyyy h:mm AM/PM"), "5 Jan 2024 2:07 PM"),
    ],
)
def test_an_excel_cell_reads_as_excel_shows_it(project, cell, text):
    assert read(project, "a.xlsx", workbook(A=[["input", "ground_truth"], ["q", cell]]))[0]["ground_truth"] == text


def test_a_merged_cell_belongs_to_each_of_its_rows_whatever_size_the_sheet_claims(project):
    book = workbook(A=[["section", "input"], ["Fares", "a"], [None, "b"], [None, "c"]])
    book = with_sheet_xml(book, "</sheetData>", '</sheetData><mergeCells><mergeCell ref="A2:A3"/></mergeCells>')
    cases = read(project, "a.xlsx", with_sheet_xml(book, 'ref="A1:B4"', 'ref="A1"'))
    assert [case.get("section") for case in cases] == ["Fares", "Fares", None]


@pytest.mark.parametrize(("column", "placeholder"), [("नाम", "नाम"), ("cafe\u0301", "café"), ("café", "cafe\u0301")])
def test_a_var_is_filled_in_however_its_letters_are_composed(project, column, placeholder):
    assert read(project, "a.csv", f"input,{column}\nTo {{{{{placeholder}}}}},Ann")[0]["input"] == "To Ann"


def test_half_a_surrogate_pair_is_replaced_and_a_whole_one_is_kept(project):
    (only,) = read(project, "a.json", r'[{"input": "\ud83d \uDE00 \ud83d\ude00 \\ud83d"}]')
    assert only["input"] == "\ufffd \ufffd 😀 \\ud83d"


def test_a_glob_may_be_written_as_on_windows(project):
    assert read(project, "cases/a.csv", "input\na\n", "cases\\*.csv") == [{"input": "a"}]


def test_cells_may_hold_lists(project):
    content = 'input,expected_tools,retrieval_context,files\na,"f, g","one, chunk",a.pdf\nb,"[{name: f, args: {n: 2}}]","[""x"", ""y""]",\nc,[],[1] note,\n'
    first, second, third = read(project, "a.csv", content)
    assert first == {
        "input": "a",
        "expected_tools": ["f", "g"],
        "retrieval_context": ["one, chunk"],
        "files": [{"type": "pdf", "path": "a.pdf"}],
    }
    assert (second["expected_tools"], second["retrieval_context"]) == ([{"name": "f", "args": {"n": 2}}], ["x", "y"])
    assert (third["expected_tools"], third["retrieval_context"]) == ([], ["[1] note"])


def test_a_glob_reads_each_file_in_order_but_not_excels_lock_file(project):
    project.write("cases/b.yaml", "- input: b {{x}}")
    project.write("cases/~$c.xlsx", "locked")
    assert read(project, "cases/a.csv", "input\na\n", "cases/*") == [{"input": "a"}, {"input": "b {{x}}"}]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "input,ground_truht\na,b", r"a.csv, row 2, column ground_truht: .*Did you mean 'ground_truth'"),
        ("a.csv", "inptu,x\na,b", r"Did you mean 'input' for 'inptu'"),
        ("a.csv", "frage,antwort\na,b", r"columns seem to be: frage, antwort.*columns: {input: COLUMN"),
        ("a.csv", "input,ground_truth\na,b\n,c", r"row 3, column input: this cell is empty"),
        ("a.csv", "input,ground_truth\nHello, you,b", r"row 2, column 3: .*double quotes"),
        ("a.csv", 'input\na\n"b\nc', r"row 3: .*double quote"),
        ("a.csv", "input,Input\na,b", r"two columns"),
        ("a.csv", "input,city\n{{cty}},b", r"row 2, column input: .*Did you mean 'city'"),
        ("a.csv", "input,also\na,{metric: blue}", r"row 2, column also: .*Did you mean 'bleu'"),
        ("a.jsonl", '{"input": "a"}\n{"input": }', r"a.jsonl:2: invalid JSON"),
        ("a.json", '[{"input": "a"}, {"input": "b", "tag": "x"}]', r"a.json, case 2: .*Did you mean 'tags'"),
        ("a.json", '{"input": "a"}\n[1]', r"one whole object a line"),
        ("a.xlsx", workbook(A=[["input", "ground_truth"], ["a", "=1+1"]]), r"cell B2 .*never calculated"),
        ("a.xlsx", workbook(A=[["input", "ground_truth"], ["a", "#N/A"]]), r"row 2, column ground_truth: .*error #N/A"),
        ("a.xlsx", workbook(A=[["input", "id"], ["a", 4111111111111110]]), r"row 2, column id: .*first 15 digits"),
        ("a.csv", "input\ncafé".encode("cp1252"), r"not UTF-8 text \(see line 2\)"),
        ("a.jsonl", '{"input": "a", "ground_truth": NaN}', r"a.jsonl:1: NaN is not JSON"),
        *((name, "", r"holds no cases") for name in ("a.csv", "a.jsonl")),
        ("a.csv", "input,ground_truth\n", r"holds no cases"),
        ("a.json", "", r"a.json:1: this file is empty"),
        ("a.xlsx", b"not a workbook", r"not an .xlsx workbook"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_an_error_names_the_row_and_column(project, name, content, message):
    with pytest.raises(ConfigError, match=message):
        read(project, name, content)


def test_values_reach_the_model_the_grader_and_the_run_as_typed(project, model):
    project.write("cases.csv", "input,code,long\nSAY {{code}},007,12345678901234567890\n")
    project.write(
        "graders.py", "def same(ctx): return ctx.vars == {'code': ctx.agent_response, 'long': '12345678901234567890'}"
    )
    project.agent(metrics=[{"grader": "graders:same"}], test_cases_file="cases.csv")
    assert project.run("test").code == 0
    assert list(project.last_results()) == ["SAY 007"]


def test_unnamed_cases_and_cases_that_share_a_name_are_compared_after_reordering(project):
    cases = [{"input": "a", "ground_truth": "a"}, case("same", "b", "b"), case("same", "c", "x")]
    for order in (cases, cases[::-1]):
        project.write("cases.json", json.dumps(order))
        project.agent(test_cases_file="cases.json")
        out = project.run("test").out
    assert "No case changed" in out
    assert "not compared" not in out
