"""The parts that most agents' rules, subagents and commands have in common."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from oma_schemas.diagnostics import listed
from oma_schemas.resources import MANUAL_KEY, Prompt
from oma_targets.target import Gap

_PLAIN = re.compile(r"(?!(?i:y|n|yes|no|on|off|true|false|null)$)[A-Za-z](?:[\w.,/() -]*[\w.)])?")
# JSON leaves these as they are, but YAML reads a line break or refuses the character.
_UNPRINTABLE = re.compile(r"[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
# Biome takes front matter for prose by default: one line becomes a heading, and two stars emphasis.
KEEP_FRONT_MATTER = "# <!-- biome-ignore format: front matter -->\n"


def markdown(front: Mapping[str, Any], body: str) -> str:
    """Front matter and a body. Each value takes one line, and fields that are None are left out."""
    lines = [f"{_yaml(key)}: {_yaml(value)}\n" for key, value in front.items() if value is not None]
    header = "".join(lines)
    if len(lines) == 1 or header.count("*") > 1 or re.search(r"\b__", header):
        header = KEEP_FRONT_MATTER + header
    return f"---\n{header}---\n\n{body}\n" if lines else f"{body}\n"


def _yaml(value: Any) -> str:
    if isinstance(value, str) and _PLAIN.fullmatch(value) and "---" not in value:
        return value
    written = json.dumps(value, ensure_ascii=False)
    # Some agents end the front matter at three dashes anywhere.
    written = re.sub(r"(?<=--)-", r"\\u002d", written)
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", written)


def unread(prompt: Prompt, *read: str) -> Iterator[Gap]:
    """A gap for the front matter that an agent has no word for."""
    # Every target keeps to these limits in a way of its own, or says that it cannot.
    limits = (MANUAL_KEY,) if prompt.section == "commands" else ("disallowedTools",)
    if keys := [key for key in prompt.others if key not in (*read, *limits)]:
        yield Gap(
            (),
            f"it has no front matter for {listed(keys)}",
            "give the agent's own keys under `native`, or limit its `targets`",
        )
