"""Kiro, IDE 1 and CLI 3, from its documentation."""

import re
from collections.abc import Iterator
from typing import Any

from oma_schemas.files import Folder, NativeFile
from oma_schemas.resources import Instruction, Permission, Process, Prompt, Scope, Server
from oma_targets.entries import command, deny_only_gaps, headers, present, url
from oma_targets.hooks import FlatHooks
from oma_targets.pages import markdown, unread
from oma_targets.patterns import guarded_glob, literal_words
from oma_targets.prompts import ToolNames, command_gaps, with_arguments_explained
from oma_targets.target import (
    COMMANDS_AND_FILES,
    SHELL_STYLE,
    VERBATIM,
    Approval,
    Entry,
    Gap,
    InstructionFile,
    ManualSkills,
    Pages,
    ServerTable,
    Setting,
    Syntax,
    Target,
)

FOLDER = Folder("~/.kiro", moved_by="KIRO_HOME")
# It has references only in `env` and `headers`.
SYNTAX = Syntax(SHELL_STYLE, expands=re.compile(r"\$\{"))

# A project's rules are kept outside the project, so that a clone cannot grant itself any.
PERMISSIONS = NativeFile("yaml", user=("settings/permissions.yaml",), under=FOLDER)
SKILLS, STEERING, SUBAGENTS, PROMPTS = (
    NativeFile("text", project=(f".kiro/{name}",), user=(name,), under=FOLDER)
    for name in ("skills", "steering", "agents", "prompts")
)
TOOLS = ToolNames(
    {
        "Bash": ("shell",),
        **dict.fromkeys(("Read", "Grep", "Glob"), ("read",)),
        **dict.fromkeys(("Edit", "Write"), ("write",)),
        **dict.fromkeys(("WebFetch", "WebSearch"), ("web",)),
    },
    mcp=("@{}/{}", "@{}"),
)


def server_entry(server: Server) -> Entry:
    link = server.connection
    if isinstance(link, Process):
        entry = command(link, SYNTAX, has_cwd=False, plain_words=True).fields
    else:
        entry = present(url=url(link, VERBATIM), headers=headers(link, SYNTAX))
    return entry | present(disabledTools=list(server.deny))


def rule(instruction: Instruction) -> str:
    paths = instruction.paths
    front = {"inclusion": "fileMatch", "fileMatchPattern": paths if paths[1:] else paths[0]}
    return markdown(front, instruction.text)


def subagent(prompt: Prompt) -> str:
    tools = ["*"] if (kept := TOOLS.of(prompt)) is None else kept
    front: dict[str, Any] = {"name": prompt.name, "description": prompt.description, "tools": tools}
    if any(tool.startswith(("*", "@")) for tool in tools):
        front["includeMcpJson"] = True
    return markdown({**front, **prompt.native.get("kiro", {})}, prompt.body)


def saved_prompt(prompt: Prompt) -> str:
    return markdown(prompt.native.get("kiro", {}), with_arguments_explained(prompt, "@"))


def permission_rules(permission: Permission, _scope: Scope) -> Iterator[Setting]:
    match permission.tool:
        case "shell":
            words = literal_words(permission)
            capability, globs = "shell", [words, f"{words} *"]
        case "mcp":
            server, name = permission.server_and_tool
            capability, globs = "mcp", [f"{server}/{name or '*'}"]
        case tool:
            capability = "fs_read" if tool == "read" else "fs_write"
            globs = [guarded_glob(permission)]
    value = {"capability": capability, "match": globs, "effect": permission.verdict}
    yield Setting("item", ("rules",), value, PERMISSIONS)


def no_telemetry(_scope: Scope) -> Iterator[Setting | Gap]:
    yield Setting("key", ("telemetry.enabled",), False)
    yield Gap((), "only its CLI reads this file", "switch it off in the editor too")


KIRO = Target(
    name="kiro",
    title="Kiro",
    signs=(".kiro",),
    settings=NativeFile("json", user=("settings/cli.json",), under=FOLDER),
    servers=ServerTable(
        file=NativeFile(
            "json",
            project=(".kiro/settings/mcp.json",),
            user=("settings/mcp.json",),
            under=FOLDER,
            schema="kiro-mcp",
        ),
        at=("mcpServers",),
        syntax=SYNTAX,
        entry=server_entry,
        renames={"disabledTools": "tools"},
        gaps=deny_only_gaps,
    ),
    instructions=InstructionFile(
        NativeFile("markdown", project=("AGENTS.md",), user=("steering/AGENTS.md",), under=FOLDER)
    ),
    rules=Pages(STEERING, rule),
    hooks=FlatHooks(
        agent="kiro",
        file=NativeFile(
            "json", project=(".kiro/hooks/oma.json",), user=("hooks/oma.json",), under=FOLDER
        ),
        keys={"version": "v1"},
        name_field="name",
        event_field="trigger",
        command=("action", "command"),
        caveats={"prompt": "its editor can be blocked here, but its CLI sends the prompt anyway"},
    ),
    skills=(SKILLS,),
    subagents=Pages(SUBAGENTS, subagent, gaps=lambda each: (*unread(each), *TOOLS.gaps(each))),
    commands=Pages(PROMPTS, saved_prompt, gaps=command_gaps),
    manual_skills=ManualSkills(),
    permissions=permission_rules,
    plain_rules=COMMANDS_AND_FILES,
    no_telemetry=no_telemetry,
    more_files=(PERMISSIONS,),
    approvals=(
        Approval(
            ("servers",),
            "any variables that they name are in its setting `Mcp Approved Env Vars`",
            scopes=("project", "user"),
        ),
    ),
)
