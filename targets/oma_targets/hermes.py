"""Hermes Agent, by Nous Research. It is configured for a user, not for a project."""

import re
from collections.abc import Iterator

from oma_schemas.files import Folder, NativeFile
from oma_schemas.hooks import EVENTS, Hook
from oma_schemas.resources import Export, Permission, Process, Scope, Server
from oma_schemas.tree import KeyPath
from oma_targets.entries import command, headers, present, url
from oma_targets.hook_lines import missing_answer
from oma_targets.hooks import FlatHooks
from oma_targets.target import (
    COMMANDS_AND_FILES,
    SHELL_STYLE,
    Approval,
    Entry,
    InstructionFile,
    ManualSkills,
    Proof,
    ServerTable,
    Setting,
    Syntax,
    Target,
    Unsupported,
)

ON_WINDOWS = Folder("hermes", "HERMES_HOME", inside=Folder("~/AppData/Local", "LOCALAPPDATA"))
FOLDER = Folder("~/.hermes", moved_by="HERMES_HOME", elsewhere=(("windows", ON_WINDOWS),))
SYNTAX = Syntax(
    SHELL_STYLE,
    expands=re.compile(r"\$\{"),
    also_reads=(r"\$\{env:([A-Za-z_][A-Za-z0-9_]*)\}",),
    hides_unnamed=True,
)

SETTINGS = NativeFile("yaml", user=("config.yaml",), under=FOLDER, schema="hermes")
DOTENV = NativeFile("gitignore", user=(".env",), under=FOLDER)
# Markers start with `#` here. Hermes withholds the whole file from the model if an HTML comment
# in it has a word such as "secret" or "system", as the name of an instruction well may.
SOUL = NativeFile("gitignore", user=("SOUL.md",), under=FOLDER)

ALLOWED, DENIED = ("command_allowlist",), ("approvals", "deny")
ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r"})


def server_entry(server: Server) -> Entry:
    link = server.connection
    if isinstance(link, Process):
        entry = command(link, SYNTAX, has_cwd=False).fields
    else:
        transport = "sse" if link.transport == "sse" else None
        entry = present(url=url(link, SYNTAX), transport=transport, headers=headers(link, SYNTAX))
    seconds = server.timeout
    return entry | present(timeout=seconds, connect_timeout=seconds, tools=tool_filter(server))


def tool_filter(server: Server) -> Entry:
    if server.allow is None:
        return present(exclude=list(server.deny))
    # Beside `include`, it does not read `exclude`.
    if allowed := [tool for tool in server.allow if tool not in server.deny]:
        return {"include": allowed}
    raise Unsupported("it takes an empty list of tools for all of them", "tools", "allow")


def permission_rules(permission: Permission, _scope: Scope) -> Iterator[Setting]:
    if permission.tool != "shell":
        raise Unsupported("it has rules only for commands")
    if permission.verdict == "ask":
        raise Unsupported("it decides by itself which commands to ask about")
    words = re.sub(r"[?\[]", r"[\g<0>]", permission.pattern)
    if permission.verdict == "allow":
        yield from (Setting("item", ALLOWED, glob) for glob in (words, f"{words} *"))
        return
    # A glob has to match the whole line, in which Hermes puts a line break before each command.
    for start in ("", "*\n"):
        for end in ("", "[ \t\n;&|<>)`]*"):
            yield Setting("item", DENIED, start + words + end)


def variable(export: Export, _scope: Scope) -> Iterator[Setting]:
    if not SYNTAX.carries(export.value):
        raise Unsupported("it would expand this literal text as a variable")
    value = export.value.spell(SHELL_STYLE, lambda text: text.translate(ESCAPES))
    yield Setting("line", ("env",), f'{export.name}="{value}"', DOTENV)


class ShellLessHooks(FlatHooks):
    """Hermes splits a command into words itself."""

    def _line(self, hook: Hook, scope: Scope, os: str) -> str:
        call = self.call(hook, scope)
        if not hook.fails_closed or os == "windows":
            return call.line()
        answer = missing_answer(call, has_runner=False, fails_closed=True).replace('"', '\\"')
        return f'''sh -c '"$0" "$@" || printf "{answer}"' {call.line()}'''

    def _shortfalls(self, hook: Hook) -> Iterator[tuple[KeyPath, str]]:
        yield from FlatHooks._shortfalls(self, hook)
        if not hook.portable and re.search(r"[|&;<>$`*]", hook.command):
            yield ("command",), "it runs a bare command without a shell"


HERMES = Target(
    name="hermes",
    title="Hermes Agent",
    signs=(),
    settings=SETTINGS,
    servers=ServerTable(
        file=SETTINGS,
        at=("mcp_servers",),
        syntax=SYNTAX,
        entry=server_entry,
        renames={"connect_timeout": "timeout"},
        tool_prefix=lambda name: re.sub(r"[^A-Za-z0-9_]", "_", name),
    ),
    instructions=InstructionFile(SOUL),
    hooks=ShellLessHooks(
        agent="hermes", file=SETTINGS, typed=False, longest=dict.fromkeys(EVENTS, 300)
    ),
    skills=(NativeFile("text", user=("skills",), under=FOLDER),),
    manual_skills=ManualSkills(),
    permissions=permission_rules,
    plain_rules=COMMANDS_AND_FILES,
    env=variable,
    # Hermes itself reports nothing. This is for the driver of its computer-use tool.
    no_telemetry=lambda _: [Setting("key", ("computer_use", "cua_telemetry"), False)],
    more_files=(DOTENV,),
    approvals=(
        Approval(("hooks",), "you accept them when it next starts in a terminal", ("user",)),
    ),
    proof=Proof("0.19.0", ("servers", "instructions", "hooks", "skills", "permissions", "env")),
    settings_syntax=SYNTAX,
    sets=frozenset({ALLOWED, DENIED}),
)
