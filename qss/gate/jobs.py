"""Which of many jobs the gate would hold. The arrays settle the plain cases, and `decide()` the rest."""

import numpy as np

from qss.documents.requests import GateQuestion
from qss.gate.answer import questions_in
from qss.gate.context import GateContext
from qss.gate.decide import decide
from qss.lineage.columns import owners
from qss.model.arrays import Flags, Nodes, distinct
from qss.scoring import trust
from qss.scoring.propagation import Propagation
from qss.scoring.reach import Causes

FEW_JOBS = 50
"""So many jobs of a released domain are quicker to put to `decide()` than the mesh is to score without the failure."""


def held_jobs(context: GateContext, jobs: Nodes) -> Flags:
    """By dataset: whether the gate would hold the job that builds it, among these."""
    mesh = context.mesh
    held = np.zeros(mesh.graph.size, dtype=bool)
    for domain, some in ((domain, jobs[at]) for domain, at in mesh.catalog.by_domain(jobs)):
        if not mesh.policy.rules(domain).enforce:
            continue
        outlook = Outlook(context, domain, some)
        held[some] = outlook.holds()
        for job in some[outlook.may_hold & ~held[some]].tolist():
            held[job] = any(
                decide(one, Causes(mesh.cautious_propagation, one.dataset, job), context).holds
                for one in questions_in(mesh, GateQuestion(inputs_of=mesh.catalog[job].id), domain, job)
            )
    return held


class Outlook:
    """For each of one domain's jobs, whether or not the domain enforces it."""

    def __init__(self, context: GateContext, domain: str, jobs: Nodes) -> None:
        mesh, rules, propagation = context.mesh, context.mesh.policy.rules(domain), context.mesh.cautious_propagation
        released = context.released(domain)
        self._ignores_releases = bool(released) and len(jobs) <= FEW_JOBS
        if released and not self._ignores_releases:
            propagation = Propagation(mesh.structure.with_ambiguous(mesh.failures.without(released)))
        self._context, self._rules, self._propagation, self._jobs = context, rules, propagation, jobs

        edges = mesh.graph.inputs(jobs)
        edges = edges.where(~mesh.forgotten[edges.ends])
        inputs, outputs = self._inputs, self._outputs = edges.ends, jobs[edges.starts]
        trusts = trust.trust_score(propagation.failures.own[inputs], propagation.upstream(inputs), rules)
        self._is_low = trust.published(trusts) < rules.hold_below
        lacking = [flags for code, flags in context.cautions(inputs).items() if code in rules.hold_on]
        self._unmet = np.isin(jobs, outputs[np.any(lacking, axis=0) & (inputs != outputs)]) | context.pull_holds(rules)
        _, fed = mesh.structure.columns.below(np.sort(propagation.blocked_places(distinct(inputs))))
        self._blocked = np.isin(jobs, owners(fed))
        self.may_hold = self._blocked | np.isin(jobs, outputs[self._is_low]) | self._unmet
        if "anomaly" in rules.hold_on and mesh.suspicion.anomalies:
            self.may_hold |= mesh.suspicion.read_an_anomaly(jobs)

    def holds(self) -> Flags:
        """Those that are left once each excuse of `excuse_for` is ruled out."""
        if self._ignores_releases:  # a release only lifts holds, so `may_hold` is still true of each job that is held
            return np.asarray(self._unmet)
        mesh, failures, jobs = self._context.mesh, self._propagation.failures, self._jobs
        inputs, outputs, worst = self._inputs, self._outputs, self._propagation.received.origin[self._inputs]
        its_own = failures.failing[outputs] & ((worst == outputs) | (worst == inputs) | (inputs == outputs))
        low_for_others = np.isin(jobs, outputs[self._is_low & ~its_own]) & (not failures.narrowed)
        may_be_rebuilding = mesh.graph.on_cycle[jobs] if mesh.exposed else False
        blocked_by_others = self._blocked & ~(failures.blocking[jobs] | may_be_rebuilding)
        may_be_late = mesh.qualities.columns["anomalous"][jobs]
        plain = (low_for_others | blocked_by_others) & ~(np.isin(jobs, self._context.compared) | may_be_late)
        return np.asarray((plain & self._rules.hold_unexposed) | self._unmet)
