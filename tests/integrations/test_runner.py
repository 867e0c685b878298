"""A project's runner on the oldest Python that it names."""

import json
import subprocess

import pytest

from oma_schemas.hook_call import RUNNER
from tests.integrations.tools import fleet


@pytest.mark.parametrize(
    ("name", "words"), [("oma-guard", "a search that would show"), ("g", "failed: exit code 2")]
)
def test_the_runner_works_on_the_oldest_python(project, name, words):
    python = fleet.part("python") / "bin/python3"
    if not python.exists():
        pytest.skip("install micromamba, and run `python scripts/install_fleet_tools.py`")
    project.write("a/.env", "KEY")
    hooks = {"g": {"event": "pre_tool", "command": "python3 gone.py"}}
    project.apply(targets=["codex"], permissions={"deny": [{"read": ".en?"}]}, hooks=hooks)
    payload = {"tool_name": "Bash", "tool_input": {"command": "grep -r KEY `pwd` a*"}}

    for _cold_and_cached in range(2):
        command = [python, "-IS", RUNNER, "--from", ".codex/hooks.json", name]
        stdin = json.dumps(payload).encode()
        assert words in subprocess.check_output(command, input=stdin, cwd=project.root).decode()
