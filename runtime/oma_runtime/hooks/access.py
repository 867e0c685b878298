"""Work out what a tool call would do: the commands that it runs and the files that it names."""

import os
import re
from collections.abc import Callable, Iterator, Mapping

from oma_runtime.hooks.shell import ENTER, LEAVE, Command, Reader, Unreadable, is_assignment
from oma_schemas import programs

READ, WRITE, REMOVE = range(3)
MAX_PATH = 4096
_MAX_NESTING = 8
_MAX_ALTERNATIVES = 64

# The names that agents give a tool's arguments, without case or underscores.
_PATH_KEYS = (
    *("path", "paths", "filepath", "filepaths", "file", "files", "notebookpath", "targetfile"),
    *("absolutepath", "dirpath", "searchpath"),
)
_FOLDER_KEYS = ("workdir", "cwd", "directory", "dirpath", "workingdirectory")
_PATCH_KEYS = ("command", "input", "patch", "patchtext")
_PATCHED = r"(?m)^[ \t]*\*\*\* *(?:(?:Add|Update|Delete|Move) File|Move to):(.*)"


class Access:
    """What one call does, as far as its text shows."""

    def __init__(self, cwd: str) -> None:
        self.files: dict[str, int] = {}  # by full path, the most that is done to it
        self.guessed: set[str] = set()  # those among them that may be no files at all
        # Each command's words, and its place in the line if nothing stands before or around it.
        self.commands: dict[tuple[tuple[str, ...], int | None], None] = {}
        self.searches: list[tuple[str, list[str], str]] = []  # program, arguments and folder
        self.loose_words: set[str] = set()  # of a line that could not be read
        self.is_interactive = False  # it starts a shell that waits to be typed into
        self._folders = [cwd]  # several, after a `cd` that may fail

    @property
    def paths(self) -> list[str]:
        return [path for path in self.files if path not in self.guessed or os.path.isfile(path)]

    @property
    def last_folder(self) -> str:
        return self._folders[0]

    def add_tool(self, arguments: object, *, edits: bool) -> None:
        for name in values(arguments, _PATH_KEYS):
            # pi and Gemini CLI drop an `@` that the model copied from a prompt.
            for spelling in dict.fromkeys([name, name.strip().removeprefix("@")]):
                self._name(spelling, WRITE if edits else READ)
        for patch in values(arguments, _PATCH_KEYS) if edits else ():
            self._patch(patch)
        for code in values(arguments, ("code",)):
            self._code(code)

    def add_shell(self, line: str, arguments: object, environ: Mapping[str, str]) -> None:
        for folder in values(arguments, _FOLDER_KEYS):
            self._folders = [_full(folder, self._folders[0])]
        # PowerShell's backslashes are no escapes.
        line = line.replace("\\", "/") if os.name == "nt" else line
        # Only those that are paths, since a path is shown to the model and any other may be a key.
        known = {name: value for name, value in environ.items() if _is_folder_or_file(value)}
        self._reader = Reader(known | {"PWD": "."}, len(line))
        self._seen: set[object] = set()
        self._line(line, 0)

    def _line(self, line: str, depth: int) -> None:
        outside = [self._folders]
        try:
            if depth > _MAX_NESTING:
                raise Unreadable
            for command in self._reader.commands(line):
                if command is ENTER:
                    outside.append(self._folders)
                elif command is LEAVE:
                    self._folders = outside.pop()
                else:
                    self._command(command, depth)
        except Unreadable:
            if depth:
                raise
            self._folders = outside[0]
            words = re.split(r"[\s;&|()<>`$={},]+", re.sub(r"""["'\\]""", "", line))
            self.loose_words = {*words, *map(os.path.basename, words)}
            for word in dict.fromkeys(words):
                self._name(word, WRITE)

    def _command(self, command: Command, depth: int) -> None:
        for level, names in ((READ, command.reads), (WRITE, command.writes)):
            for name in names:
                self._operand(name, level, is_file=True)
        words = command.words
        if words and not depth:
            self.commands.setdefault((tuple(words), command.start))
        # What `$(echo .env)` or `echo .env | xargs` hands over is named as well.
        fed = [word for inner in command.substituted for word in inner.words[1:]]
        self._run(words, fed, command, depth)

    def _run(self, words: list[str], fed: list[str], command: Command, depth: int) -> None:
        """Look at a command, and at each one that it wraps."""
        for start in _starts(words):
            self._reader.spend(len(words) if start else 0)
            if start or words is not command.words or depth:
                self.commands.setdefault((tuple(words[start:]), None))
            program, arguments = program_name(words[start]), words[start + 1 :]
            if program in programs.FROM_STDIN:
                fed = [*fed, *self._piped(command)]
            elif is_assignment(words[start]):
                self._operand(words[start], READ, is_file=False)
            elif not _wraps(words, start):
                if "/" in words[start]:
                    self._name(words[start], READ)
                self._program(program, arguments, fed, command, depth)

    def _piped(self, command: Command) -> list[str]:
        """What the commands before it in a pipeline were given."""
        words: list[str] = []
        while command.before:
            command = command.before
            words += [*command.words[1:], *command.stdin]
            self._reader.spend(len(command.words) + 1)
        return words

    def _program(
        self, program: str, arguments: list[str], fed: list[str], command: Command, depth: int
    ) -> None:
        if program in programs.PRINTERS:
            return
        if program in programs.EVALUATORS:
            line = arguments[:1] if program == "trap" else arguments[next(_starts(arguments), 0) :]
            self._line(" ".join([*line, *fed]), depth + 1)
        elif program in programs.SHELLS:
            self._shell(arguments, fed, command, depth)
        elif program in ("apply_patch", "applypatch"):
            self._patch("\n".join([*arguments, *command.stdin, *self._piped(command)]))
        elif program.rstrip("0123456789.") in programs.INTERPRETERS:
            self._interpreter(program, arguments, fed, command, depth)
        elif program == "git":
            self._git(arguments, fed)
        elif program == "find":
            self._find(arguments, command, depth)
        else:
            self._operands(program, arguments, fed, is_piped=bool(command.before))
        if program in ("cd", "pushd"):
            target = next((word for word in reversed(arguments) if word[0] != "-"), "~")
            moved = [_full(target, folder) for folder in self._folders]
            may_fail = arguments == ["-"] or not os.path.isdir(moved[0])
            self._folders = list(dict.fromkeys(moved + self._folders * may_fail))[:4]

    def _shell(self, arguments: list[str], fed: list[str], command: Command, depth: int) -> None:
        folders = self._folders
        options = [word.lower() for word in arguments if word[0] in "-+"]
        operands = [w for w in arguments if w[0] not in "-+" and w not in ("pipefail", "errexit")]
        if any(each[1:2] != "-" and "c" in each for each in options):
            self._line("\n".join([*operands[:1], *fed]), depth + 1)
            self._operands("", operands[1:], [])
        elif operands:
            self._name(operands[0], READ)
            self._operands("", operands[1:], fed)
        elif command.stdin or command.before or command.reads or fed:
            self._line("\n".join([*command.stdin, " ".join(self._piped(command))]), depth + 1)
        elif not {"--version", "--help"}.intersection(options):
            self.is_interactive = True
        self._folders = folders

    def _interpreter(
        self, program: str, arguments: list[str], fed: list[str], command: Command, depth: int
    ) -> None:
        if "-m" in arguments[:3] and depth < _MAX_NESTING:
            self._run(arguments[arguments.index("-m") + 1 :], fed, command, depth + 1)
            return
        for code in (*arguments, *command.stdin):
            self._code(code)
        in_place = _has_option(arguments, "i")
        only_reads = program.endswith("awk") and not in_place
        script = 0 if in_place else next((n + 1 for n, w in enumerate(arguments) if w[0] != "-"), 0)
        for index, word in enumerate([*arguments, *fed]):
            self._operand(word, READ if only_reads or index < script else WRITE, is_file=False)

    def _git(self, arguments: list[str], fed: list[str]) -> None:
        folders, at = self._folders, 0
        while at < len(arguments) - 1 and arguments[at][0] == "-":
            if arguments[at] == "-C":
                self._folders = [_full(arguments[at + 1], self._folders[0])]
            at += 2 if arguments[at] in programs.GIT_VALUE_OPTIONS else 1
        if at:
            self.commands.setdefault((("git", *arguments[at:]), None))
        if arguments[at:] and arguments[at] in programs.GIT_WRITERS:
            self._operands("touch", arguments[at + 1 :], fed)
        else:
            self._operands("git", arguments[at:], fed)
        self._folders = folders

    def _find(self, arguments: list[str], command: Command, depth: int) -> None:
        runs = [n for n, word in enumerate(arguments) if word in ("-exec", "-execdir", "-ok")]
        own = arguments[: runs[0]] if runs else arguments
        self._operands("touch" if "-delete" in arguments else "find", own, [])
        if runs and depth >= _MAX_NESTING:
            raise Unreadable
        for start in runs:
            self._reader.spend(len(arguments))
            self._run(arguments[start + 1 :], list(_not_excluded(own)), command, depth + 1)

    def _operands(
        self, program: str, arguments: list[str], fed: list[str], *, is_piped: bool = False
    ) -> None:
        words = list(_not_excluded(arguments))
        operands = [word for word in words if word[0] != "-"]
        if program in programs.SEARCHERS:
            self.searches.append((program, arguments, self._folders[0]))
        if program in programs.FILTERS and operands and not _has_option(arguments, "ef"):
            is_recursive = program == "rg" or _has_option(arguments, "rR")
            if operands[1:] or is_piped or is_recursive:
                words.remove(operands[0])

        subcommands = programs.CHECKING_SUBCOMMANDS.get(program, frozenset())
        only_reads = program in programs.CHECKERS or not subcommands.isdisjoint(operands[:1])
        if program in programs.READERS:
            only_reads = not _has_option(arguments, programs.WRITING_OPTIONS.get(program, ""))
        level = READ if only_reads else REMOVE if program in programs.REMOVERS else WRITE
        is_file = program in programs.READERS or program in programs.WRITERS
        if operands[1:] and program in (*programs.COPIERS, "mv") and not _has_option(words, "td"):
            level = REMOVE if program == "mv" else READ
            *sources, destination = operands
            words = [word for word in words if word is not destination]
            self._operand(destination, WRITE, is_file=True)
            for source in sources if self._is(os.path.isdir, destination) else ():
                self._name(os.path.join(destination, os.path.basename(source)), WRITE)
        for word in words:
            self._operand(word, level, is_file=is_file, expands=program not in programs.LISTERS)
        for word in _not_excluded(fed):
            self._operand(word, min(level, WRITE), is_file=is_file)

    def _operand(self, word: str, level: int, *, is_file: bool, expands: bool = True) -> None:
        """`is_file` says that the program takes files, so that a bare word is one too."""
        seen = (word, level, is_file, expands, *self._folders)
        if len(word) > MAX_PATH or not word or seen in self._seen:
            return
        self._seen.add(seen)
        for name in alternatives(word):
            if is_file and name[:1] != "-":
                self._name(name, level)
            else:
                self._guess(name, level)
            # `--file=.env`, `-f.env`, `@.env` and `HEAD:.env`
            parts = name.replace("=", ":").replace("@", ":").replace(",", ":").split(":")
            for part in parts if parts[1:] else [name[2:]] * (name[:1] == "-"):
                self._guess(part, min(level, WRITE))
            if expands and ("*" in name or "?" in name or "[" in name):
                from glob import escape, iglob

                for path in iglob(_full(name, escape(self._folders[0]))):
                    self._name(path, level)

    def _guess(self, word: str, level: int) -> None:
        """Name a word that looks like a file's: not the `build` of `npm run build`."""
        first = "/".join(os.path.normpath(word).split("/")[: 1 + word.startswith("/")])
        looks_so = ("." in word or "/" in word) and len(word.split()) == 1
        if self._is(os.path.exists if looks_so else os.path.isfile, word):
            self._name(word, level, is_guess=True)
        elif looks_so:
            # Of a branch or a URL, such as `fix/vendor`, not even the first part exists.
            is_below = self._is(os.path.isdir, first)
            self._name(word if is_below else first, level, is_guess=True)

    def _is(self, test: Callable[[str], bool], name: str) -> bool:
        return "\0" not in name and any(test(_full(name, folder)) for folder in self._folders)

    def _code(self, code: str) -> None:
        for _, literal in dict.fromkeys(re.findall(r"""(['"])([^'"\s]{1,4096})\1""", code)):
            self._guess(literal, WRITE)

    def _patch(self, patch: str) -> None:
        for names in re.findall(_PATCHED, patch) if "***" in patch else ():
            for name in names.split(" -> "):
                self._name(name.strip(), WRITE)

    def _name(self, name: str, level: int, *, is_guess: bool = False) -> None:
        for folder in self._folders if 0 < len(name) <= MAX_PATH and "\0" not in name else ():
            path = _full(name, folder)
            if not is_guess:
                self.guessed.discard(path)
            elif path not in self.files:
                self.guessed.add(path)
            self.files[path] = max(level, self.files.get(path, READ))


