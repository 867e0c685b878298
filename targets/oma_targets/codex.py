"""OpenAI Codex CLI."""

import json
import re
from collections.abc import Iterator
from typing import Any

from oma_schemas.files import Folder, NativeFile
from oma_schemas.resources import (
    Endpoint,
    Export,
    Native,
    Permission,
    Process,
    Prompt,
    Scope,
    Server,
)
from oma_schemas.template import Template, Variable
from oma_schemas.tree import KeyPath
from oma_targets.entries import command, literal, present, underscored, url
from oma_targets.hooks import GroupedHooks
from oma_targets.pages import unread
from oma_targets.prompts import as_skill, command_gaps, toml
from oma_targets.target import (
    AGENTS_SKILLS,
    BASICS,
    COMMANDS_AND_FILES,
    VERBATIM,
    Approval,
    Entry,
    Gap,
    InstructionFile,
    ManualSkills,
    Pages,
    Proof,
    ServerTable,
    Setting,
    Target,
    Unsupported,
)

FOLDER = Folder("~/.codex", moved_by="CODEX_HOME")
CONFIG = NativeFile(
    "toml", project=(".codex/config.toml",), user=("config.toml",), under=FOLDER, schema="codex"
)
HOOKS = NativeFile(
    "json",
    project=(".codex/hooks.json",),
    user=("hooks.json",),
    under=FOLDER,
    schema="codex-hooks",
    tolerates=(),
    is_dropped_whole=True,
    # It trusts a hook by its position, so a group that goes must not move the later ones.
    placeholder='{"hooks": []}',
)
SKILLS, SUBAGENTS, POLICY = (
    NativeFile("text", project=(f".codex/{name}",), user=(name,), under=FOLDER)
    for name in ("skills", "agents", "rules/oma.rules")
)

DECISIONS = {"allow": "allow", "ask": "prompt", "deny": "forbidden"}
PROFILES: dict[Any, str] = {"read-only": ":read-only", "workspace-write": ":workspace"}
SERVER_NAME = re.compile(r"[A-Za-z0-9_:@/.-]+")


def server_entry(server: Server) -> Entry:
    link = server.connection
    if not SERVER_NAME.fullmatch(server.name):
        raise Unsupported(
            "it never starts a server of that name", fix="use letters, digits and `-`"
        )
    if isinstance(link, Process):
        # Codex expands nothing and strips the environment; `env_vars` lets variables through.
        spelled = command(link, VERBATIM, has_cwd=True)
        entry = spelled.fields | present(env_vars=spelled.forward)
    else:
        entry = _remote(link)
    entry |= present(startup_timeout_sec=server.timeout, tool_timeout_sec=server.timeout)
    if server.allow is not None:
        entry["enabled_tools"] = list(server.allow)
    return entry | present(disabled_tools=list(server.deny))


def _remote(endpoint: Endpoint) -> Entry:
    if endpoint.transport == "sse":
        raise Unsupported("it has no SSE transport", "transport")
    bearer, fixed, from_env = None, {}, {}
    for name, value in endpoint.headers.items():
        if not value.variables:
            fixed[name] = VERBATIM.spell(value)
        elif variable := value.variable_after():
            from_env[name] = variable
        elif name.lower() == "authorization" and (variable := value.variable_after("Bearer ")):
            bearer = variable
        else:
            raise Unsupported(
                "it sends a variable only as a whole header or as a bearer token",
                "headers",
                name,
                fix="put the whole value in one variable and write `${NAME}`",
            )
    return present(
        url=url(endpoint, VERBATIM),
        bearer_token_env_var=bearer,
        http_headers=fixed,
        env_http_headers=from_env,
    )


def named_variables(field: str, value: Any) -> dict[KeyPath, Template]:
    """Read back the fields that hold the names of variables."""
    found: dict[KeyPath, tuple[str, Any]] = {}
    if field == "env_vars" and isinstance(value, list):
        found = {("env", str(name)): ("", name) for name in value}
    elif field == "env_http_headers" and isinstance(value, dict):
        found = {("headers", header): ("", name) for header, name in value.items()}
    elif field == "bearer_token_env_var":
        found = {("headers", "Authorization"): ("Bearer ", value)}
    if all(isinstance(n, str) and n.isascii() and n.isidentifier() for _, n in found.values()):
        return {path: Template.of(text, Variable(name)) for path, (text, name) in found.items()}
    return {}


def subagent(prompt: Prompt) -> str:
    fields = {"name": prompt.name, "description": prompt.description}
    # This is the documented key, but 0.177 keeps the parent's mode. So the guard holds it too.
    mode = {"sandbox_mode": "read-only"} if prompt.only_reads else {}
    own = prompt.native.get("codex", {})
    return toml({**fields, "developer_instructions": prompt.body, **mode, **own})


def subagent_gaps(prompt: Prompt) -> Iterator[Gap]:
    yield from unread(prompt)
    if prompt.tools is not None or prompt.denied:
        yield Gap((), "it cannot limit a subagent's `tools`, apart from edits and the shell")


