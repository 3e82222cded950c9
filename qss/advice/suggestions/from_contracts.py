"""The checks that would judge what a dataset's contracts promise."""

from collections.abc import Iterable, Mapping

from qss.advice.suggestions.history import History
from qss.advice.suggestions.rules import Advice, Proposal, Rule
from qss.catalog.names import folded
from qss.model.sources.contracts import Term
from qss.model.words import listed


def from_contracts(unjudged: Iterable[tuple[str, Term]], history: History, columns: Mapping[str, str]) -> Advice:
    """`unjudged` has the terms that no check decides, each after its contract's id."""
    advice, by_hand = Advice(), []
    for contract, term in _with_ranges_whole(unjudged):
        name = next(iter(term.checks), None)
        if term.kind == "other" and not term.allowed:
            by_hand.append(f"`{term.text}`" + (f" (name the check {name})" if name else ""))
        if term.kind not in ("no_nulls", "unique") and not term.allowed:
            continue
        promised = f"the contract {contract} promises " + (f"`{term.text}`" if term.allowed else f"that {term.text}")
        spelled = [_spelling(spellings, columns) for spellings in term.key or [term.columns]]
        if len(names := tuple(filter(None, spelled))) < len(spelled):
            advice.remarks.append(f"Left out: {promised}, but the dataset has no such column.")
            continue
        if term.allowed:
            rule = history.allowing(names[0], term.allowed)
        else:  # these judge a promise under any name
            rule, name = Rule("not_null" if term.kind == "no_nulls" else "unique", names), None
        if against := history.contradiction(rule):
            advice.remarks.append(f"Left out: {promised}, but {against}.")
        else:
            unproven = "" if history.confirms(rule) else ", which no profile has measured"
            advice.proposals.append(Proposal(rule, "contract", promised + unproven, name))
    if by_hand:
        advice.remarks.append(f"Write checks for these promises by hand: {listed(by_hand, most=20)}.")
    return advice


def _with_ranges_whole(terms: Iterable[tuple[str, Term]]) -> list[tuple[str, Term]]:
    """A column's minimum and maximum are two terms, and make one check."""
    others, ranges = [], dict[tuple[str, tuple[str, ...]], Term]()
    for contract, term in terms:
        if not term.allowed or term.allowed.values:
            others.append((contract, term))
        elif (first := ranges.setdefault((contract, term.columns), term)) is not term and first.allowed:
            both = first.allowed.model_copy(update=term.allowed.model_dump(exclude_defaults=True))
            update = {"text": f"{first.text}, {term.text.rpartition(': ')[2]}", "allowed": both}
            ranges[contract, term.columns] = first.model_copy(update=update)
    return others + [(contract, term) for (contract, _), term in ranges.items()]


def _spelling(spellings: tuple[str, ...], columns: Mapping[str, str]) -> str | None:
    """As the data has it. Where its columns are unknown, the contract's physical name, unless it is a nested field."""
    if not columns:
        return None if "." in spellings[0] else spellings[0]
    return next(filter(None, (columns.get(folded(name)) for name in spellings)), None)
