"""Which exposed tables dbt can clean now, and what stands in the way of the others.

A table is planned only if its inputs are clean by its turn, because a full refresh from bad inputs can lose good rows.
"""

import shlex
from collections.abc import Mapping

import numpy as np

from qss.documents.dbt import Obstacle, Uncleaned
from qss.documents.requests import GateQuestion
from qss.gate.answer import questions_in
from qss.gate.comparisons import awaited_by
from qss.gate.context import GateContext
from qss.gate.decide import excuse_for
from qss.gate.jobs import held_jobs
from qss.incidents.rebuilds.leftovers import Leftovers, in_order
from qss.lineage.adjacency import UNREACHED
from qss.lineage.columns import owners
from qss.model.arrays import Flags, numbers
from qss.model.sources.dbt_models import DbtModel, source_option, target_of
from qss.model.words import listed
from qss.scoring.exposure import BuildsOf
from qss.scoring.reach import Causes

_NEVER_REPLACED = ("snapshot", "stream", "streamed")


class Plan:
    def __init__(
        self, context: GateContext, models: Mapping[int, DbtModel], leftovers: Leftovers, builds_of: BuildsOf
    ) -> None:
        self.cleaned: set[int] = set()
        self.uncleaned: dict[int, Uncleaned] = {}
        self._context, self._mesh, self._models, self._leftovers = context, context.mesh, models, leftovers
        jobs = numbers(sorted(leftovers.exposed & models.keys()))
        self._is_held = held_jobs(context, jobs[self._below_other_failures()[jobs]])
        self._builds = builds_of(leftovers.waits_for.keys() | leftovers.exposed)

        behind: dict[int, int] = {}  # by dataset, the first table on its way that dbt cannot clean
        for node in in_order(leftovers.exposed, leftovers.waits_for):
            if obstacles := [behind[one] for one in sorted(leftovers.waits_for.get(node, ())) if one in behind]:
                behind[node] = obstacles[0]
            if node in leftovers.exposed:
                self._consider(node, behind.get(node))
            elif not self._builds.get(node, True) and node not in leftovers.causes and self._mesh.listed[node]:
                self._leave(node, "unreported", "has no known builds. If it keeps a copy of its inputs, refresh it")
            if node in leftovers.exposed and node not in self.cleaned:
                behind.setdefault(node, node)
        for cause, tables in leftovers.still_failing.items():
            self._put_off(cause, tables)

    def _below_other_failures(self) -> Flags:
        """By dataset: whether it is below a failure that still blocks, or a table that another cause has exposed."""
        failures = self._mesh.cautious_propagation.failures
        others = (owners(one.places) for cause, one in failures.exposed.items() if cause not in self._leftovers.causes)
        starts = np.concatenate([np.flatnonzero(failures.blocking), *others])
        return np.asarray(self._mesh.graph.hops_from(starts) != UNREACHED)

    def _put_off(self, cause: int, tables: set[int]) -> None:
        """Note a cause that still fails. Warnings hold nothing, so the tables below those are not listed."""
        checks = self._mesh.qualities[cause].failing
        if checks and all(one.check.severity == "warning" and not one.blocks for one in checks):
            if cause not in self.uncleaned:
                self._leave(cause, "warning", f"still warns of {listed(one.label for one in checks)}")
            return
        self._leave(cause, "failing", self._how_to_fix(cause))
        for node in self._mesh.catalog.by_id(tables - self.cleaned - self.uncleaned.keys()).tolist():
            self._consider(node, behind=cause)

    def _consider(self, node: int, behind: int | None) -> None:
        """Plan an exposed table's rebuild, or note why there can be none."""
        model, builds = self._models.get(node), self._builds.get(node)
        keeps_its_rows = model.keeps_its_rows if model else builds and builds[-1].kind in _NEVER_REPLACED
        if keeps_its_rows and node in self._leftovers.need_full_rebuild:
            what = "is a snapshot, and " * bool(model and model.unique_id.startswith("snapshot."))
            self._leave(node, "keeps_rows", f"{what}cannot be refreshed. Correct its rows, then {self._close(node)}")
        elif model is None:
            after = "" if behind is None else f", after {self._id(behind)}"
            self._leave(node, "other_job", f"is built by another tool or project. Rebuild it there in full{after}")
        elif (first := self._held_by(node) if behind is None else behind) is not None:
            self._leave(node, "waiting", f"waits for {self._id(first)}. Ask again when that is clean")
        else:
            self.cleaned.add(node)

    def _held_by(self, job: int) -> int | None:
        """The dataset of a blocking failure that would still reach a model after the rebuilds before it."""
        mesh, asked = self._mesh, GateQuestion(inputs_of=self._id(job))
        for question in questions_in(mesh, asked, mesh.catalog[job].domain, job) if self._is_held[job] else ():
            for cause in Causes(mesh.cautious_propagation, question.dataset, job).blocking():
                ended = self._leftovers.causes if cause.hops is None else self.cleaned
                if cause.failure.dataset not in ended and not excuse_for(cause, question, self._context):
                    return cause.failure.dataset
        return None

    def _how_to_fix(self, cause: int) -> str:
        checks = self._mesh.qualities[cause].failing
        failing = f"still fails {listed(one.label for one in checks)}. Fix it first"
        awaited = awaited_by(self._mesh, cause)
        if not (models := [self._models[one] for one in (cause, *awaited.jobs.tolist()) if one in self._models]):
            return failing
        first, source = models[0], source_option(models[0].project)
        # A pass on another target, or under another name in the store, would clear nothing.
        targets = [f"--target={target}" for one in checks if (target := target_of(one.data_source))]
        arguments = [*targets[:1], "--select", *(one.selector for one in models if one.project is first.project)]
        commands = [["qss", "dbt", "build", *source, *arguments]]
        if awaited.held:  # our command would leave them out
            commands = [["dbt", "build", *arguments], ["qss", "ingest", "target/", *source]]
        in_full = ", with --full-refresh if bad rows stay" * first.project.incremental.get(first.unique_id, False)
        build, *then = (f"`{shlex.join(command)}`" for command in commands)
        return ", then ".join([f"{failing}, and run {build}{in_full}", *then])

    def _close(self, node: int) -> str:
        causes = [one for one in self._mesh.failures.exposures_of(numbers([node])) if one in self._leftovers.causes]
        commands = (shlex.join(["qss", "close", "--reason=WHY", "--", self._id(cause)]) for cause in causes)
        return listed(f"`{command}`" for command in commands) or "`qss close`"

    def _leave(self, node: int, obstacle: Obstacle, words: str) -> None:
        entry, people = self._mesh.catalog[node], self._mesh.owners(node)
        message = f"{entry.id} {words}. Owner: {', '.join(people) or f'the {entry.domain} domain'}."
        self.uncleaned[node] = Uncleaned(
            dataset=entry.id, domain=entry.domain, owners=people, obstacle=obstacle, message=message
        )

    def _id(self, node: int) -> str:
        return self._mesh.catalog[node].id
