"""pi."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace

from oma_schemas.files import Folder, NativeFile
from oma_schemas.resources import Export, Process, Prompt, Scope, Server
from oma_schemas.template import Template
from oma_targets.entries import command, present
from oma_targets.hooks import ShimHooks
from oma_targets.pages import markdown
from oma_targets.prompts import Markup, command_gaps
from oma_targets.target import (
    AGENTS_SKILLS,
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
    Unsupported,
)

FOLDER = Folder("~/.pi/agent", moved_by="PI_CODING_AGENT_DIR")
# In `env` and `headers` it expands `$NAME`, and runs a value that starts with `!`.
SYNTAX = Syntax(SHELL_STYLE, expands=re.compile(r"\$|^!"))

SETTINGS = NativeFile(
    "json",
    project=(".pi/settings.json",),
    user=("settings.json",),
    under=FOLDER,
    tolerates=("a byte order mark",),
)
SERVERS = replace(SETTINGS, project=(".pi/mcp.json",), user=("mcp.json",), schema="pi-mcp")
SKILLS, PROMPTS, EXTENSION, GUARD_EXTENSION = (
    NativeFile("text", project=(f".pi/{name}",), user=(name,), under=FOLDER)
    for name in ("skills", "prompts", "extensions/oma.ts", "extensions/oma-guard.ts")
)
IN_COMMANDS = Markup(re.compile(r"\$@|\$\{(?:@|\d+|ARGUMENTS):[^}]*\}"))


def server_entry(server: Server) -> Entry:
    link = server.connection
    if not re.fullmatch(r"[A-Za-z0-9_-]+", server.name):
        raise Unsupported("it refuses a server of that name", fix="use letters, digits and `-`")
    if isinstance(link, Process):
        entry = command(link, SYNTAX, has_cwd=True, plain_words=True).fields
    elif link.transport == "sse":
        raise Unsupported("it has no SSE transport", "transport")
    elif link.url.variables:
        raise Unsupported("it cannot put a variable there", "url")
    else:
        headers = {name: _escaped(value) for name, value in link.headers.items()}
        entry = present(url=SYNTAX.spell(link.url), headers=headers)
    return entry | present(timeout=server.timeout, toolExposure=_exposure(server))


def _escaped(value: Template) -> str:
    text = value.spell(SHELL_STYLE, lambda literal: literal.replace("$", "$$"))
    return f"${text}" if text.startswith("!") else text


def _exposure(server: Server) -> dict[str, str]:
    """An exact name beats a pattern. Naming a tool means choosing how it is offered, too."""
    exposure = dict.fromkeys(server.deny, "hidden")
    if server.allow is None:
        return exposure
    return dict.fromkeys(server.allow, "direct") | exposure | {"*": "hidden"}


def slash_command(prompt: Prompt) -> str:
    front = {"description": prompt.description, "argument-hint": prompt.others.get("argument-hint")}
    return markdown({**front, **prompt.native.get("pi", {})}, IN_COMMANDS.defused(prompt.body))


def slash_command_gaps(prompt: Prompt) -> Iterator[Gap]:
    yield from (*command_gaps(prompt), *IN_COMMANDS.gaps(prompt))


def variable(export: Export, _scope: Scope) -> Iterator[Setting]:
    value = export.value.spell('"${{{}}}"'.format, shlex.quote)
    yield Setting("line", ("shellCommandPrefix",), f"export {export.name}={value}")


PI = Target(
    name="pi",
    title="pi",
    signs=(".pi",),
    settings=SETTINGS,
    servers=ServerTable(
        file=SERVERS,
        at=("mcpServers",),
        syntax=SYNTAX,
        entry=server_entry,
        renames={"toolExposure": "tools"},
        tool_prefix=lambda name: name.replace("-", "_"),
    ),
    instructions=InstructionFile(
        NativeFile("markdown", project=("AGENTS.md",), user=("AGENTS.md",), under=FOLDER),
        fallback=NativeFile("markdown", project=("CLAUDE.md",), user=("CLAUDE.md",), under=FOLDER),
        hidden_by=NativeFile(
            "markdown", project=("AGENTS.override.md",), user=("AGENTS.override.md",), under=FOLDER
        ),
    ),
    hooks=ShimHooks(agent="pi", file=EXTENSION, guard_file=GUARD_EXTENSION, shim="pi.ts"),
    skills=(AGENTS_SKILLS, SKILLS),
    commands=Pages(PROMPTS, slash_command, gaps=slash_command_gaps),
    env=variable,
    no_telemetry=lambda _: [Setting("key", ("enableAnalytics",), False)],
    more_files=(GUARD_EXTENSION,),
    approvals=(
        Approval(
            ("servers", "hooks", "skills", "commands", "permissions", "env"),
            "you trust this folder when it next starts here",
            only_first=True,
        ),
    ),
    sets=frozenset((key,) for key in ("packages", "extensions", "skills", "prompts", "themes")),
    proof=Proof("1.10.0", (*BASICS, "permissions", "env")),
)
