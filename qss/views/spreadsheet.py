"""Scores as CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable

from qss.documents.answers import DatasetScores

# Where a formula would begin: at the start, and after whatever a spreadsheet may take for a separator. East Asian
# editions of Excel accept the full-width signs too.
_FORMULA = re.compile(r'(?:^|(?<=[;\t\r\n]))(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])')


def scores_as_csv(rows: Iterable[DatasetScores]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, DatasetScores.model_fields, extrasaction="ignore")
    writer.writeheader()
    for row in rows:
        writer.writerow(
            row.model_dump(mode="json") | {"dataset": _as_text(row.dataset), "domain": _as_text(row.domain)}
        )
    return text.getvalue()


def _as_text(name: str) -> str:
    return _FORMULA.sub("'", name)
