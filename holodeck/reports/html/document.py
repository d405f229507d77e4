"""A whole page that needs no server, script or network."""

from holodeck.reports.html.tags import Child, stylesheet, tag

POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


def document(title: str, *body: Child, refresh_seconds: int | None = None) -> str:
    """Wrap fragments in a whole page, with the stylesheet and a policy that allows no script."""
    refresh = ""
    if refresh_seconds:
        refresh = f'<meta http-equiv="refresh" content="{refresh_seconds}">'
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">{refresh}<link rel="icon" href="data:,">'
        f"{tag('title', '', title)}<style>{stylesheet()}</style></head>"
        f"{tag('body', 'hd hd-document', tag('main', 'hd-stack', body))}</html>\n"
    )
