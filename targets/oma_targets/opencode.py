"""OpenCode."""

import json
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import partial
from itertools import product
from typing import Any

from oma_schemas.files import Folder, NativeFile
from oma_schemas.resources import Export, Native, Permission, Process, Prompt, Scope, Server
from oma_targets.entries import command, headers, milliseconds, present, underscored, url
from oma_targets.hooks import ShimHooks, shim_source
from oma_targets.pages import markdown, unread
from oma_targets.prompts import ToolNames, command_gaps
from oma_targets.target import (
    AGENTS_SKILLS,
    BASICS,
    COMMANDS_AND_FILES,
    HEADER,
    Entry,
    Gap,
    InstructionFile,
    ManualSkills,
    Pages,
    Proof,
    Relay,
    ServerTable,
    Setting,
    Syntax,
    Target,
    Unsupported,
)

FOLDER = Folder("~/.config", moved_by="XDG_CONFIG_HOME")
SYNTAX = Syntax("{{env:{}}}".format, expands=re.compile(r"\{(env|file|oma-env):"))
CONFIG = NativeFile(
    "json",
    project=(
        "opencode.json",
        "opencode.jsonc",
        ".opencode/opencode.json",
        ".opencode/opencode.jsonc",
    ),
    user=("opencode/opencode.json", "opencode/opencode.jsonc", "opencode/config.json"),
    under=FOLDER,
    schema="opencode",
)
SKILLS, SUBAGENTS, COMMANDS, HOOK_PLUGIN, ENV_PLUGIN = (
    NativeFile("text", project=(f".opencode/{name}",), user=(f"opencode/{name}",), under=FOLDER)
    for name in ("skills", "agents", "commands", "plugins/oma.ts", "plugins/oma-env.ts")
)
GUARD_PLUGIN, MEMORY_PLUGIN, MEMORY_SIDEBAR = (
    NativeFile("text", project=(f".opencode/{name}",), user=(f"opencode/{name}",), under=FOLDER)
    for name in ("plugins/oma-guard.ts", "plugins/oma-memory.ts", "oma-memory-sidebar.tsx")
)
VALUES_PLUGIN = NativeFile(
    "text",
    project=(".opencode/plugins/oma-values.ts",),
    user=("opencode/plugins/oma-values.ts",),
    under=FOLDER,
)
TUI = NativeFile(
    "json",
    project=(".opencode/tui.json", ".opencode/tui.jsonc"),
    user=("opencode/tui.json", "opencode/tui.jsonc"),
    under=FOLDER,
)
# It looks in ~/.claude, wherever Claude Code's folder has moved to.
CLAUDE_SKILLS = NativeFile("text", project=(".claude/skills",), user=(".claude/skills",))
TOOLS = ToolNames(
    {
        **{name: (name.lower(),) for name in ("Bash", "Read", "Grep", "Glob", "Skill", "LSP")},
        **{name: (name.lower(),) for name in ("WebFetch", "WebSearch", "TodoWrite")},
        **dict.fromkeys(("Edit", "Write"), ("edit",)),
    }
)


def server_entry(server: Server) -> Entry:
    link = server.connection
    if isinstance(link, Process):
        spelled = command(link, SYNTAX, has_cwd=True)
        argv = [spelled.program, *spelled.args]
        entry = present(type="local", command=argv, environment=spelled.env, cwd=spelled.cwd)
    else:
        # It tries HTTP and then SSE, so both transports have one spelling.
        entry = present(type="remote", url=url(link, SYNTAX), headers=headers(link, SYNTAX))
    return entry | present(timeout=milliseconds(server))


def _respelled(entry: Entry, old: str, new: str) -> Entry:
    """Give each reference in an entry another prefix."""

    def respell(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: respell(child) for key, child in value.items()}
        if isinstance(value, list):
            return [respell(item) for item in value]
        if isinstance(value, str):
            return re.sub(rf"\{{{old}:(?=[A-Za-z_]\w*\}})", f"{{{new}:", value, flags=re.ASCII)
        return value

    return {key: respell(value) for key, value in entry.items()}


