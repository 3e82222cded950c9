"""The gate's answer to a pipeline: a verdict on each dataset that it asks about, and then the words."""

from collections.abc import Iterator

from qss.catalog.datasets import ambiguity
from qss.documents import answers
from qss.documents.answers import GateAnswer
from qss.documents.requests import GateQuestion
from qss.gate.context import GateContext
from qss.gate.decide import Question, cannot_hold, decide
from qss.gate.reasons import Reasons
from qss.scoring.mesh import Mesh
from qss.scoring.reach import Causes

MAX_WARNINGS = 100


def answer(asked: GateQuestion, context: GateContext, reasons_only: bool = False) -> GateAnswer:
    """With `reasons_only`, for those who ask thousands of questions, it lacks warnings and scores."""
    mesh, say, consumer = context.mesh, Reasons(context), consumer_of(context.mesh, asked)
    # Not mesh.find: the job that makes a dropped table anew must be able to ask about its inputs.
    job = mesh.catalog.find_job(asked.inputs_of) if asked.inputs_of else None
    questions = list(questions_in(mesh, asked, consumer, job))
    said = GateAnswer(decision="allow", reasons=[], pulled_at=context.pulled_at)

    terms = [question.rules for question in questions] or [mesh.policy.rules(consumer)]
    is_held = any(rules.enforce and context.pull_holds(rules) for rules in terms)
    if any(map(context.pull_is_stale, terms)):
        place = said.reasons if is_held else said.waived if any(map(context.pull_holds, terms)) else said.warnings
        place.append(say.stale_pull())

    for question in questions:
        causes = Causes(mesh.cautious_propagation, question.dataset, question.read_by)
        if reasons_only and cannot_hold(question, causes):
            continue
        verdict = decide(question, causes, context)
        held = verdict.holds and question.rules.enforce
        is_held |= held

        (said.reasons if held else said.waived).extend(say.reasons(question, causes, verdict))
        if reasons_only:
            continue
        said.warnings += say.warnings(question, causes, verdict)
        dataset, score = mesh.catalog[question.dataset].id, verdict.trust_with_all
        if mesh.cautious_propagation is not mesh.propagation:  # an ambiguous result changes no score
            score = Causes(mesh.propagation, question.dataset, question.read_by).trust(question.rules)
        elif verdict.blocked:
            score = causes.trust(question.rules)
        said.datasets.append(
            answers.Verdict(dataset=dataset, trust_score=score, threshold=question.threshold, held=held)
        )

    if is_held:
        said.decision = "hold"
    else:
        _refuse_ambiguous(mesh, [*(question.dataset for question in questions), job])
    if job is not None and not any(question.is_input for question in questions):
        said.warnings.append(say.no_inputs(job))
    del said.warnings[MAX_WARNINGS:]
    return said


def questions_in(mesh: Mesh, asked: GateQuestion, consumer: str | None, job: int | None) -> Iterator[Question]:
    """One for each dataset that is named, and for each input of the job."""
    named = dict.fromkeys(node for name in asked.dataset for node in mesh.find_read(name))
    parents = [] if job is None else mesh.graph.parents(job).tolist()
    parents = [node for node in parents if not mesh.forgotten[node] or mesh.catalog[node].renamed_to is not None]
    inputs = {node: job for node in parents if not (node == job and node in named)}
    for node, read_by in (named | inputs | named).items():
        rules = mesh.policy.rules(consumer or mesh.catalog[node].domain)
        threshold = rules.hold_below if asked.min_trust is None else asked.min_trust
        yield Question(node, consumer, rules, threshold, job, node in inputs, read_by, asked.validated_since)


def consumer_of(mesh: Mesh, asked: GateQuestion) -> str | None:
    """The domain whose policy decides; with none, each dataset's own does."""
    if asked.consumer is None:
        return mesh.catalog[mesh.catalog.find_job(asked.inputs_of)].domain if asked.inputs_of else None
    return mesh.find_domain(asked.consumer)


def by_job(mesh: Mesh, questions: list[GateQuestion]) -> Iterator[GateQuestion]:
    """Several jobs' questions, each without the datasets that another of them is about to replace."""
    jobs = [mesh.catalog.find_job(one.inputs_of) if one.inputs_of else None for one in questions]
    for job, question in zip(jobs, questions, strict=True):
        others = set(jobs) - {job}
        asked = [name for name in question.dataset if not others or mesh.find(name) not in others]
        yield question.model_copy(update={"dataset": asked})


def combined(each: list[GateAnswer]) -> GateAnswer:
    """One answer for several jobs. It holds if any of theirs does."""
    if len(each) == 1:
        return each[0]
    lists = {
        name: [*{repr(item): item for one in each for item in getattr(one, name)}.values()]
        for name in ("reasons", "warnings", "waived", "datasets")
    }
    del lists["warnings"][MAX_WARNINGS:]
    is_held = any(one.decision == "hold" for one in each)
    return each[0].model_copy(update=lists | {"decision": "hold" if is_held else "allow"})


def _refuse_ambiguous(mesh: Mesh, nodes: list[int | None]) -> None:
    """Results under a name that fits several datasets can hold, but say too little about any one to allow it."""
    for entry in (mesh.catalog[node] for node in nodes if node is not None):
        if entry.candidates:
            raise ambiguity(entry.id, entry.candidates)
