"""What a pipeline remembers from run to run, in a SQLite file of its own. None of it is sent anywhere."""

from __future__ import annotations

import hashlib
import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

_SCHEMA = """
    CREATE TABLE IF NOT EXISTS loads (dataset TEXT, run TEXT, name TEXT, content TEXT, UNIQUE (dataset, run, name));
    CREATE TABLE IF NOT EXISTS notes (dataset TEXT, topic TEXT, note TEXT, PRIMARY KEY (dataset, topic));
"""


def content_digest(path: str | Path) -> str:
    digest = hashlib.sha256()
    with Path(path).open("rb") as file:
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()


class Ledger:
    """Several datasets may share a file."""

    def __init__(self, path: str | Path, dataset: str) -> None:
        self.path, self.dataset = Path(path), dataset

    def record_load(self, file: str | Path, run: str, content: str | None = None) -> None:
        self._execute("REPLACE INTO loads VALUES (?, ?, ?, ?)", run, Path(file).name, content or content_digest(file))

    def loads_of_name(self, file: str | Path, other_than: str) -> list[str]:
        """Each as "NAME, in run RUN"."""
        return self._loads("name = ? COLLATE NOCASE", Path(file).name, other_than, Path(file).name)

    def loads_of_content(self, file: str | Path, other_than: str) -> list[str]:
        return self._loads("content = ?", content_digest(file), other_than, Path(file).name)

    def recall(self, topic: str) -> Any:
        rows = self._execute("SELECT note FROM notes WHERE dataset = ? AND topic = ?", topic)
        return json.loads(rows[0][0]) if rows else None

    def note(self, topic: str, note: Any) -> None:
        self._execute("REPLACE INTO notes VALUES (?, ?, ?)", topic, json.dumps(note))

    @contextmanager
    def alone(self) -> Iterator[None]:
        """SQLite's lock, because it works on every system and ends with its process."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        lock = self.path.with_suffix(f".{hashlib.sha256(self.dataset.encode()).hexdigest()[:12]}.lock")
        with closing(sqlite3.connect(lock, timeout=0)) as db:
            try:
                db.execute("BEGIN EXCLUSIVE")
            except sqlite3.OperationalError:
                raise RuntimeError(f"another run of {self.dataset} is going on; try again when it has ended") from None
            yield

    def _loads(self, condition: str, value: str, run: str, name: str) -> list[str]:
        query = f"SELECT name, run FROM loads WHERE dataset = ? AND {condition} AND (run, name) != (?, ?) ORDER BY run"
        return [", in run ".join(load) for load in self._execute(query, value, run, name)]

    def _execute(self, statement: str, *values: str) -> list[Any]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self.path, timeout=60)) as db, db:
            db.executescript(_SCHEMA)
            return db.execute(statement, (self.dataset, *values)).fetchall()
