"""Zed's own agent, from its documentation. It has no hooks, scoped rules or subagent files."""

from collections.abc import Iterator

from oma_schemas.files import WINDOWS_DATA, Folder, NativeFile
from oma_schemas.resources import Permission, Process, Scope, Server
from oma_targets.entries import command, filter_gaps, headers, present, url, whole_seconds
from oma_targets.patterns import command_regex, guarded_glob, path_regex
from oma_targets.target import (
    AGENTS_SKILLS,
    VERBATIM,
    Approval,
    Entry,
    Gap,
    InstructionFile,
    ServerTable,
    Setting,
    Target,
    Unsupported,
    require_user_scope,
)

# On Windows it writes `Zed`, which is the same name there.
FOLDER = Folder(
    "~/.config",
    moved_by="XDG_CONFIG_HOME",
    elsewhere=(("darwin", Folder("~/.config")), ("windows", WINDOWS_DATA)),
)
SETTINGS = NativeFile(
    "json", project=(".zed/settings.json",), user=("zed/settings.json",), under=FOLDER, schema="zed"
)
# It reads only the first instruction file that it finds, and these come before AGENTS.md.
EARLIER = (".rules", ".cursorrules", ".windsurfrules", ".clinerules")
EARLIER_MD = (".github/copilot-instructions.md", "AGENT.md")

RULES = ("agent", "tool_permissions", "tools")
VERDICTS = {"allow": "allow", "ask": "confirm", "deny": "deny"}
ANYWHERE = r"(^|[^\w.-]){}($|[^\w./-])"
EDIT_TOOLS = (
    "edit_file",
    "write_file",
    "delete_path",
    "move_path",
    "copy_path",
    "create_directory",
)


def server_entry(server: Server) -> Entry:
    link = server.connection
    if isinstance(link, Process):
        spelled = command(link, VERBATIM, has_cwd=False)
        # Some versions refuse an entry without `args`.
        entry = {"command": spelled.program, "args": spelled.args} | spelled.fields
    elif link.transport == "sse":
        raise Unsupported("it has no SSE transport", "transport")
    else:
        entry = present(url=url(link, VERBATIM), headers=headers(link, VERBATIM))
    return entry | present(timeout=whole_seconds(server))


def permission_rules(permission: Permission, scope: Scope) -> Iterator[Setting | Gap]:
    verdict = VERDICTS[permission.verdict]
    if permission.tool in ("read", "edit") and permission.pattern.startswith(("/", "~")):
        raise Unsupported("it knows files only by their paths inside a project")
    if permission.tool == "read":
        if verdict != "deny":
            raise Unsupported("it reads a file without asking, or not at all")
        yield Setting("item", ("private_files",), guarded_glob(permission))
        return
    require_user_scope(scope)
    if permission.tool == "shell":
        regex = command_regex(permission)
        if permission.guards:
            # It has no hooks, so its own rule has to find the words anywhere in a line.
            regex = ANYWHERE.format(regex.removeprefix("^").removesuffix(r"(\s|$)"))
        rule = {"pattern": regex, "case_sensitive": not permission.guards}
        yield Setting("item", (*RULES, "terminal", f"always_{verdict}"), rule)
    elif permission.tool == "mcp":
        server, name = permission.server_and_tool
        if name is None:
            raise Unsupported("it has rules only for single tools", fix="write `server/tool`")
        yield Setting("key", (*RULES, f"mcp:{server}:{name}", "default"), verdict)
    elif permission.guards:
        for tool in EDIT_TOOLS:
            rule = {"pattern": path_regex(permission.pattern)}
            yield Setting("item", (*RULES, tool, f"always_{verdict}"), rule)
    else:
        # A path may start with the project folder's own name, so it cannot be anchored.
        raise Unsupported("it would allow these edits below every folder")


def no_telemetry(scope: Scope) -> Iterator[Setting]:
    require_user_scope(scope)
    for kind in ("diagnostics", "metrics"):
        yield Setting("key", ("telemetry", kind), False)


ZED = Target(
    name="zed",
    title="Zed",
    signs=(".zed",),
    settings=SETTINGS,
    servers=ServerTable(
        file=SETTINGS,
        at=("context_servers",),
        syntax=VERBATIM,
        entry=server_entry,
        gaps=filter_gaps,
    ),
    instructions=InstructionFile(
        NativeFile("markdown", project=("AGENTS.md",), user=("zed/AGENTS.md",), under=FOLDER),
        fallback=NativeFile("markdown", project=("CLAUDE.md", "GEMINI.md")),
        hidden_by=NativeFile("markdown", project=(*EARLIER, *EARLIER_MD)),
    ),
    skills=(AGENTS_SKILLS,),
    permissions=permission_rules,
    plain_rules=frozenset({"read", "edit"}),
    no_telemetry=no_telemetry,
    approvals=(Approval(("servers", "permissions"), "you trust this folder", only_first=True),),
    sets=frozenset({("private_files",)}).union(
        (*RULES, tool, f"always_{verdict}")
        for tool in ("terminal", *EDIT_TOOLS)
        for verdict in VERDICTS.values()
    ),
)
