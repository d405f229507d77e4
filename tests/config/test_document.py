from pathlib import Path

import pytest

from holodeck.config.document import parse_yaml, read_yaml, typed
from holodeck.errors import ConfigError

FILE = Path("agent.yaml")


@pytest.mark.parametrize("written", ["1.10", "007", "no", "Yes", "12:30", "2024-01-01", "1e3", "0x1F", "NULL", "1_000"])
def test_a_scalar_stays_as_it_was_typed(written):
    assert parse_yaml(f"a: {written}", FILE) == {"a": written}


def test_free_form_values_are_typed_as_json_would_type_them():
    document = parse_yaml("{a: 2, b: '2', c: 1.5, d: true, e: 007, f: no, g: null, h: [1, x], i: !!str 3}", FILE)
    expected = {"a": 2, "b": "2", "c": 1.5, "d": True, "e": "007", "f": "no", "g": None, "h": [1, "x"], "i": "3"}
    assert repr(typed(document)) == repr(expected)


def test_a_variable_may_stand_inside_braces():
    assert parse_yaml("m: {name: ${NAME}, list: [${A}x]}", FILE) == {"m": {"name": "${NAME}", "list": ["${A}x"]}}


def test_merged_keys_yield_to_the_maps_own_and_keep_their_line():
    document = parse_yaml("base: &b\n  x: 1\n  y: 2\nuse:\n  <<: *b\n  y: 3\n", FILE)
    assert document["use"] == {"x": "1", "y": "3"}
    assert document["use"].places["x"].line == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: 2\na: 3", r"agent.yaml:3: 'a' is set twice, first on line 1"),
        ("a:\n\tb: 1", r"agent.yaml:2: .*tab"),
        ("a: 1\nb: what: now", r"agent.yaml:2: invalid YAML.*quotes"),
        ('a: "C:\\Users"', r"single quotes"),
        ("a: 1\n---\nb: 2", r"agent.yaml:3: a second YAML document"),
        ("<<<<<<< ours\na: 1\n=======\na: 2\n>>>>>>> theirs", r"merge conflict marks"),
        ('a: "\\ud83d\\ude00"', r"no surrogate pairs"),
        ("a: *bold", r"no anchor"),
        ("a: &a [*a]", r"no anchor"),
        ("a: !!python/object/apply:os.system x", r"as a tag"),
        ("a: 1\nb: \x00", r"agent.yaml:2: control characters"),
        ("a: " + "[" * 100 + "]" * 100, r"nest more than 64"),
    ],
)
def test_bad_yaml_is_refused_with_its_line(text, message):
    with pytest.raises(ConfigError, match=message):
        parse_yaml(text, FILE)


def test_aliases_cannot_expand_without_bound():
    levels = [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]" for n in range(1, 12)]
    with pytest.raises(ConfigError, match="aliases expand"):
        parse_yaml("\n".join(["l0: &l0 x", *levels]), FILE)


def test_a_file_that_is_not_utf8_is_named_with_the_fix(tmp_path):
    (path := tmp_path / "a.yaml").write_bytes("a: 1\nb: café".encode("cp1252"))
    with pytest.raises(ConfigError, match=r"a\.yaml: .*line 2.*Save it again as UTF-8"):
        read_yaml(path)
