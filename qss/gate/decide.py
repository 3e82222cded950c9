"""The gate: may a pipeline read or publish these datasets?"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from qss.catalog.datasets import ambiguity
from qss.documents.answers import GateAnswer, Reason, Verdict
from qss.documents.requests import GateQuestion
from qss.gate.context import Circumstances
from qss.gate.reasons import Reasons
from qss.model.arrays import Flags, Nodes
from qss.policy.rules import Caution, Rules
from qss.scoring import trust
from qss.scoring.mesh import Mesh
from qss.scoring.propagation import Spread

MAX_EXPLAINED = 25
MAX_WARNINGS = 100

_Spreads = tuple[Spread, Spread]
"""The real one, and the one in which ambiguous results count too."""


@dataclass(frozen=True)
class Subject:
    """A dataset that is asked about, and the consumer's terms for it."""

    node: int
    rules: Rules
    threshold: float
    read_by: int | None
    """For an input: the dataset that is built from it, through the column map of their edge."""

    def trust(self, spread: Spread) -> float | None:
        return trust.shown(trust.trust_score(*spread.scores_of(self.node, self.read_by), self.rules))

    def fails_in(self, spread: Spread) -> bool:
        if spread.is_blocked(self.node, self.read_by):
            return True
        return (score := self.trust(spread)) is not None and score < self.threshold


@dataclass
class _Findings:
    reasons: list[Reason] = field(default_factory=list)
    warnings: list[Reason] = field(default_factory=list)


def decide(mesh: Mesh, question: GateQuestion, circumstances: Circumstances) -> GateAnswer:
    return _Gate(mesh, question, circumstances).answer()


def by_job(mesh: Mesh, questions: list[GateQuestion]) -> Iterator[GateQuestion]:
    """Several jobs' questions, each without the datasets that another of them is about to replace."""
    jobs = [mesh.catalog.find(one.inputs_of) if one.inputs_of else None for one in questions]
    for job, question in zip(jobs, questions, strict=True):
        others = set(jobs) - {job}
        asked = [name for name in question.dataset if not others or mesh.find(name) not in others]
        yield question.model_copy(update={"dataset": asked})


def combined(answers: list[GateAnswer]) -> GateAnswer:
    """It holds if any of them does."""
    if len(answers) == 1:
        return answers[0]
    lists = {
        name: [*{repr(item): item for one in answers for item in getattr(one, name)}.values()]
        for name in ("reasons", "warnings", "waived", "datasets")
    }
    del lists["warnings"][MAX_WARNINGS:]
    return answers[0].model_copy(update=lists | {"decision": "hold" if lists["reasons"] else "allow"})


def may_be_held(mesh: Mesh, domain: str, circumstances: Circumstances) -> Nodes:
    """The domain's datasets whose jobs the gate could hold. For the others it would certainly allow."""
    rules, members = mesh.policy.rules(domain), mesh.catalog.members[domain]
    doubtful = np.full(mesh.graph.size, bool(rules.hold_on))
    for spread in circumstances.spreads_for(domain):
        scores = trust.published(trust.trust_score(spread.own, spread.upstream, rules))
        doubtful |= spread.blocked | (scores < rules.hold_below)
    return np.intersect1d(members[mesh.listed[members]], mesh.graph.downstream[doubtful[mesh.graph.upstream]])


def held_by_scores(circumstances: Circumstances, nodes: Nodes) -> Flags:
    """By node: whether the gate would hold the job of one of these, over the scores of its inputs."""
    mesh, graph = circumstances.mesh, circumstances.mesh.graph
    alike = defaultdict(list)
    for node, cycle in zip(nodes.tolist(), np.where(graph.on_cycle, graph.components, -1)[nodes].tolist(), strict=True):
        alike[mesh.catalog[node].domain, cycle].append(node)
    held = np.zeros(graph.size, dtype=bool)
    for (domain, cycle), jobs in alike.items():
        rules, edges = mesh.policy.rules(domain), graph.edges_into(np.array(jobs))
        inputs = graph.upstream[edges]
        for spread in circumstances.spreads_for(domain) if rules.enforce else ():
            seen = spread if cycle < 0 else _forgiving_cycle(spread, graph.cycle_through(jobs[0]))
            scores = trust.published(trust.trust_score(seen.own[inputs], seen.upstream[inputs], rules))
            doubtful = edges[seen.blocked[inputs] | (scores < rules.hold_below)]
            if seen.columns is None:
                held[graph.downstream[doubtful]] = True
                continue
            for up, job in zip(graph.upstream[doubtful].tolist(), graph.downstream[doubtful].tolist(), strict=True):
                held[job] = held[job] or Subject(up, rules, rules.hold_below, job).fails_in(seen)
    return held


