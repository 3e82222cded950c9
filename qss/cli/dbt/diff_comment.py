"""A comparison of two manifests as a pull request's comment."""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import get_args

from qss.documents.dbt_diff import ManifestDiff, Reader, ReaderKind, TableChange, WeakerTest
from qss.model import markdown
from qss.model.columns import WHOLE
from qss.model.words import count, cut, listed

_ROWS = 40
_BYTES_OF_A_TABLE = 9_000
"""Five tables and the lines around them then fit in GitHub's 65,536 characters."""
_LONGEST_NAME = 150
_LONGEST_SENTENCE = 400
_NOTICES = 12
"""One of each kind that there is."""


def comment(answer: ManifestDiff) -> str:
    return "\n\n".join(_parts(answer))


def _parts(answer: ManifestDiff) -> Iterator[str]:
    readers = sorted(answer.readers, key=_importance)
    broken = [reader for reader in readers if reader.effect == "removed"]
    already = {(reader.name, reader.kind) for reader in broken}
    reached = [one for one in readers if one.effect == "changed" and (one.name, one.kind) not in already]
    edited = sorted((one for one in answer.tables if one.edits or one.removed), key=_severity)
    yield f"## {_headline(answer, bool(edited or answer.new_tables))}"
    yield from _warnings(answer)
    doubts = [[_name(one.name), _text(one.reason)] for one in answer.not_judged]
    yield from _section("Not judged", ["What", "Why"], doubts)
    header = ["Reader", "Kind", "Owners", "Reads", "Certain?"]
    yield from _section("Readers of removed columns", header, _reader_rows(broken))
    tests = sorted(answer.tests, key=lambda test: (not test.failing, test.on, test.name))
    yield from _section("Tests removed or weakened", ["Test", "On", "Change", "Status now"], [*map(_test_row, tests)])
    header_of_tables = ["Table", "Change", "Removed", "Values may differ", "Added"]
    yield from _section("Changed tables", header_of_tables, [*map(_table_row, edited)])
    yield from _section("Readers of changed values", header, _reader_rows(reached))
    if answer.new_tables:
        yield f"New: {_names(answer.new_tables)}."


def _headline(answer: ManifestDiff, has_edits: bool) -> str:
    if answer.outcome in ("breaks", "may_break"):
        verb = "is" if answer.outcome == "breaks" else "may be"
        return f"This change removes a column that {verb} still read"
    if answer.outcome == "not_judged":
        return "This change could not be judged in full"
    if answer.tests:
        return f"This change removes or weakens {count(len(answer.tests), 'test')}"
    if has_edits:
        return "This change removes no column that is known to be read"
    return "No change to a table or a test was found"


def _warnings(answer: ManifestDiff) -> Iterator[str]:
    if answer.outcome == "may_break":
        yield "No reader is certain: ask their owners. With `--fail-on certain`, such readers do not fail the check."
    if answer.not_judged:
        yield "**It may remove columns that are not listed here.** See what was not judged, below."
    if failing := sum(bool(test.failing) for test in answer.tests):
        yield f"**It removes or weakens {count(failing, 'failing test')}.** Merging can lift a hold on bad data."
    if not answer.saw_other_teams:
        yield "No other team's readers were seen: this compares the manifests alone, as no store knows the project."
    yield from map(_text, answer.notices[:_NOTICES])


def _section(title: str, header: list[str], rows: list[list[str]]) -> Iterator[str]:
    if not rows:
        return
    shown, size = [], 0
    for row in rows[:_ROWS]:
        if (size := size + len(markdown.table(row, []).encode())) > _BYTES_OF_A_TABLE:
            break
        shown.append(row)
    yield f"### {title} ({len(rows):,})"
    filled = [any(column) for column in zip(*rows, strict=True)]
    yield markdown.table([*compress(header, filled)], ([*compress(row, filled)] for row in shown))
    if more := len(rows) - len(shown):
        yield f"And {more:,} more, which `--json` lists."


def _reader_rows(readers: list[Reader]) -> list[list[str]]:
    """A row for each reader, with all that it reads."""
    grouped: dict[tuple[str, str, bool], list[Reader]] = {}
    for reader in readers:
        grouped.setdefault((reader.name, reader.kind, not reader.assumed), []).append(reader)
    return [
        [
            _name(first.name),
            "other team's table" if first.kind == "table" else first.kind,
            listed(map(_owner, first.owners), most=3),
            "; ".join([*map(_reading, some[:3]), *[f"{len(some) - 3:,} more"] * (len(some) > 3)]),
            f"assumed: {_text(first.assumed)}" if first.assumed else "certain",
        ]
        for some in grouped.values()
        for first in some[:1]
    ]


def _reading(reader: Reader) -> str:
    return f"{_names(reader.columns)} of {_name(reader.reads)}"


def _test_row(test: WeakerTest) -> list[str]:
    status = {True: "**failing**", False: "not failing", None: ""}[test.failing]
    return [_name(test.name), _names(test.on), _text("; ".join(test.changes)), status]


def _table_row(table: TableChange) -> list[str]:
    removed = (
        _name(name) + (f" (now {_name(table.renamed[name])})" if name in table.renamed else "")
        for name in table.removed
    )
    lost = "all" if table.gone else listed(removed) + " (it seems)" * (bool(table.removed) and not table.certain)
    added = _names([name for name in table.added if name not in table.renamed.values()])
    change = _text("; ".join(table.edits)) or "it selects `*` from a changed table"
    return [_name(table.name), change, lost, _names(table.changed), added]


def _importance(reader: Reader) -> tuple[bool, int, bool, str]:
    """What is certain to break comes first, and then what the author is least likely to know of."""
    is_in_doubt = reader.effect == "removed" and bool(reader.assumed)
    return is_in_doubt, get_args(ReaderKind).index(reader.kind), bool(reader.assumed), reader.name


def _severity(table: TableChange) -> tuple[bool, bool, str]:
    return not (table.gone or table.removed), not table.edits, table.name


def _names(names: Sequence[str]) -> str:
    return "all" if list(names) == [WHOLE] else listed(map(_name, names))


def _name(name: str) -> str:
    return markdown.code(cut(name, _LONGEST_NAME))


def _owner(name: str) -> str:
    return markdown.text(cut(name, _LONGEST_NAME))


def _text(sentence: str) -> str:
    return markdown.text(cut(sentence, _LONGEST_SENTENCE))
