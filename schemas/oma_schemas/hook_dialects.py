"""What each agent calls its hook events and tools, what it sends, and which answers it obeys.

The compiler learns from these tables what an agent cannot do, and `oma-hook` translates by them.
Every hook imports this module, so it imports nothing.
"""

# An answer is a JSON value in which these two stand for the text and the agent's name for the
# event. `TEXT` alone is plain text on stdout, and `EXIT_2` is that exit code with text on stderr.
TEXT = "<text>"
EVENT = "<event>"
EXIT_2 = "<exit 2>"

TOOL_EVENTS = ("pre_tool", "post_tool")
TOOL_KINDS = ("shell", "edit", "read", "mcp")

# Where a payload holds each fact. Dots step into it, and `|` separates places to try in turn.
_FIELDS = {
    "session_id": "session_id",
    "cwd": "cwd",
    "workspace": "",
    "prompt": "prompt",
    "reply": "last_assistant_message",  # at a stop
    "tool": "tool_name",
    "tool_input": "tool_input",
    "command": "command",  # inside the tool's input
    "arguments": "",  # likewise: a list of further words, where the agent sends them apart
    "continued": "stop_hook_active",  # true if a stop hook has already sent the agent back to work
}


class Dialect:
    """An event that is missing from `context` or `block` is one at which the agent cannot."""

    def __init__(
        self,
        *,
        events: dict[str, str],
        tools: dict[str, str],
        context: dict[str, object],
        block: dict[str, object],
        ask: object = None,
        warning: object = None,
        silence: dict[str, object] | None = None,
        fields: dict[str, str] | None = None,
        project_variable: str = "",
        echoes: dict[str, tuple[str, str]] | None = None,
        overhears: tuple[str, ...] = (),
        signs: tuple[str, ...] = (),
        mcp_name: str = "mcp__{server}__{tool}",
        reads_by_shell: bool = False,
        hides_cd: bool = False,
        is_layered: bool = False,
    ) -> None:
        self.events = events
        # Native names by kind. A `*` stands for any text, and the first kind that fits counts.
        # `search` is no kind that a hook can name. Its tools show the text of a folder's files.
        self.tools = {kind: names.split() for kind, names in tools.items()}
        self.context = context
        self.block = block
        self.ask = ask  # before a tool: how to have the user asked
        self.warning = warning  # how to tell the user something, apart from stderr
        self.silence = silence or {}  # what to answer where an answer is required
        self.fields = _FIELDS | (fields or {})
        self.project_variable = project_variable
        self.echoes = echoes or {}  # a field and value that mark a needless repeat of an event
        self.overhears = overhears  # agents whose hook files this one runs as well
        # What gives it away when it does: payload fields, and `$` variables. `!` means absent.
        self.signs = signs
        self.mcp_name = mcp_name  # of a server's tool; it may not show which server that is
        self.reads_by_shell = reads_by_shell  # it has no tool for reading a text file
        self.hides_cd = hides_cd  # its shell keeps a `cd` for later calls, and hooks are not told
        self.is_layered = is_layered  # it also runs the hooks of the projects around its own

    def is_search(self, tool: str) -> bool:
        return tool in self.tools.get("search", ())

    def kind_of(self, tool: str) -> str | None:
        for kind, patterns in self.tools.items():
            if any(fits(tool, pattern) for pattern in patterns):
                return kind if kind in TOOL_KINDS else None
        return None


def fits(tool: str, pattern: str) -> bool:
    if "*" not in pattern:
        return tool == pattern
    start, _, rest = pattern.partition("*")
    return tool.startswith(start) and rest.rstrip("*") in tool[len(start) :]


def filled(shape: object, text: str, native_event: str) -> object:
    """An answer with its text."""
    if isinstance(shape, dict):
        return {key: filled(member, text, native_event) for key, member in shape.items()}
    if isinstance(shape, list):
        return [filled(member, text, native_event) for member in shape]
    return text if shape == TEXT else native_event if shape == EVENT else shape


def _at(events: str, answer: object) -> dict[str, object]:
    return dict.fromkeys(events.split(), answer)


def _only(events: str) -> dict[str, str]:
    return {event: _EVENTS[event] for event in events.split()}


