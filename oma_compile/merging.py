"""Read a file that git could not merge as it should have come out.

Other people's parts are merged three ways. Of oma's own, either side will do, since the plan
writes them afresh.
"""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from oma_compile import git
from oma_compile.document import Document, parse_document
from oma_compile.edit import conflicts
from oma_compile.edit import text as prose
from oma_compile.edit.tokens import comments
from oma_compile.ledger import Address, FileLedger
from oma_compile.past import Join, Past
from oma_compile.reformatted import is_written
from oma_compile.render import Hints, splice
from oma_compile.values import ABSENT, digest, leaves, lookup, same
from oma_schemas.diagnostics import Trouble, trouble
from oma_schemas.tree import KeyPath, Source, dotted

_FENCED = re.compile(r"^ {0,3}(`{3,}|~{3,}).*?^ {0,3}\1", re.MULTILINE | re.DOTALL)
_FIX = "settle that by hand, and run `oma apply`; it settles its own parts"


def read_merged(working: Document, owned: FileLedger, past: Past, is_on_disk: bool) -> Document:
    """`working` has only its content so far, and `owned` is what any side owns in it."""
    return _Merge(working, owned, past, past.joins, is_on_disk=is_on_disk).document()


class _Merge:
    def __init__(
        self,
        working: Document,
        owned: FileLedger,
        past: Past,
        joins: Sequence[Join],
        *,
        is_on_disk: bool,
    ) -> None:
        self.working, self.owned, self.past, self.joins = working, owned, past, joins
        self.text = _decoded(working.content)
        self.is_staged = is_on_disk and bool(self.stored(":2") or self.stored(":3"))
        self.spellings: dict[KeyPath, str | None] = {}

    def document(self) -> Document:
        # Without a conflict too, git can spoil a file, as by giving it a key twice.
        is_spoilt = not (parsed := self.parsed(self.text)) or parsed.repeats_key
        if self.hunks or (is_spoilt and self.sides and self.is_gits):
            merged = self.result()
            is_unmerged = merged.content != self.working.content
            return replace(merged, content=self.working.content, is_unmerged=is_unmerged)
        return self.read(self.text)

    @cached_property
    def hunks(self) -> list[re.Match[str]]:
        """Those that git wrote, and that are not part of a text about merging."""
        found = conflicts.hunks(self.text)
        if self.is_staged:
            return [hunk for hunk in found if hunk[0] not in self.stored(":2") + self.stored(":3")]
        if not self.working.is_prose:
            return [] if self.parsed(self.text) else found
        shown = [fence[0] for fence in _FENCED.finditer(self.text)]
        blocks = (self.parsed(self.text) or self.working).data
        shown += [body + "\n" for key, body in blocks.items() if self.is_generated((key,), body)]
        plain = [each.replace("\r", "") for each in shown]
        return [h for h in found if not any(h[0].replace("\r", "") in each for each in plain)]

    @cached_property
    def join(self) -> Join | None:
        """The one that made this text, or else the last one at which the file changed."""
        changes = [j for j in self.joins if self.stored(j.sides[0]) != self.made_by(j)]
        exact = [] if self.is_staged else [j for j in changes if self.made_by(j) == self.text]
        return next(iter(exact or changes), None)

    def made_by(self, join: Join) -> str:
        return self.stored(join.since[0] if join.since else ":0")

    @cached_property
    def sides(self) -> list[str]:
        """The texts of the base, of ours and of theirs, if git has them."""
        if self.is_staged:
            return [self.stored(stage) for stage in (":1", ":2", ":3")]
        if not (join := self.join):
            return []
        return [self.stored(each) for each in (self.past.base(join), *join.sides[:2])]

    @cached_property
    def is_gits(self) -> bool:
        """Whether nobody has touched the file, as far as can be told."""
        known = {line.strip() for each in self.sides for line in each.split("\n")}
        lines = "\n".join(conflicts.sides(self.text)).split("\n")
        is_as_made = self.is_staged or (self.join and self.made_by(self.join) == self.text)
        return bool(is_as_made) and all(line.strip() in known for line in lines)

    def result(self) -> Document:
        views = self.views(self.text)
        base = self.sides[0] if self.sides else ""
        left = self.stored("AUTO_MERGE") if self.is_staged else ""
        if left:
            # Git aligns lines and not values, so the true sides are better than what stands
            # between its markers. They only lack what someone has settled since.
            edits = zip(self.views(left), self.sides[1:], views, strict=True)
            ours, theirs = (self.merged_text("--theirs", *each) for each in edits)
            return self.merged_file(base, ours, theirs)
        if self.sides and self.is_gits:
            with suppress(Trouble):
                return self.merged_file(*self.sides)
        return self.merged_file(base, *views)

    def views(self, text: str) -> tuple[str, str]:
        examples = {hunk[0] for hunk in conflicts.hunks(self.text)} - {h[0] for h in self.hunks}
        return conflicts.sides(text, lambda hunk: hunk[0] not in examples)

    def earlier(self, text: str) -> Document:
        """A side may be the unsettled result of an earlier merge, as in a rebase."""
        joins = self.joins[self.joins.index(self.join) + 1 :] if self.join else ()
        side = replace(self.working, content=_encoded(text))
        return _Merge(side, self.owned, self.past, joins, is_on_disk=False).document()

    def merged_file(self, *texts: str) -> Document:
        base = self.working
        with suppress(Trouble):
            base = self.earlier(texts[0])
        ours, theirs = (self.earlier(text) if text.strip() else self.working for text in texts[1:])
        self.theirs = theirs
        data = self.merged(base.data, ours.data, theirs.data, ())
        if ours.is_prose:
            return self.holding(self.read(self.merged_prose(base, ours, theirs)), data)
        merged = self.holding(ours, data)
        if self.missing_comments(merged, base):
            both = self.parsed(self.merged_text("--union", base.text, ours.text, theirs.text))
            merged = self.holding(both, data) if both else merged
        missing = "".join(each + "\n" for each in self.missing_comments(merged, base))
        return self.read(merged.text.rstrip("\n") + "\n" + missing) if missing else merged

    def merged(self, base: Any, ours: Any, theirs: Any, path: KeyPath) -> Any:
        if _equal(ours, theirs) or _equal(base, theirs):
            return ours
        if _equal(base, ours):
            if ours is ABSENT and path:
                self.spellings[path] = self.theirs.editor.spelling(self.theirs.text, path)
            return theirs
        if self.is_generated(path, ours) and self.is_generated(path, theirs):
            return theirs if ours is ABSENT else ours
        present = [each for each in (ours, theirs) if each is not ABSENT]
        if all(isinstance(each, dict) for each in present):
            return self.merged_map(_as(dict, base), _as(dict, ours), _as(dict, theirs), path)
        if all(isinstance(each, list) for each in present):
            return self.merged_list(_as(list, base), _as(list, ours), _as(list, theirs), path)
        if len(present) == 2 and self.is_generated(path, ours):
            return theirs  # a hand edit, which the plan reports
        if len(present) == 2 and self.is_generated(path, theirs):
            return ours
        if self.working.is_prose:
            return present[0]
        raise self.clash(dotted(path), path[-1])

    def merged_map(self, base: Any, ours: Any, theirs: Any, path: KeyPath) -> dict[str, Any]:
        found = {}
        for key in {**ours, **theirs}:
            was, mine, yours = (each.get(key, ABSENT) for each in (base, ours, theirs))
            found[key] = self.merged(was, mine, yours, (*path, key))
        return {key: value for key, value in found.items() if value is not ABSENT}

    def merged_list(self, base: Any, ours: Any, theirs: Any, path: KeyPath) -> list[Any]:
        was, mine, yours = (list(map(digest, each)) for each in (base, ours, theirs))
        if any(address.item and address.path == path for address in self.owned.records):
            kept = [item for item in ours if digest(item) in yours or digest(item) not in was]
            return kept + [item for item in theirs if digest(item) not in (*was, *mine)]
        # The order may count, as in a command's arguments.
        items = dict(zip((*mine, *yours), (*ours, *theirs), strict=True))
        lines = ["".join(each + "\n" for each in names) for names in (was, mine, yours)]
        first, second = (self.merged_text(how, *lines) for how in ("--ours", "--theirs"))
        if first != second:
            raise self.clash(dotted(path), path[-1])
        return [items[name] for name in first.split()]

    def merged_prose(self, base: Document, ours: Document, theirs: Document) -> str:
        markers = prose.HTML if ours.file.format == "markdown" else prose.HASH
        was, mine, yours = (prose.outside(each.text, markers) for each in (base, ours, theirs))
        first, second = (self.merged_text(how, was, mine, yours) for how in ("--ours", "--theirs"))
        if first.split() != second.split():
            differing = set(first.split("\n")) ^ set(second.split("\n"))
            raise self.clash("the text", *filter(str.strip, differing))
        # The blocks keep their places if they can.
        for text in (ours.text, theirs.text, self.merged_text("--union", mine, ours.text, first)):
            if self.parsed(text) and prose.outside(text, markers).strip() == first.strip():
                return text
        return first

    def merged_text(self, how: str, *texts: str) -> str:
        try:
            return _decoded(git.merge_texts(how, *map(_encoded, texts)))
        except git.GitError as error:
            name = self.working.name
            raise trouble(f"cannot merge {name}: {error}", Source(name), _FIX) from None

    def is_generated(self, path: KeyPath, value: Any) -> bool:
        """Whether a value is no more than what oma wrote on some side."""
        if value is ABSENT:
            return True
        if self.working.file.format == "gitignore":
            return bool(path)  # this block is committed, and yet no lock has it
        records = self.owned.records
        for depth in range(len(path), 0, -1):
            if record := records.get(Address(path[:depth])):
                inner = leaves(value) if isinstance(value, dict) else ()
                fields = [(path[depth:] + key, each) for key, each in inner]
                if is_written(self.working, value, record, path[depth:]):
                    return True
                return bool(fields) and all(
                    digest(each) in record.fields.get(key, ()) for key, each in fields
                )
        return False

    def holding(self, document: Document, data: dict[str, Any]) -> Document:
        wanted = _in_order(data, document.data)
        fresh = {p: s for p, s in self.spellings.items() if lookup(document.data, p) is ABSENT}
        return self.read(splice(document, wanted, Hints((), fresh, every_list=True), {})[0])

    def missing_comments(self, merged: Document, base: Document) -> list[str]:
        format = merged.file.format
        known = {*comments(merged.text, format), *comments(base.text, format)}
        return [each for each in comments(self.theirs.text, format) if each not in known]

    def clash(self, what: str, *clues: str) -> Trouble:
        clues += tuple(json.dumps(each)[1:-1] for each in clues)
        near = (hunk for hunk in self.hunks if any(clue in hunk[0] for clue in clues))
        line = next((self.text.count("\n", 0, h.start()) + 1 for h in (*near, *self.hunks)), 1)
        name = self.working.name
        message = f"both sides of a merge changed {what} in {name} here, and it is not oma's"
        return trouble(message, Source(name, line, 1), _FIX)

    def stored(self, revision: str) -> str:
        """With the line ends that git gave the file."""
        name = self.past.project.name(self.working.path)
        is_gits = revision and not Path(name).is_absolute()
        text = _decoded(self.past.read(revision, name)) if is_gits else ""
        return re.sub("\r?\n", "\r\n", text) if "\r\n" in self.text else text

    def read(self, text: str) -> Document:
        working = self.working
        return parse_document(working.name, working.path, working.file, _encoded(text))

    def parsed(self, text: str) -> Document | None:
        with suppress(Trouble):
            return self.read(text)
        return None


def _equal(a: Any, b: Any) -> bool:
    return a is b or (a is not ABSENT and b is not ABSENT and same(a, b))


def _as(kind: type, value: Any) -> Any:
    return value if isinstance(value, kind) else kind()


def _in_order(value: Any, like: Any) -> Any:
    """The same data, with the keys that a file has already standing as they do there."""
    if not (isinstance(value, dict) and isinstance(like, dict)):
        return value
    keys = [*(key for key in like if key in value), *value]
    return {key: _in_order(value[key], like.get(key)) for key in keys}


def _decoded(content: bytes | None) -> str:
    return (content or b"").decode("utf-8", "surrogateescape")


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")