RELAY = Relay(
    wrap=lambda entry, _: _respelled(entry, "env", "oma-env"),
    unwrap=lambda entry: _respelled(entry, "oma-env", "env"),
    settings=lambda: [
        Setting("key", (), f"// {HEADER}\n{shim_source('opencode-values.ts')}", VALUES_PLUGIN)
    ],
)


def tool_permissions(server: Server, settings: Native) -> Iterator[Setting]:
    prefix = underscored(server.name)
    if server.allow is not None:
        # The last match wins, so each exception has to follow the rule that hides every tool.
        yield Setting("key", ("permission", f"{prefix}_*"), "deny")
        for tool in server.allow:
            if tool not in server.deny:
                name = f"{prefix}_{underscored(tool)}"
                yield Setting("key", ("permission", name), _verdict(name, f"{prefix}_*", settings))
    for tool in server.deny:
        yield Setting("key", ("permission", f"{prefix}_{underscored(tool)}"), "deny")


def _verdict(tool: str, own_rule: str, settings: Native) -> str:
    """What the other rules say of a tool: a filter must not turn their `ask` into `allow`."""
    rules = settings.get("permission")
    verdict = "allow"
    for pattern, said in rules.items() if isinstance(rules, dict) else ():
        if pattern != own_rule and isinstance(said, str) and fnmatchcase(tool, pattern):
            verdict = said
    return verdict


def subagent(prompt: Prompt) -> str:
    front = {"description": prompt.description, "mode": "subagent", "permission": _limits(prompt)}
    return markdown({**front, **prompt.native.get("opencode", {})}, prompt.body)


def _limits(prompt: Prompt) -> dict[str, str] | None:
    """Only denials: an `allow` here would override the config's `ask` and `deny` rules."""
    if prompt.tools is None:
        names = (name for tool in prompt.denied for name in _denied_names(tool))
        return dict.fromkeys(names, "deny") or None
    if not (kept := TOOLS.of(prompt)):
        return {"*": "deny"}
    # The name of each MCP tool has an underscore.
    every = (*(name for (name,) in TOOLS.built_in.values()), "task", "question", "*_*")
    return {name: "deny" for name in every if name not in kept}


def _denied_names(tool: str) -> tuple[str, ...]:
    prefix, _, rest = tool.partition("(")[0].partition("__")
    if prefix == "mcp":
        server, _, name = rest.partition("__")
        return (f"{server}_{name or '*'}",)
    return ("task",) if prefix in ("Agent", "Task") else TOOLS.built_in.get(prefix, ())


def subagent_gaps(prompt: Prompt) -> Iterator[Gap]:
    yield from unread(prompt)
    if prompt.tools is not None:
        yield from TOOLS.gaps(prompt)


def slash_command(prompt: Prompt) -> str:
    front = {"description": prompt.description, **prompt.native.get("opencode", {})}
    return markdown(front, prompt.body)


def permission_rules(permission: Permission, _scope: Scope) -> Iterator[Setting | Gap]:
    pattern = permission.pattern
    if SYNTAX.expands and SYNTAX.expands.search(pattern):
        raise Unsupported("it would expand this text as a variable")
    paths: list[tuple[str, ...]]
    match permission.tool:
        case "shell":
            paths = [("bash", f"{pattern} *")]
        case "mcp":
            server, tool = permission.server_and_tool
            paths = [(f"{underscored(server)}_{underscored(tool) if tool else '*'}",)]
        case tool:
            paths = [(tool, each) for each in _wildcards(permission)]
            yield from _path_gaps(permission)
    for path in paths:
        yield Setting("key", ("permission", *path), permission.verdict)


