"""Saves a snapshot in the store, so that a new process starts from it. Whatever is wrong with it is a slow start."""

import io
import logging
import pickle
import uuid
from dataclasses import fields, is_dataclass, replace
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
_PART_BYTES = 8 * 2**20
_RECORDS = tuple(f"qss.{name}." for name in ("model", "catalog", "lineage", "checks", "scoring", "service.mesh"))
_OTHER_GLOBALS = {
    "datetime": {"datetime", "timedelta", "timezone"},
    "numpy": {"dtype", "ndarray", "scalar", "_frombuffer", "_reconstruct"},
    "pydantic_core": {"TzInfo"},
    "qss": {"Revisions", "Position"},
}


class Saved(NamedTuple):
    snapshot: Snapshot
    last_run: LastRun | None = None


def is_due(snapshot: Snapshot, work_when_saved: int) -> bool:
    """Whether enough has changed that a new process would spend longer catching up than saving takes."""
    size = snapshot.mesh.graph.size
    return size >= SMALLEST and snapshot.work - work_when_saved >= size // 500


def packed(saved: Saved) -> memoryview:
    content, snapshot = io.BytesIO(), replace(saved.snapshot, mesh=saved.snapshot.mesh.settled())
    with zstandard.ZstdCompressor(level=1, write_checksum=True).stream_writer(content, closefd=False) as stream:
        _Writer(stream, protocol=5).dump(saved._replace(snapshot=snapshot))
    return content.getbuffer()


def save(db: Connection, policy: Policy, revision: int, content: memoryview) -> None:
    parts = (bytes(content[start : start + _PART_BYTES]) for start in range(0, len(content), _PART_BYTES))
    saved_mesh.replace(db, _format() + policy.digest, revision, parts)


def load(db: Connection) -> Saved | None:
    policy = policies.current(db)
    if not (content := b"".join(saved_mesh.parts(db, _format() + policy.digest))):
        return None
    try:
        stream = io.BufferedReader(zstandard.ZstdDecompressor().stream_reader(content))
        saved: Saved = _Reader(stream, policy).load()
        stream.read()  # up to the checksum
    except Exception as error:  # damaged bytes can raise anything
        log.warning("the saved mesh cannot be read, so the mesh is built anew: %s", error)
        return None
    line = uuid.uuid4().hex
    return Saved(replace(saved.snapshot, line=line), saved.last_run and saved.last_run._replace(line=line))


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
            return type(value), tuple(getattr(value, field.name) for field in fields(value))
        return NotImplemented


class _StoredPolicy:
    """Stands for the policy in a saved mesh."""


class _Reader(pickle.Unpickler):
    """Makes only records and arrays, so that whoever can write to the store cannot run code here."""

    def __init__(self, stream: IO[bytes], policy: Policy) -> None:
        super().__init__(stream)
        self._policy = policy

    def find_class(self, module: str, name: str) -> Any:
        if name == _StoredPolicy.__name__:
            return lambda: self._policy
        if name in _OTHER_GLOBALS.get(module.partition(".")[0], ()):
            return super().find_class(module, name)
        found = super().find_class(module, name) if module.startswith(_RECORDS) and "." not in name else None
        if isinstance(found, type) and found.__module__ == module and not name.startswith("_"):
            return found
        raise pickle.UnpicklingError(f"it names {module}.{name}")
