"""The lineage graph in Redis, so that only one process has to build it. Without Redis, each builds its own."""

import io
import logging
import time
from datetime import timedelta
from importlib.metadata import version
from typing import TYPE_CHECKING
from zipfile import BadZipFile

import numpy as np

from qss.lineage.edges import Lineage
from qss.lineage.graph import Graph

if TYPE_CHECKING:
    from redis import Redis

log = logging.getLogger(__name__)

LIFETIME = timedelta(hours=1)
_PAUSE_SECONDS = 60
"""How long to leave Redis alone after a failure, since the gate waits for each attempt."""
_NEWEST = "qss:lineage:newest"


class LineageCache:
    """Caches the lineage by store state and release, so an entry can be missing but never out of date."""

    def __init__(self, redis: "Redis") -> None:
        self._redis, self._down_until = redis, 0.0
        self._prefix = f"qss:lineage:{version('quality-scoring-service')}:"

    def get(self, structure_key: str, size: int) -> Lineage | None:
        from redis import RedisError

        if time.monotonic() < self._down_until:
            return None
        try:
            if not isinstance(packed := self._redis.get(self._prefix + structure_key), bytes):
                return None
            arrays = np.load(io.BytesIO(packed), allow_pickle=False)
            if arrays["size"] != size:
                raise ValueError("it is of another mesh")
            kept = [(up, down) for up, down in arrays["kept"].tolist()]
            return Lineage(Graph(size, *arrays["edges"]), kept, arrays["mapped"])
        except (RedisError, ValueError, KeyError, EOFError, BadZipFile) as error:
            log.warning("the lineage cache was not read: %s", error)
            self._down_until = time.monotonic() + _PAUSE_SECONDS * isinstance(error, RedisError)
            return None

    def put(self, structure_key: str, lineage: Lineage) -> None:
        from redis import RedisError

        if time.monotonic() < self._down_until:
            return
        graph, packed, key = lineage.graph, io.BytesIO(), self._prefix + structure_key
        edges = np.array([graph.upstream, graph.downstream], dtype=np.int32)
        np.savez(
            packed,
            size=graph.size,
            edges=edges,
            kept=np.array(lineage.kept, dtype=np.int32),
            mapped=lineage.all_jobs_mapped,
        )
        try:
            self._redis.set(key, packed.getvalue(), ex=LIFETIME)
            # An hour of a busy mesh's graphs would fill any server.
            previous = self._redis.set(_NEWEST, key, ex=LIFETIME, get=True)
            if isinstance(previous, bytes) and previous != key.encode():
                self._redis.delete(previous)
        except RedisError as error:
            log.warning("the lineage cache was not written: %s", error)
