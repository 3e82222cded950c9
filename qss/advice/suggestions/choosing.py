"""Gathers the checks that contracts, consumers and profiles propose, less those that the dataset has or has failed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from qss.advice.suggestions.from_consumers import Consumer, from_consumers
from qss.advice.suggestions.from_contracts import from_contracts
from qss.advice.suggestions.from_profiles import from_profiles
from qss.advice.suggestions.history import History
from qss.advice.suggestions.rules import Identity, Proposal, Rule, identities
from qss.catalog.names import folded
from qss.documents.suggestions import Suggestion
from qss.model.records import Check
from qss.model.sources.contracts import Term
from qss.model.words import listed


@dataclass(frozen=True)
class Facts:
    """What is known of one dataset."""

    history: History
    columns: dict[str, str]
    """All its columns by folded name, or nothing if they are not known."""
    checks: Sequence[Check]
    keys: Sequence[frozenset[str]]
    """The sets of columns that its checks find duplicates in."""
    failed: Sequence[Check]
    """The checks that have failed on it, at any time that is stored."""
    unjudged: Sequence[tuple[str, Term]]
    consumers: Sequence[Consumer]

    def names(self, column: str) -> bool:
        """Whether its schema or a promise has this column."""
        return folded(column) in self.columns or any(_promises(term, column) for _, term in self.unjudged)


def choose(facts: Facts, column: str | None) -> tuple[list[Suggestion], list[str]]:
    """The suggestions, those on the table first and then by column; and the remarks."""
    present = identities(facts.checks) | {Rule("unique", tuple(key)).identity for key in facts.keys}
    failed = identities(facts.failed)
    origins = (
        from_contracts([one for one in facts.unjudged if _promises(one[1], column)], facts.history, facts.columns),
        from_consumers([one.reading(column) for one in facts.consumers], facts.history, facts.columns, present),
        from_profiles(facts.history),
    )
    by_rule: dict[Identity, list[Proposal]] = defaultdict(list)
    for proposal in (one for advice in origins for one in advice.proposals if _is_on(one.rule, column, facts)):
        by_rule[proposal.rule.identity].append(proposal)

    new = {identity: some for identity, some in by_rule.items() if not _is_implied(identity, present)}
    refused = [some[0].rule.text for identity, some in new.items() if identity in failed]
    sound = {identity for identity in new if identity not in failed}
    needed = [new[one] for one in new if one in sound and not _has_shorter_key(one, sound)]

    remarks = [remark for advice in origins for remark in advice.remarks]
    if refused:
        remarks.append(f"Left out, since such a check has failed on it: {listed(refused)}.")
    if had := [some[0].rule.text for identity, some in by_rule.items() if identity not in new]:
        remarks.append(
            f"Left out, since it has a check of that kind already: {listed(had)}. "
            "The output lacks those, so do not overwrite a file that holds them: --into adds to it."
        )
    place = {name: number for number, name in enumerate(facts.columns.values())}
    needed.sort(key=lambda some: place.get(some[0].rule.columns[0], len(place)) if some[0].rule.identity[1] else -1)
    return list(map(_suggestion, needed)), remarks


def _is_on(rule: Rule, column: str | None, facts: Facts) -> bool:
    """Whether it is about the column that was asked for, and none that the dataset has since lost."""
    names = rule.identity[1]
    is_current = not facts.columns or all(folded(name) in facts.columns for name in rule.columns)
    return is_current and (column is None or folded(column) in names)


def _promises(term: Term, column: str | None) -> bool:
    return column is None or folded(column) in map(folded, chain(term.columns, *term.key))


def _is_implied(identity: Identity, present: set[Identity]) -> bool:
    return identity in present or _has_shorter_key(identity, present)


def _has_shorter_key(identity: Identity, others: Iterable[Identity]) -> bool:
    kind, columns = identity
    is_compound = kind == "unique" and len(columns) > 1
    return is_compound and any(other == "unique" and key and key < columns for other, key in others)


def _suggestion(proposals: list[Proposal]) -> Suggestion:
    """Where several series propose one rule, the first has the bounds of the batch that it will run on."""
    rule = proposals[0].rule
    first = list(_first_of_each_origin([one for one in proposals if one.rule.allowed == rule.allowed]))
    return Suggestion(
        kind=rule.kind,
        columns=list(rule.columns),
        low=rule.low,
        high=rule.high,
        allowed=rule.allowed,
        name=proposals[0].name,
        text=rule.text,
        origins=[one.origin for one in first],
        reason="; ".join(one.reason for one in first),
    )


def _first_of_each_origin(proposals: list[Proposal]) -> Iterator[Proposal]:
    for origin in dict.fromkeys(one.origin for one in proposals):
        yield next(one for one in proposals if one.origin == origin)
