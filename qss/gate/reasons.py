"""The gate's reasons in words: what is wrong, whose it is, and how the hold ends."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice

from qss.catalog.entries import Entry
from qss.checks.judging import BUILD_SUITE, POLICY_SUITE, CurrentCheck
from qss.documents.answers import Reason
from qss.gate.comparisons import awaited_by
from qss.gate.context import GateContext
from qss.gate.decide import Excuse, Question, Verdict, excuse_for
from qss.model.causes import Suspected
from qss.model.decisions import Decision
from qss.model.limits import MAX_CAUSES, MAX_LISTED
from qss.model.records import Assumption
from qss.model.times import time_text
from qss.model.words import count, listed
from qss.scoring.mesh import Mesh
from qss.scoring.reach import Cause, Causes

MAX_EXPLAINED = 25
"""Of one answer's datasets. Each further one that holds gets a single line."""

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
    "assumed_cycle": "had bad rows from {cause}, and is taken for clean though it was rebuilt from tables on its cycle "
    "that still had them",
    "assumed_unread": "is let through because, by OpenLineage's column lineage, what fails on {cause} is not "
    "read on the way. Spark leaves out what a UDF reads: if a job there has one, take this for a hold",
    "assumed_unexposed": "may hold bad rows from {cause}, whose past failures could not be traced; see `qss doctor`",
}
_AMBIGUOUS = (
    "is held by a result whose name, {name}, fits {fits}: {failed} there. An alias in the policy says which is meant"
)
_AWAITED = (
    ". It is compared with a table that is built from it, so it may pass only once the held jobs of {jobs} have run. "
    "After the fix, release them; for dbt, `qss dbt rebuild` has the command"
)
_RENAMED = "is no longer built, so its rows are stale and may be bad: its model now builds {new}. Read that instead"
_EXCUSES: dict[Excuse, str] = {
    "cycle": "is not held, so that this job can repair the cycle that it is on",
    "repair": "is not held, since the job of {job} may be what repairs it",
    "replaced": "is let through for its own job, on the assumption that this run replaces all of it",
    "unexposed": "is not held, since it was last built before this",
}


