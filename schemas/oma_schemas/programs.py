"""What well-known programs do with their arguments. Any other may read or change what it names."""


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# After these words, and their options, another command follows.
KEYWORDS = _names("! if then elif else while until do coproc")
WRAPPERS = _names(
    "env command builtin exec nice ionice nohup setsid stdbuf time timeout chronic unbuffer sudo "
    "doas xargs parallel noglob busybox caffeinate strace npx bunx pnpx uvx"
)
LAUNCHERS = _names("uv poetry pipenv pipx pdm bundle npm pnpm yarn")  # with `run` or `exec`
FROM_STDIN = _names("xargs parallel")

SHELLS = _names("sh bash dash zsh ksh fish su pwsh powershell")
EVALUATORS = _names("eval watch trap")  # their arguments are a shell line
INTERPRETERS = _names("python pypy node deno bun ruby perl php lua awk gawk")

PRINTERS = _names("echo printf test [ [[ : true false for case")  # they open no argument
LISTERS = _names("ls du find")  # a wildcard shows them names, and no content
SEARCHERS = _names("grep egrep fgrep rg")
# Their first operand is an expression, unless an option gives that.
FILTERS = SEARCHERS | _names("sed jq yq")
READERS = _names(
    "cat head tail less more bat nl tac wc cut sort column diff cmp comm od hexdump strings base64 "
    "md5sum sha1sum sha256sum shasum stat file tree realpath readlink basename dirname source . "
    "cd pushd"
).union(LISTERS, FILTERS)
# Options with which a reader writes after all.
WRITING_OPTIONS = {"sed": "i", "yq": "i", "sort": "o", "tree": "o", "base64": "o"}
# They change nothing that they name, and many of their words are no files.
CHECKERS = _names("pytest unittest mypy pyright pylint flake8 jest vitest mocha rspec shellcheck")
CHECKING_SUBCOMMANDS = {
    "git": _names("add blame cat-file check-ignore commit diff grep log ls-files show status"),
    **dict.fromkeys(("go", "cargo", "npm", "pnpm", "yarn"), _names("test vet")),
}

COPIERS = _names("cp rsync scp install")  # they change only their last operand
REMOVERS = _names("rm rmdir mv unlink shred trash")  # a folder goes with all that is in it
WRITERS = _names("touch mkdir tee truncate chmod chown ln tar zip unzip") | COPIERS | REMOVERS
GIT_WRITERS = _names("rm mv restore clean")
GIT_VALUE_OPTIONS = _names("-C -c --git-dir --work-tree --namespace")

# Their values are the files that a command is to keep away from.
EXCLUDING_OPTIONS = _names("--exclude --exclude-dir --ignore --ignore-pattern -path -ipath")
