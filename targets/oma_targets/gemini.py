"""Gemini CLI."""

import re
from collections.abc import Iterator

from oma_schemas.files import NativeFile
from oma_schemas.hooks import EVENTS
from oma_schemas.resources import Permission, Process, Prompt, Scope, Server
from oma_targets.entries import command, headers, milliseconds, present, url
from oma_targets.gemini_values import (
    ENV_HOOK,
    ENV_POLICY,
    FOLDER,
    LAUNCHER,
    RELAY,
    policy_paths,
    variable,
)
from oma_targets.hooks import SUCCEED, GroupedHooks
from oma_targets.pages import markdown, unread
from oma_targets.prompts import Markup, ToolNames, command_gaps, toml
from oma_targets.target import (
    BASICS,
    COMMANDS_AND_FILES,
    SHELL_STYLE,
    Approval,
    Entry,
    Gap,
    InstructionFile,
    ManualSkills,
    Pages,
    Proof,
    ServerTable,
    Setting,
    Syntax,
    Target,
    Unsupported,
)

# It expands a bare `$NAME` too, and has no escape that works in every field.
SYNTAX = Syntax(
    SHELL_STYLE,
    hides_unnamed=True,
    expands=re.compile(r"\$[\w{$]|\\\$"),
    also_reads=(r"(?<!\\)\$([A-Za-z_][A-Za-z0-9_]*)",),
)
SETTINGS = NativeFile(
    "json",
    project=(".gemini/settings.json",),
    user=(".gemini/settings.json",),
    under=FOLDER,
    schema="gemini",
    tolerates=("comments",),
)
SKILLS, SUBAGENTS, COMMANDS, POLICY = (
    NativeFile("text", project=(f".gemini/{name}",), user=(f".gemini/{name}",), under=FOLDER)
    for name in ("skills", "agents", "commands", "policies/oma.toml")
)
SHARED_SKILLS = NativeFile(
    "text", project=(".agents/skills",), user=(".agents/skills",), under=FOLDER
)
# oma keeps no variables there, but a lock of release 0.1 may own a block in it.
DOTENV = NativeFile("gitignore", project=(".gemini/.env",), user=(".gemini/.env",), under=FOLDER)

TOOLS = ToolNames(
    {
        "Bash": ("run_shell_command",),
        "Read": ("read_file",),
        "Edit": ("replace",),
        "Write": ("write_file",),
        "Grep": ("grep_search",),
        "Glob": ("glob", "list_directory"),
        "WebFetch": ("web_fetch",),
        "WebSearch": ("google_web_search",),
        "TodoWrite": ("write_todos",),
        "Skill": ("activate_skill",),
    },
    mcp=("mcp_{}_{}", "mcp_{}_*"),
    every_mcp="mcp_*",
)
# In a command, it runs `!{...}` and reads the file `@{...}`.
IN_COMMANDS = Markup(re.compile(r"[!@]\{|\{\{args\}\}"))
# A subagent does not start if its prompt names an input that it was not given.
IN_SUBAGENTS = Markup(re.compile(r"\$\{\w+\}"))
# The highest priority wins, so that an `allow` here never beats a rule of the user's own.
DECISIONS = {"allow": ("allow", 0), "ask": ("ask_user", 998), "deny": ("deny", 999)}
# It drops a rule that has a quantifier both inside a group and after it.
WILDCARDS = {"**/": r"(?:|.*[/\\])", "**": ".*", "*": r"[^/\\]*", "?": ".", "/": r"[/\\]+"}
HIDDEN_SKILLS = ("skills", "disabled")
NO_STATISTICS = Setting("key", ("privacy", "usageStatisticsEnabled"), False)
RENAMES = {"httpUrl": "url", "type": "transport", "includeTools": "tools", "excludeTools": "tools"}


def server_entry(server: Server) -> Entry:
    link = server.connection
    if isinstance(link, Process):
        entry = command(link, SYNTAX, has_cwd=True).fields
    else:
        entry = present(type=link.transport, url=url(link, SYNTAX), headers=headers(link, SYNTAX))
    return entry | limits(server)


def limits(server: Server) -> Entry:
    entry = present(timeout=milliseconds(server))
    if server.allow is not None:
        entry["includeTools"] = list(server.allow)
    return entry | present(excludeTools=list(server.deny))


def subagent(prompt: Prompt) -> str:
    if not re.fullmatch(r"[a-z0-9_-]+", prompt.name):
        fix = "use small letters, digits and `-`"
        raise Unsupported("it refuses a subagent of that name", fix=fix)
    front = {"name": prompt.name, "description": prompt.description, "tools": TOOLS.of(prompt)}
    return markdown({**front, **prompt.native.get("gemini", {})}, IN_SUBAGENTS.defused(prompt.body))


