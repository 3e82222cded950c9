"""Which of many jobs the gate would hold. The arrays settle the plain cases, and `decide()` the rest."""

from functools import partial
from typing import NamedTuple

import numpy as np

from qss.documents.requests import GateQuestion
from qss.gate.answer import questions_in
from qss.gate.context import GateContext
from qss.gate.decide import decide
from qss.model.arrays import Flags, Nodes
from qss.scoring import trust
from qss.scoring.propagation import Propagation
from qss.scoring.reach import Causes


class Outlook(NamedTuple):
    """For each of some jobs, whether or not their domain enforces it."""

    may_hold: Flags
    holds: Flags
    """No excuse can apply."""


def held_jobs(context: GateContext, jobs: Nodes) -> Flags:
    """By dataset: whether the gate would hold the job that builds it, among these."""
    mesh = context.mesh
    held = np.zeros(mesh.graph.size, dtype=bool)
    for domain, some in ((domain, jobs[at]) for domain, at in mesh.catalog.by_domain(jobs)):
        if not mesh.policy.rules(domain).enforce:
            continue
        may_hold, held[some] = outlook(context, domain, some)
        for job in some[may_hold & ~held[some]].tolist():
            held[job] = any(
                decide(one, Causes(mesh.cautious_propagation, one.dataset, job), context).holds
                for one in questions_in(mesh, GateQuestion(inputs_of=mesh.catalog[job].id), domain, job)
            )
    return held


def outlook(context: GateContext, domain: str, jobs: Nodes) -> Outlook:
    """Of one domain's jobs."""
    mesh, rules, propagation = context.mesh, context.mesh.policy.rules(domain), context.mesh.cautious_propagation
    if released := context.released(domain):
        propagation = Propagation(mesh.with_ambiguous(mesh.failures.without(released)))
    failures = propagation.failures

    among_jobs = partial(np.isin, jobs, kind="table")
    edges = mesh.graph.inputs(jobs)
    edges = edges.where(~mesh.forgotten[edges.ends])
    inputs, outputs = edges.ends, jobs[edges.starts]
    is_low = (
        trust.published(trust.trust_score(failures.own[inputs], propagation.upstream(inputs), rules)) < rules.hold_below
    )
    lacking = [flags for code, flags in context.cautions(inputs).items() if code in rules.hold_on]
    unmet = among_jobs(outputs[np.any(lacking, axis=0) & (inputs != outputs)]) | context.pull_holds(rules)
    blocked_inputs, their_jobs = propagation.blocked_reads
    blocked = among_jobs(their_jobs[~mesh.forgotten[blocked_inputs]])

    # What is left once each excuse of `excuse_for` is ruled out.
    worst = propagation.received.origin[inputs]
    its_own = failures.failing[outputs] & ((worst == outputs) | (worst == inputs) | (inputs == outputs))
    low_for_others = among_jobs(outputs[is_low & ~its_own]) & (not failures.narrowed)
    may_be_rebuilding = mesh.graph.on_cycle[jobs] if mesh.exposed else False
    blocked_by_others = blocked & ~(failures.blocking[jobs] | may_be_rebuilding)
    plain = (low_for_others | blocked_by_others) & ~np.isin(jobs, context.compared)
    return Outlook(blocked | among_jobs(outputs[is_low]) | unmet, (plain & rules.hold_unexposed) | unmet)
