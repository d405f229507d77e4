from pathlib import Path

import docx
import pytest

from holodeck.agent.documents import csv_text, word_text
from holodeck.agent.search.records import record_chunks
from holodeck.agent.search.sources import SourceFile
from holodeck.config.schema.tools import VectorstoreTool
from holodeck.errors import ConfigError
from tests.support.documents import repacked, saved


def run(text):
    return f'<w:r><w:t xml:space="preserve">{text}</w:t></w:r>'


def cell(content, properties=""):
    return f"<w:tc><w:tcPr>{properties}</w:tcPr>{content}</w:tc>"


def test_a_word_file_reads_as_word_shows_it_with_its_changes_accepted():
    inner = f"<w:tbl><w:tr>{cell(f'<w:p>{run(30)}</w:p>')}</w:tr></w:tbl>"
    first = cell(f"<w:p>{run('Days')}</w:p>", '<w:vMerge w:val="restart"/>') + cell(inner)
    second = cell("<w:p/>", "<w:vMerge/>") + cell(f"<w:p>{run(60)}</w:p>")
    body = (
        f"<w:p>{run('Notice is ')}<w:moveFrom>{run('one')}</w:moveFrom><w:ins>{run('two')}</w:ins>{run(' weeks.')}</w:p>"
        f"<w:sdt><w:sdtContent><w:p>{run('Signed by Ann.')}</w:p></w:sdtContent></w:sdt>"
        f"<w:tbl><w:tr>{first}</w:tr><w:tr>{second}</w:tr></w:tbl>"
    )
    content = repacked(
        saved(docx.Document()), "word/document.xml", lambda xml: [xml.replace(b"<w:body>", b"<w:body>" + body.encode())]
    )
    assert word_text(content) == "Notice is two weeks.\n\nSigned by Ann.\n\n| Days | 30 |\n| --- | --- |\n| Days | 60 |"


def test_the_line_that_tells_excel_the_separator_is_no_row():
    assert csv_text(b"sep=;\r\na,b;c\r\n", Path("a.csv"), "A1:B1") == "| a,b | c |\n| --- | --- |"


def records(name, text, field="text"):
    tool = VectorstoreTool(
        type="vectorstore", name="n", description="d", source=name, vector_field=field, id_field="id"
    )
    return [(chunk.fields["id"], chunk.text) for chunk in record_chunks(SourceFile(name, text.encode()), tool)]


def test_a_records_field_may_be_a_path_with_capitals():
    assert records("a.ndjson", '{"id": 1.10, "Info": {"Sizes": [1, 2.5]}}', "Info.Sizes") == [("1.10", "[1, 2.5]")]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "", "holds no records"),
        ("a.jsonl", '{"id": 1, "text": "a"}\n{"id": 2,}', "a.jsonl:2: invalid JSON"),
        ("a.json", '[{"id": 1, "text": "a", "text": "b"}]', "'text' is set twice"),
    ],
)
def test_records_that_cannot_be_read_say_why(name, text, message):
    with pytest.raises(ConfigError, match=message):
        records(name, text)
