"""Grok Build, from its documentation. It reads most of Claude Code's files as well as its own."""

import re
from collections.abc import Iterator

from oma_schemas.files import Folder, NativeFile
from oma_schemas.resources import MANUAL_KEY, Native, Permission, Process, Prompt, Scope, Server
from oma_targets.borrowed import CLAUDE_COMMANDS, CLAUDE_MD, CLAUDE_SKILLS
from oma_targets.entries import allow_gaps, command, headers, present, url, whole_seconds
from oma_targets.hooks import GroupedHooks
from oma_targets.pages import markdown, unread
from oma_targets.patterns import guarded_glob, literal_words
from oma_targets.prompts import ToolNames, command_gaps
from oma_targets.target import (
    AGENTS_SKILLS,
    COMMANDS_AND_FILES,
    SHELL_STYLE,
    Approval,
    Entry,
    Gap,
    InstructionFile,
    Pages,
    ServerTable,
    Setting,
    Syntax,
    Target,
    Unsupported,
    require_user_scope,
)

FOLDER = Folder("~/.grok", moved_by="GROK_HOME")
# Only `${NAME}` is documented, but a bare `$NAME` is not known to be safe.
SYNTAX = Syntax(SHELL_STYLE, expands=re.compile(r"\$[A-Za-z_{$]"))

CONFIG = NativeFile(
    "toml", project=(".grok/config.toml",), user=("config.toml",), under=FOLDER, schema="grok"
)
SKILLS, SUBAGENTS, COMMANDS = (
    NativeFile("text", project=(f".grok/{name}",), user=(name,), under=FOLDER)
    for name in ("skills", "agents", "commands")
)
# It knows these names of Claude Code's. One name that it did not know would lift the whole limit.
TOOLS = ToolNames(
    {
        **{name: (name,) for name in ("Bash", "Read", "Grep", "Glob", "WebSearch")},
        **dict.fromkeys(("Edit", "Write"), ("Edit", "Write")),
        "WebFetch": ("web_fetch",),
    }
)


def server_entry(server: Server) -> Entry:
    link, seconds = server.connection, whole_seconds(server)
    if isinstance(link, Process):
        entry = command(link, SYNTAX, has_cwd=False).fields
    else:
        kind = "sse" if link.transport == "sse" else None
        entry = present(type=kind, url=url(link, SYNTAX), headers=headers(link, SYNTAX))
    return entry | present(startup_timeout_sec=seconds, tool_timeout_sec=seconds)


def deny_rules(server: Server, _settings: Native) -> Iterator[Setting]:
    # Its table `disabled_mcp_tools` counts only in the user's file.
    for tool in server.deny:
        yield Setting("item", ("permission", "deny"), f"MCPTool({server.name}__{tool})")


def subagent(prompt: Prompt) -> str:
    front = {"name": prompt.name, "description": prompt.description, "tools": TOOLS.some_of(prompt)}
    return markdown({**front, **prompt.native.get("grok", {})}, prompt.body)


def subagent_gaps(prompt: Prompt) -> Iterator[Gap]:
    yield from (*unread(prompt), *TOOLS.gaps(prompt))
    if prompt.tools is not None or prompt.denied:
        yield Gap((), "it lets a subagent call MCP tools whatever its `tools` say")


def slash_command(prompt: Prompt) -> str:
    front = {"description": prompt.description, "argument-hint": prompt.others.get("argument-hint")}
    front[MANUAL_KEY] = prompt.is_manual or None
    return markdown({**front, **prompt.native.get("grok", {})}, prompt.body)


def permission_rules(permission: Permission, _scope: Scope) -> Iterator[Setting]:
    match permission.tool:
        case "shell":
            words = literal_words(permission)
            # Plain text is a prefix, so `ls` would cover `lsof`. The glob `l[s]` is exact.
            exact = re.sub(r"\w(?=\W*$)", r"[\g<0>]", words)
            texts = [f"Bash({words} *)", *[f"Bash({exact})"] * (exact != words)]
        case "mcp":
            server, name = permission.server_and_tool
            texts = [f"MCPTool({server}__{name or '*'})"]
        case tool:
            if permission.pattern.startswith("~"):
                raise Unsupported("it does not read `~` as the home folder")
            texts = [f"{tool.title()}({guarded_glob(permission)})"]
    for text in texts:
        yield Setting("item", ("permission", permission.verdict), text)


def no_telemetry(scope: Scope) -> Iterator[Setting]:
    require_user_scope(scope)
    yield Setting("key", ("features", "telemetry"), False)


GROK = Target(
    name="grok",
    title="Grok Build",
    signs=(".grok",),
    settings=CONFIG,
    servers=ServerTable(
        file=CONFIG,
        at=("mcp_servers",),
        syntax=SYNTAX,
        entry=server_entry,
        renames={
            "type": "transport",
            **dict.fromkeys(("startup_timeout_sec", "tool_timeout_sec"), "timeout"),
        },
        settings=deny_rules,
        gaps=allow_gaps,
        overhears=("claude", "cursor"),
    ),
    # It has a folder of rules too, but loads them all whatever their paths.
    instructions=InstructionFile(
        NativeFile("markdown", project=("AGENTS.md",), user=("AGENTS.md",), under=FOLDER),
        also_reads=(CLAUDE_MD,),
    ),
    hooks=GroupedHooks(
        agent="grok",
        file=NativeFile(
            "json",
            project=(".grok/hooks/oma.json",),
            user=("hooks/oma.json",),
            under=FOLDER,
            tolerates=(),
        ),
    ),
    skills=(AGENTS_SKILLS, SKILLS, CLAUDE_SKILLS),
    subagents=Pages(SUBAGENTS, subagent, gaps=subagent_gaps),
    commands=Pages(COMMANDS, slash_command, gaps=command_gaps, also_reads=(CLAUDE_COMMANDS,)),
    permissions=permission_rules,
    plain_rules=COMMANDS_AND_FILES,
    no_telemetry=no_telemetry,
    approvals=(
        Approval(
            ("servers", "hooks", "instructions", "skills"),
            "you trust this folder, as with `/hooks-trust`",
            only_first=True,
        ),
    ),
    sets=frozenset(("permission", key) for key in ("allow", "ask", "deny", "rules")),
)
