"""The gate's reasons in words: what is wrong, whose it is, and how the hold ends."""

import shlex
from collections.abc import Callable, Sequence
from datetime import datetime

import numpy as np

from qss.checks.judging import BUILD_SUITE, POLICY_SUITE, CurrentCheck
from qss.documents.answers import Reason
from qss.lineage.graph import UNREACHED
from qss.model.arrays import Nodes
from qss.model.decisions import Decision, OpenIncident
from qss.model.limits import MAX_CAUSES, MAX_LISTED
from qss.model.records import Assumption
from qss.model.times import time_text
from qss.model.words import count
from qss.scoring.mesh import Mesh
from qss.scoring.propagation import Ancestry, Spread

_CAUTIONS = {
    "unavailable": "has no scores, because its domain has opted out",
    "unverified": "has no checks of its own that count",
    "stale": "has not been validated lately",
    "empty_batch": "was last validated on a batch with no rows",
    "unreadable_result": "has a newer result that could not be read; see `qss doctor`",
    "unjoined": "may lack some of its lineage: a name upstream fits several datasets; see `qss doctor`",
    "overridden": "fails checks that a steward has overridden; see `qss decisions`",
    "released": "would be held, but a steward has released this consumer; see `qss decisions`",
    "dropped": "was dropped; its last score stands",
    "no_lineage": "is in no lineage, so nothing upstream of it was considered",
}
_ASSUMPTIONS: dict[Assumption, str] = {
    "assumed_rebuilt": "had bad rows from {cause}, and is taken for clean after a build that did not say whether it "
    "replaced them all. If that job keeps old rows, list its dataset under `incremental` in the policy",
    "assumed_sound": "is taken for clean because it was built soon after {cause} last passed, and long before that "
    "failed. Nobody knows when the bad rows arrived there",
    "assumed_unread": "is let through because, by OpenLineage's column lineage, what fails on {cause} is not "
    "read on the way. Spark leaves out what a UDF reads: if a job there has one, take this for a hold",
}


