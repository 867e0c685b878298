"""Windsurf, which is now Devin Desktop, from its documentation.

These are the files of its present agent, Devin Local, which Devin CLI reads too. The earlier agent,
Cascade, had other files for servers and hooks.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from oma_schemas.files import WINDOWS_DATA, Folder, NativeFile
from oma_schemas.resources import Instruction, Permission, Process, Prompt, Scope, Server
from oma_targets import cursor
from oma_targets.borrowed import CLAUDE_MD, CLAUDE_SKILLS
from oma_targets.entries import command, deny_only_gaps, headers, present, url
from oma_targets.hooks import GroupedHooks
from oma_targets.pages import markdown, unread
from oma_targets.patterns import comma_joined, guarded_glob
from oma_targets.prompts import ToolNames, command_gaps, with_arguments_explained
from oma_targets.target import (
    AGENTS_SKILLS,
    COMMANDS_AND_FILES,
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

FOLDER = Folder("~/.config", moved_by="XDG_CONFIG_HOME", elsewhere=(("windows", WINDOWS_DATA),))
SYNTAX = Syntax(
    "${{env:{}}}".format,
    expands=re.compile(r"\$\{"),
    also_reads=(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}",),
)

SETTINGS = NativeFile(
    "json", project=(".devin/config.json",), user=("devin/config.json",), under=FOLDER
)
RULES = NativeFile("text", project=(".devin/rules",), user=(".devin/rules",))
SKILLS, SUBAGENTS = (
    NativeFile("text", project=(f".devin/{name}",), user=(f"devin/{name}",), under=FOLDER)
    for name in ("skills", "agents")
)
TOOLS = ToolNames(
    {
        "Bash": ("exec",),
        **{name: (name.lower(),) for name in ("Read", "Edit", "Write", "Grep", "Glob")},
    },
    mcp=("mcp__{}__{}", "mcp__{}__*"),
)


def server_entry(server: Server) -> Entry:
    link = server.connection
    if isinstance(link, Process):
        entry = command(link, SYNTAX, has_cwd=False).fields
    else:
        entry = {"transport": link.transport, "url": url(link, SYNTAX)}
        entry |= present(headers=headers(link, SYNTAX))
    return entry | present(disabledTools=list(server.deny))


def rule(instruction: Instruction) -> str:
    return markdown({"trigger": "glob", "globs": comma_joined(instruction)}, instruction.text)


def subagent(prompt: Prompt) -> str:
    tools = TOOLS.some_of(prompt)
    front = {"name": prompt.name, "description": prompt.description, "allowed-tools": tools}
    return markdown({**front, **prompt.native.get("windsurf", {})}, prompt.body)


def slash_command(prompt: Prompt) -> str:
    """A skill that only the user calls."""
    front = {"name": prompt.name, "description": prompt.description, "triggers": ["user"]}
    body = with_arguments_explained(prompt, "/")
    return markdown({**front, **prompt.native.get("windsurf", {})}, body)


def permission_rules(permission: Permission, scope: Scope) -> Iterator[Setting | Gap]:
    match permission.tool:
        case "shell":
            text = f"Exec({permission.pattern})"
        case "mcp":
            server, name = permission.server_and_tool
            text = f"mcp__{server}__{name or '*'}"
        case tool:
            text = f"{'Read' if tool == 'read' else 'Write'}({guarded_glob(permission)})"
    yield Setting("item", ("permissions", permission.verdict), text)
    if permission.verdict == "ask" and permission.tool in ("shell", "mcp"):
        yield Gap((), "a rule that allows the same, or part of it, wins", "keep no such rule")
    if permission.guards and scope == "project":
        yield Gap((), "what the user's own settings allow stays allowed", "set it at user scope")


WINDSURF = Target(
    name="windsurf",
    title="Windsurf",
    signs=(".devin", ".windsurf", ".windsurfrules"),
    settings=SETTINGS,
    servers=ServerTable(
        file=NativeFile(
            "json",
            project=(".devin/mcp_config.json",),
            user=("devin/mcp_config.json",),
            under=FOLDER,
            schema="windsurf-mcp",
        ),
        at=("mcpServers",),
        syntax=SYNTAX,
        entry=server_entry,
        identity=frozenset({"command", "args", "url", "serverUrl"}),
        renames={"serverUrl": "url", "disabledTools": "tools"},
        gaps=deny_only_gaps,
        overhears=("claude", "cursor", "opencode"),
    ),
    instructions=InstructionFile(
        NativeFile("markdown", project=("AGENTS.md",), user=("devin/AGENTS.md",), under=FOLDER),
        also_reads=(replace(CLAUDE_MD, project=("CLAUDE.md",)),),
    ),
    rules=Pages(RULES, rule, also_reads=(cursor.RULES,)),
    hooks=GroupedHooks(agent="windsurf", file=SETTINGS),
    skills=(AGENTS_SKILLS, SKILLS, CLAUDE_SKILLS),
    subagents=Pages(SUBAGENTS, subagent, gaps=lambda each: (*unread(each), *TOOLS.gaps(each))),
    commands=Pages(SKILLS, slash_command, "/SKILL.md", command_gaps),
    manual_skills=ManualSkills(),
    permissions=permission_rules,
    plain_rules=COMMANDS_AND_FILES,
    approvals=(Approval(("servers", "hooks"), "you trust this folder", only_first=True),),
    sets=frozenset(("permissions", verdict) for verdict in ("allow", "ask", "deny")),
)
