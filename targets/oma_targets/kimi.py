"""Kimi Code CLI, from its documentation, checked against the source of version 2.1.0.

It documents `[[permission.rules]]`, but that version only parses them, so oma writes none.
"""

import re
from collections.abc import Iterator
from typing import Any

from oma_schemas.files import Folder, NativeFile
from oma_schemas.hooks import EVENTS
from oma_schemas.resources import Endpoint, Process, Prompt, Server
from oma_schemas.template import Template
from oma_schemas.tree import KeyPath
from oma_targets import codex
from oma_targets.entries import command, milliseconds, present, underscored, url
from oma_targets.hooks import FlatHooks
from oma_targets.pages import markdown, unread
from oma_targets.prompts import Markup, ToolNames, command_gaps
from oma_targets.target import (
    AGENTS_SKILLS,
    VERBATIM,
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

FOLDER = Folder("~/.kimi-code", moved_by="KIMI_CODE_HOME")
CONFIG = NativeFile("toml", user=("config.toml",), under=FOLDER, schema="kimi")
SKILLS, SUBAGENTS = (
    NativeFile("text", project=(f".kimi-code/{name}",), user=(name,), under=FOLDER)
    for name in ("skills", "agents")
)
TOOLS = ToolNames(
    {
        **{name: (name,) for name in ("Bash", "Read", "Edit", "Write", "Grep", "Glob")},
        "WebFetch": ("FetchURL",),
        "WebSearch": ("WebSearch",),
    },
    mcp=("mcp__{}__{}", "mcp__{}__*"),
)
BUILT_IN_AGENTS = ("agent", "coder", "explore", "plan")
# A subagent's text is a template, in which the variables have names in lower case.
IN_SUBAGENTS = Markup(re.compile(r"\$\{[a-z_]+\}"))


def server_entry(server: Server) -> Entry:
    link = server.connection
    if isinstance(link, Process):
        entry = command(link, VERBATIM, has_cwd=True).fields
    else:
        entry = _remote(link)
    entry |= present(startupTimeoutMs=milliseconds(server), toolTimeoutMs=milliseconds(server))
    if server.allow is not None:
        entry["enabledTools"] = list(server.allow)
    return entry | present(disabledTools=list(server.deny))


def _remote(endpoint: Endpoint) -> Entry:
    bearer, literal = None, {}
    for name, value in endpoint.headers.items():
        if not value.variables:
            literal[name] = VERBATIM.spell(value)
        elif name.lower() != "authorization" or not (bearer := value.variable_after("Bearer ")):
            raise Unsupported("it sends a variable only as a bearer token", "headers", name)
    return present(
        transport=endpoint.transport,
        url=url(endpoint, VERBATIM),
        headers=literal,
        bearerTokenEnvVar=bearer,
    )


def named_variables(field: str, value: Any) -> dict[KeyPath, Template]:
    is_bearer = field == "bearerTokenEnvVar"
    return codex.named_variables("bearer_token_env_var", value) if is_bearer else {}


def subagent(prompt: Prompt) -> str:
    native = prompt.native.get("kimi", {})
    front = {"name": prompt.name, "description": prompt.description, "tools": TOOLS.of(prompt)}
    name = str(native.get("name", prompt.name))
    if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", name):
        raise Unsupported("it skips a subagent of that name", fix="use lower case and `-`")
    if name in BUILT_IN_AGENTS and not native.get("override"):
        raise Unsupported("it has its own subagent of that name", fix="rename it")
    return markdown({**front, **native}, IN_SUBAGENTS.defused(prompt.body))


def subagent_gaps(prompt: Prompt) -> Iterator[Gap]:
    yield from (*unread(prompt), *TOOLS.gaps(prompt), *IN_SUBAGENTS.gaps(prompt))


def slash_command(prompt: Prompt) -> str:
    """A skill that only the user calls, as `/skill:NAME`."""
    front = {"name": prompt.name, "description": prompt.description, "disableModelInvocation": True}
    return markdown({**front, **prompt.native.get("kimi", {})}, prompt.body)


KIMI = Target(
    name="kimi",
    title="Kimi Code",
    signs=(".kimi-code",),
    settings=CONFIG,
    servers=ServerTable(
        file=NativeFile(
            "json",
            project=(".kimi-code/mcp.json",),
            user=("mcp.json",),
            under=FOLDER,
            schema="kimi-mcp",
            tolerates=(),
        ),
        at=("mcpServers",),
        syntax=VERBATIM,
        entry=server_entry,
        read_field=named_variables,
        renames={
            "bearerTokenEnvVar": "headers",
            **dict.fromkeys(("startupTimeoutMs", "toolTimeoutMs"), "timeout"),
            **dict.fromkeys(("enabledTools", "disabledTools"), "tools"),
        },
        tool_prefix=lambda name: re.sub("_+", "_", underscored(name)),
        overhears=("claude",),
    ),
    instructions=InstructionFile(
        NativeFile("markdown", project=("AGENTS.md",), user=("AGENTS.md",), under=FOLDER),
        also_reads=(
            NativeFile("markdown", project=(".kimi-code/AGENTS.md",), user=(".agents/AGENTS.md",)),
        ),
    ),
    hooks=FlatHooks(
        agent="kimi",
        file=CONFIG,
        event_field="event",
        typed=False,
        longest=dict.fromkeys(EVENTS, 600),
    ),
    skills=(AGENTS_SKILLS, SKILLS),
    # It reads .agents/agents too, but its own file of the same name takes that one's place.
    subagents=Pages(SUBAGENTS, subagent, gaps=subagent_gaps),
    commands=Pages(
        SKILLS, slash_command, "/SKILL.md", lambda each: command_gaps(each, counts_from_0=True)
    ),
    no_telemetry=lambda _: [Setting("key", ("telemetry",), False)],
    approvals=(Approval(("servers",), "you trust this folder", only_first=True),),
)
