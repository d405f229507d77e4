import ast
import json
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions, requires

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from holodeck.config import extras
from tests.support.manual import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
CORE = PROJECT["dependencies"]
EXTRAS = {name: lines for name, lines in PROJECT["optional-dependencies"].items() if name not in ("all", "dev")}
PROVIDERS = {module: set(map(canonicalize_name, names)) for module, names in packages_distributions().items()}
PROVIDERS["pydantic_core"] = {"pydantic"}  # Its other half, which it pins.

NEEDS_AN_EXTRA = {"holodeck.reports.figures", "holodeck.models.local.convert", "holodeck.pytest_plugin"}
"""Only the dashboard draws the figures, only pytest loads the plugin, and the converter comes after `require_extra`."""


def names(lines):
    return {canonicalize_name(Requirement(line).name) for line in lines}


def brought_by(lines):
    """The distributions that installing these brings."""
    wanted = [(need.name, extra) for need in map(Requirement, lines) for extra in ("", *need.extras)]
    for name, chosen in wanted:
        for need in map(Requirement, requires(name) or ()):
            if not need.marker or need.marker.evaluate({"extra": chosen}):
                wanted += {(need.name, extra) for extra in ("", *need.extras)} - set(wanted)
    return {canonicalize_name(name) for name, _ in wanted}


def imported():
    """Each outside library that the source imports, anywhere in a file."""
    files = [*ROOT.glob("holodeck/**/*.py"), *ROOT.glob("dashboard_app/**/*.py")]
    modules = set()
    for file in (file for file in files if ROOT / "holodeck/examples" not in file.parent.parents):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                modules |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module)
    return {module.partition(".")[0] for module in modules} - {
        "holodeck",
        "dashboard_app",
        "pytest",
        "agents",  # These three only once the user's agent has imported them.
        "langchain_core",
        "pydantic_ai",
        "compression",  # In the standard library from Python 3.14.
        *sys.stdlib_module_names,
    }


def test_what_is_imported_is_declared_and_what_is_declared_is_imported():
    declared = names([*CORE, *(line for lines in EXTRAS.values() for line in lines)])
    used = {module: PROVIDERS.get(module, {module}) & declared for module in imported()}
    assert [module for module, providers in used.items() if not providers] == []
    assert declared.difference(*used.values()) == {
        "toml",
        "fqdn",
        "rfc3339-validator",
        "rfc3986-validator",
    }  # For st-pages and jsonschema.


@pytest.mark.parametrize("extra", extras.MODULES)
def test_the_hint_looks_for_all_that_its_extra_brings_and_for_nothing_else(extra):
    sought = [PROVIDERS.get(module, {module}) for module in extras.MODULES[extra] if "." not in module]
    assert all(providers & (brought_by(EXTRAS[extra]) | names(EXTRAS[extra])) for providers in sought)
    assert (names(EXTRAS[extra]) - brought_by(CORE)).difference(*sought) == set()


def test_the_core_imports_and_runs_with_only_its_own_dependencies(project):
    core = brought_by(CORE) | {"holodeck-ai"}
    absent = [module for module, providers in PROVIDERS.items() if not providers & core]
    assert {"streamlit", "plotly", "pandas", "PIL", "onnxruntime", "boto3"} <= set(absent)
    metrics = [{"metric": name, "threshold": 0.9} for name in ("bleu", "rouge", "meteor")]
    project.agent({"input": "SAY at noon", "ground_truth": "at noon"}, metrics=metrics)
    script = f"""
import importlib, pkgutil, sys
sys.modules.update(dict.fromkeys({json.dumps(absent)}))
import holodeck
for module in pkgutil.walk_packages(holodeck.__path__, "holodeck."):
    if module.name not in {[*NEEDS_AN_EXTRA, "holodeck.__main__"]}:
        importlib.import_module(module.name)
holodeck.cli.main.main(["test", "-o", "report.html"])
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=project.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert list(project.outcomes().values()) == ["passed"]


def test_without_onnxruntime_only_embeddings_are_refused(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    extras.require_extra("local", "Local models")
    for brings_it, advice in ((True, r"holodeck-ai\[local\]"), (False, "under Python 3.14")):
        monkeypatch.setattr(extras, "_LOCAL_BRINGS_ONNX", brings_it)
        with pytest.raises(extras.MissingExtraError, match=advice):
            extras.require_extra("local", "Local embeddings")
