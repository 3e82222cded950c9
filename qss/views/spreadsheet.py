"""Scores as CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable

from qss.documents.answers import DatasetScores

# Where a spreadsheet would see a formula, a number, a date or a truth value: at the start, and after whatever
# it may take for a separator.
_NOT_TEXT = re.compile(r"^(?=[^\w/]|\d|(?:true|false)$)|(?<=[;\t\r\n])(?=[\s\"]*[=+\-@])", re.IGNORECASE)


def scores_as_csv(rows: Iterable[DatasetScores]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, DatasetScores.model_fields)
    writer.writeheader()
    for row in rows:
        writer.writerow(
            row.model_dump(mode="json") | {"dataset": _as_text(row.dataset), "domain": _as_text(row.domain)}
        )
    return text.getvalue()


def _as_text(name: str) -> str:
    return _NOT_TEXT.sub("'", name)
