"""Saves a snapshot in the store, so that a new process starts from it. Whatever is wrong with it is a slow start."""

import io
import logging
import pickle
import sys
import uuid
from dataclasses import fields, is_dataclass, replace
from datetime import datetime
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import zstandard
from sqlalchemy import Connection

import ge_actions
import qss
from qss.policy.rules import Policy
from qss.service.mesh.last_run import LastRun
from qss.service.mesh.snapshots import Snapshot
from qss.store.mesh import policies, saved_mesh

log = logging.getLogger(__name__)

SMALLEST = 1_000
"""A mesh of fewer datasets is built as quickly as it is loaded."""
SECONDS_BETWEEN = 60
"""One process saves no more often than this."""
GROWTH_FOR_A_FRESH_BUILD = 2
"""Past this `Snapshot.growth`, a scoring run saves a fresh build, so that one is there when others give theirs up."""
_PART_BYTES = 8 * 2**20
_RECORDS = tuple(f"qss.{name}." for name in ("model", "catalog", "lineage", "checks", "scoring", "service.mesh"))
_OTHER_GLOBALS = {
    "datetime": ("datetime", "timedelta", "timezone"),
    "builtins": ("bool", "int", "float"),
    "pydantic_core._pydantic_core": ("TzInfo",),
    "qss.store.database": ("Revisions",),
    "qss.store.outcomes.scores": ("Position",),
    __name__: ("_array",),
}


class Saved(NamedTuple):
    snapshot: Snapshot
    last_run: LastRun | None = None


def is_due(snapshot: Snapshot, work_when_saved: int, questions: int = 0) -> bool:
    """Whether a new process would spend longer on catching up, and on asking the gate again, than saving takes."""
    size = snapshot.mesh.graph.size
    return size >= SMALLEST and snapshot.work - work_when_saved + questions >= size // 500


def packed(saved: Saved) -> memoryview:
    content, snapshot = io.BytesIO(), replace(saved.snapshot, mesh=saved.snapshot.mesh.settled())
    with zstandard.ZstdCompressor(level=1, write_checksum=True).stream_writer(content, closefd=False) as stream:
        _Writer(stream, protocol=5).dump(saved._replace(snapshot=snapshot))
    return content.getbuffer()


def save(db: Connection, policy: Policy, revision: int, content: memoryview) -> None:
    parts = (bytes(content[start : start + _PART_BYTES]) for start in range(0, len(content), _PART_BYTES))
    saved_mesh.replace(db, _format() + policy.digest, revision, parts)


def is_stored(db: Connection) -> bool:
    return saved_mesh.has(db, _format() + policies.current(db).digest)


def load(db: Connection, now: datetime) -> tuple[Saved, Snapshot] | None:
    """What was saved, and the snapshot of the store as it is."""
    policy = policies.current(db)
    if not (content := b"".join(saved_mesh.parts(db, _format() + policy.digest))):
        return None
    try:
        stream = io.BufferedReader(zstandard.ZstdDecompressor().stream_reader(content))
        snapshot, last_run = _Reader(stream, policy).load()
        stream.read()  # up to the checksum
        line = uuid.uuid4().hex
        saved = Saved(replace(snapshot, line=line), last_run and last_run._replace(line=line))
        current = saved.snapshot.up_to_date(db, now)
    except Exception as error:  # damaged bytes can raise anything
        log.warning("the saved mesh cannot be used, so the mesh is built anew: %s", error)
        return None
    return (saved, current) if current else None


@cache
def _format() -> str:
    """A digest of the code, since a change to any rule can change what the same rows mean."""
    files = sorted(file for package in (qss, ge_actions) for file in Path(*package.__path__).rglob("*.py"))
    return sha256(b"".join([np.__version__.encode(), *map(Path.read_bytes, files)])).hexdigest()


class _Writer(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """A dataclass goes without what it has cached. The policy is in the store already."""
        if isinstance(value, Policy):
            return _StoredPolicy, ()
        if is_dataclass(value) and not isinstance(value, type):
            parts = (getattr(value, field.name) for field in fields(value))
            # Another thread may be adding to a bytearray, and could not while it is being written.
            return type(value), tuple(part.copy() if isinstance(part, bytearray) else part for part in parts)
        if isinstance(value, np.ndarray):
            return _array, (pickle.PickleBuffer(np.ascontiguousarray(value).data), value.dtype.str, value.shape)
        if isinstance(value, np.generic):
            return type(value.item()), (value.item(),)
        return NotImplemented


def _array(content: bytearray, kind: str, shape: tuple[int, ...]) -> np.ndarray:
    """NumPy makes no array of objects from a buffer."""
    return np.frombuffer(content, kind).reshape(shape)


class _StoredPolicy:
    """Stands for the policy in a saved mesh."""


class _Reader(pickle.Unpickler):
    """Imports nothing, and makes only the mesh's own records, times and arrays of numbers."""

    def __init__(self, stream: IO[bytes], policy: Policy) -> None:
        super().__init__(stream)
        self._policy = policy

    def find_class(self, module: str, name: str) -> Any:
        if name == _StoredPolicy.__name__:
            return lambda: self._policy
        found = getattr(sys.modules.get(module), name, None)
        if name in _OTHER_GLOBALS.get(module, ()):
            return found
        is_a_record = module.startswith(_RECORDS) and isinstance(found, type) and found.__module__ == module
        if is_a_record and not name.startswith("_"):
            return found
        raise pickle.UnpicklingError(f"it names {module}.{name}")
