"""Documents as people read them."""

from collections.abc import Sequence
from itertools import groupby

from qss.cli.output import Cell, cell_text, coloured, heading, say, table
from qss.documents import answers as doc
from qss.documents import reports
from qss.documents.failures import detail_lines
from qss.documents.pipelines import ReconciliationView, ValidationJob
from qss.documents.surroundings import Affected, Impact
from qss.model.records import FAILING
from qss.model.times import time_text
from qss.model.words import count

_SHOWN_CHECKS = 3
_SHOWN_REASONS = 30
_NOT_YET = " It has not been built from that yet."


def datasets(rows: Sequence[doc.DatasetScores]) -> None:
    table(
        ["dataset", "domain", "cqs", "upstream", "trust", "status", ""],
        ([r.dataset, r.domain, r.cqs, r.upstream_score, r.trust_score, coloured(r.status), _marks(r)] for r in rows),
    )


def _marks(row: doc.DatasetScores) -> str:
    why = [row.why()] if isinstance(row, doc.ListedDataset) and row.cause else []
    return ", ".join(["suspect"] * row.suspect + ["stale"] * row.stale + why)


def anomalies(rows: Sequence[doc.AnomalyView]) -> None:
    cells = ([one.dataset, time_text(one.time), one.state, one.message, one.series] for one in rows)
    table(["dataset", "batch", "state", "anomaly", "series"], cells)


def domains(rows: Sequence[doc.DomainScores]) -> None:
    def cells(row: doc.DomainScores) -> list[Cell]:
        coverage = "opted out" if not row.scoring else "-" if row.coverage is None else f"{row.coverage:.0%}"
        troubled = [row.statuses.get(status, 0) for status in ("critical", "degraded")]
        columns = None if row.column_coverage is None else f"{int(round(100 * row.column_coverage, 2))}%"
        return [row.domain, row.trust_index, coverage, columns, row.datasets, *troubled, len(row.violations)]

    header = ["domain", "trust index", "coverage", "column coverage", "datasets", "critical", "degraded", "violations"]
    table(header, map(cells, rows))


def quality(document: doc.Quality) -> None:
    mark = " (blocked)" if document.blocked else " (suspect)" * document.suspect
    say(coloured("", document.dataset), "  ", coloured(document.status), mark)
    say(f"domain {document.domain}", f", owned by {', '.join(document.owners)}" * bool(document.owners))
    if document.status == "unavailable":
        say("Its domain has opted out of scoring.")
        return
    scores = map(cell_text, (document.trust_score, document.own_score, document.cqs, document.upstream_score))
    say("trust {}   own {}   cqs {}   upstream {}".format(*scores), f"   ({document.model} model)")
    say(f"validated {time_text(document.validated_at)}" if document.validated_at else "never validated")
    if document.pulled_at:
        say(f"Atlas last read {time_text(document.pulled_at)}")
    if document.blocked_by:
        say(f"There is a blocking failure on {', '.join(document.blocked_by)}.")
    if document.exposed_to:
        say(f"It was built from bad data of {', '.join(document.exposed_to)}, and must be rebuilt in full.")
    for suspected in document.suspected:
        say(coloured("warning"), ": ", suspected.message, _NOT_YET * (suspected.exposure == "not_yet"))
    for warning in document.warnings:
        say(coloured("warning"), ": ", doc.WARNINGS.get(warning, warning))
    if document.unavailable_upstreams:
        say(coloured("warning"), f": Nothing is known of {', '.join(document.unavailable_upstreams)} upstream.")

    if document.anomalies or document.upstream_anomalies:
        heading("Anomalies")
        for one in (*document.anomalies, *document.upstream_anomalies):
            where = "" if one.dataset == document.dataset else f"upstream, on {one.dataset}: "
            say(f"  {where}{one.message} ({one.series}, {time_text(one.time)})", _NOT_YET * (one.exposure == "not_yet"))
    if document.losses:
        heading("Where the points went")
        lost_to = {"check": "its own check {}", "upstream": "{}, upstream"}
        table(
            ["points", "lost to"],
            ([-loss.points, lost_to[loss.kind].format(loss.cause)] for loss in document.losses),
            "  ",
        )
    if document.upstream_risks:
        heading("Upstream risks" + " (only the largest costs points)" * (len(document.upstream_risks) > 1))
        for risk in document.upstream_risks:
            _risk(risk)
        if document.more_upstream_risks:
            say("  and more; see --risks")
    if len(document.critical_path) > 1:
        heading("Critical path")
        say(f"  {cell_text(document.critical_path_score)} at {' -> '.join(document.critical_path)}")
    if document.promises:
        heading("Promises")
        _promises(document.promises)
    if document.monitors:
        heading("Monitors")
        table(["state", "series", "newest batch", "next due"], map(_monitor, document.monitors), "  ")
    if document.checks:
        heading("Checks")
        table(["status", "check", "suite", "dimension", "weight", "rows failed"], map(_check, document.checks), "  ")
        say("  ", ", ".join(f"{name} {score:.2f}" for name, score in document.dimensions.items()))
    failures([one for one in document.checks if one.detail and detail_lines(one.detail)], with_commands=True)


