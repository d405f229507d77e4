from streamlit.testing.v1 import AppTest

from holodeck.config.loader import load_agent
from holodeck.examples import example_files, write_missing
from holodeck.tiles.block import KINDS, dashboard_of, read_dashboard

NARROWED = {"stat": "passrate", "tests": ["a", "b"], "tag": ["t"], "params": {"k": "a=b"}, "runs": 3, "current": False}


def forms(tiles):
    import streamlit as st

    from dashboard_app.components.tile_form import draw_tile_form

    st.session_state["given"] = [
        draw_tile_form(next(iter(t)), t, {"scores": ["x"]}, str(n)) for n, t in enumerate(tiles)
    ]


def test_the_form_of_every_kind_gives_back_the_tile_that_it_opened(tmp_path):
    write_missing(example_files("gallery"), tmp_path)
    tiles = [tile.written() for _, _, tile in read_dashboard(load_agent(tmp_path)).placed()]
    tiles += [NARROWED, {"score": True, "public": False}]
    assert {next(iter(tile)) for tile in tiles} == KINDS.keys()
    app = AppTest.from_function(forms, args=(tiles,), default_timeout=30).run()
    assert dashboard_of({"tiles": app.session_state["given"]}, ["Nightly"]).written() == {"tiles": tiles}
