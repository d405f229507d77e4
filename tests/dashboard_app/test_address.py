from datetime import date
from types import SimpleNamespace
from unittest import mock
from urllib.parse import parse_qs, urlsplit

from hypothesis import given
from hypothesis import strategies as st

from dashboard_app import address
from dashboard_app.components import facets
from holodeck.analysis.facets import Facets

DAYS = st.none() | st.dates(date(1970, 1, 1), date(2999, 12, 31))
NAMES = st.lists(st.text(min_size=1), unique=True, max_size=3).map(tuple)


class Query(dict):
    """As `st.query_params` reads a query."""

    def get_all(self, name):
        return super().get(name, [])

    def get(self, name, default=None):
        return (self.get_all(name) or [default])[-1]


@given(st.builds(Facets, DAYS, DAYS, NAMES, NAMES, st.integers(0, 100), NAMES))
def test_facets_round_trip_through_the_url(chosen):
    streamlit = SimpleNamespace(query_params=Query())
    with mock.patch.object(address, "st", streamlit), mock.patch.object(facets, "st", streamlit):
        url = address.href(
            "Summary", **{name: write(getattr(chosen, field)) for name, (field, write) in facets.WRITERS.items()}
        )
        streamlit.query_params = Query(parse_qs(urlsplit(url).query))
        assert facets.read_facets() == chosen
