import re
from collections import Counter

from holodeck.reports.html.tags import stylesheet


def test_no_two_layouts_share_a_class():
    """The stylesheets are joined, so each would take the other's rules."""
    laid_out = Counter(re.findall(r"(?m)^\.([\w-]+) \{[^}]*\bdisplay:", stylesheet()))
    assert laid_out
    assert [name for name, count in laid_out.items() if count > 1] == []
