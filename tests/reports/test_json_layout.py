import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from holodeck.reports.json_layout import pretty

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(), inner, max_size=4),
)


@pytest.mark.parametrize(
    "member",
    [
        '"price": 19.90',
        '"k": 2',
        '"small": 1E-400',
        '"large": 1e400',
        '"zero": -0',
        pytest.param(f'"id": {"9" * 5000}', id="thousands of digits"),
        r'"text": "caf\u00e9 \/ \ud83d \" {a, b: [c]} \\"',
    ],
)
def test_json_text_changes_only_in_its_spacing(member):
    assert pretty(f'{{"k":1,{member}}}') == f'{{\n  "k": 1,\n  {member}\n}}'


@given(st.lists(VALUES, max_size=3))
def test_json_text_is_laid_out_as_its_value_would_be(value):
    assert pretty(json.dumps(value, ensure_ascii=False)) == pretty(value)


@pytest.mark.parametrize(
    "text", ["{'price': 19.90}", "{'k': 1, 'k': 2}", "{1: 'a'}", "[(1, 2)]", "{1, 2}", '{"a": 1} and more']
)
def test_text_that_json_would_change_is_left_alone(text):
    assert pretty(text) == text


def test_deep_nesting_does_not_multiply_the_size():
    text = "[" * 500 + "0," * 10_000 + "0" + "]" * 500
    assert len(pretty(text)) < 50 * len(text)