def _wildcards(permission: Permission) -> list[str]:
    """A glob for a matcher whose `*` crosses folders, and whose paths start at the git root."""
    glob = permission.glob
    if re.search(r"[\[{]", glob) or glob.count("**/") > 4:
        raise Unsupported("its patterns have only `*` and `?`", fix="write several plain rules")
    if permission.verdict != "allow":
        glob = permission.glob_anywhere
    elif permission.is_outside:
        raise Unsupported("it knows a file only by its path from the git root")
    first, *rest = re.sub(r"\*\*/(?=\*)", "", glob).split("**/")
    ends = product(*((part, f"*/{part}") for part in rest))
    return list(dict.fromkeys(re.sub(r"\*+", "*", first + "".join(end)) for end in ends))


def _path_gaps(permission: Permission) -> Iterator[Gap]:
    if permission.verdict == "allow":
        if "*" in re.sub(r"\*\*(/\*)?", "", permission.glob):
            yield Gap((), "its `*` also matches `/`, so this would allow more")
    elif permission.is_outside:
        yield Gap((), "it knows a file only by its path from the git root")


def variable(export: Export, _scope: Scope) -> Iterator[Setting]:
    """Each export of a plugin file is a plugin of its own."""
    parts = [
        json.dumps(part) if isinstance(part, str) else f'(process.env.{part.name} ?? "")'
        for part in export.value.parts or ("",)
    ]
    handler = f"async (_, {{ env }}) => {{ env.{export.name} = {' + '.join(parts)}; }}"
    plugin = f'export const set_{export.name} = async () => ({{ "shell.env": {handler} }});'
    yield Setting("line", (), plugin, ENV_PLUGIN)


def memory_plugin(scope: Scope) -> Iterator[Setting]:
    plugin = shim_source("opencode-memory.ts").replace('SCOPE = ""', f'SCOPE = "{scope}"')
    yield Setting("key", (), plugin, MEMORY_PLUGIN)
    # The terminal UI has a list of plugins of its own, and compiles their JSX itself.
    yield Setting("key", (), shim_source("opencode-memory-sidebar.tsx"), MEMORY_SIDEBAR)
    yield Setting("item", ("plugin",), "./oma-memory-sidebar.tsx", TUI)


OPENCODE = Target(
    name="opencode",
    title="OpenCode",
    signs=(".opencode", "opencode.json", "opencode.jsonc"),
    settings=CONFIG,
    settings_syntax=SYNTAX,
    servers=ServerTable(
        file=CONFIG,
        at=("mcp",),
        syntax=SYNTAX,
        entry=server_entry,
        renames={"environment": "env", "type": "transport"},
        settings=tool_permissions,
        tool_prefix=underscored,
        relay=RELAY,
    ),
    instructions=InstructionFile(
        NativeFile("markdown", project=("AGENTS.md",), user=("opencode/AGENTS.md",), under=FOLDER),
        fallback=NativeFile("markdown", project=("CLAUDE.md",), user=(".claude/CLAUDE.md",)),
    ),
    hooks=ShimHooks(
        agent="opencode",
        file=HOOK_PLUGIN,
        guard_file=GUARD_PLUGIN,
        shim="opencode.ts",
        caveats={"stop": "`opencode run` exits before a stop hook can continue the turn"},
    ),
    skills=(AGENTS_SKILLS, CLAUDE_SKILLS, SKILLS),
    manual_skills=ManualSkills(
        hide=lambda name: Setting("key", ("permission", "skill", name), "deny")
    ),
    subagents=Pages(SUBAGENTS, subagent, gaps=subagent_gaps),
    commands=Pages(COMMANDS, slash_command, gaps=partial(command_gaps, runs_commands=True)),
    permissions=permission_rules,
    plain_rules=COMMANDS_AND_FILES,
    env=variable,
    memory_plugin=memory_plugin,
    more_files=(ENV_PLUGIN, GUARD_PLUGIN, MEMORY_PLUGIN, MEMORY_SIDEBAR, VALUES_PLUGIN, TUI),
    sets=frozenset({("instructions",), ("plugin",)}),
    ordered_below="permission",
    proof=Proof("1.19.5", (*BASICS, "subagents", "permissions", "env")),
)