class Reasons:
    """The words for one answer."""

    def __init__(self, context: GateContext) -> None:
        self._context, self._mesh = context, context.mesh
        self._explained = 0

    def reasons(self, question: Question, causes: Causes, verdict: Verdict) -> Iterator[Reason]:
        """Why a dataset holds."""
        node = question.dataset

        def counts(cause: Cause) -> bool:
            return not excuse_for(cause, question, self._context)

        if (verdict.blocked or verdict.low_trust) and not self._may_explain():
            code, words = ("blocked", "is blocked") if verdict.blocked else ("low_trust", "is below the threshold")
            yield Reason(code=code, dataset=self._id(node), message=f"{self._id(node)} {words} too; see `qss show`.")
        elif verdict.blocked:
            blocking = filter(counts, causes.blocking(furthest_first=True))
            yield from self._causes("blocked", "is blocked", causes, blocking)
        elif verdict.low_trust:
            words = f"has trust {verdict.trust:.2f}, below {question.threshold:g}"
            own = [cause for cause in causes.own(counts) if cause.failure.share or cause.failure.check.check.gating]
            yield from self._causes("low_trust", words, causes, [*causes.worst(counts), *own])
        if verdict.anomalous:
            anomalies = self._mesh.suspicion.reaching(node, question.read_by)
            yield from self._anomalies(anomalies, filter(counts, anomalies.blocking()), holds=True)
        yield from (self._gap(code, question) for code in verdict.unmet)

    def warnings(self, question: Question, causes: Causes, verdict: Verdict) -> Iterator[Reason]:
        """What a pipeline should know of a dataset, though it is not why it holds."""
        node, entry, score = question.dataset, self._mesh.catalog[question.dataset], verdict.trust
        if not (verdict.blocked or verdict.low_trust):
            is_blocking = any(cause.failure.check.blocks for cause in verdict.excused)
            if is_blocking or (verdict.excused and (verdict.trust_with_all or 0) < question.threshold):
                yield from self._excuses(question, causes, verdict)
            elif score is not None and score < question.rules.warn_below:
                yield Reason(code="degraded", dataset=entry.id, message=f"{entry.id} has trust {score:.2f}.")
        if not verdict.anomalous and self._mesh.suspicion.anomalies:
            anomalies = self._mesh.suspicion.reaching(node, question.read_by)
            not_gating = (one for one in anomalies.blocking() if not one.failure.check.check.gating)
            yield from self._anomalies(anomalies, not_gating)
        if not (verdict.blocked or verdict.low_trust):
            yield from self._suspected(question)
        if entry.renamed_to:
            yield self._reason("renamed", node, _RENAMED.format(new=entry.renamed_to), node)
        if entry.dropped_at:
            if not entry.renamed_to:
                yield self._caution("dropped", node)
            return
        yield from (self._gap(code, question) for code in verdict.tolerated)
        if past := self._context.recent_bad_day(node):
            text = f"had an anomaly on {past.time:%Y-%m-%d} ({past.message}), and may still have that day's rows"
            yield self._reason("earlier_anomaly", node, text, node)
        if self._mesh.qualities[node].overridden and not self._mesh.structure.opted_out[node]:
            yield self._caution("overridden", node)
        for code, cause in self._context.assumptions(causes).items():
            yield self._reason(code, node, _ASSUMPTIONS[code].format(cause=self._id(cause)), cause)
        if not entry.in_lineage:
            yield self._caution("no_lineage", node)

    def batch(self, node: int, blocking: list[CurrentCheck]) -> Reason:
        return self._reason("blocked", node, f"is blocked: {_failed(blocking)}", node, blocking)

    def rejected(self, node: int, rejection: Decision) -> Reason:
        return self._reason("rejected", node, f"had this batch rejected by {rejection.actor}: {rejection.reason}", node)

    def stale_pull(self) -> Reason:
        pulled_at = self._context.pulled_at
        last = f"was last read at {time_text(pulled_at)}" if pulled_at else "has never been read"
        return Reason(code="stale_pull", message=f"Atlas {last}, so results may be missing.", release="qss atlas pull")

    def no_inputs(self, node: int) -> Reason:
        return self._reason("no_inputs", node, "has no inputs in the lineage, so nothing was judged", node)

    def _may_explain(self) -> bool:
        self._explained += 1
        return self._explained <= MAX_EXPLAINED

    def _excuses(self, question: Question, causes: Causes, verdict: Verdict) -> Iterator[Reason]:
        if "released" in verdict.excused.values():
            yield self._caution("released", question.dataset)
        for excuse, words in _EXCUSES.items():
            if (some := [cause for cause, why in verdict.excused.items() if why == excuse]) and self._may_explain():
                job = "" if question.job is None else self._id(question.job)
                yield from self._causes(excuse, words.format(job=job), causes, some)

    def _causes(self, code: str, words: str, causes: Causes, some: Iterable[Cause]) -> Iterator[Reason]:
        """A reason for each of the first few datasets that these failures are on."""
        by_dataset = groupby(some, lambda cause: (cause.failure.reported_on, cause.hops is None))
        for _, group in islice(by_dataset, MAX_CAUSES):
            found = list(group)
            yield self._cause(code, words, causes, [one for one in found if one.failure.check.blocks] or found)

    def _cause(self, code: str, words: str, causes: Causes, found: list[Cause]) -> Reason:
        nearest, failing = min(found, key=lambda one: one.hops or 0), [*{one.failure.check: 0 for one in found}]
        node, origin, holds = causes.dataset, nearest.failure.reported_on, code not in _EXCUSES
        entry, failed = self._mesh.catalog[origin], _failed(failing, bool(self._mesh.qualities[origin].data_sources))
        if nearest.hops is None:
            code, words = ("exposed", "is blocked until it is rebuilt in full") if holds else (code, words)
            reason = self._reason(code, node, f"was built while {failed} on {entry.id}, and {words}", origin, failing)
            reason.release = shlex.join(["qss", "close", "--reason=WHY", "--", entry.id])
        elif holds and origin != nearest.failure.dataset:
            text = _AMBIGUOUS.format(name=entry.id, fits=" and ".join(entry.candidates[:MAX_CAUSES]), failed=failed)
            reason = self._reason("ambiguous_result", node, text, origin, failing)
        else:
            where = f"on {entry.id}, {count(nearest.hops, 'hop')} upstream" if nearest.hops else "on it"
            text = f"{words}: {failed} {where}{_before_it_went(entry)}{self._awaited(origin) if holds else ''}"
            reason = self._reason(code, node, text, origin, failing)
            reason.path, reason.column_path = self._paths(causes, nearest)
        return reason

    def _awaited(self, cause: int) -> str:
        held = awaited_by(self._mesh, cause).held
        return _AWAITED.format(jobs=listed(map(self._id, held[: MAX_CAUSES + 1]), len(held))) if held else ""

    def _anomalies(self, causes: Causes, some: Iterable[Cause], holds: bool = False) -> Iterator[Reason]:
        """A reason for each of the first few datasets that these anomalies are on."""
        node = causes.dataset
        for origin, group in islice(groupby(some, lambda cause: cause.failure.reported_on), MAX_CAUSES):
            found = list(group)
            nearest, anomalies = min(found, key=lambda one: one.hops or 0), [one.failure.check for one in found]
            where = f"is suspect: {self._id(origin)}, {count(nearest.hops, 'hop')} upstream, " if nearest.hops else ""
            where = where or (f"may be {self._id(origin)}, which " if origin != node else "")
            text = f"{where}has an anomaly ({_described(anomalies)})"
            reason = self._reason("anomaly", node, text, origin, anomalies if holds else ())
            reason.path, reason.column_path = self._paths(causes, nearest)
            yield reason

    def _suspected(self, question: Question) -> Iterator[Reason]:
        node = question.dataset
        for cause, why in islice(self._mesh.suspected(node, question.read_by), MAX_CAUSES):
            reason = self._reason("suspect", node, suspect_words(self._mesh, cause, why), cause.failure.dataset)
            reason.incident = why.incident
            yield reason

    def _paths(self, causes: Causes, cause: Cause) -> tuple[list[str], list[str]]:
        """The datasets on the way down from a cause, and the column that carries it in each."""
        route = causes.route(cause)
        return [self._id(step) for step, _ in route], [column for _, column in route]

    def _gap(self, code: str, question: Question) -> Reason:
        node, since = question.dataset, question.validated_since
        if code in _CAUTIONS or since is None:
            return self._caution(code, node)
        last = self._mesh.qualities[node].validated_at
        when = f"was last validated at {time_text(last)}" if last else "has no evidence"
        return self._reason(code, node, f"{when}; evidence since {time_text(since)} is wanted", node)

    def _caution(self, code: str, node: int) -> Reason:
        return self._reason(code, node, _CAUTIONS[code], node)

    def _reason(self, code: str, node: int, text: str, cause: int, failing: Sequence[CurrentCheck] = ()) -> Reason:
        dataset, domain, owners = self._id(node), self._mesh.catalog[cause].domain, self._mesh.owners(cause)
        message = f"{dataset} {text}. Owner: {', '.join(owners) or f'the {domain} domain'}."
        reason = Reason(
            code=code, message=message, dataset=dataset, cause=self._id(cause), domain=domain, owners=owners
        )
        if failing:
            incident = self._context.incident_on(self._id(cause))
            reason.checks = [current.check.name for current in failing[:MAX_LISTED]]
            reason.incident = incident.root if incident else None
            reason.release = _release_command(self._id(cause), failing)
            if self._mesh.catalog[cause].renamed_to is not None:  # its checks will never run again
                reason.release = shlex.join(["qss", "retire", "--reason=WHY", "--", self._id(cause)])
        return reason

    def _id(self, node: int) -> str:
        return self._mesh.catalog[node].id


