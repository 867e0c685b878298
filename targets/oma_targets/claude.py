"""Claude Code."""

import re
from collections.abc import Iterator
from dataclasses import replace

from oma_schemas.files import Folder, NativeFile
from oma_schemas.resources import (
    Endpoint,
    Export,
    Instruction,
    Native,
    Permission,
    Process,
    Prompt,
    Scope,
    Server,
)
from oma_schemas.template import Template
from oma_schemas.tree import KeyPath
from oma_targets.entries import command, headers, literal, milliseconds, present, underscored, url
from oma_targets.hooks import GroupedHooks
from oma_targets.pages import markdown
from oma_targets.patterns import alternatives
from oma_targets.target import (
    AGENTS_MD,
    BASICS,
    SHELL_STYLE,
    Approval,
    Entry,
    Gap,
    InstructionFile,
    Pages,
    Proof,
    ServerTable,
    Setting,
    Syntax,
    Target,
    Uncommitted,
)

FOLDER = Folder("~/.claude", moved_by="CLAUDE_CONFIG_DIR")
SYNTAX = Syntax(SHELL_STYLE, expands=re.compile(r"\$\{"))

SETTINGS = NativeFile(
    "json",
    project=(".claude/settings.json",),
    user=("settings.json",),
    under=FOLDER,
    schema="claude-settings",
    tolerates=("a byte order mark",),
    is_dropped_whole=True,
)
SERVERS = NativeFile(
    "json",
    project=(".mcp.json",),
    user=(".claude.json",),
    # It lies beside ~/.claude, but inside a relocated folder.
    under=Folder("~", moved_by="CLAUDE_CONFIG_DIR"),
    schema="claude-mcp",
    tolerates=("a byte order mark",),
)
SKILLS, RULES, SUBAGENTS, COMMANDS = (
    NativeFile("text", project=(f".claude/{name}",), user=(name,), under=FOLDER)
    for name in ("skills", "rules", "agents", "commands")
)
UNSANDBOXED = ("sandbox", "excludedCommands")
LOCAL_MD = NativeFile("markdown", project=("CLAUDE.local.md",))
# Claude Code sends these as empty text in a header or a URL. It may withhold others too.
WITHHELD = frozenset(
    {
        *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "VAULT_TOKEN"),
        *("AWS_BEARER_TOKEN_BEDROCK", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"),
        *("AZURE_CLIENT_SECRET", "GOOGLE_APPLICATION_CREDENTIALS", "CARGO_REGISTRY_TOKEN"),
        *("NODE_AUTH_TOKEN", "NPM_TOKEN", "PYPI_TOKEN", "TWINE_PASSWORD"),
    }
)


def server_entry(server: Server) -> Entry:
    link = server.connection
    if isinstance(link, Process):
        entry = command(link, SYNTAX, has_cwd=False).fields
    else:
        entry = present(type=link.transport, url=url(link, SYNTAX), headers=headers(link, SYNTAX))
    return entry | present(timeout=milliseconds(server))


def deny_rules(server: Server, _settings: Native) -> Iterator[Setting]:
    for tool in server.deny:
        rule = f"mcp__{underscored(server.name)}__{underscored(tool)}"
        yield Setting("item", ("permissions", "deny"), rule)


def gaps(server: Server) -> Iterator[Gap]:
    if server.allow is not None:
        yield Gap(
            ("tools", "allow"),
            "it can only deny tools, so all the others stay available",
            "list the unwanted tools under `deny`",
        )
    if isinstance(link := server.connection, Endpoint):
        places: dict[KeyPath, Template] = {("headers", n): v for n, v in link.headers.items()}
        places["url",] = link.url
        for at, template in places.items():
            for name in sorted({variable.name for variable in template.variables} & WITHHELD):
                yield Gap(at, f"it never sends {name} to a server", "use another variable")


def rule(instruction: Instruction) -> str:
    return markdown({"paths": instruction.paths}, instruction.text)


