"""The edits between two prompts, and the search for those that break a case."""

import asyncio
import random
from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.blame_power import APART, EITHER, NOISES, NONE, ONE, PAIR, RENAME, SHARED, Noise, simulate
from holodeck.analysis.blaming import MOST_CALLS, Search, usual_calls
from holodeck.analysis.prompt_edits import PromptEdits

PIECES = [
    "Be brief.",
    "Be kind.",
    "Say why!",
    "Be very kind.",
    "好。",
    "- ",
    "1. ",
    " ",
    "  ",
    "\n",
    "\n",
    "\n\n",
    "\r",
    "x",
]
PROMPTS = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


def edits(old, new):
    return [(edit.kind, edit.old, edit.new) for edit in PromptEdits(old, new).edits]


@settings(max_examples=500)
@given(PROMPTS, PROMPTS)
def test_no_edit_gives_the_old_prompt_and_every_edit_the_new(old, new):
    split = PromptEdits(old, new)
    assert (split.text(()), split.text(range(len(split.edits)))) == (old, new)


def test_edits_are_lines_or_the_sentences_of_a_line_that_has_several():
    old = "Hello.\n- Be brief. Use metric units, e.g. km. Be kind.\nWe have 34 penguins.\nWe open at 9 am."
    new = "Hello.\n- Use metric units, e.g. km. Be very kind. Smile.\nWe open at 10 am.\n\nNever apologise."
    assert edits(old, new) == [
        ("removed", "Be brief.", ""),
        ("replaced", "Be kind.", "Be very kind."),
        ("added", "", "Smile."),
        ("removed", "We have 34 penguins.", ""),
        ("replaced", "We open at 9 am.", "We open at 10 am."),
        ("added", "", "Never apologise."),
    ]
    split = PromptEdits(old, new)
    assert split.text({0, 2, 3}) == "Hello.\n- Use metric units, e.g. km. Be kind. Smile.\nWe open at 9 am."
    assert [(edit.old_line, edit.new_line) for edit in split.edits[3:]] == [(3, None), (4, 3), (None, 5)]


def test_an_unrelated_line_in_the_place_of_another_is_an_edit_of_its_own():
    assert edits("We have 34 penguins.", "Smile.") == [("removed", "We have 34 penguins.", ""), ("added", "", "Smile.")]


def test_a_line_that_moved_is_one_edit_and_is_in_every_mixture():
    split = PromptEdits("Fact.\nA\nB\nC", "New.\nA\nB\nC\nFact.")
    assert [edit.kind for edit in split.edits] == ["moved", "added"]
    assert [split.text({n}) for n in (0, 1)] == ["A\nB\nC\nFact.", "Fact.\nNew.\nA\nB\nC"]


def search(passes, edits=32):
    calls = []

    async def ask(_case, mixture):
        calls.append(mixture)
        return passes(mixture)

    found = Search(range(edits), ["c"], ask)
    asyncio.run(found.run())
    return [set(culprit) for culprit in found.culprits()], found.unexplained().get("c"), len(calls)


@pytest.mark.parametrize(
    ("fault", "most"), [(ONE, 16), (PAIR, 40), (EITHER, 40), (SHARED, 16 + 8 * 6), (APART, 9 * 16)]
)
def test_a_steady_agents_culprits_are_all_found_within_so_many_calls(fault, most):
    outcomes = simulate(fault, Noise(), 100)
    assert all(outcome.is_right for outcome in outcomes)
    assert max(outcome.calls for outcome in outcomes) <= most
    assert usual_calls(32) == 16


@pytest.mark.parametrize("fault", [ONE, PAIR])
@pytest.mark.parametrize("noise", NOISES, ids=str)
def test_with_noise_the_culprit_is_mostly_found_and_a_wrong_edit_is_rarely_named(fault, noise):
    outcomes = simulate(fault, noise, 100)
    assert fmean(outcome.is_wrong for outcome in outcomes) <= 0.05
    assert fmean(outcome.is_right for outcome in outcomes) >= (0.9 if fault == ONE else 0.65)
    assert max(outcome.calls for outcome in outcomes) <= MOST_CALLS


def test_cases_that_only_toss_a_coin_rarely_get_an_edit_named():
    assert fmean(outcome.is_wrong for outcome in simulate(NONE, Noise(0.5, 0.5), 200)) <= 0.05


