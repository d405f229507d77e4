import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sacrebleu import sentence_bleu

from holodeck.scoring.bleu import bleu

PIECES = ["the ", "Ferry ", "é", "1", "20", " ", "\n", "-\n", "&amp;", "&quot;", "&lt;", "&gt;", "<skipped>"]
TEXTS = st.lists(st.sampled_from(PIECES) | st.sampled_from(".,-") | st.sampled_from(string.punctuation)).map("".join)


@settings(max_examples=300)
@given(TEXTS, TEXTS, TEXTS)
def test_the_score_is_sacrebleus(shared, before, after):
    answer, reference = before + shared, shared + after
    assert bleu(answer, reference) == pytest.approx(sentence_bleu(answer, [reference]).score / 100, abs=1e-11)
