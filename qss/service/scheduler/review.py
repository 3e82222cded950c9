"""A scoring run's review of the holds. It asks the gate again only below what has changed since the last one."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
from sqlalchemy import Connection

from qss.alerts.routes import routes_of
from qss.documents.requests import GateQuestion
from qss.gate.context import GateContext
from qss.gate.jobs import Outlook
from qss.model.arrays import Nodes, distinct, numbers
from qss.service.consumers.holds import ask_again, key_of, record, unrecorded
from qss.service.core import Service
from qss.service.mesh.last_run import Reviewed
from qss.service.mesh.snapshots import Snapshot
from qss.store.database import revisions
from qss.store.mesh import policies
from qss.store.outcomes import holds


class Review:
    """Of the open holds, and of each job of a domain whose webhook wants hold events."""

    def __init__(
        self, service: Service, db: Connection, snapshot: Snapshot, last: Reviewed | None, regrouped: Collection[int]
    ) -> None:
        """`regrouped` are the datasets whose incident is new, has ended, or has another root."""
        self._service, self._snapshot = service, snapshot
        mesh, context = snapshot.mesh, service.gate_context(db, snapshot)
        this = self.reviewed = Reviewed(snapshot.work, snapshot.revisions.writes, policies.version(db), _terms(context))
        recorded, nodes = holds.open_questions(db), mesh.catalog.nodes
        if last and (last.policy, last.terms) == (this.policy, this.terms) and last.writes <= this.writes:
            edited = holds.changed_since(db, last.writes, but_for=last.own_write)
            jobs = mesh.catalog.with_ids({asked["inputs_of"] for asked in edited.values() if "inputs_of" in asked})
            changed = np.append(np.flatnonzero(snapshot.changed_at > last.work), numbers(regrouped))
            nodes = mesh.catalog.by_id(np.union1d(_below(context, changed), jobs))
            ids = set(mesh.catalog.ids(nodes))
            recorded = [(key, asked) for key, asked in recorded if key in edited or _is_about(asked, ids)]
        questions = {key: GateQuestion.model_validate(asked) for key, asked in recorded}
        questions |= {key_of(mesh, question): question for question in _jobs_that_may_hold(context, nodes)}

        self.changes, self.asked = unrecorded(db, ask_again(questions, context)), len(questions)
        self._questions = {key: question for key, question in questions.items() if key in self.changes}

    def record(self, db: Connection) -> None:
        """Store the changed holds, under the lock. If the mesh has changed since the review, ask again first."""
        if not self.changes:
            return
        latest, changes = self._service.snapshot(), self.changes
        if latest.revisions != self._snapshot.revisions:
            changes = changes | ask_again(self._outdated_by(latest, db), self._service.gate_context(db, latest))
        self.reviewed = self.reviewed._replace(own_write=revisions(db).writes)
        record(db, latest, changes, self.reviewed.own_write)

    def _outdated_by(self, latest: Snapshot, db: Connection) -> dict[str, GateQuestion]:
        context = self._service.gate_context(db, latest)
        if latest.line != self._snapshot.line or _terms(context) != self.reviewed.terms:
            return self._questions
        ids = set(latest.mesh.catalog.ids(_below(context, np.flatnonzero(latest.changed_at > self._snapshot.work))))
        return {key: one for key, one in self._questions.items() if _is_about(dict(one), ids)}


def _is_about(question: Mapping[str, Any], ids: set[str]) -> bool:
    return question.get("inputs_of") in ids or not ids.isdisjoint(question.get("dataset", ()))


def _terms(context: GateContext) -> tuple[object, ...]:
    """What bears on holds anywhere in the mesh."""
    policy = context.mesh.policy
    rules = [policy.rules(domain) for domain in (None, *policy.domains)]
    pulls_count = any({"stale_pull", "unreadable_result"} & {*one.hold_on} for one in rules)
    pulls = context.pulled_at, [*context.unreadable_results], [*map(context.pull_holds, rules)]
    return [release.id for release in context.releases], pulls if pulls_count else None


def _below(context: GateContext, changed: Nodes) -> Nodes:
    """The datasets whose questions these changes bear on."""
    catalog, graph = context.mesh.catalog, context.mesh.graph
    # Results under an ambiguous name count against each dataset that it may mean.
    meant = [node for name in np.intersect1d(changed, catalog.ambiguous).tolist() for node in catalog.candidates(name)]
    return graph.search_downstream(np.append(changed, numbers(meant))).reached()


def _jobs_that_may_hold(context: GateContext, nodes: Nodes) -> Iterator[GateQuestion]:
    mesh = context.mesh
    jobs = nodes[mesh.listed[nodes]]
    jobs = jobs[distinct(mesh.graph.inputs(jobs).starts)]
    for domain, some in sorted(mesh.catalog.by_domain(jobs), key=lambda one: one[0]):
        if any(route.takes("hold.placed") for route in routes_of(mesh.policy, domain)):
            for dataset in mesh.catalog.ids(jobs[some][Outlook(context, domain, jobs[some]).may_hold]):
                yield GateQuestion(inputs_of=dataset)
