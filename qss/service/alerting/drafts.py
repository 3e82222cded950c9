"""Completes drafts of alerts with what their readers need: the failed checks, what is held, and what to run."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from qss.alerts.alert import MAX_IN_PAYLOAD, SHOWN, Alert, News
from qss.documents.failures import FailedCheck, Held, NextStep
from qss.gate.context import GateContext
from qss.incidents import blast_radius
from qss.incidents.held import Holding
from qss.incidents.lifecycle import node_of, nodes_of
from qss.model.arrays import Nodes, distinct, numbers
from qss.model.decisions import Incident
from qss.model.limits import MAX_LISTED
from qss.service.mesh.bad_records import setting_aside
from qss.service.stewards.incidents import summaries
from qss.views import next_steps
from qss.views.failures import failed_check
from qss.views.quality import dataset_scores
from qss.views.why import causes_of


@dataclass
class Draft:
    """An alert in the making, about one root cause."""

    root: Incident
    domain: str = ""
    owner: str | None = None
    """An address, if it is for one person and not for a domain."""
    own: list[tuple[News, Incident]] = field(default_factory=list)
    fallen: dict[int, Incident] = field(default_factory=dict)
    still_low: dict[int, Incident] = field(default_factory=dict)
    asked: list[str] = field(default_factory=list)
    recovered: int = 0
    note: str = ""

    @property
    def blamed(self) -> dict[int, Incident]:
        return {one.id: one for one in (*self.fallen.values(), *self.still_low.values()) if one.id != self.root.id}

    @property
    def holding(self) -> tuple[int, ...]:
        """The incidents whose holds it lists. Good news lists none."""
        bad = [one for news, one in self.own[:SHOWN] if news not in ("cleared", "improved")]
        about = [self.root, *bad] if bad or self.fallen or self.asked else []
        return tuple(sorted({one.id for one in about if not one.cleared_at}))


def completed(context: GateContext, drafts: list[Draft], tracked: Collection[Incident]) -> list[Alert]:
    return list(map(_Facts(context, drafts, tracked).alert, drafts)) if drafts else []


class _Facts:
    """What one run's alerts say of its incidents. Each fact is worked out once, however many are told of it."""

    def __init__(self, context: GateContext, drafts: list[Draft], tracked: Collection[Incident]) -> None:
        self._mesh = mesh = context.mesh
        by_id = {one.id: one for one in tracked}
        wanted = {one.id for draft in drafts for one in (draft.root, *draft.blamed.values())}
        wanted |= {one.id for draft in drafts for _, one in draft.own}
        self._rows = {row.id: row for row in summaries(mesh, [by_id[number] for number in wanted], tracked)}
        self._nodes = {number: node_of(mesh, by_id[number]) for number in wanted}
        self._with_echoes = defaultdict[int, list[Incident]](list)
        for one in tracked:
            for number in {one.id, one.root}:
                self._with_echoes[number].append(one)
        self._reached, self._held, self._failures = cache(self._reach), cache(self._hold), cache(self._failed_checks)
        self._causes = cache(lambda number: causes_of(mesh, by_id[number]))
        self._rebuild = cache(lambda number: next_steps.to_rebuild(mesh, self._nodes[number], self._rows[number]))
        reached = np.zeros(mesh.graph.size, dtype=bool)
        for number in {number for draft in drafts for number in draft.holding}:
            reached[self._reached(number)] = True
        self._holding = Holding(context, numbers())
        with setting_aside("what the alerts say is held"):
            self._holding = Holding(context, np.flatnonzero(reached))

    def alert(self, draft: Draft) -> Alert:
        mesh, rows, root = self._mesh, self._rows, draft.root.id
        fallen = blast_radius.below_threshold(mesh, numbers(draft.fallen)) if draft.fallen else numbers()
        listed = fallen[: SHOWN if draft.owner else MAX_IN_PAYLOAD]
        alert = Alert(
            draft.domain,
            rows[root],
            owner=draft.owner,
            own=[(news, rows[one.id]) for news, one in draft.own],
            fallen=[
                (one, draft.fallen[n].dataset) for one, n in zip(dataset_scores(mesh, listed), listed, strict=True)
            ],
            fallen_count=len(fallen),
            other_causes=[rows[number] for number in sorted(draft.blamed)],
            recovered=draft.recovered,
            still_low=len(draft.still_low),
            note=draft.note,
            causes=self._causes(root),
            asked=draft.asked,
            held=self._held_for(draft),
        )
        named = [alert.root, *(one for _, one in alert.own[:MAX_LISTED]), *alert.other_causes[:SHOWN]]
        alert.failures = {one.id: self._failures(one.id) for one in named}
        alert.next_steps = list({one.command: one for one in self._next_steps(alert)}.values())
        if any(one.id == root and news not in ("cleared", "improved", "recovering") for news, one in draft.own):
            alert.reach = blast_radius.by_domain(mesh, self._reached(root))
        return alert

    def _next_steps(self, alert: Alert) -> Iterator[NextStep]:
        root, is_failing = alert.root, alert.root.state in ("open", "acknowledged")
        theirs = [one for news, one in alert.own if news in ("opened", "worsened", "reminded")]
        theirs = [one for one in theirs if alert.owner or one.domain == alert.domain]
        if theirs:
            first = min(theirs, key=lambda one: one.id != root.id)
            yield from next_steps.to_mend(self._mesh, self._nodes[first.id], first)
        if is_failing and (alert.own or alert.asked) and not alert.is_good_news:
            yield from next_steps.to_explain(root)
        named = [one for _, one in alert.own[:SHOWN]] + ([root] if alert.fallen else [])
        for one in named:
            if one.state == "recovering":
                yield from self._rebuild(one.id)
        if critical := [scores.domain for scores, _ in alert.fallen if scores.status == "critical"]:
            yield from next_steps.to_go_on(root, critical if alert.owner else [alert.domain])

    def _held_for(self, draft: Draft) -> Held:
        """With the reader's own datasets first, since only a few are named."""
        held, summary = self._held(draft.holding)
        catalog = self._mesh.catalog
        if draft.owner:
            fallen = numbers(draft.fallen)
            theirs = fallen[self._holding.is_held(fallen)]
        elif draft.domain in summary.by_domain:
            theirs = held[catalog.domain_numbers[held] == catalog.domains.index(draft.domain)]
        else:
            return summary
        first = catalog.ids(catalog.by_id(theirs)[:MAX_LISTED])
        return summary.model_copy(update={"datasets": [*dict.fromkeys([*first, *summary.datasets])][:MAX_LISTED]})

    def _reach(self, number: int) -> Nodes:
        return numbers() if (node := self._nodes[number]) is None else blast_radius.affected(self._mesh, node)

    def _hold(self, incidents: tuple[int, ...]) -> tuple[Nodes, Held]:
        reached = distinct(np.concatenate([numbers(), *map(self._reached, incidents)]))
        causes = nodes_of(self._mesh, (one for number in incidents for one in self._with_echoes[number]))
        return self._holding.among(self._mesh.catalog.by_id(reached), causes)

    def _failed_checks(self, number: int) -> list[FailedCheck]:
        node, row = self._nodes[number], self._rows[number]
        if node is None or row.cleared_at:
            return []
        failing = self._mesh.qualities[node].failing[:MAX_LISTED]
        return [failed_check(self._mesh, node, row.dataset, one) for one in failing if not one.anomaly]
