import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from holodeck.config.loader import load_agent
from holodeck.errors import ConfigError
from holodeck.tiles.block import Dashboard, as_yaml, read_dashboard
from holodeck.tiles.saved import read_saved, write_saved
from tests.support.histories import AGENT

LOOKALIKES = [
    "true",
    "no",
    "null",
    "~",
    "010",
    "1.10",
    "1e3",
    "12:30",
    "2027-01-01",
    "<<",
    "- a",
    "a: b",
    " a ",
    "#a",
    "a\n\nb\n",
]
TEXT = st.sampled_from(LOOKALIKES) | st.text(min_size=1).filter(lambda text: text.strip() and "${" not in text)
KIND = st.one_of(
    st.fixed_dictionaries({"score": TEXT | st.just(True)}),
    st.fixed_dictionaries({"note": TEXT}),
    st.fixed_dictionaries(
        {"metric": TEXT},
        optional={"goal": st.fixed_dictionaries({"below": st.floats(allow_nan=False, allow_infinity=False)})},
    ),
    st.fixed_dictionaries(
        {"leaderboard": TEXT, "columns": st.lists(TEXT.map("metric.{}".format), min_size=1, max_size=3)}
    ),
    st.just({"links": [{"export": True}, {"url": "https://a.test/?b=1#c", "label": "no"}]}),
)
COMMON = {
    "title": TEXT,
    "width": st.integers(1, 4),
    "tag": st.lists(TEXT, max_size=2),
    "params": st.dictionaries(TEXT, TEXT | st.just(""), max_size=2),
    "public": st.booleans(),
}
TILES = st.lists(st.builds(dict.__or__, KIND, st.fixed_dictionaries({}, optional=COMMON)), max_size=3)
GROUPS = st.lists(st.fixed_dictionaries({"tiles": TILES}, optional={"title": TEXT}), max_size=2)
OPTIONS = {"days": st.integers(1, 3650), "filters": st.lists(TEXT, max_size=2)}


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(
    st.fixed_dictionaries({"tiles": TILES}, optional=OPTIONS)
    | st.fixed_dictionaries({"groups": GROUPS}, optional=OPTIONS)
)
def test_a_dashboard_round_trips_through_its_saved_file_and_through_the_agent_file(tmp_path, block):
    dashboard = Dashboard.model_validate(block)
    write_saved(tmp_path / "dashboard.yaml", dashboard, "no", Dashboard())
    saved = read_saved(tmp_path / "dashboard.yaml", Dashboard())
    (tmp_path / "agent.yaml").write_bytes((AGENT + as_yaml({"dashboard": dashboard.written()})).encode())
    pasted = read_dashboard(load_agent(tmp_path))
    assert (saved.by, saved.dashboard.model_dump(), pasted.model_dump()) == ("no", *[dashboard.model_dump()] * 2)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "not a saved dashboard"),
        ("schema_version: 2\ndashboard: {}", "newer HoloDeck"),
        (
            "schema_version: 1\nsaved_at: 2027-01-01\ndashboard:\n  tiles: [{outcom: true}]",
            "dashboard.yaml:4: .*'outcome'",
        ),
    ],
)
def test_a_saved_dashboard_that_cannot_be_read_says_why(tmp_path, text, reason):
    (tmp_path / "dashboard.yaml").write_text(text)
    with pytest.raises(ConfigError, match=reason):
        read_saved(tmp_path / "dashboard.yaml", Dashboard())
