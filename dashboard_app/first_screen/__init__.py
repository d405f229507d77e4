"""The first screen: a page as plain HTML in the first response, to be read while Streamlit starts in the browser.

`session` runs the page's own script, `layout` and `stand_ins` turn what it drew into HTML, and `response` sends that.
"""
