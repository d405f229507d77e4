import pytest
import yaml


@pytest.mark.parametrize("flags", [("--example", "rag"), ("--provider", "local")])
def test_no_case_of_an_example_passes_on_stray_digits(project, flags):
    project.run("init", *flags)
    agent = yaml.safe_load((project.folder / "agent.yaml").read_bytes())
    checks = {"evaluations": {"metrics": agent["evaluations"]["metrics"][:1]}, "target": {"python": "app.py:answer"}}
    project.write("app.py", "def answer(_): return 'It was 1979, 2230 or 1307.'")
    kept = {key: value for key, value in agent.items() if key == "name" or key.startswith("test_cases")}
    project.write("agent.yaml", yaml.safe_dump(kept | checks))
    project.run("test")
    assert set(project.outcomes().values()) == {"failed"}
