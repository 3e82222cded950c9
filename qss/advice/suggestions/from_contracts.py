"""The checks that would judge what a dataset's contracts promise."""

from collections.abc import Iterable, Mapping

from qss.advice.suggestions.history import History
from qss.advice.suggestions.rules import Advice, Proposal, Rule, listed
from qss.catalog.names import folded
from qss.model.sources.contracts import Term


def from_contracts(unjudged: Iterable[tuple[str, Term]], history: History, columns: Mapping[str, str]) -> Advice:
    """`unjudged` has the terms that no check decides, each after its contract's id."""
    advice, by_hand = Advice(), []
    for contract, term in unjudged:
        if term.kind == "other":
            by_hand.append(f"`{term.text}`" + (f" (name the check {term.checks[0]})" if term.checks else ""))
        if term.kind not in ("no_nulls", "unique"):
            continue
        promised = f"the contract {contract} promises that {term.text}"
        names = [_spelling(spellings, columns) for spellings in term.key or [term.columns]]
        rule = Rule("not_null" if term.kind == "no_nulls" else "unique", tuple(filter(None, names)))
        if not all(names):
            advice.remarks.append(f"Left out: {promised}, but the dataset has no such column.")
        elif against := history.contradiction(rule):
            advice.remarks.append(f"Left out: {promised}, but {against}.")
        else:
            unproven = "" if history.confirms(rule) else ", which no profile has measured"
            advice.proposals.append(Proposal(rule, "contract", promised + unproven))
    if by_hand:
        advice.remarks.append(f"Write checks for these promises by hand: {listed(by_hand, 20)}.")
    return advice


def _spelling(spellings: tuple[str, ...], columns: Mapping[str, str]) -> str | None:
    """As the data has it. Where its columns are unknown, the contract's physical name, unless it is a nested field."""
    if not columns:
        return None if "." in spellings[0] else spellings[0]
    return next(filter(None, (columns.get(folded(name)) for name in spellings)), None)
