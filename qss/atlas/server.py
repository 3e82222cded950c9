"""An Atlas, read in pages and batches, with a limit on the requests in flight."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from types import SimpleNamespace
from typing import Any, NamedTuple, TypeVar

from apache_atlas.client.typedef import TypeDefClient

from ge_actions.atlas import Absent, AtlasClient, Invalid, NotAllowed, UnknownType
from ge_actions.errors import DeliveryError
from qss.catalog.names import folded, glob
from qss.model.errors import Unavailable
from qss.sources.atlas.entities import HIDDEN_GUID, SCORE_KEYS, Json
from qss.store.bulk import chunks

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

HEADER = ("qualifiedName", "__timestamp", "__modificationTimestamp")
ASSET_HEADER = (*HEADER, "owner")
DATASET_HEADER = (*ASSET_HEADER, *(f"qss.{key}" for key in SCORE_KEYS))
SUITE_HEADER = (*HEADER, "dataset_id", "dataset")

_GUIDS_PER_READ = 350  # Atlas refuses a URL with about 400
_WORTH_A_THREAD = 100
_ROWS_TO_ESTIMATE = 100  # Atlas reads its index in steps of the limit, so with a limit of 1 it takes seconds


class Batch(NamedTuple):
    """The outcome of reading by guid, which unlike a search does not lag."""

    found: list[Json]
    absent: list[str]
    forbidden: list[str]


class _Page(NamedTuple):
    query: Json
    offset: int
    is_furthest: bool


@contextmanager
def as_unavailable() -> Iterator[None]:
    """Turn every Atlas failure into Unavailable, which tells the rest of the service to try later."""
    try:
        yield
    except DeliveryError as error:
        raise Unavailable(str(error)) from error


def lacks_type_read(types: Sequence[str]) -> str:
    return f"our Atlas user lacks the privilege type-read on {', '.join(types[:5])}"


@dataclass(frozen=True)
class Atlas:
    client: AtlasClient
    workers: int = 4
    page_size: int = 10_000
    overlap: timedelta = timedelta(minutes=10)
    scope: str = "*"
    publish: bool | None = None
    """Whether to write to Atlas. None means yes once `qss atlas setup` has been run with this store."""

    def in_scope(self, name: object) -> bool:
        return self.scope == "*" or glob(self.scope).match(folded(str(name))) is not None

    def may_be_in_scope(self, name: object) -> bool:
        """Whether a name could be in scope. One without a cluster can still match a dataset that is."""
        return "@" not in str(name) or self.in_scope(name)

    def in_parallel(self, work: Callable[[Item], Outcome], items: Sequence[Item]) -> Iterator[Outcome]:
        """Run work on the items in threads, yielding outcomes in order. Only a few wait in memory at a time."""
        with ThreadPoolExecutor(self.workers, "atlas") as pool:
            for some in chunks(items, self.workers * 2):
                yield from pool.map(work, some)

    def definitions(self, **filters: str) -> Json:
        return dict(self.client.typedef.get_all_typedefs(SimpleNamespace(params=filters)))

    def has_type(self, name: str) -> bool:
        """Whether a type exists, even one that our user may not read. Since 2.2, `definitions` leaves those out."""
        try:
            self.client.call_api(TypeDefClient.GET_TYPEDEF_BY_NAME.format_path_with_params(name))
        except (NotAllowed, UnknownType) as error:
            return isinstance(error, NotAllowed)
        return True

    def query(self, type_name: str, attributes: Iterable[str], **options: Any) -> Json:
        return {
            "typeName": type_name,
            "attributes": sorted(set(attributes)),
            "includeSubTypes": False,
            "includeClassificationAttributes": True,
            # In guid order and with deleted entities, a write between two pages can only push rows further back,
            # or swap neighbours: Solr sorts by one part of the guid.
            "sortBy": "__guid",
            "excludeDeletedEntities": False,
            "limit": self.page_size,
        } | options

    def estimate(self, query: Json) -> int:
        return int(self._fetch(_Page({**query, "limit": _ROWS_TO_ESTIMATE}, 0, True)).get("approximateCount") or 0)

    def search(self, queries: Iterable[Json]) -> Iterator[list[Json]]:
        """Pages of headers, which may repeat. Only an empty page proves the end: Atlas lowers a limit silently."""
        pages = [_Page(query, 0, True) for query in queries]
        while pages:
            following = []
            for page, reply in zip(pages, self.in_parallel(self._fetch, pages), strict=True):
                headers = reply.get("entities") or []
                if headers and page.is_furthest:
                    following += self._pages_after(page, len(headers), reply.get("approximateCount") or 0)
                yield headers
            pages = following

    def read(self, guids: Iterable[str], relationships: bool = True) -> Iterator[Batch]:
        batches = list(chunks(sorted(set(guids) - {HIDDEN_GUID}), _GUIDS_PER_READ))
        return self.in_parallel(lambda batch: self._read(batch, relationships), batches)

    def confirm(self, guids: Iterable[str]) -> Iterator[Batch]:
        """As `read`, for entities that are probably gone, any one of which would fail a whole batch."""
        return self.in_parallel(lambda guid: self._read([guid], relationships=False), sorted(guids))

    def dataset_named(self, name: str) -> Json | None:
        try:
            return dict(self.client.entity.get_entity_by_attribute("DataSet", {"qualifiedName": name}, True)["entity"])
        except Absent:
            return None

    def ended_at(self, relationship: str) -> int | None:
        try:
            return int(self.client.relationship.get_relationship_by_guid(relationship)["relationship"]["updateTime"])
        except (Absent, NotAllowed):
            return None

    def _fetch(self, page: _Page) -> Json:
        return dict(self.client.discovery.faceted_search({**page.query, "offset": page.offset}))

    def _pages_after(self, page: _Page, size: int, estimate: int) -> list[_Page]:
        # Pages overlap a little, so that a row which moves over their border is in one of them.
        step = size - size // 50
        end = page.offset + (step if size == page.query["limit"] else size)
        extra = min(self.workers - 1, max(estimate - end, 0) // step) if size >= _WORTH_A_THREAD else 0
        return [_Page(page.query, end + number * step, number == extra) for number in range(extra + 1)]

    def _read(self, guids: Sequence[str], relationships: bool) -> Batch:
        try:
            reply = self.client.entity.get_entities_by_guids(list(guids), True, not relationships)
        except (Absent, NotAllowed, Invalid) as error:  # one such guid fails them all, as does a gateway's URL limit
            if len(guids) > 1:
                first, second = (self._read(half, relationships) for half in chunks(guids, (len(guids) + 1) // 2))
                return Batch(
                    first.found + second.found, first.absent + second.absent, first.forbidden + second.forbidden
                )
            if isinstance(error, Invalid):
                raise
            return Batch([], list(guids), []) if isinstance(error, Absent) else Batch([], [], list(guids))
        return Batch(reply.get("entities") or [], [], [])
