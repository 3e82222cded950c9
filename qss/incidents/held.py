"""What the gate would hold below an incident, whether or not it has been asked."""

from collections.abc import Sequence

import numpy as np

from qss.documents.failures import Held
from qss.gate.context import GateContext
from qss.gate.jobs import Outlook, held_jobs
from qss.incidents.blast_radius import by_domain
from qss.model.arrays import Flags, Nodes
from qss.model.limits import MAX_LISTED

MOST_DECIDED = 500
"""How many jobs are put to the gate one by one, when the arrays do not settle them. Any more are left uncounted."""


class Holding:
    """The gate's answers for some jobs. They are worked out together, since incidents often reach the same ones."""

    def __init__(self, context: GateContext, jobs: Nodes) -> None:
        self._context = context
        self._mesh = mesh = context.mesh
        self._held, self._unknown = np.zeros((2, mesh.graph.size), dtype=bool)
        for domain, some in ((domain, jobs[at]) for domain, at in mesh.catalog.by_domain(jobs)):
            if mesh.policy.rules(domain).enforce:
                outlook = Outlook(context, domain, some)
                self._held[some] = outlook.holds()
                self._unknown[some] = outlook.may_hold & ~self._held[some]
        decided = mesh.catalog.by_id(np.flatnonzero(self._unknown))[:MOST_DECIDED]
        self._held |= held_jobs(context, decided)
        self._unknown[decided] = False

    def is_held(self, jobs: Nodes) -> Flags:
        return np.asarray(self._held[jobs])

    def among(self, jobs: Nodes, causes: Sequence[int]) -> tuple[Nodes, Held]:
        """Those of these jobs that are held, in the domains that one of these causes can hold, and their summary."""
        counts = np.zeros(len(jobs), dtype=bool)
        for domain, at in self._mesh.catalog.by_domain(jobs):
            counts[at] = any(self._can_hold(cause, domain) for cause in causes)
        jobs = jobs[counts]
        held = jobs[self._held[jobs]]
        return held, Held(
            total=len(held),
            is_complete=not self._unknown[jobs].any(),
            by_domain=by_domain(self._mesh, held),
            datasets=self._mesh.catalog.ids(held[:MAX_LISTED]),
        )

    def _can_hold(self, cause: int, domain: str) -> bool:
        mesh = self._mesh
        if mesh.qualities[cause].anomalies and "anomaly" in mesh.policy.rules(domain).hold_on:
            return True
        is_bad = mesh.failures.failing[cause] or cause in mesh.exposed
        return bool(is_bad) and cause not in self._context.released(domain)