def values(arguments: object, keys: tuple[str, ...]) -> Iterator[str]:
    """The texts that a tool's arguments have under some names, at any depth."""
    if isinstance(arguments, list):
        for item in arguments:
            yield from values(item, keys)
    for key, value in arguments.items() if isinstance(arguments, dict) else ():
        if key.lower().replace("_", "") in keys:
            items = value if isinstance(value, list) else [value]
            yield from (item for item in items if isinstance(item, str) and item)
        yield from values(value, keys)


def program_name(word: str) -> str:
    """`/usr/bin/git` and `GIT.exe` are `git` too, on some systems."""
    return word.rpartition("/")[2].lower().removesuffix(".exe")


def _is_folder_or_file(value: str) -> bool:
    return os.path.isabs(value) and os.path.exists(value)


def _full(name: str, folder: str) -> str:
    return os.path.normpath(os.path.join(folder, os.path.expanduser(name.partition("\0")[0])))


def _wraps(words: list[str], at: int) -> int:
    """How many words here only lead up to another command."""
    program, following = program_name(words[at]), words[at + 1 : at + 2]
    if program in programs.LAUNCHERS and following in (["run"], ["exec"], ["dlx"]):
        # `npm run` takes the name of a script, and no command.
        return 0 if following == ["run"] and program in ("npm", "pnpm", "yarn") else 2
    is_query = program == "command" and following in (["-v"], ["-V"])
    return int(not is_query and (program in programs.WRAPPERS or program in programs.KEYWORDS))


