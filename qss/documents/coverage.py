"""Where checks are missing, asked for and answered."""

from qss.documents.answers import Document
from qss.documents.requests import Paged
from qss.model.fields import Name


class CoverageQuery(Paged):
    domain: Name | None = None


class Coverage(Document): ...
