"""Which of many jobs the gate would hold. The arrays settle the plain cases, and `decide()` the rest."""

from collections import defaultdict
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
    mesh, by_domain = context.mesh, defaultdict(list)
    for job in jobs.tolist():
        by_domain[mesh.catalog[job].domain].append(job)
    held = np.zeros(mesh.graph.size, dtype=bool)
    for domain in (domain for domain in by_domain if mesh.policy.rules(domain).enforce):
        some = np.array(by_domain[domain])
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
    failures, columns = propagation.failures, propagation.failures.columns

    among_jobs = partial(np.isin, jobs, kind="table")
    edges = mesh.graph.edges_into(jobs)
    edges = edges[~mesh.forgotten[mesh.graph.upstream[edges]]]
    inputs, outputs = mesh.graph.upstream[edges], mesh.graph.downstream[edges]
    is_low = (
        trust.published(trust.trust_score(failures.own[inputs], propagation.upstream[inputs], rules)) < rules.hold_below
    )
    lacking = [flags for code, flags in context.cautions(inputs).items() if code in rules.hold_on]
    unmet = among_jobs(outputs[np.any(lacking, axis=0) & (inputs != outputs)]) | context.pull_holds(rules)
    reads = columns.graph.edges_into(columns.within_all(jobs))
    read = columns.graph.upstream[reads]
    reads = reads[propagation.blocked_places[read] & ~mesh.forgotten[columns.owner[read]]]
    blocked = among_jobs(columns.owner[columns.graph.downstream[reads]])

    # What is left once each excuse of `excuse_for` is ruled out.
    worst = propagation.largest_risks[1][inputs]
    its_own = failures.failing[outputs] & ((worst == outputs) | (worst == inputs) | (inputs == outputs))
    low_for_others = among_jobs(outputs[is_low & ~its_own]) & (not failures.narrowed)
    may_be_rebuilding = mesh.graph.on_cycle[jobs] if mesh.exposed else False
    blocked_by_others = blocked & ~(failures.blocking[jobs] | may_be_rebuilding)
    plain = (low_for_others | blocked_by_others) & ~np.isin(jobs, context.compared)
    return Outlook(blocked | among_jobs(outputs[is_low]) | unmet, (plain & rules.hold_unexposed) | unmet)
