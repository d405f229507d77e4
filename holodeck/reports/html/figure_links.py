"""Links from a tile's figures to the attempts that they counted."""

import json

from holodeck.reports.html.tags import Html, Linker, link
from holodeck.tiles.scope import Data


def encoded(counted: Data) -> str:
    """Return a figure's `counted` as the address holds it."""
    return json.dumps(counted, separators=(",", ":"))


def counted_href(counted: Data, href: Linker, **changes: str | None) -> str:
    """Return the address that lists a figure's attempts. For the whole of one run, that is the run's own."""
    if counted["first"] == counted["last"] and counted.keys() <= {"first", "last", "settings"}:
        return href("Explorer", run=counted["last"], **changes)
    return href("Explorer", counted=encoded(counted), **changes)


def broken_href(counted: Data, href: Linker) -> str:
    """Return the address that lists the attempts which a figure leaves out because they broke."""
    return counted_href(counted | {"broken": True}, href)


def broken_link(figure: Data, counted: Data, href: Linker) -> Html:
    """Say how many attempts a figure leaves out because they broke, with a link to them."""
    if not figure["broken"]:
        return Html()
    text = f"! {figure['broken']:,} broke"
    return link(broken_href(counted, href), text, classes="hd-lost")
