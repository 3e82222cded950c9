"""Everything that the service does. The API serves this table, and the command line calls it, here or remotely."""

from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from qss.model import documents as doc
from qss.model import requests as ask

Asked = TypeVar("Asked", bound=ask.Request)
Answer = TypeVar("Answer", bound=doc.Document, covariant=True)


@dataclass(frozen=True)
class Operation(Generic[Asked, Answer]):
    method: Literal["GET", "POST"]
    path: str
    """`{id}` in it is the request's `id`. Other fields go in a GET's query and a POST's JSON body."""
    request: type[Asked]
    answer: type[Answer]
    summary: str


class DatasetPage(doc.Page[doc.DatasetScores]): ...


class HistoryPage(doc.Page[doc.HistoryEntry]): ...


class EdgePage(doc.Page[doc.EdgeView]): ...


class DomainPage(doc.Page[doc.DomainScores]): ...


class HoldPage(doc.Page[doc.HoldView]): ...


class MessagePage(doc.Page[doc.MessageView]): ...


class PolicyPage(doc.Page[doc.PolicyVersion]): ...


POST_RESULTS = Operation("POST", "/results", ask.Upload, doc.IngestReport, "Store GX or plain results")
INGEST = Operation("POST", "/ingest", ask.Upload, doc.IngestReport, "Store a file of any supported format")
SCORE = Operation("POST", "/scores/calculate", ask.ScoreRequest, doc.ScoringReport, "Pull, score and deliver")
GATE = Operation("GET", "/gate", ask.GateQuestion, doc.GateAnswer, "Ask whether a pipeline may go on")
HOLDS = Operation("GET", "/holds", ask.HoldQuery, HoldPage, "Who is held, since when and why")
DATASETS = Operation("GET", "/datasets", ask.DatasetQuery, DatasetPage, "Datasets and their scores")
QUALITY = Operation("GET", "/datasets/{id}/quality", ask.QualityQuery, doc.Quality, "A dataset's scores, explained")
HISTORY = Operation("GET", "/datasets/{id}/history", ask.HistoryQuery, HistoryPage, "Its past, newest first")
RETIRE = Operation("POST", "/datasets/{id}/retire", ask.RetireRequest, doc.RetirementView, "Stop counting it")
LINEAGE = Operation("GET", "/lineage", ask.LineageQuery, EdgePage, "The edges between datasets")
DOMAINS = Operation("GET", "/domains", ask.Paged, DomainPage, "Each domain's trust index and coverage")
POLICY = Operation("GET", "/policy", ask.Request, doc.PolicyVersion, "The policy in force")
POLICY_HISTORY = Operation("GET", "/policy/history", ask.Paged, PolicyPage, "Every version, newest first")
CHECK_POLICY = Operation("POST", "/policy/check", ask.PolicyFiles, doc.PolicyReport, "What a policy would change")
APPLY_POLICY = Operation("POST", "/policy/apply", ask.PolicyFiles, doc.PolicyReport, "Store a policy")
DOCTOR = Operation("GET", "/doctor", ask.Request, doc.Diagnosis, "What needs attention")
ATLAS_SETUP = Operation("POST", "/atlas/setup", ask.SetupRequest, doc.SetupReport, "Install or upgrade the types")
ATLAS_PULL = Operation("POST", "/atlas/pull", ask.PullRequest, doc.PullReport, "Read what changed, or everything")
ATLAS_PRUNE = Operation("POST", "/atlas/prune", ask.PruneRequest, doc.PruneReport, "Delete old results in Atlas")
OUTBOX = Operation("GET", "/outbox", ask.Request, doc.OutboxTotals, "Each destination's totals")
MESSAGES = Operation("GET", "/outbox/messages", ask.MessageQuery, MessagePage, "What has not been delivered")
RETRY = Operation("POST", "/outbox/retry", ask.RetryRequest, doc.DeliveryReport, "Send again, dead letters too")