def subagent_gaps(prompt: Prompt) -> Iterator[Gap]:
    yield from (*unread(prompt), *TOOLS.gaps(prompt), *IN_SUBAGENTS.gaps(prompt))


def command_text(prompt: Prompt) -> str:
    # The space keeps `!$ARGUMENTS` from becoming `!{`.
    text = re.sub(r"(?<=[!@])(?=\$ARGUMENTS)", " ", IN_COMMANDS.defused(prompt.body))
    return text.replace("$ARGUMENTS", "{{args}}")


def slash_command(prompt: Prompt) -> str:
    fields = {"description": prompt.description, "prompt": command_text(prompt)}
    return toml({**fields, **prompt.native.get("gemini", {})})


def slash_command_gaps(prompt: Prompt) -> Iterator[Gap]:
    yield from (*command_gaps(prompt), *IN_COMMANDS.gaps(prompt))


def policy_rule(permission: Permission, scope: Scope) -> Iterator[Setting]:
    rule: Entry
    if permission.tool == "shell":
        rule = {"toolName": "run_shell_command", "commandPrefix": permission.pattern}
    elif permission.tool == "mcp":
        server, tool = permission.server_and_tool
        rule = {"mcpName": server, "toolName": tool or "*"}
    else:
        tools = ["read_file"] if permission.tool == "read" else ["write_file", "replace"]
        rule = {"toolName": tools, "argsPattern": _path_pattern(permission)}
    rule["decision"], rule["priority"] = DECISIONS[permission.verdict]
    if permission.verdict != "deny" and permission.tool != "read":
        rule["modes"] = ["default", "autoEdit", "yolo"]  # plan mode is to stay read-only
    yield Setting("line", (), f"\n[[rule]]\n{toml(rule)}".rstrip(), POLICY)
    yield from policy_paths(POLICY, scope)


def _path_pattern(permission: Permission) -> str:
    """A regular expression over the JSON of a tool's arguments."""
    if permission.verdict == "allow":
        raise Unsupported("its rules cannot tell where a path leads")
    if re.search(r'[\[{"]', permission.pattern):
        raise Unsupported("its patterns have only `*` and `?`", fix="write several plain rules")
    glob = re.sub(
        r"\*\*/?|[*?/.^$|+()\]}]",
        lambda found: WILDCARDS.get(found[0], f"\\{found[0]}"),
        permission.glob_anywhere,
    )
    return f'\\x00"file_path":"{glob}"'


GEMINI = Target(
    name="gemini",
    title="Gemini CLI",
    signs=(".gemini", "GEMINI.md"),
    settings=SETTINGS,
    settings_syntax=SYNTAX,
    servers=ServerTable(
        file=SETTINGS,
        at=("mcpServers",),
        syntax=SYNTAX,
        entry=server_entry,
        renames=RENAMES,
        tool_prefix=lambda name: re.sub(r"[^A-Za-z0-9_.-]", "_", name),
        relay=RELAY,
    ),
    instructions=InstructionFile(
        NativeFile("markdown", project=("GEMINI.md",), user=(".gemini/GEMINI.md",), under=FOLDER),
        renamed_by=("context", "fileName"),
    ),
    hooks=GroupedHooks(
        agent="gemini",
        file=SETTINGS,
        milliseconds_from=0,
        off_switch=(("hooksConfig", "enabled"), False),
        # Any exit code above 1 is a block to Gemini, the shell's 127 included.
        go_on=dict.fromkeys(EVENTS, SUCCEED),
        caveats={
            "pre_compact": "it fires this before every request, whether or not it then compacts"
        },
    ),
    skills=(SHARED_SKILLS, SKILLS),
    manual_skills=ManualSkills(
        hide=lambda name: Setting("item", HIDDEN_SKILLS, name), needs_command=True
    ),
    subagents=Pages(SUBAGENTS, subagent, gaps=subagent_gaps),
    commands=Pages(COMMANDS, slash_command, ".toml", slash_command_gaps),
    permissions=policy_rule,
    plain_rules=COMMANDS_AND_FILES,
    env=variable,
    no_telemetry=lambda _: [NO_STATISTICS],
    more_files=(POLICY, LAUNCHER, ENV_HOOK, ENV_POLICY, DOTENV),
    approvals=(
        Approval(
            ("servers", "instructions", "hooks", "skills", "commands", "permissions", "env"),
            "you trust this folder when it next starts here",
            only_first=True,
        ),
        Approval(("subagents",), "you acknowledge them when it next starts here"),
    ),
    sets=frozenset({("policyPaths",), HIDDEN_SKILLS}),
    proof=Proof("0.72.0", (*BASICS, "subagents", "permissions", "env")),
)
