"""The dbt models whose jobs the gate would hold."""

import numpy as np

from qss.documents.answers import Reason
from qss.documents.dbt import HeldModel, HeldModels, HeldQuery
from qss.documents.requests import GateQuestion
from qss.gate.answer import answer
from qss.gate.context import GateContext
from qss.gate.jobs import held_jobs
from qss.model.arrays import Flags, Nodes, distinct, numbers
from qss.model.sources.dbt import Project
from qss.scoring import trust
from qss.service.consumers.gate import record_changes
from qss.service.consumers.holds import ask_again, key_of, unrecorded
from qss.service.core import Service
from qss.service.dbt.projects import models_in, projects_of

_EXPLAINED = 20
"""How many of the held jobs are asked for their reasons."""


def held_models(service: Service, query: HeldQuery) -> HeldModels:
    with service.reading() as (db, snapshot):
        mesh, context, projects = snapshot.mesh, service.gate_context(db, snapshot), projects_of(db, query)
        every = list(models_in(mesh.catalog, projects))
        is_held = held_jobs(context, distinct(numbers(node for node, _ in every)))
        held = [(node, model) for node, model in every if is_held[node]]
        reasons = _reasons(context, is_held)
        questions = {key_of(mesh, one): one for one in _questions(context, np.flatnonzero(is_held & query.record))}
        changes = unrecorded(db, ask_again(questions, context))
    record_changes(service, snapshot, changes, questions)

    is_qualified = len(projects) > 1 and not query.project
    models = [
        HeldModel(
            unique_id=model.unique_id,
            dataset=dataset,
            selector=model.selector_among_projects if is_qualified else model.selector,
        )
        for dataset, (_, model) in zip(mesh.catalog.ids(node for node, _ in held), held, strict=True)
    ]
    names = {model.project.tables[model.unique_id] for _, model in held}
    return HeldModels(
        projects=[project.source for project in projects],
        models=sorted(models, key=lambda model: model.unique_id),
        reasons=reasons,
        skipped_tests=sorted({name for project in projects for name in _skipped_tests(project, names)}),
        any_critical=bool(held or np.any(mesh.scores.status == trust.STATUSES.index("critical"))),
    )


def _questions(context: GateContext, jobs: Nodes) -> list[GateQuestion]:
    return [GateQuestion(inputs_of=dataset) for dataset in context.mesh.catalog.ids(jobs)]


def _reasons(context: GateContext, is_held: Flags) -> list[Reason]:
    """The gate's reasons for the jobs that are nearest to a cause: those below no other held job."""
    jobs = np.flatnonzero(is_held)
    inputs = context.mesh.graph.inputs(jobs)
    first = np.setdiff1d(jobs, jobs[inputs.starts[is_held[inputs.ends]]])
    by_cause: dict[object, Reason] = {}
    for question in _questions(context, context.mesh.catalog.by_id(first if len(first) else jobs)[:_EXPLAINED]):
        for reason in answer(question, context, reasons_only=True).reasons:
            by_cause.setdefault((reason.code, reason.cause), reason)
    return [*by_cause.values()]


def _skipped_tests(project: Project, held: set[str]) -> list[str]:
    return [
        test.check.name
        for test in project.tests.values()
        if not held.issuperset(test.datasets) and not held.isdisjoint((*test.datasets, *test.check.also_reads))
    ]
