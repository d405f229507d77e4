import subprocess
import sys

import pytest

AGENT = """
name: echo
target: {python: "app.py:answer"}
evaluations: {metrics: [{metric: equality}]}
test_cases: [{input: hi, ground_truth: hi}]
"""


@pytest.mark.parametrize("argument", ["--help", "test"])
def test_tiles_are_not_imported_without_a_dashboard(tmp_path, argument):
    (tmp_path / "agent.yaml").write_text(AGENT, encoding="utf-8")
    (tmp_path / "app.py").write_text("def answer(question): return question", encoding="utf-8")
    command = [sys.executable, "-X", "importtime", "-c", "from holodeck.cli.main import main; main()", argument]
    imports = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    assert "holodeck.cli" in imports
    assert "holodeck.tiles" not in imports
