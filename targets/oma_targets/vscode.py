"""Visual Studio Code, from its documentation. It shares Copilot CLI's files."""

import re
from collections.abc import Iterator
from dataclasses import replace

from oma_schemas.files import APPLICATION_DATA, NativeFile
from oma_schemas.resources import Export, Permission, Process, Prompt, Scope, Server
from oma_targets import copilot
from oma_targets.borrowed import CLAUDE_MD, CLAUDE_RULES, CLAUDE_SKILLS
from oma_targets.entries import command, filter_gaps, headers, present, timeout_gaps, url
from oma_targets.pages import markdown, unread
from oma_targets.patterns import command_regex
from oma_targets.prompts import command_gaps, with_arguments_explained
from oma_targets.target import (
    AGENTS_MD,
    AGENTS_SKILLS,
    COMMANDS_AND_FILES,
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

PROMPTS = NativeFile(
    "text", project=(".github/prompts",), user=("Code/User/prompts",), under=APPLICATION_DATA
)
EDITS = "chat.tools.edits.autoApprove"
EDITOR_VARIABLES = frozenset(
    {"workspaceFolder", "workspaceFolderBasename", "userHome", "pathSeparator"}
)


def reference(name: str) -> str:
    return f"${{{name}}}" if name in EDITOR_VARIABLES else f"${{env:{name}}}"


SYNTAX = Syntax(reference, expands=re.compile(r"\$\{"), built_in=EDITOR_VARIABLES)


def gaps(server: Server) -> Iterator[Gap]:
    yield from (*timeout_gaps(server), *filter_gaps(server))


def server_entry(server: Server) -> Entry:
    link = server.connection
    if isinstance(link, Process):
        return {"type": "stdio"} | command(link, SYNTAX, has_cwd=True).fields
    return present(type=link.transport, url=url(link, SYNTAX), headers=headers(link, SYNTAX))


def subagent_gaps(prompt: Prompt) -> Iterator[Gap]:
    yield from (*unread(prompt), *copilot.TOOLS.gaps(prompt))
    if prompt.native.get("vscode"):
        fix = "write these under `native.copilot`"
        yield Gap(("native", "vscode"), "it shares Copilot CLI's file", fix)


def slash_command(prompt: Prompt) -> str:
    front = {"description": prompt.description, "argument-hint": prompt.others.get("argument-hint")}
    body = with_arguments_explained(prompt, "/")
    return markdown({**front, **prompt.native.get("vscode", {})}, body)


def permission_rules(permission: Permission, _scope: Scope) -> Iterator[Setting | Gap]:
    """It only chooses between running a thing and asking first. A `false` beats a `true`."""
    if permission.tool == "shell":
        regex = command_regex(permission).replace("/", r"\/")
        path = ("chat.tools.terminal.autoApprove", f"/{regex}/")
        yield Setting("key", path, not permission.guards)
    elif permission.tool != "edit":
        raise Unsupported("it has rules only for commands and edits")
    elif not permission.guards:
        raise Unsupported("it approves edits anyway, and a rule could unguard its own settings")
    elif permission.pattern.startswith("~"):
        raise Unsupported("it does not read `~` as the home folder")
    else:
        # It matches the whole path, which starts above the project.
        glob = permission.pattern
        yield Setting("key", (EDITS, glob if glob.startswith(("/", "**")) else f"**/{glob}"), False)
    if permission.verdict == "deny":
        yield Gap((), "it asks first, and cannot refuse")


def variable(export: Export, _scope: Scope) -> Iterator[Setting]:
    if not SYNTAX.carries(export.value):
        raise Unsupported("it would expand this literal text as a variable")
    for system in ("linux", "osx", "windows"):
        path = (f"terminal.integrated.env.{system}", export.name)
        yield Setting("key", path, SYNTAX.spell(export.value))


def no_telemetry(scope: Scope) -> Iterator[Setting]:
    require_user_scope(scope)
    yield Setting("key", ("telemetry.telemetryLevel",), "off")


VSCODE = Target(
    name="vscode",
    title="VS Code",
    signs=(".vscode/mcp.json",),
    settings=NativeFile(
        "json",
        project=(".vscode/settings.json",),
        user=("Code/User/settings.json",),
        under=APPLICATION_DATA,
        schema="vscode-settings",
    ),
    settings_syntax=SYNTAX,
    servers=ServerTable(
        file=NativeFile(
            "json",
            project=(".vscode/mcp.json",),
            user=("Code/User/mcp.json",),
            under=APPLICATION_DATA,
            schema="vscode-mcp",
        ),
        at=("servers",),
        syntax=SYNTAX,
        entry=server_entry,
        renames={"type": "transport"},
        gaps=gaps,
        overhears=("claude",),
    ),
    instructions=InstructionFile(
        NativeFile("markdown", project=(".github/copilot-instructions.md",)),
        also_reads=(AGENTS_MD, CLAUDE_MD),
    ),
    rules=Pages(copilot.RULES, copilot.rule, ".instructions.md", also_reads=(CLAUDE_RULES,)),
    # Both must write the same entry in the one file. `oma-hook` tells the two apart.
    hooks=replace(
        copilot.HOOKS,
        agent="vscode",
        shares_with="copilot",
        only_at_git_root=False,
        off_switch=(("chat.useHooks",), False),
    ),
    skills=(AGENTS_SKILLS, CLAUDE_SKILLS, copilot.SKILLS),
    subagents=Pages(copilot.SUBAGENTS, copilot.subagent, ".agent.md", subagent_gaps),
    # Copilot's commands are skills, which it offers as commands too.
    commands=Pages(PROMPTS, slash_command, ".prompt.md", command_gaps, (copilot.SKILLS,)),
    permissions=permission_rules,
    plain_rules=COMMANDS_AND_FILES,
    env=variable,
    no_telemetry=no_telemetry,
    approvals=(Approval(("servers",), "you trust each one when it starts"),),
    ordered_below=EDITS,
)
