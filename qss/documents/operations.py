"""Everything that the service does. The API serves this table, and the command line calls it, here or remotely."""

from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from qss.documents import answers as doc
from qss.documents import (
    causes,
    coverage,
    dbt,
    dbt_diff,
    monitors,
    period,
    pipelines,
    reports,
    suggestions,
    surroundings,
)
from qss.documents import requests as ask
from qss.documents import stewardship as st
from qss.documents.trend import ScoreTrend, TrendQuery
from qss.model.access import Role

Asked = TypeVar("Asked", bound=ask.Request)
Answer = TypeVar("Answer", bound=doc.Document, covariant=True)

EVERYONE: tuple[Role, ...] = ("reader", "producer", "steward", "admin")
WRITERS: tuple[Role, ...] = ("producer", "steward", "admin")
PRODUCERS: tuple[Role, ...] = ("producer", "admin")
STEWARDS: tuple[Role, ...] = ("steward", "admin")
ADMINS: tuple[Role, ...] = ("admin",)


@dataclass(frozen=True)
class Operation(Generic[Asked, Answer]):
    method: Literal["GET", "POST"]
    path: str
    """`{id}` in it is the request's `id`. Other fields go in a GET's query and a POST's JSON body."""
    request: type[Asked]
    answer: type[Answer]
    summary: str
    roles: tuple[Role, ...] = EVERYONE


class DatasetPage(doc.Page[doc.ListedDataset]): ...


class HistoryPage(doc.Page[doc.HistoryEntry]): ...


class ReconciliationPage(doc.Page[pipelines.ReconciliationView]): ...


class AnomalyPage(doc.Page[doc.AnomalyView]): ...


class EdgePage(doc.Page[doc.EdgeView]): ...


class DomainPage(doc.Page[doc.DomainScores]): ...


class HoldPage(doc.Page[doc.HoldView]): ...


class MessagePage(doc.Page[reports.MessageView]): ...


class IncidentPage(doc.Page[st.ListedIncident]): ...


class DecisionPage(doc.Page[st.DecisionView]): ...


class TokenPage(doc.Page[st.TokenView]): ...


class AuditPage(doc.Page[st.AuditEntry]): ...


class PolicyPage(doc.Page[reports.PolicyVersion]): ...


