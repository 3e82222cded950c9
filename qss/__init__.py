"""The Quality Scoring Service. Its interface is the `qss` command and the REST API; no module of it is public."""

__all__: list[str] = []
