"""How much the store grows for each dataset and day, with thinning and without: python -m benchmarks.history"""

import json
import random
import sqlite3
import tempfile
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from typing import Any

from qss.documents.requests import ScoreRequest, Upload
from qss.service.core import Service
from qss.service.producers.ingest import ingest
from qss.service.scheduler.score import run
from qss.store.database import Store

DATASETS, FIRST_DAY, LAST_DAY = 20, 42, 98
"""Growth is measured between these days, when history is ageing as fast as it arrives."""
_COLUMNS = [f"column_{number}" for number in range(12)]
_TABLES = ("results", "thinned_results", "runs", "builds", "profiles", "score_history")
_SIZES = "SELECT tbl_name, sum(pgsize) FROM dbstat JOIN sqlite_schema USING (name) GROUP BY tbl_name"


def one_day(chance: random.Random, time: datetime) -> Iterator[dict[str, Any]]:
    """Each dataset is built from two others, with a column map, and has twelve checks. One result in fifty fails."""
    for number in range(DATASETS):
        read = [{"namespace": "hive://metastore", "name": f"lake.table_{n}"} for n in (number, number // 2)]
        fields = {name: {"inputFields": [read[n % 2] | {"field": name}]} for n, name in enumerate(_COLUMNS)}
        written = read[0] | {"name": f"lake.table_{number + 1}", "facets": {"columnLineage": {"fields": fields}}}
        event = {"run": {"runId": str(uuid.uuid4())}, "job": {"namespace": "spark", "name": f"job_{number}"}}
        for kind, minutes in ("START", 20), ("COMPLETE", 10):
            said = {"eventType": kind, "eventTime": (time - timedelta(minutes=minutes)).isoformat()}
            yield event | said | {"inputs": read, "outputs": [written]}
        failed = chance.choice(_COLUMNS) if chance.random() < 0.02 else None
        checks = [
            {"name": f"{name} is not null", "column": name, "status": "failed" if name == failed else "passed"}
            for name in _COLUMNS
        ]
        yield {"dataset": written["name"], "time": time.isoformat(), "checks": checks}


def growth(file: str, thins: bool) -> dict[str, float]:
    """Bytes for each dataset and day, by table, with its indexes and the unused room in its pages."""
    chance, now, sizes = random.Random(1), datetime(2026, 1, 1, tzinfo=UTC), []
    service = Service(Store(f"sqlite:///{file}"), clock=lambda: now, thin_after=None if thins else "never")
    for day in range(LAST_DAY + 1):
        now += timedelta(days=1)
        ingest(service, Upload(content="\n".join(map(json.dumps, one_day(chance, now))).encode()))
        run(service, ScoreRequest())
        if day in (FIRST_DAY, LAST_DAY):
            with closing(sqlite3.connect(file)) as db:
                sizes.append(Counter(dict(db.execute(_SIZES))))
    return {name: size / DATASETS / (LAST_DAY - FIRST_DAY) for name, size in (sizes[1] - sizes[0]).items()}


if __name__ == "__main__":
    print(f"| bytes for each dataset and day | {' | '.join(_TABLES)} | all tables |\n{'|---' * (len(_TABLES) + 2)}|")
    with tempfile.TemporaryDirectory() as folder:
        for label, thins in ("kept whole", False), ("thinned", True):
            by_table = growth(f"{folder}/{thins}.db", thins)
            figures = [*(by_table.get(name, 0) for name in _TABLES), sum(by_table.values())]
            print(f"| {label} | {' | '.join(f'{figure:,.0f}' for figure in figures)} |")
