"""What the templates call."""

import re
from datetime import datetime, timedelta
from itertools import chain
from typing import Any
from urllib.parse import urlencode

from flask import g, request
from markupsafe import Markup

from qss.checks.judging import label
from qss.documents.answers import WARNINGS, DomainScores, steps
from qss.documents.failures import detail_lines
from qss.model.words import count, listed

PAGE = 50
MARKS = {"critical": "✕", "degraded": "▲", "unverified": "?", "healthy": "✓", "unavailable": "∅"}
"""So that no status rests on colour alone."""

_LONG_PART = 12
_UNITS = (("d", timedelta(days=1)), ("h", timedelta(hours=1)), ("min", timedelta(minutes=1)))


def score(value: float | None) -> str:
    return "\N{EN DASH}" if value is None else f"{value:.2f}"


def ago(time: datetime) -> str:
    age = g.service.clock() - time
    amount = next((f"{abs(age) // size} {unit}" for unit, size in _UNITS if abs(age) >= size), None)
    return "just now" if amount is None else f"{amount} ago" if age > timedelta() else f"in {amount}"


def breakable(name: str) -> Markup:
    """Lets a long name wrap where its parts meet, and a part too long for a phone between its words."""
    parts = re.split(r"(?<=[./])|(?<=\S\()", name)
    pieces = (re.split(r"(?<=_)", part) if len(part) > _LONG_PART else [part] for part in parts)
    return Markup("<wbr>").join(chain.from_iterable(pieces))


def with_code(sentence: str) -> Markup:
    """A message of the service, with what it has in backticks set as code."""
    parts = enumerate(re.split(r"`([^`]+)`", sentence))
    return Markup().join(Markup("<code>{}</code>").format(part) if at % 2 else part for at, part in parts)


def heat(domain: DomainScores) -> int:
    """From 1 to 5 by its trust index, or 0 for nothing known. A mean must not paint over datasets in trouble."""
    by_index = 0 if domain.trust_index is None else 1 + sum(domain.trust_index < step for step in (95, 80, 60, 40))
    return max(by_index, 4 if "critical" in domain.statuses else 3 if "degraded" in domain.statuses else 0)


def decision_noun(kind: str) -> str:
    return {"ack": "acknowledgement", "reject": "rejection", "accept": "acceptance", "close": "closing"}.get(kind, kind)


def here(**changes: Any) -> str:
    """This view's address, with some parameters changed; None removes one."""
    query = request.args.to_dict(flat=False) | {"decided": None} | changes
    return f"?{urlencode({name: value for name, value in query.items() if value is not None}, doseq=True)}"


FILTERS = {
    "score": score,
    "count_of": count,
    "listed": listed,
    "ago": ago,
    "breakable": breakable,
    "with_code": with_code,
    "label": label,
    "heat": heat,
    "steps": steps,
    "decision_noun": decision_noun,
    "detail_lines": detail_lines,
}
GLOBALS = {"here": here, "MARKS": MARKS, "WARNINGS": WARNINGS, "PAGE": PAGE}
