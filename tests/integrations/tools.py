"""Run the tools that oma is used through, and say what they should leave in a home."""

import os
import subprocess
import sys
from dataclasses import dataclass, field

from tests.support import OMA, REPOSITORY, Folder, Result

# The scripts import each other by their bare names.
sys.path.append(str(REPOSITORY / "scripts"))
import install_fleet_tools as fleet  # noqa: F401 (for the tests)

EXAMPLES = REPOSITORY / "examples"

# Ordinary text in which a shell, a glob or a template could see more.
ODD = """Ann's "lab" [2] $(echo x) `y`; a=b & *é\\"""

# The smallest dotfiles: one server, and a second for a machine with the odd tag.
SMALL_CONFIG = {
    "scope": "user",
    "targets": ["gemini"],
    "mcp": {"servers": {"db": {"command": "db-server"}}},
    "overlays": [
        {"when": {"tag": ODD}, "config": {"mcp": {"servers": {"lab": {"command": "lab"}}}}}
    ],
}
SETTINGS = ".gemini/settings.json"

_BOOKKEEPING = (".oma", ".cache", ".local", ".config/chezmoi")


@dataclass(frozen=True)
class Machine:
    facts: dict[str, str]
    tags: list[str] = field(default_factory=list)


# Each but the twin is one fact away from another, so a fact that gets lost shows.
MACHINES = {
    "desktop": Machine({"os": "linux"}),
    "mac": Machine({"os": "darwin"}),
    "office": Machine({"os": "linux"}, ["work"]),
    "build": Machine({"os": "linux"}, ["work", "server"]),
    "twin": Machine({"os": "linux"}, ["work", "server"]),
}


def run(*command, cwd=None, code=0, **variables):
    """Run a program with `variables` added to the environment, and check its exit code."""
    done = subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env=os.environ | {name: str(value) for name, value in variables.items()},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
    )
    result = Result(done.returncode, done.stdout, done.stderr)
    assert result.code == code, result.text
    return result


def new_folder(path):
    path.mkdir(parents=True)
    return Folder(path)


def agent_files(home):
    """The files in a home, apart from checkouts and the tools' own records."""
    return {
        name: content
        for name, content in home.snapshot().items()
        if content is not None and not name.startswith(_BOOKKEEPING)
    }


def check_fleet(homes, scratch):
    """Each of `MACHINES` has what `oma apply` alone gives it, and only the twins are alike."""
    found = {name: agent_files(home) for name, home in homes.items()}
    assert found.pop("twin") == found["build"], "equal facts gave different files"
    distinct = {frozenset(files.items()) for files in found.values()}
    assert len(distinct) == len(MACHINES) - 1, "different facts gave equal files"
    for name, files in found.items():
        expected = _applied_directly(MACHINES[name], new_folder(scratch / "direct" / name))
        assert files == expected, f"{name} differs from a direct apply"


def _applied_directly(machine, home):
    facts = [*machine.facts.items(), *(("tag", tag) for tag in machine.tags)]
    options = [f"--fact={key}={value}" for key, value in facts]
    run(*OMA, "apply", "-C", EXAMPLES / "dotfiles", *options, HOME=home.root)
    return agent_files(home)
