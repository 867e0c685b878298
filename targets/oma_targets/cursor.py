"""Cursor, editor and CLI, from its documentation. It shares VS Code's variable syntax."""

from collections.abc import Iterator

from oma_schemas.files import Folder, NativeFile
from oma_schemas.resources import Instruction, Permission, Process, Prompt, Scope, Server
from oma_targets.borrowed import CLAUDE_SKILLS
from oma_targets.entries import command, headers, present, url
from oma_targets.hooks import FlatHooks
from oma_targets.pages import markdown, unread
from oma_targets.patterns import comma_joined, guarded_glob, literal_words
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
    Target,
    Unsupported,
)
from oma_targets.vscode import SYNTAX, gaps

LISTS = (("permissions", "allow"), ("permissions", "deny"))
SETTINGS = NativeFile(
    "json",
    project=(".cursor/cli.json",),
    user=("cli-config.json",),
    under=Folder("~/.cursor", moved_by="CURSOR_CONFIG_DIR"),
    schema="cursor-cli",
    paired_lists=LISTS,
)
# The user's own rules are in the editor's settings, not in a file.
RULES = NativeFile("text", project=(".cursor/rules",))
SKILLS, SUBAGENTS, COMMANDS = (
    NativeFile("text", project=(f".cursor/{name}",), user=(f".cursor/{name}",))
    for name in ("skills", "agents", "commands")
)


def server_entry(server: Server) -> Entry:
    link = server.connection
    if isinstance(link, Process):
        return command(link, SYNTAX, has_cwd=False).fields
    return present(url=url(link, SYNTAX), headers=headers(link, SYNTAX))


def rule(instruction: Instruction) -> str:
    # This only looks like YAML: quotes would become part of the glob.
    globs = comma_joined(instruction)
    if "---" in globs or not globs.isprintable():
        raise Unsupported("its front matter has no way to quote this glob", "paths")
    return f"---\nglobs: {globs}\nalwaysApply: false\n---\n\n{instruction.text}\n"


def subagent(prompt: Prompt) -> str:
    front = {
        "name": prompt.name,
        "description": prompt.description,
        "readonly": prompt.only_reads or None,
    }
    return markdown({**front, **prompt.native.get("cursor", {})}, prompt.body)


def subagent_gaps(prompt: Prompt) -> Iterator[Gap]:
    yield from unread(prompt)
    if prompt.tools is not None or prompt.denied:
        which = "every tool that reads" if prompt.only_reads else "every tool"
        yield Gap((), f"it has no list of a subagent's tools, so this one gets {which}")


def slash_command(prompt: Prompt) -> str:
    return markdown(prompt.native.get("cursor", {}), with_arguments_explained(prompt, "/"))


def permission_rules(permission: Permission, _scope: Scope) -> Iterator[Setting | Gap]:
    if permission.verdict == "ask":
        raise Unsupported("it has only rules that allow and rules that deny")
    if (permission.verdict, permission.tool) == ("allow", "shell") and not permission.unsandboxed:
        fix = "add `unsandboxed: true` if you mean that"
        raise Unsupported("it would run the command outside its sandbox", fix=fix)
    for text in _tokens(permission):
        yield Setting("item", ("permissions", permission.verdict), text)
    if permission.guards:
        yield Gap((), "its CLI obeys this, but its editor does not")


def _tokens(permission: Permission) -> list[str]:
    match permission.tool:
        case "shell":
            program, _, args = literal_words(permission).partition(" ")
            if ":" in program:
                raise Unsupported("it would take `:` for the end of the program's name")
            forms = [f"{program}:{args}", f"{program}:{args} *"] if args else [program]
            return [f"Shell({form})" for form in forms]
        case "mcp":
            server, tool = permission.server_and_tool
            return [f"Mcp({server}:{tool or '*'})"]
        case tool:
            return [f"{'Read' if tool == 'read' else 'Write'}({guarded_glob(permission)})"]


CURSOR = Target(
    name="cursor",
    title="Cursor",
    signs=(".cursor", ".cursorrules"),
    settings=SETTINGS,
    servers=ServerTable(
        file=NativeFile(
            "json", project=(".cursor/mcp.json",), user=(".cursor/mcp.json",), schema="cursor-mcp"
        ),
        at=("mcpServers",),
        syntax=SYNTAX,
        entry=server_entry,
        gaps=gaps,
    ),
    instructions=InstructionFile(AGENTS_MD),
    rules=Pages(RULES, rule, ".mdc"),
    hooks=FlatHooks(
        agent="cursor",
        file=NativeFile("json", project=(".cursor/hooks.json",), user=(".cursor/hooks.json",)),
        keys={"version": 1},
        typed=False,
        closed_by={"failClosed": True},
    ),
    skills=(AGENTS_SKILLS, SKILLS, CLAUDE_SKILLS),
    # It reads .claude/agents too, but its own file of the same name takes that one's place.
    subagents=Pages(SUBAGENTS, subagent, gaps=subagent_gaps),
    commands=Pages(COMMANDS, slash_command, gaps=command_gaps),
    permissions=permission_rules,
    plain_rules=COMMANDS_AND_FILES,
    approvals=(Approval(("servers",), "you enable them in its settings or its CLI"),),
    sets=frozenset(LISTS),
)
