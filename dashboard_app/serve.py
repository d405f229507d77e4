"""What `holodeck test view` launches: the pages and the API behind the key check, beside the public pages."""

import os
import signal
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import streamlit as st
from starlette.middleware import Middleware
from streamlit.components.v2.component_manager import BidiComponentManager

from dashboard_app import loader
from dashboard_app.components.charts import warm_up
from dashboard_app.errors import show_unexpected_error
from dashboard_app.first_screen.response import FirstScreen
from dashboard_app.Home import main
from holodeck.server import environment
from holodeck.server.auth.guard import Guard
from holodeck.server.http_api import api_routes
from holodeck.server.public_routes import public_app
from holodeck.usercode.supervisor import exit_when_parent_is_gone


@asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    """Start the background threads, and on shutdown stop the runs that were started from the page."""
    threading.Thread(target=exit_when_parent_is_gone, daemon=True).start()
    for agent in agents.values():
        threading.Thread(target=agent.state, daemon=True).start()
    yield
    for agent in agents.values():
        loader.launcher(agent).close()


# The server shuts down on Ctrl+C and then raises the signal again, which would print "Aborted!".
signal.signal(signal.SIGINT, lambda *_: os._exit(130))
# Streamlit would read the metadata of every installed package in search of components. Ours are all inline.
BidiComponentManager.discover_and_register_components = lambda *_: None  # type: ignore[method-assign]
agents = loader.agents()
keys = loader.keys()
public_pages = public_app(agents, keys, with_status=bool(os.environ[environment.STATUS_PAGE]))
guard = Middleware(
    Guard, keys=keys, public_app=public_pages, home=loader.home_page, public_url=os.environ[environment.PUBLIC_URL]
)
# A callable, not a file: given a file, Streamlit would run a page in pages/ on its own for a first deep link.
app = st.App(
    main,
    routes=api_routes(agents, keys, loader.team_url()),
    middleware=[guard, Middleware(FirstScreen, meanwhile=warm_up)],
    lifespan=lifespan,
    on_script_error=show_unexpected_error,
)
