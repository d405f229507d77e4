"""What `holodeck test view` launches: the pages behind the key check."""

import gc
import os
import signal
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import streamlit as st
from starlette.middleware import Middleware

from dashboard_app import loader
from dashboard_app.Home import main
from holodeck import GC_THRESHOLDS
from holodeck.lifeline import exit_when_parent_is_gone
from holodeck.server import environment
from holodeck.server.guard import Guard
from holodeck.server.keys import Keys


@asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    threading.Thread(target=exit_when_parent_is_gone, daemon=True).start()
    # The index is built while the browser is still loading.
    threading.Thread(target=loader.history, args=[loader.served_agent()], daemon=True).start()
    yield
    loader.starter.close()


# The server shuts down on Ctrl+C and then raises the signal again, which would print "Aborted!".
signal.signal(signal.SIGINT, lambda *_: os._exit(130))
gc.set_threshold(*GC_THRESHOLDS)
keys = Keys.for_project(Path(os.environ[environment.PROJECT_DIR]), os.environ[environment.LOGIN_KEY])
# A callable, not a file: given a file, Streamlit would run a page in pages/ on its own for a first deep link.
app = st.App(main, middleware=[Middleware(Guard, keys=keys)], lifespan=lifespan)
