"""Qwen Code, which descends from Gemini CLI and shares most of its server entry."""

from collections.abc import Iterator
from dataclasses import replace

from oma_schemas.files import Folder, NativeFile
from oma_schemas.resources import MANUAL_KEY, Export, Permission, Process, Prompt, Scope, Server
from oma_schemas.template import Template
from oma_targets import claude
from oma_targets.entries import command, headers, present, url
from oma_targets.gemini import (
    IN_SUBAGENTS,
    NO_STATISTICS,
    RENAMES,
    SYNTAX,
    command_text,
    limits,
    slash_command_gaps,
)
from oma_targets.hooks import GroupedHooks
from oma_targets.pages import markdown, unread
from oma_targets.prompts import ToolNames
from oma_targets.target import (
    AGENTS_MD,
    AGENTS_SKILLS,
    BASICS,
    COMMANDS_AND_FILES,
    Approval,
    Entry,
    Gap,
    InstructionFile,
    Pages,
    Proof,
    ServerTable,
    Setting,
    Target,
    Unsupported,
)

FOLDER = Folder("~/.qwen", moved_by="QWEN_HOME")
SETTINGS = NativeFile(
    "json",
    project=(".qwen/settings.json",),
    user=("settings.json",),
    under=FOLDER,
    schema="qwen",
    tolerates=("comments", "a byte order mark"),
)
SKILLS, RULES, SUBAGENTS, COMMANDS = (
    NativeFile("text", project=(f".qwen/{name}",), user=(name,), under=FOLDER)
    for name in ("skills", "rules", "agents", "commands")
)
TOOLS = ToolNames(
    {
        "Bash": ("run_shell_command",),
        "Read": ("read_file",),
        "Edit": ("edit",),
        "Write": ("write_file",),
        "NotebookEdit": ("notebook_edit",),
        "Grep": ("grep_search",),
        "Glob": ("glob",),
        "WebFetch": ("web_fetch",),
        "WebSearch": ("web_search",),
        "TodoWrite": ("todo_write",),
        "Skill": ("skill",),
    },
    mcp=("mcp__{}__{}", "mcp__{}"),
)


def server_entry(server: Server) -> Entry:
    link = server.connection
    if isinstance(link, Process):
        entry = command(link, SYNTAX, has_cwd=True).fields
    else:
        # The key chooses the transport: `url` always means SSE.
        address = {"url" if link.transport == "sse" else "httpUrl": url(link, SYNTAX)}
        entry = address | present(headers=headers(link, SYNTAX))
    return entry | limits(server)


def subagent(prompt: Prompt) -> str:
    # It takes an empty list for every tool, but skips a name that it does not know.
    tools = None if (kept := TOOLS.of(prompt)) is None else kept or ["none"]
    front = {"name": prompt.name, "description": prompt.description, "tools": tools}
    return markdown({**front, **prompt.native.get("qwen", {})}, IN_SUBAGENTS.defused(prompt.body))


def subagent_gaps(prompt: Prompt) -> Iterator[Gap]:
    yield from (*unread(prompt), *TOOLS.gaps(prompt), *IN_SUBAGENTS.gaps(prompt))


def slash_command(prompt: Prompt) -> str:
    front = {"description": prompt.description, MANUAL_KEY: prompt.is_manual or None}
    front |= prompt.native.get("qwen", {})
    return markdown(front, command_text(prompt))


def permission_rules(permission: Permission, scope: Scope) -> Iterator[Setting]:
    """It reads Claude Code's rules, but finds a bare file name only at the project's root."""
    if not SYNTAX.carries(Template.of(permission.pattern)):
        raise Unsupported("it would expand this text as a variable")
    if permission.tool == "shell":
        # `Bash` means the same, but with that name `qwen -p` offers no shell for an allow rule.
        rule = f"run_shell_command({permission.pattern} *)"
        yield Setting("item", ("permissions", permission.verdict), rule)
    elif permission.tool == "mcp":
        yield from claude.permission_rules(permission, scope)
    else:
        yield from claude.permission_rules(replace(permission, pattern=permission.glob), scope)


def variable(export: Export, _scope: Scope) -> Iterator[Setting]:
    if not SYNTAX.carries(export.value):
        raise Unsupported("it would expand this literal text as a variable")
    yield Setting("key", ("env", export.name), SYNTAX.spell(export.value))


QWEN = Target(
    name="qwen",
    title="Qwen Code",
    signs=(".qwen", "QWEN.md"),
    settings=SETTINGS,
    settings_syntax=SYNTAX,
    servers=ServerTable(
        file=SETTINGS,
        at=("mcpServers",),
        syntax=SYNTAX,
        entry=server_entry,
        renames=RENAMES,
        overhears=("claude",),
    ),
    instructions=InstructionFile(
        NativeFile("markdown", project=("QWEN.md",), user=("QWEN.md",), under=FOLDER),
        also_reads=(AGENTS_MD,),
        renamed_by=("context", "fileName"),
    ),
    rules=Pages(RULES, claude.rule),
    hooks=GroupedHooks(
        agent="qwen",
        file=SETTINGS,
        milliseconds_from=1000,
        off_switch=(("disableAllHooks",), True),
        caveats={"session_end": "it does not fire this after `qwen -p`"},
    ),
    skills=(AGENTS_SKILLS, SKILLS),
    subagents=Pages(SUBAGENTS, subagent, gaps=subagent_gaps),
    commands=Pages(COMMANDS, slash_command, gaps=slash_command_gaps),
    permissions=permission_rules,
    plain_rules=COMMANDS_AND_FILES,
    env=variable,
    no_telemetry=lambda _: [NO_STATISTICS],
    approvals=(Approval(("servers",), "you approve them with `qwen mcp approve`"),),
    sets=frozenset(("permissions", verdict) for verdict in ("allow", "ask", "deny")),
    proof=Proof("0.24.4", (*BASICS, "rules", "subagents", "permissions", "env")),
)