def _starts(words: list[str]) -> Iterator[int]:
    """Where a command may begin. What follows a wrapper's option may be its value, or not."""
    at, may_be_value = 0, False
    while at < len(words):
        word = words[at]
        if word[0] == "-" or word.rstrip("smh").replace(".", "").isdigit():
            at, may_be_value = at + 1, word[0] == "-" and "=" not in word and word != "--"
            continue
        yield at
        step = 1 if is_assignment(word) else _wraps(words, at)
        if not step and not may_be_value:
            return
        at, may_be_value = at + (step or 1), False


def _has_option(arguments: list[str], letters: str) -> bool:
    """Among short options that are written together, or at the start of a long one."""
    options = (word[2:3] if word[:2] == "--" else word for word in arguments if word[:1] == "-")
    return any(letter in option for option in options for letter in letters)


def _not_excluded(words: list[str]) -> Iterator[str]:
    for index, word in enumerate(words):
        is_value = index and words[index - 1] in programs.EXCLUDING_OPTIONS
        if word and not is_value and word.partition("=")[0] not in programs.EXCLUDING_OPTIONS:
            yield word


def alternatives(word: str) -> list[str]:
    """`.{env,x}` as `.env` and `.x`."""
    done: list[str] = []
    waiting = [word]
    while waiting and len(done) < _MAX_ALTERNATIVES:
        word = waiting.pop()
        head, closed, tail = word.partition("}")
        head, opened, choices = head.rpartition("{")
        if opened and closed and "," in choices:
            waiting += [head + choice + tail for choice in choices.split(",")]
        else:
            done.append(word)
    return done
