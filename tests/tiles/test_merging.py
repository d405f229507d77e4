"""Two edits of one dashboard."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from holodeck.tiles.layout import block_of, groups_of, tiles_of
from holodeck.tiles.merging import merge

A, B, C = {"stat": "passrate"}, {"stat": "score"}, {"outcome": True}
P, Q = {"note": "mine", "public": False}, {"note": "theirs"}


def flat(*tiles, **settings):
    return {"tiles": list(tiles), **settings}


def grouped(**groups):
    return {"groups": [{"title": title, "tiles": tiles} for title, tiles in groups.items()]}


def shape(block):
    return groups_of(block), block.get("runs"), block.get("days"), block.get("filters", [])


@pytest.mark.parametrize(
    ("base", "mine", "theirs", "merged"),
    [
        (flat(A, B), flat(A, B, P), flat(A | {"title": "T"}, B), flat(A | {"title": "T"}, B, P)),
        (flat(A, B), flat(A, P, B), flat(B, A), flat(B, A, P)),
        (flat(A, B, P), flat(A, P, B), flat(B, A, P), flat(B, A, P)),
        (flat(A, B, C), flat(A, C), flat(A, B), flat(A)),
        (flat(A), flat(A, Q), flat(A, Q), flat(A, Q)),
        (flat(A, A), flat(A), flat(A, A, Q), flat(A, Q)),
        (flat(A, C), flat(A | {"width": 2}, C), flat(B, C), flat(B | {"width": 2}, C)),
        (flat(A, filters=["a"]), flat(A, filters=["b"]), flat(A, filters=["a", "c"], days=7), flat(A, filters=["b", "c"], days=7)),
        (grouped(X=[A], Y=[B]), grouped(X=[A, P], Y=[B]), grouped(Y=[B], Z=[A]), grouped(Y=[B], Z=[A, P])),
        (grouped(X=[A], Y=[B]), grouped(X=[A], Y=[B, P]), grouped(X=[A, B]), grouped(X=[A, B], Y=[P])),
        (grouped(X=[A, C], Y=[B]), grouped(X=[A], Y=[B, C]), grouped(X=[A, C | {"width": 3}], Y=[B]), grouped(X=[A], Y=[B, C | {"width": 3}])),
        (flat(A, B), flat(A, B, P), grouped(X=[A, B], Y=[Q]), grouped(X=[A, B, P], Y=[Q])),
    ],
)  # fmt: skip
def test_edits_that_do_not_touch_are_both_kept(base, mine, theirs, merged):
    block, clashes = merge(base, mine, theirs)
    assert (shape(block), clashes) == (shape(merged), [])


@pytest.mark.parametrize(
    ("base", "mine", "theirs", "clash"),
    [
        (flat(A), flat(A | {"title": "1"}), flat(A | {"title": "2"}), "a stat tile"),
        (flat(A, C), flat(A | {"title": "1"}, C), flat(C), "a stat tile"),
        (flat(P), flat(P | {"note": "for us only"}), flat({"note": "mine"}), "a note tile"),
        (flat(A), flat(A, runs=5), flat(A, days=5), "the range"),
        (grouped(X=[A]), grouped(Y=[A]), grouped(Z=[A]), "the title of the group “X”"),
        (flat(P, A, B), flat(A, P, B), flat(A, B, P), "the order of the tiles"),
    ],
)
def test_edits_that_touch_are_named_and_the_chosen_side_holds(base, mine, theirs, clash):
    for side, wanted in (("mine", mine), ("theirs", theirs)):
        block, clashes = merge(base, mine, theirs, side)
        assert (shape(block), clashes) == (shape(wanted), [clash])


TILES = st.lists(st.sampled_from([A, B, C, P, Q, A | {"width": 2}, B | {"title": "T"}]), max_size=4)
BLOCKS = st.lists(st.tuples(st.sampled_from(["", "X", "Y"]), TILES), max_size=3).map(lambda each: block_of({}, each))


@given(BLOCKS, BLOCKS)
def test_an_edit_merged_with_no_change_or_with_itself_is_that_edit(base, edit):
    for mine, theirs in ((edit, base), (base, edit), (edit, edit)):
        block, clashes = merge(base, mine, theirs)
        assert (shape(block), clashes) == (shape(edit), [])


@given(BLOCKS, BLOCKS, BLOCKS, st.sampled_from(["mine", "theirs"]))
def test_a_new_tile_is_never_lost(base, mine, theirs, side):
    new = {"flaky": True}
    mine = block_of({}, [*groups_of(mine), ("X", [new])])
    assert new in tiles_of(merge(base, mine, theirs, side).block)
