"""Command Code, from the documentation that ships with version 1.64.0."""

import re
from collections.abc import Iterator

from oma_schemas.files import Folder, NativeFile
from oma_schemas.hooks import EVENTS
from oma_schemas.resources import Permission, Process, Prompt, Scope, Server
from oma_targets import claude, copilot
from oma_targets.entries import command, deny_only_gaps, headers, present, underscored, url
from oma_targets.hooks import GroupedHooks
from oma_targets.pages import markdown, unread
from oma_targets.prompts import Markup, ToolNames, command_gaps
from oma_targets.target import (
    AGENTS_SKILLS,
    COMMANDS_AND_FILES,
    VERBATIM,
    Entry,
    Gap,
    InstructionFile,
    Pages,
    ServerTable,
    Setting,
    Target,
    Unsupported,
)

FOLDER = Folder("~/.commandcode")
SETTINGS = NativeFile(
    "json", project=(".commandcode/settings.json",), user=("settings.json",), under=FOLDER
)
SKILLS, SUBAGENTS, COMMANDS = (
    NativeFile("text", project=(f".commandcode/{name}",), user=(name,), under=FOLDER)
    for name in ("skills", "agents", "commands")
)
TOOLS = ToolNames(
    {
        "Bash": ("shell_command",),
        "Read": ("read_file",),
        "Edit": ("edit_file",),
        "Write": ("write_file",),
        "Grep": ("grep",),
        "Glob": ("glob",),
        "WebFetch": ("web_fetch",),
        "WebSearch": ("web_search",),
    },
    mcp=("mcp__{}__{}", None),
)
RESERVED_NAMES = ("explore", "general", "plan", "review")
IN_COMMANDS = Markup(re.compile(r"\$@|\$\{(?:@|\d+|ARGUMENTS)(?::[^}]*)?\}"))


def server_entry(server: Server) -> Entry:
    """It has references only in `env` and `headers`, and takes `type` for its `transport`."""
    link = server.connection
    if isinstance(link, Process):
        # Claude Code and Copilot may share this entry, and Copilot expands the most.
        return command(link, copilot.SYNTAX, has_cwd=False, plain_words=True).fields
    if link.transport == "sse":
        raise Unsupported("it has no SSE transport", "transport")
    return present(type="http", url=url(link, VERBATIM), headers=headers(link, claude.SYNTAX))


def subagent(prompt: Prompt) -> str:
    if prompt.name.lower() in RESERVED_NAMES:
        raise Unsupported("it has its own subagent of that name", fix="rename it")
    # To leave the key out would mean no tools.
    tools = "*" if (kept := TOOLS.of(prompt)) is None else kept
    front = {"name": prompt.name, "description": prompt.description, "tools": tools}
    return markdown({**front, **prompt.native.get("commandcode", {})}, prompt.body)


def slash_command(prompt: Prompt) -> str:
    # The whole file is the prompt, front matter included.
    return markdown(prompt.native.get("commandcode", {}), IN_COMMANDS.defused(prompt.body))


def slash_command_gaps(prompt: Prompt) -> Iterator[Gap]:
    yield from (*command_gaps(prompt), *IN_COMMANDS.gaps(prompt))


def permission_rules(permission: Permission, scope: Scope) -> Iterator[Setting]:
    if permission.tool == "shell":
        yield Setting("item", ("permissions", permission.verdict), f"Shell({permission.pattern}:*)")
    else:
        yield from claude.permission_rules(permission, scope)


COMMANDCODE = Target(
    name="commandcode",
    title="Command Code",
    signs=(".commandcode",),
    settings=SETTINGS,
    servers=ServerTable(
        file=NativeFile(
            "json",
            project=(".mcp.json",),
            user=("mcp.json",),
            under=FOLDER,
            schema="commandcode-mcp",
            tolerates=(),
        ),
        at=("mcpServers",),
        syntax=claude.SYNTAX,
        entry=server_entry,
        renames={"type": "transport"},
        settings=claude.deny_rules,
        gaps=deny_only_gaps,
        tool_prefix=underscored,
        needs_cmd=True,  # for Claude Code's sake
        overhears=("claude",),
        yields_to="claude",
    ),
    instructions=InstructionFile(
        NativeFile(
            "markdown",
            project=("AGENTS.md", ".commandcode/AGENTS.md"),
            user=("AGENTS.md",),
            under=FOLDER,
        )
    ),
    hooks=GroupedHooks(
        agent="commandcode",
        file=SETTINGS,
        matchers={"shell": "shell|monitor", "edit": "write|edit", "read": "read", "mcp": "mcp__"},
        longest=dict.fromkeys(EVENTS, 600),
    ),
    skills=(AGENTS_SKILLS, SKILLS),
    subagents=Pages(SUBAGENTS, subagent, gaps=lambda each: (*unread(each), *TOOLS.gaps(each))),
    commands=Pages(COMMANDS, slash_command, gaps=slash_command_gaps),
    permissions=permission_rules,
    plain_rules=COMMANDS_AND_FILES,
    sets=frozenset(("permissions", verdict) for verdict in ("allow", "ask", "deny")),
)
