"""The checks that a dataset should have, asked for and answered."""

from qss.documents.answers import Document
from qss.documents.requests import Request
from qss.model.fields import Id


class SuggestionQuery(Request):
    id: Id


class Suggestions(Document): ...