def subagent(prompt: Prompt) -> str:
    tools = ", ".join(prompt.tools) if prompt.tools else prompt.tools
    front = {"name": prompt.name, "description": prompt.description, "tools": tools}
    return markdown({**front, **prompt.others, **prompt.native.get("claude", {})}, prompt.body)


def slash_command(prompt: Prompt) -> str:
    front = {"description": prompt.description, **prompt.others}
    return markdown({**front, **prompt.native.get("claude", {})}, prompt.body)


def permission_rules(permission: Permission, _scope: Scope) -> Iterator[Setting]:
    pattern = permission.pattern
    match permission.tool:
        case "shell":
            texts = [f"Bash({pattern}{permission.suffix or ' *'})"]
        case "mcp":
            names = filter(None, permission.server_and_tool)
            texts = ["__".join(["mcp", *map(underscored, names)])]
        case tool:
            # It reads no braces, and one slash would mean the folder of the settings file.
            globs = alternatives(pattern)
            texts = [f"{tool.title()}({'/' * glob.startswith('/')}{glob})" for glob in globs]
    yield from (Setting("item", ("permissions", permission.verdict), text) for text in texts)


def rules_as_written(permission: Permission, scope: Scope) -> Iterator[Setting | Gap]:
    """Its manual writes `Read(./.env)`, so an import has to be able to keep that spelling."""
    written = replace(permission, pattern=permission.prefix + permission.pattern)
    yield from permission_rules(written, scope)
    if permission.unsandboxed:
        yield Setting("item", UNSANDBOXED, f"{permission.pattern} *")
    if permission.verdict == "ask" and permission.is_about_files:
        yield Gap((), "it asks before its file tools, but not before a command that names the file")
    if permission.guards and permission.is_about_files and permission.pattern.startswith("../"):
        yield Gap((), "it matches no path that starts with `../`")


def variable(export: Export, _scope: Scope) -> Iterator[Setting]:
    yield Setting("key", ("env", export.name), literal(export))


CLAUDE = Target(
    name="claude",
    title="Claude Code",
    signs=(".claude", ".mcp.json", "CLAUDE.md"),
    settings=SETTINGS,
    servers=ServerTable(
        file=SERVERS,
        at=("mcpServers",),
        syntax=SYNTAX,
        entry=server_entry,
        renames={"type": "transport"},
        settings=deny_rules,
        gaps=gaps,
        tool_prefix=underscored,
        needs_cmd=True,
        needs_type=True,
    ),
    instructions=InstructionFile(
        NativeFile(
            "markdown",
            project=("CLAUDE.md", ".claude/CLAUDE.md"),
            user=("CLAUDE.md",),
            under=FOLDER,
        ),
        fallback=AGENTS_MD,
        fallback_hidden_by=LOCAL_MD,
    ),
    rules=Pages(RULES, rule),
    hooks=GroupedHooks(
        agent="claude",
        file=SETTINGS,
        # For Copilot, which runs these entries too. Claude shows stderr only after a failure.
        go_on={
            "pre_tool": """ || echo '{"systemMessage": "oma-hook did not run. Install oma."}'"""
        },
        closed_by={"onFailure": "block"},
        off_switch=(("disableAllHooks",), True),
    ),
    skills=(SKILLS,),
    subagents=Pages(SUBAGENTS, subagent),
    commands=Pages(COMMANDS, slash_command),
    permissions=rules_as_written,
    env=variable,
    no_telemetry=lambda _: [Setting("key", ("env", "DISABLE_TELEMETRY"), "1")],
    approvals=(Approval(("servers",), "you approve them when it next starts here"),),
    sets=frozenset(("permissions", verdict) for verdict in ("allow", "ask", "deny"))
    | {UNSANDBOXED},
    uncommitted=Uncommitted(
        settings=replace(SETTINGS, project=(".claude/settings.local.json",), user=()),
        instructions=LOCAL_MD,
        servers=SERVERS,
        servers_at=lambda repository: ("projects", repository, "mcpServers"),
        switched_off=("disabledMcpjsonServers",),
    ),
    proof=Proof("2.1.358", (*BASICS, "rules", "subagents", "permissions", "env")),
)
