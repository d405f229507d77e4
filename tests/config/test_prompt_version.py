import hashlib

import pytest

from holodeck.config.prompt import inline_prompt, read_prompt
from holodeck.errors import ConfigError

FULL = "---\nversion: 1.10\nauthor: Ann\ndescription: Short\ntags: a, b\ncontent: 3\nhandler: [x]\n---\n\nBe brief.\nBe kind.\n"


@pytest.fixture
def read(tmp_path):
    def write_and_read(content):
        (path := tmp_path / "prompt.md").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_prompt(path)

    return write_and_read


def test_frontmatter_is_metadata_and_stays_as_written(read):
    prompt = read(FULL)
    assert prompt.text == "Be brief.\nBe kind."
    assert prompt.version.model_dump(exclude={"file_path"}) == {
        "version": "1.10",
        "author": "Ann",
        "description": "Short",
        "tags": ["a", "b"],
        "source": "file",
        "body_hash": hashlib.sha256(b"Be brief.\nBe kind.").hexdigest(),
        "extra": {"content": 3, "handler": ["x"]},
    }


@pytest.mark.parametrize(
    "saved", ["\ufeff" + FULL, FULL.replace("\n", "\r\n"), FULL.replace("\n", "\r"), "\n\n" + FULL, FULL.rstrip()]
)
def test_how_the_file_was_saved_changes_neither_frontmatter_nor_hash(read, saved):
    assert read(saved) == read(FULL)


def test_without_a_version_the_body_alone_decides_it(read):
    expected = "auto-" + hashlib.sha256(b"Be brief.").hexdigest()[:8]
    plain = read("Be brief.").version
    assert (plain.version, plain.author, plain.tags) == (expected, None, [])
    assert read("---\nauthor: Ann\n---\nBe brief.").version.version == expected
    assert read("---\n---\nBe brief.").version.version == expected
    assert read("Be brief!").version.version != expected


@pytest.mark.parametrize("text", ["---\nBe brief.", "Intro\n---\nrule: one\n---\nMore", '{\n"a": 1\n}\nReply so.'])
def test_text_that_only_looks_like_frontmatter_reaches_the_model(read, text):
    assert read(text).text == text


def test_an_inline_prompt_is_hashed_exactly_and_has_no_frontmatter():
    text = "---\nversion: 2\n---\nHi\n"
    prompt = inline_prompt(text)
    assert prompt.text == text
    assert prompt.version.version == "auto-" + hashlib.sha256(text.encode()).hexdigest()[:8]
    assert (prompt.version.source, prompt.version.file_path) == ("inline", None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n---\nauthor: Ann\nversion: a: b\n---\nHi", r"prompt.md:4: invalid YAML"),
        ("---\nJust words\n---\nHi", r"prompt.md:1: .*is frontmatter"),
        ("---\nauthor: Ann\nversion: [1]\n---\nHi", r"prompt.md:3: version: this must be text"),
        ("---\nversion: 1\n---\n", r"the prompt is empty"),
    ],
)
def test_bad_frontmatter_is_an_error_with_its_place(read, text, message):
    with pytest.raises(ConfigError, match=message):
        read(text)