def failures(checks: Sequence[doc.CheckView], with_commands: bool = False) -> None:
    details = [(check, check.detail) for check in checks if check.detail]
    if details:
        heading("What failed")
    for check, detail in details[:_SHOWN_REASONS]:
        where = f" / {check.partition}" * bool(check.partition) + " [overridden]" * check.overridden
        say("  ", coloured(check.status), f" {check.name}{where}", f": {detail.found}" * bool(detail.found))
        for line in detail_lines(detail):
            say(f"    {line}")
    if len(details) > _SHOWN_REASONS:
        say(f"  and {len(details) - _SHOWN_REASONS:,} more; see --json")
    for rerun in dict.fromkeys(
        detail.rerun for _, detail in details[:_SHOWN_REASONS] if with_commands and detail.rerun
    ):
        say(f"  Once it is fixed: {rerun}")


def impact(report: Impact) -> None:
    if report.own_score is None:
        say(f"The domain of {report.dataset} has opted out of scoring, so its failures are not handed on.")
        return
    for warning in report.warnings:
        say(coloured("warning"), f": {warning}")
    how = "a gating check failed" if report.gating else f"the own score fell to {report.own_score:g}"
    say(f"If {how} on {report.dataset}, which reaches {count(report.reach, 'dataset')}:")
    if not report.total:
        say("  nothing would be degraded or held.")
        return
    table(
        ["domain", "more jobs held", "more critical", "more degraded", "owners"],
        ((one.domain, one.held, one.critical, one.degraded, ", ".join(one.owners)) for one in report.domains),
        "  ",
    )
    say()

    def cells(one: Affected) -> list[Cell]:
        job = (one.job or "held" * one.held).replace("_", " ")
        return [one.dataset, one.hops, one.trust_score_now, one.trust_score, coloured(one.status), job]

    table(["dataset", "hops", "trust now", "then", "status", "its job"], map(cells, report.items), "  ")
    if report.next_offset:
        say(f"  and {report.total - report.next_offset:,} more; see --limit")


def contract(report: doc.ContractReport) -> None:
    for dataset, promises in groupby(report.promises, key=lambda promise: promise.dataset):
        say(coloured("", dataset or "No dataset"))
        _promises(list(promises))
    say(f"{report.kept:,} kept, {report.broken:,} broken, {report.not_judged:,} not judged.")


def _promises(promises: list[doc.Promise]) -> None:
    ranked = sorted(promises, key=lambda promise: ("broken", "kept", "not_judged").index(promise.status))
    rows = ([coloured(one.status.replace("_", " ")), one.term, one.detail, one.contract] for one in ranked)
    table(["status", "term", "why", "contract"], rows, "  ")


