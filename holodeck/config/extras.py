"""Tell the user how to install an optional part."""

import importlib.util
import shlex
import sys

from holodeck.errors import ConfigError

MODULES = {
    "dashboard": ("streamlit", "plotly", "st_pages", "streamlit_extras", "toml"),
    "local": ("xllamacpp", "gguf", "huggingface_hub", "onnxruntime", "tokenizers"),
    "documents": ("pypdf", "openpyxl", "docx", "pptx", "pyarrow"),
    "dataframe": ("pandas", "pyarrow"),
    "cloud": ("boto3", "azure", "azure.identity", "google", "google.auth", "obstore"),
}
"""What each extra brings. A parent comes before its child, since looking for the child imports it."""

_EMBEDDINGS = "Local embeddings"
_LOCAL_BRINGS_ONNX = sys.version_info < (3, 15)  # As the marker in pyproject.toml says.


class MissingExtraError(ConfigError):
    """An optional part is not installed. The message is the whole hint."""


def require_extra(extra: str, feature: str) -> None:
    """Raise MissingExtraError, with the command that installs it, unless the extra is installed."""
    needed = [module for module in MODULES[extra] if module != "onnxruntime" or feature == _EMBEDDINGS]
    if feature == _EMBEDDINGS and not _LOCAL_BRINGS_ONNX and _is_missing("onnxruntime"):
        raise MissingExtraError(
            f"{feature} need onnxruntime, which the extra `local` installs only up to Python 3.14.\n"
            "Install HoloDeck under Python 3.14, or set 'embedding_provider' to a service."
        )
    if any(map(_is_missing, needed)):
        raise MissingExtraError(
            f"{feature} not installed. Install the optional extra:\n"
            f"  uv add 'holodeck-ai[{extra}]'   # or: pip install 'holodeck-ai[{extra}]'\n"
            f"The package of that name on PyPI is another project. For this installation, run:\n"
            f"  {install_command(extra)}"
        )


def _is_missing(module: str) -> bool:
    return importlib.util.find_spec(module) is None


def install_command(extra: str) -> str:
    """The command that adds an extra to this copy, and does not swap it for another.

    The installed version meets the requirement, so only its dependencies are fetched. That works however the copy was
    installed, even when its wheel or clone is gone.
    """
    from importlib.metadata import distribution

    installed = distribution("holodeck-ai")
    requirement = f"holodeck-ai[{extra}]=={installed.version}"
    if (installed.read_text("INSTALLER") or "").strip() == "uv":
        return shlex.join(["uv", "pip", "install", "--python", sys.executable, requirement])
    return shlex.join([sys.executable, "-m", "pip", "install", requirement])
