"""Tell the user how to install an optional part."""

import importlib.util
import json
import shlex
import sys

from holodeck.errors import ConfigError

_MODULES = {
    "dashboard": ("streamlit", "plotly", "st_pages", "streamlit_extras", "toml"),
    "local": ("xllamacpp", "gguf", "huggingface_hub", "onnxruntime", "tokenizers"),
    "documents": ("pypdf", "openpyxl", "docx", "pptx"),
    "cloud": ("boto3", "azure", "azure.identity", "azure.storage", "google", "google.auth"),
}


class MissingExtraError(ConfigError):
    """An optional part is not installed. The message is the whole hint."""


def require_extra(extra: str, feature: str) -> None:
    if any(importlib.util.find_spec(module) is None for module in _MODULES[extra]):
        raise MissingExtraError(
            f"{feature} not installed. Install the optional extra:\n"
            f"  uv add 'holodeck-ai[{extra}]'   # or: pip install 'holodeck-ai[{extra}]'\n"
            f"The package of that name on PyPI is another project. For this installation, run:\n"
            f"  {_install_command(extra)}"
        )


def _install_command(extra: str) -> str:
    """The command that adds an extra from wherever this copy was installed from (PEP 610)."""
    from importlib.metadata import distribution

    installed = distribution("holodeck-ai")
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    requirement = f"holodeck-ai[{extra}]=={installed.version}"
    if vcs := origin.get("vcs_info"):
        requirement = f"holodeck-ai[{extra}] @ {vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
    elif origin:
        requirement = f"holodeck-ai[{extra}] @ {origin['url']}"
    editable = ["-e"] if origin.get("dir_info", {}).get("editable") else []
    if (installed.read_text("INSTALLER") or "").strip() == "uv":
        return shlex.join(["uv", "pip", "install", "--python", sys.executable, *editable, requirement])
    return shlex.join([sys.executable, "-m", "pip", "install", *editable, requirement])