def _forgiving_cycle(spread: Spread, cycle: Nodes) -> Spread:
    """What is wrong on a cycle with a job only warns: otherwise the job that would repair it could never run."""
    return spread.forgiving(cycle).rebuilding(cycle)


def consumer_of(mesh: Mesh, question: GateQuestion) -> str | None:
    """The domain whose policy decides; with none, each dataset's own does."""
    if question.consumer is None:
        return mesh.catalog[mesh.catalog.find(question.inputs_of)].domain if question.inputs_of else None
    return mesh.find_domain(question.consumer)


class _Gate:
    def __init__(self, mesh: Mesh, question: GateQuestion, circumstances: Circumstances) -> None:
        self._circumstances = circumstances
        self._mesh = mesh
        self._question = question
        self._say = Reasons(mesh, circumstances.incident_on)
        self._consumer = consumer_of(mesh, question)
        # Not mesh.find: the job that makes a dropped table anew must be able to ask about its inputs.
        self._target = mesh.catalog.find(question.inputs_of) if question.inputs_of else None
        self._explained = 0

    def answer(self) -> GateAnswer:
        answer = GateAnswer(decision="allow", reasons=[], pulled_at=self._circumstances.pulled_at)
        subjects = list(self._subjects())
        for subject in subjects:
            found = self._judge(subject)
            held = bool(found.reasons) and subject.rules.enforce
            (answer.reasons if held else answer.waived).extend(found.reasons)
            answer.warnings += found.warnings
            dataset, score = self._mesh.catalog[subject.node].id, subject.trust(self._mesh.spread)
            answer.datasets.append(Verdict(dataset=dataset, trust_score=score, threshold=subject.threshold, held=held))
        self._judge_pull([subject.rules for subject in subjects] or [self._mesh.policy.rules(self._consumer)], answer)
        if answer.reasons:
            answer.decision = "hold"
        else:
            self._refuse_ambiguous([subject.node for subject in subjects])
        if self._target is not None and all(subject.read_by is None for subject in subjects):
            answer.warnings.append(self._say.no_inputs(self._target))
        del answer.warnings[MAX_WARNINGS:]
        return answer

    def _subjects(self) -> Iterator[Subject]:
        mesh = self._mesh
        asked = dict.fromkeys(map(mesh.find, self._question.dataset), False)
        parents = [] if self._target is None else mesh.graph.parents(self._target).tolist()
        inputs = [(node, True) for node in parents if node not in asked and not mesh.forgotten[node]]
        for node, is_input in [*asked.items(), *inputs]:
            domain = self._consumer or mesh.catalog[node].domain
            rules = mesh.policy.rules(domain)
            threshold = rules.hold_below if self._question.min_trust is None else self._question.min_trust
            yield Subject(node, rules, threshold, self._target if is_input else None)

    def _judge_pull(self, terms: list[Rules], answer: GateAnswer) -> None:
        if too_old := [rules for rules in terms if self._circumstances.pull_is_stale(rules)]:
            holding = [rules for rules in too_old if "stale_pull" in rules.hold_on]
            enforced = any(rules.enforce for rules in holding)
            place = answer.reasons if enforced else answer.waived if holding else answer.warnings
            place.insert(0, self._say.stale_pull(self._circumstances.pulled_at))

    def _refuse_ambiguous(self, nodes: list[int]) -> None:
        """Results under such a name can hold, but say too little about the real dataset to allow it."""
        for node in nodes if self._target is None else [*nodes, self._target]:
            entry = self._mesh.catalog[node]
            if entry.candidates:
                raise ambiguity(entry.id, entry.candidates)

    def _judge(self, subject: Subject) -> _Findings:
        found = self._by_scores(subject)
        holding, cautions = self._by_evidence(subject)
        on_cycle = bool(holding) and subject.read_by is not None and subject.node in self._cycle
        (found.warnings if on_cycle else found.reasons).extend(holding)
        found.warnings += cautions
        return found

    def _by_scores(self, subject: Subject) -> _Findings:
        real, suspected = self._circumstances.spreads_for(self._consumer)
        if not subject.fails_in(real) and not subject.fails_in(suspected):
            if subject.fails_in(self._mesh.spread) or subject.fails_in(self._mesh.suspected_spread):
                return _Findings(warnings=[self._say.caution("released", subject.node)])
            score = subject.trust(real)
            degraded = score is not None and score < subject.rules.warn_below
            return _Findings(warnings=[self._say.degraded(subject.node, score)] if degraded else [])

        self._explained += 1
        for excuse, spreads in self._excuses(subject, (real, suspected)):
            real, suspected = spreads
            if not subject.fails_in(real) and not subject.fails_in(suspected):
                return _Findings(warnings=[] if self._explained > MAX_EXPLAINED else excuse())
        if self._explained > MAX_EXPLAINED:
            return _Findings([self._say.unexplained(subject.node, real.is_blocked(subject.node, subject.read_by))])
        if not subject.fails_in(real):
            return _Findings(self._say.ambiguous_results(subject.node))
        if real.is_blocked(subject.node, subject.read_by):
            return _Findings(self._say.blocked(subject.node, real, subject.read_by))
        return _Findings(
            self._say.low_trust(subject.node, real, subject.read_by, subject.trust(real), subject.threshold)
        )

    def _excuses(self, subject: Subject, spreads: _Spreads) -> Iterator[tuple[Callable[[], list[Reason]], _Spreads]]:
        """What this asker need not wait for, step by step: the warning that says so, and the failures that are left."""
        node, say = subject.node, self._say
        if subject.read_by is not None:
            yield partial(say.cycle, node, self._cycle), (spreads := self._without_cycle(spreads))
            if (repairing := self._repairing) is not self._circumstances:
                spreads = self._without_cycle(repairing.spreads_for(self._consumer))
                yield partial(say.repair, node, subject.read_by), spreads
        elif node == self._target:  # its own job asks, with data that is about to replace the exposed
            rebuilt, spreads = np.array([node]), self._circumstances.building(node).spreads_for(self._consumer)
            spreads = spreads[0].rebuilding(rebuilt), spreads[1].rebuilding(rebuilt)
            yield partial(say.cycle, node, self._cycle), spreads
        if not subject.rules.hold_unexposed:
            spared = self._circumstances.unexposed_to(node, subject.read_by)
            yield partial(say.unexposed, node, spared), (spreads[0].forgiving(spared), spreads[1].forgiving(spared))

    def _by_evidence(self, subject: Subject) -> tuple[list[Reason], list[Reason]]:
        """What holds, and what only warns, about how much is known of the dataset."""
        node, since = subject.node, self._question.validated_since
        entry, standing = self._mesh.catalog[node], self._mesh.standings[node]
        if entry.dropped_at:  # nobody can validate it again
            return [], [self._say.caution("dropped", node)]
        scoring = not self._mesh.structure.opted_out[node]
        applies: dict[Caution, bool] = {
            "unavailable": not scoring,
            "unverified": scoring and standing.own is None,
            "stale": scoring and standing.stale,
            "empty_batch": scoring and standing.empty_batch,
            "unreadable_result": scoring and node in self._circumstances.unreadable,
            "unjoined": bool(self._mesh.structure.below_a_gap[node]),
        }
        cautions = [self._say.caution(code, node) for code, holds in applies.items() if holds]
        holding = [reason for reason in cautions if reason.code in subject.rules.hold_on]
        warnings = [reason for reason in cautions if reason.code not in subject.rules.hold_on]
        if since and (standing.validated_at is None or standing.validated_at < since):
            holding.append(self._say.not_validated_since(node, since))
        if standing.overridden and scoring:
            warnings.append(self._say.caution("overridden", node))
        assumed = self._circumstances.assumptions(node, subject.read_by)
        warnings += [self._say.assumption(code, node, cause) for code, cause in assumed.items()]
        if not entry.in_lineage:
            warnings.append(self._say.caution("no_lineage", node))
        return holding, warnings

    @cached_property
    def _cycle(self) -> Nodes:
        assert self._target is not None
        return self._mesh.graph.cycle_through(self._target)

    @cached_property
    def _repairing(self) -> Circumstances:
        assert self._target is not None
        return self._circumstances.repairing(self._target)

    def _without_cycle(self, spreads: _Spreads) -> _Spreads:
        real = _forgiving_cycle(spreads[0], self._cycle)
        return real, real if spreads[1] is spreads[0] else _forgiving_cycle(spreads[1], self._cycle)
