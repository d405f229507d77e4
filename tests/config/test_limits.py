"""Each file here would take gigabytes or hours if it were read. The command has 1 GB and 15 s of processor time."""

import functools
import json
import os
import re
import resource

import docx
import pptx
import pytest

from tests.support.documents import repacked, saved, with_sheet_xml, workbook
from tests.support.histories import AGENT, results, write_run
from tests.support.project import case

MB = 1024**2
BOOK = workbook(A=[["input", "ground_truth"], ["a", "b"]])


def capped(project, *args):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (1024 * MB,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (15, 15))

    return project.run(*args, preexec_fn=cap, env={"OPENBLAS_NUM_THREADS": "1"})


def sparse(path, size):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    os.truncate(path, size)


def nested_aliases(first, levels):
    lines = [f"  l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 10)}]" for n in range(1, levels + 1)]
    return "\n".join([AGENT + "response_format:", f"  l0: &l0 {first}", *lines, ""])


def doubling(line):
    return "".join(line.format(n=n, before=n - 1) for n in range(1, 60))


def bomb(content, part):
    return repacked(content, part, lambda xml: [xml, *[b" " * MB] * 201])


@functools.cache
def packed_book():
    return bomb(BOOK, "xl/worksheets/sheet1.xml")


def understated(content):
    """The directory at the end of the archive says that the large part has 100 bytes."""
    entry = content.rindex(b"PK\x01\x02", 0, content.rindex(b"xl/worksheets/sheet1.xml"))
    return content[: entry + 24] + (100).to_bytes(4, "little") + content[entry + 28 :]


def far_cell(name, row):
    return with_sheet_xml(BOOK, "</sheetData>", f'<row r="{row}"><c r="{name}"><v>1</v></c></row></sheetData>')


PAST_A_LIMIT = {
    "aliased text": ("agent.yaml", lambda: nested_aliases("x" * MB, 5), "aliases expand to over .* 200 MB"),
    "aliased variable": ("agent.yaml", lambda: nested_aliases("['${params.a}']", 5) + f"params: {{a: {'x' * 500_000}}}", "larger than 200 MB"),
    "values": ("agent.yaml", lambda: nested_aliases("x", 6) + f"  a: [{'*l6, ' * 3}{'*l5, ' * 3}{'*l4, ' * 8}{'x, ' * 20_000}]", "holds over 5,000,000 values"),
    "params": ("agent.yaml", lambda: AGENT + "params:\n  p0: x\n" + doubling("  p{n}: ${{params.p{before}}}${{params.p{before}}}\n"), "params are larger than 1 MB"),
    "dotenv": (".env", lambda: "V0=x\n" + doubling("V{n}=${{V{before}}}${{V{before}}}\n"), r"\.env:21: .*larger than 1 MB"),
    "vars": ("cases.json", lambda: json.dumps([{"input": "{{a}}" * 100_000, "a": "x" * MB}]), "case 1: .*larger than 200 MB"),
    "json depth": ("cases.json", lambda: "[" * MB, "nest more than 64"),
    "json values": ("cases.json", lambda: "[" + "[]," * 20_000_000 + "1]", "over 5,000,000 values"),
    "csv cells": ("cases.csv", lambda: "input" + "," * 100_000 + "\n" + "a\n" * 100_000, "row 50: a table may have 5,000,000 cells"),
    "csv rows": ("cases.csv", lambda: "input\na" + "\n" * 30 * MB, "2,000,000 rows"),
    "aliases in a cell": ("cases.csv", lambda: 'input,vars\na,"{a: &a [x], b: [*a, *a]}"', "row 2, column vars"),
    "zip": ("cases.xlsx", packed_book, "unpacks to over 200 MB"),
    "zip that lies": ("cases.xlsx", lambda: understated(packed_book()), "unpacks to over 200 MB"),
    "far cell": ("cases.xlsx", lambda: far_cell("XFD1048576", 1048576), "reaches to XFD1048576"),
}  # fmt: skip


@pytest.mark.parametrize("fault", PAST_A_LIMIT)
def test_a_file_past_a_limit_is_refused_within_a_cap_on_memory_and_time(project, fault):
    name, make, message = PAST_A_LIMIT[fault]
    project.agent(**({"test_cases_file": name} if name.startswith("cases") else {}))
    project.write(name, content if isinstance(content := make(), bytes) else content.encode())
    done = capped(project, "validate")
    assert done.code == 2
    assert re.match(f"Error: (?={re.escape(name)}).*{message}", done.err), done.err


def test_a_file_that_is_too_large_is_not_read(project):
    sparse(project.folder / "prompt.md", 4096 * MB)
    project.agent(instructions={"file": "prompt.md"})
    assert "prompt.md: this file is larger than 200 MB" in capped(project, "validate").err


def test_formats_and_merges_that_reach_the_end_of_a_sheet_cost_nothing(project):
    rest = '<row r="1048576"><c r="XFD1048576" s="0"/></row></sheetData><mergeCells><mergeCell ref="C1:XFD1048576"/></mergeCells>'
    project.write("cases.xlsx", with_sheet_xml(BOOK, "</sheetData>", rest))
    project.agent(test_cases_file="cases.xlsx")
    assert "is valid: helper, 1 case" in capped(project, "validate").out


@pytest.mark.parametrize(
    ("kind", "make", "part"),
    [("word", docx.Document, "word/document.xml"), ("powerpoint", pptx.Presentation, "ppt/presentation.xml")],
    ids=["word", "powerpoint"],
)
def test_an_attachment_that_unpacks_without_bound_is_refused_before_any_call(project, model, kind, make, part):
    project.write("a", bomb(saved(make()), part))
    project.agent(case("a", "a", files=[{"type": kind, "path": "a"}]))
    done = capped(project, "test")
    assert (done.code, model.requests) == (2, [])
    assert "a: this file unpacks to over 200 MB" in done.err


def test_a_document_that_is_too_large_to_search_is_named(project):
    sparse(project.folder / "docs" / "dump.txt", 4096 * MB)
    project.agent(case("a", "a"), tools=[{"name": "n", "type": "vectorstore", "description": "d", "source": "docs"}])
    assert "docs/dump.txt: this file is larger than 200 MB" in capped(project, "test").err


def test_run_and_review_files_past_a_limit_are_skipped(project):
    project.agent(review={"good": {"yes_no": True}}, dashboard={"tiles": [{"unreviewed": True}]})
    write_run(project.results, results("p"))
    sparse(project.results / "large.json", 4096 * MB)
    project.write("results/helper/deep.json", b'{"report": ' + b"[" * MB)
    sparse(project.folder / ".holodeck/helper/reviews/large.json", 4096 * MB)
    project.write(".holodeck/helper/reviews/deep.json", b'{"answers": ' + b"[" * 100_000)
    done = capped(project, "test", "dashboard", "--json")
    assert (done.code, done.json["runs"]) == (0, 1)
    assert "large.json: it is larger than 2 GB" in done.err
    assert "large.json: this file is larger than 1 MB" in done.err
    assert len(re.findall("deep.json: .*recursion limit", done.err)) == 2
