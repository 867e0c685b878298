"""Warn where a file that is there only for oma keeps an agent from reading one of the user's."""

from oma_compile.edit import text
from oma_compile.workspace import HOOK_RUNNER, Workspace
from oma_schemas.claims import Claim
from oma_schemas.diagnostics import Diagnostics
from oma_schemas.resources import Scope
from oma_schemas.tree import Source
from oma_targets import TARGETS


def warn_of_hidden(
    claims: list[Claim], scope: Scope, workspace: Workspace, problems: Diagnostics
) -> None:
    for name, file in dict.fromkeys(
        (claim.target, claim.file) for claim in claims if claim.file != HOOK_RUNNER
    ):
        if not (others := TARGETS[name].hides.get(file)):
            continue
        own = workspace.in_use(file, scope)
        if text.outside(own.text, text.HASH).strip():
            continue  # the user's own lines were hiding the others already
        hidden = [n for other in others for n in workspace.names(other, scope)]
        if scope == "project":
            hidden += [n for other in others for n in workspace.names(other, "user")]
        if found := next((n for n in hidden if n != own.name and workspace.exists(n)), None):
            problems.warn(
                f"{own.name} stops {TARGETS[name].title} from reading {found}",
                Source(own.name),
                "set what the agent needs from that file, such as its API key, in your shell",
            )
