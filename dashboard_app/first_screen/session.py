"""Run a page once, in a Streamlit session that has no browser, and collect what it draws."""

import asyncio
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import streamlit as st
from starlette.requests import Request
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ClientState_pb2 import ClientState
from streamlit.proto.Delta_pb2 import Delta
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.runtime import Runtime

_MARK = "x-holodeck-first-screen"


@dataclass
class Node:
    """An element, or a block and its children by position."""

    delta: Delta = field(default_factory=Delta)
    children: dict[int, "Node"] = field(default_factory=dict)

    def child(self, position: int) -> "Node":
        """Return the child at this position, which is empty if nothing was drawn there."""
        return self.children.setdefault(position, Node())


@dataclass
class Drawing:
    """All that one run of a page drew. The root's children are Streamlit's `RootContainer`s."""

    title: str = ""
    root: Node = field(default_factory=Node)


class _Client:
    """Takes the place of the websocket. It has the request's headers, in which the guard has named the visitor."""

    remote_ip: str | None = None

    def __init__(self, request: Request) -> None:
        self.headers: Iterable[tuple[str, str]] = [*request.headers.items(), (_MARK, "1")]
        self.cookies: Mapping[str, str] = request.cookies
        self.drawing = Drawing()
        self.finished = asyncio.Event()

    @property
    def client_context(self) -> "_Client":
        return self

    def write_forward_msg(self, msg: ForwardMsg) -> None:
        kind = msg.WhichOneof("type")
        if kind == "new_session":  # Each run of the script begins with one.
            self.drawing = Drawing()
        elif kind == "page_config_changed":
            self.drawing.title = msg.page_config_changed.title
        elif kind == "delta" and not msg.delta.HasField("new_transient"):
            node = self.drawing.root
            for position in msg.metadata.delta_path:
                node = node.child(position)
            node.delta = msg.delta
        elif kind == "script_finished" and msg.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN:
            self.finished.set()


async def draw(request: Request, page: str) -> Drawing:
    """Return what this page draws for the request's visitor and query. The session serves no other request."""
    runtime = Runtime.instance()
    client = _Client(request)
    session = runtime.connect_session(client, user_info={})
    try:
        wanted = ClientState(page_name=page, query_string=request.scope["query_string"].decode(errors="replace"))
        runtime.handle_backmsg(session, BackMsg(rerun_script=wanted))
        await client.finished.wait()
    finally:
        runtime.close_session(session)
    return client.drawing


def is_first_screen() -> bool:
    """Say whether the script that is running draws a first screen, and not a live page."""
    return _MARK in st.context.headers
