"""Google Antigravity, editor and CLI, from its documentation.

Its project folders are oma's source folders under `.agents`, so it reads those sources itself.
It has no commands: skills have taken the place of its workflows.
"""

import re
from collections.abc import Iterator

from oma_schemas.diagnostics import listed
from oma_schemas.files import Folder, NativeFile
from oma_schemas.resources import Instruction, Permission, Process, Prompt, Scope, Server
from oma_targets.borrowed import GEMINI_MD
from oma_targets.entries import command, deny_only_gaps, headers, present, url
from oma_targets.hooks import GroupedHooks
from oma_targets.pages import markdown, unread
from oma_targets.patterns import comma_joined, literal_words
from oma_targets.prompts import ToolNames
from oma_targets.target import (
    COMMANDS_AND_FILES,
    VERBATIM,
    Entry,
    Gap,
    InstructionFile,
    ManualSkills,
    Pages,
    ServerTable,
    Setting,
    Target,
    Unsupported,
)

FOLDER = Folder("~/.gemini/config")
SKILLS, RULES, SUBAGENTS = (
    NativeFile("text", project=(f".agents/{name}",), user=(name,), under=FOLDER)
    for name in ("skills", "rules", "agents")
)
TOOLS = ToolNames(
    {
        "Bash": ("run_command",),
        "Read": ("view_file",),
        "Write": ("write_to_file",),
        "Edit": ("replace_file_content", "multi_replace_file_content"),
        "Grep": ("grep_search",),
        "Glob": ("find_by_name", "list_dir"),
        "WebFetch": ("read_url_content",),
        "WebSearch": ("search_web",),
    }
)
RULE_BYTES = 24_000
ONLY_THE_CLI = Gap((), "only its CLI is known to read this file", "set it in the editor too")


def server_entry(server: Server) -> Entry:
    link = server.connection
    if isinstance(link, Process):
        entry = command(link, VERBATIM, has_cwd=True).fields
    else:
        entry = present(serverUrl=url(link, VERBATIM), headers=headers(link, VERBATIM))
    return entry | present(disabledTools=list(server.deny))


def rule(instruction: Instruction) -> str:
    return markdown({"trigger": "glob", "globs": comma_joined(instruction)}, instruction.text)


def rule_gaps(instruction: Instruction) -> Iterator[Gap]:
    if len(rule(instruction).encode()) > RULE_BYTES:
        yield Gap((), f"it reads only the first {RULE_BYTES:,} bytes of a rule", "split the rule")


def rule_source_gaps(instruction: Instruction) -> Iterator[Gap]:
    """It discards a rule without a `trigger`, and knows only `globs` for the paths."""
    front = instruction.front
    if instruction.paths and (front.get("trigger") != "glob" or "globs" not in front):
        reason = "it reads the source itself, which does not say when to load it"
        yield Gap((), reason, "give the source `trigger: glob` and `globs`")
    elif not instruction.paths and front.get("trigger") != "always_on":
        yield Gap((), "it does not always load the source")


def subagent(prompt: Prompt) -> str:
    front = {"name": prompt.name, "description": prompt.description, "tools": TOOLS.some_of(prompt)}
    return markdown({**front, **prompt.native.get("antigravity", {})}, prompt.body)


def subagent_source_gaps(prompt: Prompt) -> Iterator[Gap]:
    fix = "move the source out of .agents/agents and declare it, so that oma can translate it"
    if foreign := [tool for tool in prompt.tools or () if tool[0].isupper()]:
        reason = f"it reads the source itself, and may hang on the tool names {listed(foreign)}"
        yield Gap((), reason, fix)
    if prompt.native.get("antigravity"):
        yield Gap(("native",), "it reads the source itself", fix)


def permission_rules(permission: Permission, _scope: Scope) -> Iterator[Setting | Gap]:
    match permission.tool:
        case "shell":
            # Some versions read each word as a regex, and others as text.
            text = f"command({literal_words(permission, '[]{}+^$')})"
            if text.startswith("command(regex:"):
                raise Unsupported("it would take this for a regex")
        case "mcp":
            server, name = permission.server_and_tool
            text = f"mcp({server}/{name or '*'})"
        case tool:
            path = permission.pattern.removesuffix("/**")
            if not path or re.search(r"[*?\[{]|^~", path):
                raise Unsupported("it takes a file or a folder, without wildcards or `~`")
            text = f"{'read' if tool == 'read' else 'write'}_file({path})"
            if permission.guards and "/" not in permission.pattern:
                yield Gap((), "it guards that name only in the project's root")
    yield Setting("item", ("permissions", permission.verdict), text)
    if permission.guards:
        yield ONLY_THE_CLI


ANTIGRAVITY = Target(
    name="antigravity",
    title="Antigravity",
    # The rest of `.agents` belongs to no one agent.
    signs=(".agents/mcp_config.json", ".agent/rules", ".agent/workflows"),
    settings=NativeFile("json", user=(".gemini/antigravity-cli/settings.json",)),
    servers=ServerTable(
        file=NativeFile(
            "json",
            project=(".agents/mcp_config.json",),
            user=("mcp_config.json",),
            under=FOLDER,
            schema="antigravity-mcp",
        ),
        at=("mcpServers",),
        syntax=VERBATIM,
        entry=server_entry,
        identity=frozenset({"command", "args", "serverUrl"}),
        renames={"serverUrl": "url", "disabledTools": "tools"},
        gaps=deny_only_gaps,
    ),
    instructions=InstructionFile(
        NativeFile("markdown", project=("AGENTS.md",), user=("AGENTS.md",), under=FOLDER),
        also_reads=(GEMINI_MD,),
    ),
    rules=Pages(RULES, rule, gaps=rule_gaps, source_gaps=rule_source_gaps),
    hooks=GroupedHooks(
        agent="antigravity",
        file=NativeFile(
            "json", project=(".agents/hooks.json",), user=("hooks.json",), under=FOLDER
        ),
        at=("oma",),
        ungrouped=("prompt", "stop"),
        caveats={"prompt": "it fires this before every request to the model"},
    ),
    skills=(SKILLS,),
    # In a folder each, so that neither oma nor a person takes one for a source.
    subagents=Pages(
        SUBAGENTS,
        subagent,
        "/agent.md",
        lambda each: (*unread(each), *TOOLS.gaps(each)),
        source_gaps=subagent_source_gaps,
    ),
    manual_skills=ManualSkills(),
    permissions=permission_rules,
    plain_rules=COMMANDS_AND_FILES,
    no_telemetry=lambda _: [Setting("key", ("enableTelemetry",), False), ONLY_THE_CLI],
    sets=frozenset(("permissions", verdict) for verdict in ("allow", "ask", "deny")),
)