POST_RESULTS = Operation("POST", "/results", ask.Upload, reports.IngestReport, "Store GX or plain results", PRODUCERS)
INGEST = Operation(
    "POST", "/ingest", ask.Upload, reports.IngestReport, "Store a file of any supported format", PRODUCERS
)
EVENT = Operation("POST", "/api/v1/lineage", ask.Content, reports.EventReport, "Store an OpenLineage event", PRODUCERS)
EVENTS = Operation(
    "POST", "/api/v1/lineage/batch", ask.Content, reports.BatchReport, "Store an array of them", PRODUCERS
)
PROFILE = Operation(
    "POST", "/profiles", monitors.SentProfiles, monitors.ProfileReport, "Store and judge profiles", PRODUCERS
)
ANOMALIES = Operation("GET", "/anomalies", monitors.AnomalyQuery, AnomalyPage, "What monitors have found, newest first")
CHECK_CONTRACT = Operation("POST", "/contracts/check", ask.Upload, doc.ContractReport, "Judge a contract's promises")
SCORE = Operation("POST", "/scores/calculate", ask.ScoreRequest, reports.ScoringJob, "Pull, score and deliver", WRITERS)
JOB = Operation("GET", "/scores/jobs/{id}", st.Named, reports.ScoringJob, "Whether a scoring run is done")
GATE = Operation("GET", "/gate", ask.GateRequest, doc.GateAnswer, "Ask whether a pipeline may go on")
HOLDS = Operation("GET", "/holds", ask.HoldQuery, HoldPage, "Who is held, since when and why")
DATASETS = Operation("GET", "/datasets", ask.DatasetQuery, DatasetPage, "Datasets and their scores")
QUALITY = Operation("GET", "/datasets/{id}/quality", ask.QualityQuery, doc.Quality, "A dataset's scores, explained")
HISTORY = Operation("GET", "/datasets/{id}/history", ask.HistoryQuery, HistoryPage, "Its past, newest first")
TREND = Operation("GET", "/datasets/{id}/trend", TrendQuery, ScoreTrend, "Its scores over time, thinned for a chart")
GRAPH = Operation(
    "GET",
    "/datasets/{id}/graph",
    surroundings.GraphQuery,
    surroundings.GraphView,
    "The lineage that matters most to it",
)
IMPACT = Operation(
    "GET", "/datasets/{id}/impact", surroundings.ImpactQuery, surroundings.Impact, "What would follow if it failed"
)
WHY = Operation("GET", "/datasets/{id}/why", causes.WhyQuery, causes.Why, "Where its fault began")
MONITOR = Operation(
    "GET", "/datasets/{id}/monitor", monitors.MonitorQuery, monitors.MonitorHistory, "A metric, and its expected bands"
)
SUGGEST = Operation(
    "GET", "/datasets/{id}/suggestions", suggestions.SuggestionQuery, suggestions.Suggestions, "Checks to add to it"
)
COVERAGE = Operation("GET", "/coverage", coverage.CoverageQuery, coverage.Coverage, "Where checks are missing")
REPORT = Operation("GET", "/report", period.ReportQuery, period.PeriodReport, "A period's incidents, holds and trends")
DBT_HELD = Operation("GET", "/dbt/held", dbt.HeldQuery, dbt.HeldModels, "The dbt models whose jobs are held")
DBT_REBUILD = Operation("GET", "/dbt/rebuild", dbt.RebuildQuery, dbt.RebuildCommands, "The dbt commands that clean up")
DBT_DIFF = Operation("POST", "/dbt/diff", dbt_diff.DiffRequest, dbt_diff.ManifestDiff, "What a change would touch")
VERDICT = Operation(
    "GET", "/datasets/{id}/verdict", pipelines.VerdictQuery, pipelines.ResultVerdict, "Whether one batch may go on"
)
RECONCILIATIONS = Operation(
    "GET",
    "/datasets/{id}/reconciliations",
    pipelines.ReconciliationQuery,
    ReconciliationPage,
    "What its reconciliations found, over time",
)
VALIDATE = Operation("POST", "/validate/{id}", st.Named, pipelines.ValidationJob, "Run its checkpoint", WRITERS)
VALIDATION = Operation("GET", "/validations/{id}", st.Named, pipelines.ValidationJob, "How a validation went")
RETIRE = Operation("POST", "/datasets/{id}/retire", ask.RetireRequest, doc.RetirementView, "Stop counting it", STEWARDS)
LINEAGE = Operation("GET", "/lineage", ask.LineageQuery, EdgePage, "The edges between datasets")
DOMAINS = Operation("GET", "/domains", ask.Paged, DomainPage, "Each domain's trust index and coverage")
POLICY = Operation("GET", "/policy", ask.Request, reports.PolicyVersion, "The policy in force")
POLICY_HISTORY = Operation("GET", "/policy/history", ask.Paged, PolicyPage, "Every version, newest first")
CHECK_POLICY = Operation(
    "POST", "/policy/check", ask.PolicyFiles, reports.PolicyReport, "What a policy would change", STEWARDS
)
APPLY_POLICY = Operation("POST", "/policy/apply", ask.PolicyFiles, reports.PolicyReport, "Store a policy", STEWARDS)
DOCTOR = Operation("GET", "/doctor", ask.Request, reports.Diagnosis, "What needs attention")
ATLAS_SETUP = Operation(
    "POST", "/atlas/setup", ask.SetupRequest, reports.SetupReport, "Install or upgrade the types", ADMINS
)
ATLAS_PULL = Operation(
    "POST", "/atlas/pull", ask.PullRequest, reports.PullReport, "Read what changed, or everything", WRITERS
)
ATLAS_PRUNE = Operation(
    "POST", "/atlas/prune", ask.PruneRequest, reports.PruneReport, "Delete old results in Atlas", ADMINS
)
OUTBOX = Operation("GET", "/outbox", ask.Request, reports.OutboxTotals, "Each destination's totals")
MESSAGES = Operation("GET", "/outbox/messages", ask.MessageQuery, MessagePage, "What has not been delivered")
RETRY = Operation(
    "POST", "/outbox/retry", ask.RetryRequest, reports.DeliveryReport, "Send again, dead letters too", ADMINS
)
INCIDENTS = Operation("GET", "/incidents", st.IncidentQuery, IncidentPage, "One incident per root cause")
INCIDENT = Operation("GET", "/incidents/{id}", st.IncidentRequest, st.IncidentView, "Its echoes, reach and timeline")
RECOVERY = Operation("GET", "/incidents/{id}/recovery", st.RecoveryQuery, st.Recovery, "What to rebuild, in order")
CLOSE = Operation("POST", "/incidents/{id}/close", st.Decide, st.DecisionView, "Stop waiting for rebuilds", STEWARDS)
ACK = Operation("POST", "/incidents/{id}/ack", st.AckRequest, st.DecisionView, "Stop the reminders", STEWARDS)
RELEASE = Operation(
    "POST", "/incidents/{id}/release", st.ReleaseRequest, st.DecisionView, "Let a consumer go on", STEWARDS
)
OVERRIDE = Operation(
    "POST", "/datasets/{id}/override", st.OverrideRequest, st.DecisionView, "Let its failed checks pass", STEWARDS
)
ACCEPT = Operation(
    "POST", "/datasets/{id}/accept", monitors.AcceptRequest, st.DecisionView, "Call its anomalies normal", STEWARDS
)
REJECT = Operation("POST", "/datasets/{id}/reject", st.Decide, st.DecisionView, "Ask for a new batch", STEWARDS)
DECISIONS = Operation("GET", "/decisions", st.DecisionQuery, DecisionPage, "The stewards' decisions")
REVOKE = Operation("POST", "/decisions/{id}/revoke", st.NoteRequest, st.DecisionView, "Undo one", STEWARDS)
TRY_ROUTES = Operation("POST", "/domains/{id}/notify-test", st.Named, st.RouteTrial, "Try its routes", STEWARDS)
TRY_MAIL = Operation("POST", "/mail-test", st.MailTrial, st.RouteTrial, "Try the mail to owners", ADMINS)
AUDIT = Operation("GET", "/audit", ask.Paged, AuditPage, "Who decided or changed what, newest first")
TOKENS = Operation("GET", "/tokens", ask.Paged, TokenPage, "The tokens' names and roles", ADMINS)
CREATE_TOKEN = Operation("POST", "/tokens/create", st.TokenRequest, st.NewToken, "Make a token", ADMINS)
REVOKE_TOKEN = Operation("POST", "/tokens/{id}/revoke", st.Named, st.TokenView, "Stop a token from working", ADMINS)
