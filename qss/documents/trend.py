"""A dataset's scores over its whole history."""

from datetime import datetime

from pydantic import Field

from qss.documents.answers import Document
from qss.documents.requests import Request
from qss.model.fields import Id
from qss.model.records import Status


class TrendQuery(Request):
    id: Id


class ResultScore(Document):
    time: datetime = Field(description="The result's own.")
    suite: str
    score: float = Field(description="The CQS of this result's checks alone, under today's policy.")
    failed: int = Field(description="How many of its checks failed or errored.")


class StoredTrust(Document):
    time: datetime = Field(description="When a scoring run worked it out. It stands until the next.")
    score: float | None
    status: Status


class ScoreTrend(Document):
    """Both lists are oldest first. Of points that are close in time, they keep the lowest and the last."""

    results: list[ResultScore] = []
    trust: list[StoredTrust] = []