_EVENTS = {
    "session_start": "SessionStart",
    "prompt": "UserPromptSubmit",
    "pre_tool": "PreToolUse",
    "post_tool": "PostToolUse",
    "stop": "Stop",
    "session_end": "SessionEnd",
    "pre_compact": "PreCompact",
}
_CONTEXT = {"hookSpecificOutput": {"hookEventName": EVENT, "additionalContext": TEXT}}
_PERMISSION = {"permissionDecision": "deny", "permissionDecisionReason": TEXT}
_NESTED_PERMISSION = {"hookSpecificOutput": {"hookEventName": EVENT, **_PERMISSION}}
_ASK = {**_PERMISSION, "permissionDecision": "ask"}
_NESTED_ASK = {"hookSpecificOutput": {"hookEventName": EVENT, **_ASK}}
_BLOCK = {"decision": "block", "reason": TEXT}
_DENY = {"decision": "deny", "reason": TEXT}
_MESSAGE = {"systemMessage": TEXT}

# A block is JSON wherever the agent allows it. PowerShell turns exit code 2 into 1, and an entry
# has to hide exit codes from an agent that takes a missing `oma-hook` for a block.
DIALECTS = {
    "claude": Dialect(
        events=_EVENTS,
        tools={
            "shell": "Bash PowerShell Monitor",
            "edit": "Edit Write NotebookEdit",
            "read": "Read",
            "search": "Grep",
            "mcp": "mcp__*",
        },
        context=_at("session_start prompt pre_tool post_tool", _CONTEXT),
        block={"pre_tool": _NESTED_PERMISSION, **_at("prompt stop", _BLOCK)},
        ask=_NESTED_ASK,
        warning=_MESSAGE,
        project_variable="CLAUDE_PROJECT_DIR",
    ),
    "codex": Dialect(
        events=_EVENTS,
        tools={"shell": "Bash", "edit": "apply_patch", "read": "view_image", "mcp": "mcp__*"},
        context=_at("session_start prompt pre_tool post_tool", _CONTEXT),
        block={"pre_tool": _NESTED_PERMISSION, **_at("prompt stop", _BLOCK)},
        warning=_MESSAGE,
        reads_by_shell=True,
        is_layered=True,
    ),
    # Its hooks can answer `ask`, but that would also turn a policy's `deny` into a question.
    "gemini": Dialect(
        events={
            **_only("session_start session_end"),
            "prompt": "BeforeAgent",
            "pre_tool": "BeforeTool",
            "post_tool": "AfterTool",
            "stop": "AfterAgent",
            "pre_compact": "PreCompress",
        },
        tools={
            "shell": "run_shell_command",
            "edit": "replace write_file",
            "read": "read_file read_many_files",
            "search": "grep_search search_file_content",
            "mcp": "mcp_*",
        },
        context=_at("session_start prompt post_tool", _CONTEXT),
        block={**_at("prompt pre_tool", _DENY), "stop": _BLOCK},
        warning=_MESSAGE,
        fields={"reply": "prompt_response"},
        project_variable="GEMINI_PROJECT_DIR",
        mcp_name="mcp_{server}_{tool}",
    ),
    "qwen": Dialect(
        events=_EVENTS,
        tools={
            "shell": "run_shell_command monitor",
            "edit": "edit write_file notebook_edit",
            "read": "read_file zoom_image",
            "search": "grep_search",
            "mcp": "mcp__*",
        },
        context=_at("session_start prompt post_tool", _CONTEXT),
        block={"pre_tool": _NESTED_PERMISSION, **_at("prompt stop", _BLOCK)},
        ask=_NESTED_ASK,
        warning=_MESSAGE,
        project_variable="QWEN_PROJECT_DIR",
        echoes={"prompt": ("prompt", "")},
    ),
    # The second spellings and the capitalised tools are what it sends to Claude's entries.
    "copilot": Dialect(
        events={
            "session_start": "sessionStart",
            "prompt": "userPromptSubmitted",
            "pre_tool": "preToolUse",
            "post_tool": "postToolUse",
            "stop": "agentStop",
            "session_end": "sessionEnd",
            "pre_compact": "preCompact",
        },
        tools={
            "shell": "bash powershell write_bash write_powershell Bash",
            "edit": "edit create apply_patch Edit Write",
            "read": "view Read",
            "search": "grep rg Grep",
            "mcp": "*-*",
        },
        context=_at("session_start prompt post_tool", {"additionalContext": TEXT}),
        block={"pre_tool": _PERMISSION, **_at("prompt stop", _BLOCK)},
        ask=_ASK,
        mcp_name="{server}-{tool}",
        fields={
            "command": "command|input",
            "session_id": "sessionId|session_id",
            "tool": "toolName|tool_name",
            "tool_input": "toolArgs|tool_input",
        },
        project_variable="COPILOT_PROJECT_DIR",
        overhears=("claude",),
        signs=("timestamp", "$COPILOT_PROJECT_DIR"),
    ),
    "hermes": Dialect(
        events={
            "session_start": "on_session_start",
            "prompt": "pre_llm_call",
            "pre_tool": "pre_tool_call",
            "post_tool": "post_tool_call",
            "stop": "post_llm_call",
            "session_end": "on_session_finalize",  # `on_session_end` follows every turn
        },
        tools={
            "shell": "terminal process",
            "edit": "write_file patch",
            "read": "read_file",
            "search": "search_files",
            "mcp": "mcp__*",
        },
        context={"prompt": {"context": TEXT}},
        block={"pre_tool": _BLOCK},
        fields={
            "prompt": "extra.user_message",
            "reply": "extra.assistant_response",
            "command": "command|data",
        },
        hides_cd=True,
    ),
    # These two have no hooks of this kind, so the payloads and answers are those of oma's shims.
    "opencode": Dialect(
        events={
            "session_start": "session.created",
            "prompt": "chat.message",
            "pre_tool": "tool.execute.before",
            "post_tool": "tool.execute.after",
            "stop": "session.idle",
            "session_end": "dispose",
            "pre_compact": "experimental.session.compacting",
        },
        tools={
            "shell": "bash",
            "edit": "edit write apply_patch",
            "read": "read",
            "search": "grep",
            "other": "plan_enter plan_exit",
            "mcp": "*_*",
        },
        context=_at("session_start prompt post_tool", {"context": TEXT}),
        block=_at("prompt pre_tool stop", {"block": TEXT}),
        warning={"warning": TEXT},
        mcp_name="{server}_{tool}",
        is_layered=True,
    ),
    "pi": Dialect(
        events={
            "session_start": "session_start",
            "prompt": "input",
            "pre_tool": "tool_call",
            "post_tool": "tool_result",
            "stop": "agent_before_settle",
            "session_end": "session_shutdown",
            "pre_compact": "session_before_compact",
        },
        tools={
            "shell": "bash powershell",
            "edit": "edit write",
            "read": "read",
            "search": "grep",
            "mcp": "mcp__*",
        },
        context=_at("session_start prompt post_tool", {"context": TEXT}),
        block=_at("prompt pre_tool stop", {"block": TEXT}),
        warning={"warning": TEXT},
    ),
    # The rest come from documentation and have not been run.
    "cursor": Dialect(
        events={
            "session_start": "sessionStart",
            "prompt": "beforeSubmitPrompt",
            "pre_tool": "preToolUse",
            "post_tool": "postToolUse",
            "stop": "stop",
            "session_end": "sessionEnd",
            "pre_compact": "preCompact",
        },
        tools={
            "shell": "Shell WriteShellStdin",
            "edit": "Write Delete",
            "read": "Read",
            "search": "Grep",
            "mcp": "MCP:*",
        },
        mcp_name="MCP:{tool}",
        context=_at("session_start post_tool", {"additional_context": TEXT}),
        block={
            "prompt": {"continue": False, "user_message": TEXT},
            "pre_tool": {"permission": "deny", "user_message": TEXT, "agent_message": TEXT},
            "stop": {"followup_message": TEXT},
        },
        # An answer that is not JSON blocks. `allow` is not said, since it may skip a prompt.
        silence={"prompt": {"continue": True}, "pre_tool": {}},
        fields={
            "session_id": "conversation_id",
            "workspace": "workspace_roots.0",
            "continued": "loop_count",
            "command": "command|chars",
        },
        project_variable="CURSOR_PROJECT_DIR",
        overhears=("claude",),
        signs=("cursor_version",),
    ),
    "grok": Dialect(
        events=_EVENTS,
        tools={
            "shell": "run_terminal_command run_terminal_cmd monitor",
            "edit": "search_replace write write_file apply_patch",
            "read": "read_file",
            "search": "grep",
            "mcp": "*__*",
        },
        mcp_name="{server}__{tool}",
        context={},
        block={"pre_tool": _DENY, "stop": _BLOCK},
        fields={
            "session_id": "sessionId",
            "workspace": "workspaceRoot",
            "tool": "toolName",
            "tool_input": "toolInput",
            "continued": "stopHookActive",
        },
        project_variable="GROK_WORKSPACE_ROOT",
        echoes={"stop": ("reason", "shutdown")},
        overhears=("claude", "cursor"),
        signs=("workspaceRoot",),
    ),
    "windsurf": Dialect(
        events=_EVENTS,
        tools={
            "shell": "exec",
            "edit": "edit write apply_patch",
            "read": "read",
            "search": "grep",
            "mcp": "mcp__*",
        },
        context=_at("session_start prompt post_tool", _CONTEXT),
        block=_at("prompt pre_tool stop", _BLOCK),
        project_variable="DEVIN_PROJECT_DIR",
        overhears=("claude",),
        signs=("$DEVIN_PROJECT_DIR", "!$CLAUDECODE"),
    ),
    # After the others that overhear, since its signs are the weakest.
    "vscode": Dialect(
        events=_only("session_start prompt pre_tool post_tool stop pre_compact"),
        tools={
            "shell": "run_in_terminal send_to_terminal create_and_run_task",
            "edit": "create_file replace_string_in_file multi_replace_string_in_file "
            "insert_edit_into_file apply_patch edit_notebook_file create_directory",
            "read": "read_file",
            "search": "grep_search",
            "mcp": "mcp_*",
        },
        ask=_NESTED_ASK,
        fields={"command": "command|task.command"},
        mcp_name="mcp_*_{tool}",  # it shortens the name that the server gives itself
        context=_at("session_start pre_tool post_tool", _CONTEXT),
        block={
            "prompt": {"continue": False, "stopReason": TEXT},
            "pre_tool": _NESTED_PERMISSION,
            "stop": {"hookSpecificOutput": {"hookEventName": EVENT, **_BLOCK}},
        },
        warning=_MESSAGE,
        overhears=("claude", "copilot"),
        signs=(
            "timestamp",
            "hook_event_name",
            "!permission_mode",
            "!$CLAUDECODE",
            "!$COPILOT_PROJECT_DIR",
        ),
    ),
    # Its stop event can continue a turn, but does not say whether it already has.
    "antigravity": Dialect(
        events={"prompt": "PreInvocation", **_only("pre_tool post_tool stop")},
        tools={
            "shell": "run_command",
            "edit": "write_to_file replace_file_content multi_replace_file_content",
            "read": "view_file",
            "search": "grep_search",
        },
        context={"prompt": {"injectSteps": [{"ephemeralMessage": TEXT}]}},
        block={"pre_tool": _DENY},
        # Not `allow`, which would approve the call in the user's place.
        silence=_at("prompt pre_tool post_tool stop", {}),
        fields={
            "session_id": "conversationId",
            "workspace": "workspacePaths.0",
            "prompt": "lastUserInput",
            "tool": "toolCall.name",
            "tool_input": "toolCall.args",
            "command": "CommandLine",
        },
    ),
    # Its stop event can continue a turn too, and does not say so either.
    "kiro": Dialect(
        events=_only("session_start prompt pre_tool post_tool stop"),
        tools={
            "shell": "execute_bash execute_pwsh control_bash_process control_pwsh_process",
            "edit": "fs_write fs_append str_replace delete_file",
            "read": "read_file read_files",
            "search": "grep_search",
            "mcp": "mcp_*",
        },
        mcp_name="mcp_{server}_{tool}",
        context=_at("session_start prompt", TEXT),
        block=_at("prompt pre_tool", EXIT_2),
    ),
    "kimi": Dialect(
        events=_EVENTS,
        tools={
            "shell": "Bash",
            "edit": "Edit Write",
            "read": "Read",
            "search": "Grep",
            "mcp": "mcp__*",
        },
        context={"prompt": TEXT},
        block=_at("prompt pre_tool stop", EXIT_2),
    ),
    "commandcode": Dialect(
        events=_only("session_start pre_tool post_tool stop"),
        tools={
            "shell": "shell_command monitor_command",
            "edit": "edit_file write_file",
            "read": "read_file",
            "search": "grep",
            "mcp": "mcp__*",
        },
        context=_at("session_start pre_tool post_tool", _CONTEXT),
        block={"pre_tool": _NESTED_PERMISSION, "stop": _BLOCK},
        warning=_MESSAGE,
        fields={"arguments": "args"},
        project_variable="COMMANDCODE_PROJECT_DIR",
    ),
}
