"""Runs as a command target's Python starts, which may be of any version and without HoloDeck.

The program is started with the OpenAI Agents SDK's tracing disabled, so that it uploads nothing. That silences the
user's own processors too. So here it is enabled again as the SDK is imported, without the one processor that uploads.
"""

import importlib
import os
import sys

_FOLDER = os.path.dirname(__file__)  # noqa: PTH120 (importing pathlib would slow every start)


def _ignore(_item: object) -> None:
    pass


class _AgentsSdkFinder:
    def find_spec(self, name: str, path: "list[str] | None", _target: object = None) -> object:
        if name != "agents.tracing":
            return None
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name, path)
        if not spec or not spec.loader:
            return None
        load = spec.loader.exec_module

        def load_without_upload(module: object) -> None:
            load(module)  # type: ignore[arg-type]
            default_processor = getattr(sys.modules.get("agents.tracing.processors"), "default_processor", None)
            if default_processor:  # Many a project has a package named `agents`.
                uploader = default_processor()
                uploader.on_trace_start = uploader.on_span_end = _ignore
                os.environ.pop("OPENAI_AGENTS_DISABLE_TRACING", None)

        spec.loader.exec_module = load_without_upload  # type: ignore[method-assign]
        return spec


def _run_the_usual_one() -> None:
    """This file hides any other of its name."""
    sys.path[:] = [folder for folder in sys.path if folder != _FOLDER]
    ours = sys.modules.pop(__name__)
    try:
        importlib.import_module("sitecustomize")
    except ModuleNotFoundError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault(__name__, ours)


sys.meta_path.insert(0, _AgentsSdkFinder())  # type: ignore[arg-type]
_run_the_usual_one()
