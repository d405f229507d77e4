import io

import docx
import pptx
import pypdf
import pytest
from PIL import Image

import holodeck
from tests.support.documents import pdf, saved, workbook
from tests.support.file_server import serving
from tests.support.project import case


def word():
    document = docx.Document()
    document.add_heading("Terms", 2)
    document.add_table(1, 2).rows[0].cells[1].text = "WANTED"
    return saved(document)


def slides():
    deck = pptx.Presentation()
    for title in ("other", "WANTED"):
        deck.slides.add_slide(deck.slide_layouts[0]).shapes.title.text = title
    return saved(deck)


FILES = [
    ({"type": "pdf", "pages": [2]}, pdf("other", "WANTED"), "WANTED"),
    ({"type": "word"}, word(), "## Terms\n\n|  | WANTED |\n| --- | --- |"),
    ({"type": "powerpoint", "pages": [2]}, slides(), "## Slide 2\n\nWANTED"),
    (
        {"type": "excel", "sheet": "B", "range": "B1:B2"},
        workbook(A=[["other"]], B=[["other", "WANTED"], ["other", (7, "000")], ["other", "other"]]),
        "## B\n\n| WANTED |\n| --- |\n| 007 |",
    ),
    ({"type": "csv"}, b"a;b\r\n1,5;WANTED\r\n", "| a | b |\n| --- | --- |\n| 1,5 | WANTED |"),
    ({"type": "text"}, b"\xef\xbb\xbfWANTED", "WANTED"),
]


def test_files_reach_the_model_as_text_but_never_the_run_file(project, model):
    for number, (_, content, _) in enumerate(FILES):
        project.write(f"f{number}", content)
    Image.new("RGB", (2, 2)).save(project.folder / "photo.png", "JPEG")
    cases = [
        case(f"c{n}", "SAY ok", "ok", files=[{**declared, "path": f"f{n}"}]) for n, (declared, _, _) in enumerate(FILES)
    ]
    project.agent(*cases, case("image", "SAY ok", "ok", files=[{"type": "image", "path": "photo.png"}]))
    assert project.run("test", "-j", 1, "-o", "report.md").code == 0
    *texts, image = [request.body["messages"][1]["content"] for request in model.requests]
    assert texts == [f"File: f{number}\n{text}\n\nSAY ok" for number, (_, _, text) in enumerate(FILES)]
    assert image[0]["image_url"]["url"].startswith("data:image/jpeg;base64,/9j/")
    for written in (project.run_files()[0], project.folder / "report.md"):
        assert "WANTED" not in written.read_text()
        assert "/9j/" not in written.read_text()
    assert project.last_results()["c0"]["processed_files"][0]["original"]["pages"] == [2]


def test_the_scanned_pages_among_others_are_named_and_a_blank_one_is_not(project):
    scan = io.BytesIO()
    Image.new("RGB", (2, 2)).save(scan, "PDF")
    mixed = pypdf.PdfWriter(io.BytesIO(pdf("Terms", "")))
    mixed.append(scan)
    mixed.write(project.folder / "f.pdf")
    project.agent(case("a", "SAY ok", "ok", files=[{"type": "pdf", "path": "f.pdf"}]))
    notes = holodeck.evaluate(project.folder / "agent.yaml").run.metadata.notes
    assert "f.pdf: these pages hold only pictures, as in a scan, and are left out: 3." in notes


def test_editing_an_attached_file_edits_the_case(project):
    project.agent(case("a", "SAY ok", "ok", files=[{"type": "text", "path": "a.txt"}]))
    for text in ("one", "two"):
        project.write("a.txt", text)
        out = project.run("test").out
    assert "not compared, edited: a" in out


@pytest.mark.parametrize(
    ("declared", "content", "error"),
    [
        ({"type": "pdf", "pages": [3]}, pdf("a"), "there is no page 3"),
        ({"type": "pdf"}, pdf(""), "hold no text"),
        ({"type": "word"}, b"old binary", "cannot be read as a .docx"),
        ({"type": "excel", "sheet": "Z"}, workbook(A=[["a"]]), "no sheet 'Z'"),
        ({"type": "image"}, b"<svg/>", "PNG, JPEG"),
        ({"type": "excel", "range": "H5:K6"}, workbook(A=[["a"]]), "is empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_before_any_call(project, model, declared, content, error):
    project.write("f", content)
    project.agent(case("fine", "a", "a"), case("a", "a", "a", files=[{**declared, "path": "f"}]))
    done = project.run("test")
    assert (done.code, model.requests) == (2, [])
    assert "test_cases[1].files[0]" in done.err
    assert error in done.err


def test_a_url_is_fetched_once_unless_it_may_not_be_cached_and_a_dead_one_breaks_only_its_case(project):
    with serving(lambda request: (404, {}, "") if "gone" in request.path else "text") as (origin, requests):
        files = {"kept": {}, "fresh": {"cache": False}, "gone": {}}
        project.agent(
            *(
                case(n, "SAY a", "a", files=[{"type": "text", "url": f"{origin}/{n}", **more}])
                for n, more in files.items()
            )
        )
        project.run("test")
        assert project.run("test").code == 3
    assert sorted(request.path for request in requests) == ["/fresh", "/fresh", "/gone", "/gone", "/kept"]
    assert list(project.outcomes().values()) == ["passed", "passed", "broken"]
    assert project.last_results()["gone"]["errors"][0].startswith("File error: could not download")