def prefix_rule(permission: Permission, _scope: Scope) -> Iterator[Setting]:
    pattern: list[Any] = permission.pattern.split()
    is_one_file = re.fullmatch(r"\.?\w[\w./-]*", permission.pattern)
    if (permission.verdict, permission.tool) == ("deny", "read") and is_one_file:
        # The commonest reads are then stopped even before the guard is trusted.
        pattern = [["cat", "head", "tail", "nl"], [permission.pattern, f"./{permission.pattern}"]]
    elif permission.tool != "shell":
        raise Unsupported("its rules cover only shell commands")
    elif not permission.guards and not permission.unsandboxed:
        return  # Inside its sandbox it runs any command unasked, and its `allow` is the way out.
    # For printable text, a JSON string is a Starlark string.
    words = json.dumps(pattern, ensure_ascii=False)
    rule = f'prefix_rule(pattern={words}, decision="{DECISIONS[permission.verdict]}")'
    yield Setting("line", (), rule, POLICY)


def hidden_file(permission: Permission, settings: Native) -> Iterator[Setting]:
    """Hide what a `deny` for `read` covers from every program in the sandbox.

    A profile replaces the sandbox mode, even that of a lower layer such as the user's read-only.
    So there is one only where these settings say which mode it is to extend.
    """
    if (permission.verdict, permission.tool) != ("deny", "read"):
        return
    if re.search(r"[\[{]|^\.\./|^[/~].*[*?]", permission.pattern.removesuffix("/**")):
        return
    profile, mode = settings.get("default_permissions"), settings.get("sandbox_mode")
    options = settings.get("sandbox_workspace_write", {})
    if profile is None and mode in tuple(PROFILES) and isinstance(options, dict):
        if any(value for key, value in options.items() if key != "network_access"):
            return  # A profile has no counterpart of these.
        profile = "oma"
        yield Setting("key", ("default_permissions",), profile)
        yield Setting("key", ("permissions", profile, "extends"), PROFILES[mode])
        if mode == "workspace-write" and options.get("network_access") is True:
            yield Setting("key", ("permissions", profile, "network", "enabled"), True)
        # Without a bound it warns at every start.
        yield Setting("key", ("permissions", profile, "filesystem", "glob_scan_max_depth"), 16)
    if isinstance(profile, str) and not profile.startswith(":"):
        files = ("permissions", profile, "filesystem")
        if permission.is_outside:
            yield Setting("key", (*files, permission.pattern.removesuffix("/**")), "deny")
        for each in () if permission.is_outside else permission.with_contents:
            yield Setting("key", (*files, ":workspace_roots", each.glob), "deny")


def variable(export: Export, _scope: Scope) -> Iterator[Setting]:
    yield Setting("key", ("shell_environment_policy", "set", export.name), literal(export))


CODEX = Target(
    name="codex",
    title="Codex",
    signs=(".codex",),
    settings=CONFIG,
    servers=ServerTable(
        file=CONFIG,
        at=("mcp_servers",),
        syntax=VERBATIM,
        entry=server_entry,
        read_field=named_variables,
        renames={
            "env_vars": "env",
            "bearer_token_env_var": "headers",
            "http_headers": "headers",
            "env_http_headers": "headers",
            "startup_timeout_sec": "timeout",
            "tool_timeout_sec": "timeout",
            "enabled_tools": "tools",
            "disabled_tools": "tools",
        },
        # Where two names meet, Codex hides both behind hashes that no prompt or rule can name.
        tool_prefix=lambda name: underscored(name).replace("-", "_"),
    ),
    instructions=InstructionFile(
        NativeFile("markdown", project=("AGENTS.md",), user=("AGENTS.md",), under=FOLDER),
        hidden_by=NativeFile(
            "markdown", project=("AGENTS.override.md",), user=("AGENTS.override.md",), under=FOLDER
        ),
        max_bytes=32768,
    ),
    hooks=GroupedHooks(
        agent="codex",
        file=HOOKS,
        longest={"session_end": 3},
        closed_by={"onFailure": "block"},
        off_switch=(("features", "hooks"), False),
    ),
    skills=(AGENTS_SKILLS, SKILLS),
    manual_skills=ManualSkills("agents/openai.yaml", ("policy", "allow_implicit_invocation")),
    subagents=Pages(SUBAGENTS, subagent, ".toml", subagent_gaps),
    guards_subagents=True,
    # Typing `$name` sends a skill's whole text with the prompt, which is what a command does.
    commands=Pages(SKILLS, lambda each: as_skill(each, "codex", "$"), "/SKILL.md", command_gaps),
    permissions=prefix_rule,
    plain_rules=COMMANDS_AND_FILES,
    sandbox=hidden_file,
    env=variable,
    no_telemetry=lambda _: [Setting("key", ("analytics", "enabled"), False)],
    more_files=(POLICY,),
    approvals=(
        Approval(
            ("servers", "subagents", "permissions", "env", "telemetry"),
            "you trust this folder when it next starts here",
            only_first=True,
        ),
        Approval(("hooks",), "you approve them under `/hooks`", scopes=("project", "user")),
    ),
    proof=Proof("0.177.3", (*BASICS, "subagents", "permissions", "env")),
)
