"""Find the denied files whose text a search of a folder would show, though it names none."""

import os
import re
import subprocess
from collections.abc import Iterator
from fnmatch import fnmatch
from glob import iglob

from oma_runtime.hooks.access import alternatives, values
from oma_runtime.hooks.payloads import Payload
from oma_runtime.hooks.rules import Glob

_MAX_BYTES = 1 << 24
_UNSEARCHED = (".git", "node_modules", ".venv")  # too large to walk before every search
_WITH_VALUE = (
    *("-e", "-f", "-g", "-t", "-T", "-m", "-A", "-B", "-C", "--regexp", "--file", "--glob"),
    *("--iglob", "--type", "--include", "--exclude", "--exclude-dir", "--max-count", "--context"),
)


class Search:
    def __init__(self, folders: list[str], patterns: list[str], globs: list[str]) -> None:
        self.folders = list(dict.fromkeys(folders))
        self.patterns = patterns  # none: any text may be shown
        globs = [each for glob in globs for each in alternatives(glob)]
        self.only = [glob for glob in globs if glob[:1] != "!"]
        self.without = [glob[1:] for glob in globs if glob[:1] == "!"]
        # To ripgrep, a file that is asked for by a glob is neither ignored nor hidden.
        self.skips_ignored = not self.only
        self.skips_hidden = False

    def files(self) -> Iterator[str]:
        for folder in filter(os.path.isdir, self.folders):
            listed = _not_ignored(folder) if self.skips_ignored else None
            yield from _walk(folder) if listed is None else listed

    def shows(self, path: str) -> bool:
        folder = next(each for each in self.folders if path.startswith(each))
        names = os.path.relpath(path, folder).split(os.sep)
        if self.skips_hidden and any(name.startswith(".") for name in names):
            return False
        if any(fnmatch(name, _last(glob)) for glob in self.without for name in names):
            return False
        if self.only and not any(fnmatch(names[-1], glob.split("/")[-1]) for glob in self.only):
            return False
        if not os.path.isfile(path) or not os.access(path, os.R_OK):
            return False
        with open(path, errors="replace", encoding="utf-8") as file:
            text = file.read(_MAX_BYTES)
        is_unsure = not self.patterns or len(text) == _MAX_BYTES
        return is_unsure or any(_finds(pattern, text) for pattern in self.patterns)


def shown(payload: Payload, globs: list[Glob]) -> Iterator[tuple[Glob, str]]:
    """For each search of a call, the files that it would show against a rule."""
    searches = [_of_command(*each) for each in payload.access.searches]
    if payload.dialect.is_search(payload.tool):
        arguments = payload.tool_input
        patterns = list(values(arguments, ("pattern", "query")))
        only = values(arguments, ("include", "includepattern", "glob", "fileglob", "includes"))
        searches.append(Search([*payload.access.files] or [payload.cwd], patterns, list(only)))
    for search in filter(None, searches):
        for path in search.files():
            covering = [glob for glob in globs if glob.covers(path)]
            if covering and search.shows(path):
                yield from ((glob, path) for glob in covering)


def _of_command(program: str, arguments: list[str], cwd: str) -> Search | None:
    options: dict[str, list[str]] = {}
    operands, words = [], iter(arguments)
    for word in words:
        name, sign, value = word.partition("=")
        if word[0] != "-":
            operands.append(word)
        elif name in _WITH_VALUE:
            options.setdefault(name, []).append(value if sign else next(words, ""))
        else:
            options |= {name: []} if word[:2] == "--" else {f"-{each}": [] for each in word[1:]}

    def given(*names: str) -> bool:
        return any(name in options for name in names)

    def of(*names: str) -> list[str]:
        return [value for name in names for value in options.get(name, ())]

    if (program != "rg" and not given("-r", "-R", "--recursive")) or given("--files"):
        return None
    patterns = of("-e", "--regexp")
    if not patterns and not given("-f", "--file"):
        patterns, operands = operands[:1], operands[1:]
    if program == "fgrep" or given("-F", "--fixed-strings"):
        patterns = list(map(re.escape, patterns))
    elif program == "grep" and not given("-E", "-P", "--extended-regexp"):
        # In a basic expression, these signs have their meaning only after a backslash.
        patterns = [re.sub(r"(\\?)([(){}|+?])", _swapped, each) for each in patterns]
    excluded = [f"!{glob}" for glob in of("--exclude", "--exclude-dir")]
    names = (name for each in operands or ["."] for name in alternatives(each))
    paths = [os.path.join(cwd, os.path.expanduser(name)) for name in names]
    search = Search(
        [os.path.normpath(folder) for path in paths for folder in (path, *iglob(path))],
        [] if given("-v", "--invert-match", "-f", "--file", "--passthru") else patterns,
        [*of("-g", "--glob", "--iglob", "--include"), *excluded],
    )
    search.skips_ignored &= program == "rg" and not given("-u", "--no-ignore", "--no-ignore-vcs")
    search.skips_hidden = program == "rg" and not (search.only or given("-u", "-.", "--hidden"))
    return search


def _swapped(found: re.Match[str]) -> str:
    return found[2] if found[1] else f"\\{found[2]}"


def _last(glob: str) -> str:
    """The name that a glob excludes in every folder. One that is about a path excludes none."""
    return glob.removeprefix("**/").removesuffix("/**").removesuffix("/")


def _finds(pattern: str, text: str) -> bool:
    """An expression that Python reads differently, or not at all, is taken to match."""
    try:
        is_foreign = any(each in pattern for each in ("[[", "\\<", "\\>"))
        return is_foreign or bool(re.search(pattern, text, re.IGNORECASE | re.MULTILINE))
    except re.error:
        return True


def _not_ignored(folder: str) -> list[str] | None:
    """None where git cannot tell."""
    command = ["git", "-c", "core.fsmonitor=false", "ls-files", "-z", "-co", "--exclude-standard"]
    try:
        listing = subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return None
    paths = [os.path.join(folder, name) for name in os.fsdecode(listing).split("\0") if name]
    # A submodule is listed as one entry, and a folder that is itself ignored as none.
    return [each for p in paths for each in (_walk(p) if os.path.isdir(p) else [p])] or None


def _walk(folder: str) -> Iterator[str]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in _UNSEARCHED]
        yield from (os.path.join(parent, name) for name in names)