def suspect_words(mesh: Mesh, cause: Cause, reason: Suspected) -> str:
    """Why a dataset is suspect, as the rest of a sentence that begins with its name."""
    origin = mesh.catalog[cause.failure.dataset].id
    who = f"is suspect: {origin}, {count(cause.hops, 'hop')} upstream," if cause.hops else "is suspect: it"
    if reason.incident is None:
        return f"{who} was last built while {reason.cause} had an anomaly"
    failure = f"what went wrong on {reason.seen_on} (incident {reason.incident})"
    if reason.until:
        return f"{who} was last built while {reason.cause} had the fault that most likely led to {failure}"
    columns = f", in {', '.join(reason.columns[:MAX_CAUSES])}" if reason.columns else ""
    return f"{who} {'is the likely' if reason.certainty == 'likely' else 'may be the'} cause of {failure}{columns}"


def _failed(failing: Sequence[CurrentCheck], name_source: bool = False) -> str:
    first = failing[0]
    if first.anomaly:
        return f"a gating monitor found an anomaly ({_described(failing)})"
    kind = "gating check" if first.check.gating else "check"
    partition = f" (partition {first.partition})" if first.partition else ""
    partition += f" in {first.data_source}" if first.data_source and name_source else ""
    more = f" and {len(failing) - 1} more" if len(failing) > 1 else ""
    verb = "could not run" if all(current.check.status == "errored" for current in failing) else "failed"
    what = "the last build" if first.suite == BUILD_SUITE else f"{kind} {first.label}"
    return f"{what}{partition}{more} {verb}"


def _described(anomalies: Sequence[CurrentCheck]) -> str:
    return anomalies[0].description + (f"; and {len(anomalies) - 1} more" if anomalies[1:] else "")


def _before_it_went(entry: Entry) -> str:
    if entry.renamed_to is None:
        return ", before it was dropped" if entry.dropped_at else ""
    return f", before its model moved to {entry.renamed_to}" if entry.renamed_to else ", before its model was removed"


def _release_command(dataset: str, failing: Sequence[CurrentCheck]) -> str:
    only_anomalies = all(current.anomaly for current in failing)
    words = ["qss", "accept" if only_anomalies else "override"]
    if len(failing) <= MAX_CAUSES and not only_anomalies:
        words += dict.fromkeys(f"--check={current.label}" for current in failing)
    if any(current.suite == POLICY_SUITE for current in failing):
        words.append("--for=24h")  # else it would last until the next result, which a dead pipeline never sends
    words.append("--reason=WHY")
    return shlex.join([*words, "--", dataset] if dataset.startswith("-") else [*words[:2], dataset, *words[2:]])
