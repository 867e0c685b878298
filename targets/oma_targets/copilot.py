"""GitHub Copilot CLI."""

import re

from oma_schemas.files import Folder, NativeFile
from oma_schemas.resources import Instruction, Process, Prompt, Server
from oma_targets.entries import command, headers, milliseconds, present, underscored, url
from oma_targets.hooks import SUCCEED, FlatHooks
from oma_targets.pages import markdown, unread
from oma_targets.prompts import ToolNames, as_skill, command_gaps
from oma_targets.target import (
    AGENTS_MD,
    AGENTS_SKILLS,
    BASICS,
    SHELL_STYLE,
    Approval,
    Entry,
    InstructionFile,
    Pages,
    Proof,
    ServerTable,
    Syntax,
    Target,
)

FOLDER = Folder("~/.copilot", moved_by="COPILOT_HOME")
SYNTAX = Syntax(
    SHELL_STYLE, expands=re.compile(r"\$[A-Za-z_{]"), also_reads=(r"\$([A-Za-z_][A-Za-z0-9_]*)",)
)

SETTINGS = NativeFile(
    "json", project=(".github/copilot/settings.json",), user=("settings.json",), under=FOLDER
)
SERVERS = NativeFile(
    "json",
    project=(".github/mcp.json",),
    user=("mcp-config.json",),
    under=FOLDER,
    schema="copilot-mcp",
)
INSTRUCTIONS = NativeFile(
    "markdown",
    project=(".github/copilot-instructions.md",),
    user=("copilot-instructions.md",),
    under=FOLDER,
)
SKILLS, RULES, SUBAGENTS = (
    NativeFile("text", project=(f".github/{name}",), user=(name,), under=FOLDER)
    for name in ("skills", "instructions", "agents")
)
# It reads these in a project, but not under the home folder.
CLAUDE_SKILLS, CLAUDE_RULES, CLAUDE_COMMANDS = (
    NativeFile("text", project=(f".claude/{name}",)) for name in ("skills", "rules", "commands")
)
HOOKS = FlatHooks(
    agent="copilot",
    file=NativeFile(
        "json",
        project=(".github/hooks/oma.json",),
        user=("hooks/oma.json",),
        under=FOLDER,
        tolerates=(),
    ),
    keys={"version": 1},
    timeout="timeoutSec",
    # Any failure before a tool is a block to Copilot.
    go_on={"pre_tool": SUCCEED},
    off_switch=(("disableAllHooks",), True),
    only_at_git_root=True,
)
# These names mean the same to VS Code, which reads the same files.
TOOLS = ToolNames(
    {
        "Bash": ("execute",),
        "Read": ("read",),
        **dict.fromkeys(("Edit", "Write"), ("edit",)),
        **dict.fromkeys(("Grep", "Glob"), ("search",)),
        **dict.fromkeys(("WebFetch", "WebSearch"), ("web",)),
    },
    mcp=("{}/{}", "{}/*"),
)


def server_entry(server: Server) -> Entry:
    link = server.connection
    if isinstance(link, Process):
        # It has `cwd`, but Claude Code, which may share this entry, does not.
        entry = command(link, SYNTAX, has_cwd=False).fields
    else:
        entry = present(type=link.transport, url=url(link, SYNTAX), headers=headers(link, SYNTAX))
    entry |= present(timeout=milliseconds(server))
    if server.allow is not None:
        entry["tools"] = list(server.allow)
    return entry | present(excludeTools=list(server.deny))


def rule(instruction: Instruction) -> str:
    return markdown({"applyTo": ",".join(instruction.paths)}, instruction.text)


def subagent(prompt: Prompt) -> str:
    front = {"name": prompt.name, "description": prompt.description, "tools": TOOLS.of(prompt)}
    return markdown({**front, **prompt.native.get("copilot", {})}, prompt.body)


COPILOT = Target(
    name="copilot",
    title="Copilot CLI",
    signs=(".github/copilot", ".github/mcp.json", ".github/copilot-instructions.md"),
    settings=SETTINGS,
    servers=ServerTable(
        file=SERVERS,
        at=("mcpServers",),
        syntax=SYNTAX,
        entry=server_entry,
        renames={"type": "transport", "excludeTools": "tools"},
        tool_prefix=underscored,
        needs_cmd=True,  # for Claude Code's sake
        overhears=("claude",),
        yields_to="claude",
    ),
    instructions=InstructionFile(
        INSTRUCTIONS,
        # Of files that are equal it sends one.
        also_reads=(
            AGENTS_MD,
            NativeFile("markdown", project=("CLAUDE.md",)),
            NativeFile("markdown", project=("GEMINI.md",)),
        ),
    ),
    rules=Pages(
        RULES,
        rule,
        ".instructions.md",
        also_reads=(CLAUDE_RULES,),
        from_git_root=True,
        skips="excludeAgent: coding-agent",
    ),
    hooks=HOOKS,
    skills=(AGENTS_SKILLS, CLAUDE_SKILLS, SKILLS),
    # It reads .claude/agents too, but its own file of the same name takes that one's place.
    subagents=Pages(
        SUBAGENTS, subagent, ".agent.md", lambda each: (*unread(each), *TOOLS.gaps(each))
    ),
    # It makes a skill of each of Claude Code's commands, so a skill is its own idea of one.
    commands=Pages(
        SKILLS,
        lambda each: as_skill(each, "copilot", "/"),
        "/SKILL.md",
        command_gaps,
        also_reads=(CLAUDE_COMMANDS,),
    ),
    approvals=(
        Approval(
            ("servers", "hooks"), "you trust this folder when it next starts here", only_first=True
        ),
    ),
    sets=frozenset({("allowedUrls",), ("deniedUrls",)}),
    proof=Proof("1.0.102", (*BASICS, "rules", "subagents", "permissions")),
)