class Reasons:
    def __init__(self, mesh: Mesh, incident_on: Callable[[str], OpenIncident | None]) -> None:
        self._mesh = mesh
        self._incident_on = incident_on

    def blocked(self, node: int, spread: Spread, read_by: int | None) -> list[Reason]:
        ancestry = spread.ancestry(node, spread.has_every_blocker, read_by)
        reasons = [
            self._failure("blocked", "is blocked", cause, spread, ancestry) for cause in ancestry.blockers[:MAX_CAUSES]
        ]
        return reasons + [self._exposed(node, cause, spread) for cause in spread.exposed_to(node, read_by)[:MAX_CAUSES]]

    def low_trust(
        self, node: int, spread: Spread, read_by: int | None, score: float | None, threshold: float
    ) -> list[Reason]:
        ancestry = spread.ancestry(node, lambda nearest: nearest.has_the_worst(1), read_by)
        causes = [*ancestry.risky[:1], *([node] if ancestry.own < 100 else [])]
        verdict = f"has trust {score:.2f}, below {threshold:g}"
        return [self._failure("low_trust", verdict, cause, spread, ancestry) for cause in causes]

    def batch(self, node: int, blocking: list[CurrentCheck]) -> Reason:
        return self._with_checks(
            self._reason("blocked", node, f"is blocked: {_failed(blocking)}", node), node, blocking
        )

    def rejected(self, node: int, rejection: Decision) -> Reason:
        return self._reason("rejected", node, f"had this batch rejected by {rejection.actor}: {rejection.reason}", node)

    def cycle(self, node: int, cycle: Nodes) -> list[Reason]:
        spread, on_cycle = self._mesh.spread, np.zeros(self._mesh.graph.size, dtype=bool)
        on_cycle[cycle] = True

        def causes_in(ancestry: Ancestry) -> Nodes:
            return ancestry.found[
                on_cycle[ancestry.found]
                & np.isin(ancestry.found, [*ancestry.risky, *[node] * (ancestry.own < 100), *ancestry.blockers])
            ]

        def suffices(nearest: Ancestry) -> bool:
            enough = nearest.has_the_worst(1) and len(causes_in(nearest)) >= MAX_CAUSES
            return enough and spread.has_every_blocker(nearest)

        ancestry = spread.ancestry(node, suffices)
        causes = sorted(causes_in(ancestry).tolist(), key=lambda cause: spread.own[cause])
        verdict = "is not held, so that this job can repair the cycle that it is on"
        return [self._failure("cycle", verdict, cause, spread, ancestry) for cause in causes[:MAX_CAUSES]]

    def repair(self, node: int, target: int) -> list[Reason]:
        verdict = f"is not held, since the job of {self._id(target)} may be what repairs it"
        ancestry = self._mesh.spread.ancestry(node)
        causes = sorted(
            self._mesh.compared_with[target] & {node, *ancestry.risky.tolist(), *ancestry.blockers.tolist()}
        )
        return [self._failure("repair", verdict, cause, self._mesh.spread, ancestry) for cause in causes[:MAX_CAUSES]]

    def unexposed(self, node: int, causes: Nodes) -> list[Reason]:
        verdict, ancestry = "is not held, since it was last built before this", self._mesh.spread.ancestry(node)
        return [
            self._failure("unexposed", verdict, cause, self._mesh.spread, ancestry) for cause in causes[:MAX_CAUSES]
        ]

    def assumption(self, code: Assumption, node: int, cause: int) -> Reason:
        return self._reason(code, node, _ASSUMPTIONS[code].format(cause=self._id(cause)), cause)

    def ambiguous_results(self, node: int) -> list[Reason]:
        mesh = self._mesh
        ancestry = mesh.spread.ancestry(node)
        suspects = [
            suspect
            for suspect, candidates in mesh.catalog.ambiguous.items()
            if mesh.spread.failing[suspect] and np.any(ancestry.hops[candidates] != UNREACHED)
        ]
        reasons = []
        for suspect in sorted(suspects, key=lambda suspect: mesh.spread.own[suspect])[:MAX_CAUSES]:
            entry, failing = mesh.catalog[suspect], self._mesh.standings[suspect].failing
            text = (
                f"is held by a result whose name, {entry.id}, fits {' and '.join(entry.candidates[:MAX_CAUSES])}: "
                f"{_failed(failing)} there. An alias in the policy says which is meant"
            )
            reasons.append(self._with_checks(self._reason("ambiguous_result", node, text, suspect), suspect, failing))
        return reasons

    def unexplained(self, node: int, blocked: bool) -> Reason:
        code, verdict = ("blocked", "is blocked") if blocked else ("low_trust", "is below the threshold")
        return Reason(code=code, dataset=self._id(node), message=f"{self._id(node)} {verdict} too; see `qss show`.")

    def degraded(self, node: int, score: float | None) -> Reason:
        return Reason(code="degraded", dataset=self._id(node), message=f"{self._id(node)} has trust {score:.2f}.")

    def caution(self, code: str, node: int) -> Reason:
        return self._reason(code, node, _CAUTIONS[code], node)

    def not_validated_since(self, node: int, since: datetime) -> Reason:
        last = self._mesh.standings[node].validated_at
        when = f"was last validated at {time_text(last)}" if last else "has no evidence"
        return self._reason("not_validated_since", node, f"{when}; evidence since {time_text(since)} is wanted", node)

    def stale_pull(self, pulled_at: datetime | None) -> Reason:
        last = f"was last read at {time_text(pulled_at)}" if pulled_at else "has never been read"
        return Reason(code="stale_pull", message=f"Atlas {last}, so results may be missing.", release="qss atlas pull")

    def no_inputs(self, node: int) -> Reason:
        return self._reason("no_inputs", node, "has no inputs in the lineage, so nothing was judged", node)

    def _exposed(self, node: int, cause: int, spread: Spread) -> Reason:
        failing = list(spread.exposed[cause].checks)
        text = f"was built while {_failed(failing)} on {self._id(cause)}, and is blocked until it is rebuilt in full"
        reason = self._with_checks(self._reason("exposed", node, text, cause), cause, failing)
        reason.release = shlex.join(["qss", "close", "--reason=WHY", "--", self._id(cause)])
        return reason

    def _failure(self, code: str, verdict: str, cause: int, spread: Spread, ancestry: Ancestry) -> Reason:
        node, route = int(ancestry.found[0]), spread.route(cause, ancestry)
        failing, hops = spread.checks_reaching(cause, self._mesh.standings[cause].failing, ancestry), len(route) - 1
        failing = [current for current in failing if current.blocking] or failing
        where = f"on {self._id(cause)}, {count(hops, 'hop')} upstream" if hops else "on it"
        several = bool(self._mesh.standings[cause].data_sources)
        dropped = ", before it was dropped" if self._mesh.catalog[cause].dropped_at else ""
        reason = self._reason(code, node, f"{verdict}: {_failed(failing, several)} {where}{dropped}", cause)
        reason.path, reason.column_path = [self._id(step) for step, _ in route], [column for _, column in route]
        return self._with_checks(reason, cause, failing)

    def _reason(self, code: str, node: int, text: str, cause: int) -> Reason:
        domain, owners = self._mesh.catalog[cause].domain, self._mesh.owners(cause)
        return Reason(
            code=code,
            message=f"{self._id(node)} {text}. Owner: {', '.join(owners) or f'the {domain} domain'}.",
            dataset=self._id(node),
            cause=self._id(cause),
            domain=domain,
            owners=owners,
        )

    def _with_checks(self, reason: Reason, cause: int, failing: Sequence[CurrentCheck]) -> Reason:
        reason.checks = [current.check.name for current in failing[:MAX_LISTED]]
        incident = self._incident_on(self._id(cause))
        reason.incident = incident.root if incident else None
        reason.release = _release_command(self._id(cause), failing)
        return reason

    def _id(self, node: int) -> str:
        return self._mesh.catalog[node].id


def _failed(failing: Sequence[CurrentCheck], name_source: bool = False) -> str:
    first = failing[0]
    kind = "gating check" if first.check.gating else "check"
    partition = f" (partition {first.partition})" if first.partition else ""
    partition += f" in {first.data_source}" if first.data_source and name_source else ""
    more = f" and {len(failing) - 1} more" if len(failing) > 1 else ""
    verb = "could not run" if all(current.check.status == "errored" for current in failing) else "failed"
    what = "the last build" if first.suite == BUILD_SUITE else f"{kind} {first.label}"
    return f"{what}{partition}{more} {verb}"


def _release_command(dataset: str, failing: Sequence[CurrentCheck]) -> str:
    words = ["qss", "override"]
    if len(failing) <= MAX_CAUSES:
        words += dict.fromkeys(f"--check={current.label}" for current in failing)
    if any(current.suite == POLICY_SUITE for current in failing):
        words.append("--for=24h")  # else it would last until the next result, which a dead pipeline never sends
    words.append("--reason=WHY")
    return shlex.join([*words, "--", dataset] if dataset.startswith("-") else [*words[:2], dataset, *words[2:]])
