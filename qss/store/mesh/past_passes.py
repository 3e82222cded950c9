"""Whether a check has ever passed, as far as the store remembers."""

from collections.abc import Iterable, Sequence

from sqlalchemy import Connection, bindparam

from qss.store.mesh.result_rows import SELECT, as_result
from qss.store.prepared import Prepared, among
from qss.store.tables import results

Identity = tuple[str, str, tuple[str, ...]]
"""A check's suite, name and columns."""

_AT_ONCE = 8
_OLDEST = Prepared(
    SELECT.where(among(results.c.dataset, "names"), among(results.c.suite, "suites"))
    .order_by(results.c.serial)
    .limit(bindparam("most"))
    .offset(bindparam("skipped"))
)


def without_a_pass(db: Connection, names: Sequence[str], checks: Iterable[Identity]) -> set[Identity]:
    """Those of a dataset's checks that no stored result has passed. Most have, so it reads only a few at first."""
    left, read = set(checks), 0
    suites = [*{suite for suite, _, _ in left}]
    while left:
        most = max(_AT_ONCE, 4 * read)
        rows = _OLDEST.rows(db, names=names, suites=suites, most=most, skipped=read)
        for result in map(as_result, rows):
            left -= {(result.suite, check.name, check.columns) for check in result.checks if result.proves(check)}
        if len(rows) < most:
            break
        read += most
    return left