def _risk(risk: doc.UpstreamRisk) -> None:
    owners = ", ".join(risk.owners) or f"domain {risk.domain}"
    marks = ", blocking" * risk.blocking + ", dropped" * risk.dropped
    marks += {"exposed": ", built from it", "not_yet": ", not yet built from it"}.get(risk.exposure, "")
    say(f"  {risk.dataset}  impact {risk.impact:.2f}  (own score {risk.own_score:.2f}{marks}; {owners})")
    for name in risk.failing_checks[:_SHOWN_CHECKS]:
        say("  |  ", coloured("failed"), f" {name}")
    if len(risk.failing_checks) > _SHOWN_CHECKS:
        say(f"  |  and {len(risk.failing_checks) - _SHOWN_CHECKS} more")
    for depth, dataset in enumerate(doc.steps(risk)[1:]):
        say(f"  {'    ' * depth}`-> {dataset}")


def _monitor(monitor: doc.MonitorView) -> list[Cell]:
    return [monitor.state, monitor.series, time_text(monitor.time), time_text(monitor.due_at) if monitor.due_at else ""]


def _check(check: doc.CheckView) -> list[Cell]:
    columns = [column for column in check.columns if column not in check.name]
    name = (
        check.name
        + f" ({', '.join(columns)})" * bool(columns)
        + (" [gating]" if check.gating else " [blocking]" * check.blocks)
        + " [overridden]" * check.overridden
    )
    rows = f"{check.rows_failed:,} of {check.rows_checked:,}" if check.rows_checked and check.rows_failed else ""
    rows = rows or (check.detail and check.detail.found) or ""
    suite = f"{check.suite} / {check.partition}" if check.partition else check.suite
    return [coloured(check.status), name, suite, check.dimension, check.weight, rows]


def gate(answer: doc.GateAnswer) -> None:
    say(coloured(answer.decision, answer.decision.upper()))
    for reasons, prefix in ((answer.reasons, ""), (answer.waived, "would hold, but for `enforce: false`: ")):
        for reason in reasons[:_SHOWN_REASONS]:
            _reason(reason, prefix)
        if len(reasons) > _SHOWN_REASONS:
            say(f"  and {len(reasons) - _SHOWN_REASONS:,} more; see --json")
    for reason in answer.warnings:
        say("  ", coloured("warning"), f" [{reason.code}] {reason.message}")


def _reason(reason: doc.Reason, prefix: str) -> None:
    say(f"  {prefix}[{reason.code}] {reason.message}")
    if len(reason.path) > 1:
        say(f"      path: {' -> '.join(doc.steps(reason))}")
    if reason.code == "exposed":
        say(
            f"      It ends with a full rebuild from clean inputs. The cause's steward can waive that: {reason.release}"
        )
    elif reason.release and reason.release.startswith("qss accept"):
        say(f"      It ends with a normal batch. Its steward can call this one normal: {reason.release}")
    elif reason.release and reason.release.startswith("qss retire"):
        say(f"      It ends once rebuilt without that table. Its steward can forget the table: {reason.release}")
    elif reason.release and reason.cause:
        say(f"      It ends when those checks pass again. Its steward can accept the data: {reason.release}")
    if reason.incident:
        say(f"      A consumer can go on: qss release {reason.incident} --consumer DOMAIN --for 4h --reason WHY")


def validation(job: ValidationJob) -> None:
    say(f"{len(job.failing_checks):,} of {count(job.checks or 0, 'check')} failed.")
    for name in job.failing_checks:
        say("  ", coloured("failed"), f" {name}")
    if job.scores:
        datasets([job.scores])


def reconciliations(rows: Sequence[ReconciliationView]) -> None:
    def cells(one: ReconciliationView) -> list[Cell]:
        return [time_text(one.time), one.check, coloured(one.status), one.checked, one.issues, one.open, one.fixed]

    table(["time", "check", "status", "checked", "issues", "open", "fixed"], map(cells, rows))


def holds(rows: Sequence[doc.HoldView]) -> None:
    def cells(hold: doc.HoldView) -> list[Cell]:
        asked = "inputs of " * ("inputs_of" in hold.question) + ", ".join(hold.datasets)
        causes = dict.fromkeys(f"{reason.cause or reason.dataset} ({reason.code})" for reason in hold.reasons)
        until = time_text(hold.released_at) if hold.released_at else "held" if hold.enforced else "not enforced"
        return [hold.id, hold.consumer or "-", asked, time_text(hold.placed_at), until, ", ".join(causes)]

    table(["hold", "consumer", "asked about", "since", "until", "why"], map(cells, rows))