def test_three_edits_that_only_break_a_case_together_are_found_beside_one_that_does_so_alone():
    assert search(lambda made: not ({2, 9, 30} <= made or 5 in made))[:2] == ([{2, 9, 30}, {5}], None)


def test_an_edit_that_another_makes_up_for_is_not_named():
    assert search(lambda made: 20 not in made and (3 not in made or 10 in made))[:2] == ([{20}], None)


@pytest.mark.parametrize(("outcome", "reason"), [(False, "old fails"), (True, "new passes"), (None, "broke")])
def test_a_case_that_goes_the_same_way_on_both_setups_is_not_explained(outcome, reason):
    culprits, why, calls = search(lambda _: outcome)
    assert (culprits, why) == ([], reason)
    assert calls <= 10


def test_an_attempt_that_breaks_is_made_again_and_is_no_evidence():
    turns = iter(range(1000))
    assert search(lambda made: None if next(turns) % 3 == 0 else 7 not in made)[:2] == ([{7}], None)


@pytest.mark.parametrize(("lines", "culprits"), [(2, 1), (4, 1), (3, 2)])
def test_the_lines_of_a_rename_are_not_named_although_each_breaks_the_case_without_the_others(lines, culprits):
    rng = random.Random(0)
    for _ in range(30):
        chosen = rng.sample(range(32), lines + culprits)
        rename, guilty = set(chosen[:lines]), set(chosen[lines:])
        found = search(lambda made, r=rename, g=guilty: len(r & made) in (0, len(r)) and not g & made)
        assert found[:2] == ([{edit} for edit in sorted(guilty)], None)


@pytest.mark.parametrize(("lines", "culprits"), [(8, 3), (12, 1), (20, 1)])
def test_a_rename_that_uses_up_the_attempts_gets_no_line_named_and_is_not_called_noise(lines, culprits):
    rename, guilty = set(range(lines)), set(range(25, 25 + culprits))
    found = search(lambda made: len(rename & made) in (0, lines) and not guilty & made)
    assert found[:2] in (([], "out of calls"), ([{edit} for edit in sorted(guilty)], None))


def test_undoing_a_removal_undoes_what_was_put_in_its_place():
    split = PromptEdits(
        "Reply in English.\nNo dogs.\nA. Be brief. B.", "Always use French only\nNo dogs.\nA. Ramble. B.\nSmile."
    )
    assert [edit.kind for edit in split.edits] == ["removed", "added", "removed", "added", "added"]
    assert [split.in_place_of({at}) for at in range(5)] == [{1}, set(), {3}, set(), set()]


def test_no_edit_is_named_when_any_five_break_a_case():
    culprits, why, calls = search(lambda made: len(made) < 5)
    assert (culprits, why) == ([], "many sets")
    assert calls < 130


def test_a_line_that_moved_and_changed_is_in_every_mixture_once_and_can_be_fixed_where_it_now_stands():
    rules = "# Rules\nNo dogs.\nNo fires."
    split = PromptEdits(f"# Prices\nA ticket costs 18 euros.\n{rules}", f"{rules}\n# Prices\nA ticket costs 20 euros.")
    assert [edit.kind for edit in split.edits] == ["moved", "replaced", "moved"]
    assert split.text({0, 2}) == f"{rules}\n# Prices\nA ticket costs 18 euros."
    assert split.text({1}) == f"# Prices\nA ticket costs 20 euros.\n{rules}"


def test_a_reworded_line_is_one_edit_beside_an_added_one():
    assert edits("Reply in English.", "Always reply in French only, please.\nBe brief.") == [
        ("replaced", "Reply in English.", "Always reply in French only, please."),
        ("added", "", "Be brief."),
    ]


def test_the_line_that_moved_is_the_edit_and_not_those_that_it_passed():
    found = edits("First.\nA\nWe open at 9.\nB\n  C\nD", "A\nWe open at 10.\nB\nC\nD\nFirst.")
    assert [kind for kind, _, _ in found] == ["moved", "replaced", "replaced"]


def test_with_much_noise_the_lines_of_a_rename_are_still_rarely_named():
    assert fmean(outcome.is_wrong for outcome in simulate(RENAME, NOISES[-1], 150)) <= 0.05
