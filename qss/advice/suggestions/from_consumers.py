"""The checks that consumers run on columns derived from a dataset's, where they would hold on the dataset too."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from qss.advice.suggestions.history import History
from qss.advice.suggestions.rules import Advice, Identity, Proposal, Rule, kind_of
from qss.catalog.names import folded
from qss.checks.judging import CurrentCheck
from qss.model.records import Check
from qss.model.sources.dbt import DataTest
from qss.model.words import listed


class Derived(NamedTuple):
    """Where a consumer's column comes from."""

    column: str
    """The key of the dataset's column."""
    is_copy: bool = False
    keeps_rows: bool = False
    """Whether every job on the way makes exactly one row of each, as far as its SQL or its lineage shows."""


class Consumer(NamedTuple):
    id: str
    columns: Mapping[str, Derived]
    checks: Sequence[CurrentCheck]
    failed: Sequence[Check]
    """Its checks that have failed, at any time that is stored."""
    tests: Mapping[tuple[str, tuple[str, ...]], DataTest]
    """Those of its checks that are dbt's, by name and columns."""

    def reading(self, column: str | None) -> "Consumer":
        """It, with only the checks on what comes from this column, if one is given."""
        if column is None:
            return self
        names = {name for name, derived in self.columns.items() if derived.column == folded(column)}
        return self._replace(checks=[one for one in self.checks if names & set(map(folded, one.check.columns))])


def from_consumers(
    consumers: Iterable[Consumer], history: History, columns: Mapping[str, str], present: set[Identity]
) -> Advice:
    advice, left_out = Advice(), defaultdict(list)
    for consumer in consumers:
        for current in consumer.checks:
            check = current.check
            sources = [consumer.columns[name] for name in map(folded, check.columns) if name in consumer.columns]
            if not sources or len(sources) < len(check.columns) or check.concerns == "inputs":
                continue
            spelled = {folded(name): name for name in check.columns}
            names = tuple(columns.get(one.column) or spelled.get(one.column, one.column) for one in sources)
            kind, test = kind_of(check), consumer.tests.get((check.name, check.columns))
            if kind and Rule(kind, names).identity in present:
                continue
            if kind in ("not_null", "unique"):
                rule = Rule(kind, names)
            elif test and test.allowed:
                rule = history.allowing(names[0], test.allowed)
            else:
                left_out["QSS does not know what they allow"].append(f"{current.label} on {consumer.id}")
                continue
            if obstacle := _obstacle(rule, current, consumer, sources, history):
                left_out[obstacle].append(f"{current.label} on {consumer.id}")
            else:
                how = "a copy of" if all(one.is_copy for one in sources) else "a column derived from"
                reason = f"{consumer.id} passes it on {how} {', '.join(names)}"
                advice.proposals.append(Proposal(rule, "consumer", reason))
    advice.remarks = [
        f"Consumers' checks left out, since {why}: {listed(some, most=20)}." for why, some in left_out.items()
    ]
    return advice


def _obstacle(rule: Rule, current: CurrentCheck, consumer: Consumer, sources: list[Derived], history: History) -> str:
    """Why a consumer's check does not show that the dataset would pass it. Empty if it does."""
    check = current.check
    if check.may_fail or any((one.name, one.columns) == (check.name, check.columns) for one in consumer.failed):
        return "they have failed, or found bad rows"
    if check.status != "passed" or check.rows_checked == 0:
        return "they have not run on any rows"
    if history.contradiction(rule):
        return "this dataset's profiles contradict them"
    if history.confirms(rule):
        return ""
    if not all(one.is_copy for one in sources):
        return "their columns are not known to be copies, and no profile shows that they hold here"
    if not all(one.keeps_rows for one in sources):
        return "rows may be filtered or joined on the way, and no profile shows that they hold here"
    # Only arguments can make a check tolerate bad rows.
    test = consumer.tests.get((check.name, check.columns))
    is_exact = test.counts_rows if test else check.rows_failed == 0 or not check.arguments
    if not is_exact or (current.partition and rule.kind == "unique"):
        return "they may not have counted every row, and no profile shows that they hold here"
    return ""