def history(entries: Sequence[doc.HistoryEntry]) -> None:
    table(["time", "kind", "what"], ([time_text(entry.time), entry.kind, _event(entry)] for entry in entries))


def check_history(results: Sequence[doc.ResultView]) -> None:
    def cells(result: doc.ResultView, check: doc.CheckOutcome) -> list[Cell]:
        outcome: str = "rejected" if result.rejected_by and check.status in FAILING else check.status
        outcome = f"override {check.override}" if check.override and not result.rejected_by else outcome
        outcome += ", revoked" * (check.override_revoked and not result.rejected_by)
        labels = [result.suite, result.partition, result.stage, result.run_by]
        return [time_text(result.time), check.name, coloured(outcome), check.rows_failed, check.rows_checked, *labels]

    header = ["time", "check", "outcome", "rows failed", "of", "suite", "partition", "stage", "run by"]
    table(header, (cells(result, check) for result in results for check in result.checks))


def _event(entry: doc.HistoryEntry) -> str:
    if isinstance(entry, doc.ScoreChange):
        scores = map(cell_text, (entry.trust_score, entry.cqs, entry.upstream_score))
        return "trust {}, cqs {}, upstream {}: ".format(*scores) + entry.status
    scope = ", ".join(
        f"{kind} {name}" for kind, name in (("suite", entry.suite), ("partition", entry.partition)) if name
    )
    if isinstance(entry, doc.RetirementView):
        return scope or "the whole dataset"
    failing = [check.name for check in entry.checks if check.status in FAILING]
    passed = sum(check.status == "passed" for check in entry.checks)
    decided = "; overridden" * any(check.override for check in entry.checks) + "; rejected" * bool(entry.rejected_by)
    listed = "; failing: " + ", ".join(failing[:_SHOWN_CHECKS]) + ", ..." * (len(failing) > _SHOWN_CHECKS)
    return f"{scope}: {passed} of {len(entry.checks)} passed" + listed * bool(failing) + decided


def pull(report: reports.PullReport) -> None:
    changed = f"{count(report.entities, 'change')} to datasets and processes, {count(report.results, 'new result')}"
    say(f"Read {'everything in' if report.full else 'what changed in'} Atlas: {changed}.")
    hidden = [f"{report.hidden:,} entities are hidden from our Atlas user"] * bool(report.hidden)
    for problem in hidden + report.problems:
        say(coloured("warning"), f": {problem}")


def delivery(report: reports.DeliveryReport) -> None:
    say(f"Delivered {count(report.delivered, 'message')}; {report.pending:,} pending, {report.dead:,} given up on.")


def scoring(report: reports.ScoringReport) -> None:
    if report.pull:
        pull(report.pull)
    statuses = ", ".join(f"{number:,} {status}" for status, number in report.statuses.items())
    say(
        f"Scored {count(report.datasets, 'dataset')}, {report.changed:,} changed", f": {statuses}" * bool(statuses), "."
    )
    if report.pruned:
        say(f"Pruned {count(report.pruned, 'row')} of history.")
    if report.delivery and (report.delivery.delivered or report.delivery.pending or report.delivery.dead):
        delivery(report.delivery)


def policy_report(report: reports.PolicyReport) -> None:
    for line in report.changes or ["No key changes."]:
        say(line)
    if report.shifts:
        heading(f"{count(report.shift_count, 'dataset')} {'changed' if report.applied else 'would change'}")
        table(
            ["dataset", "before", "after"], ([s.dataset, _brief(s.before), _brief(s.after)] for s in report.shifts[:50])
        )
    for notice in report.notices:
        say(coloured("warning"), f": {notice}")


def _brief(scores: doc.DatasetScores | None) -> str:
    return f"{cell_text(scores.trust_score)} {scores.status}, in {scores.domain}" if scores else "-"
