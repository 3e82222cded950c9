"""What is kept of who sent a name, where that was a domain's producer."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, bindparam, select, update

from qss.model.records import Sender, SentFor
from qss.store.mesh.changes import next_structure
from qss.store.prepared import Prepared, among
from qss.store.tables import datasets, result_names

Key = tuple[str, str]
"""A source of lineage, and a name in it."""

_OF_LINEAGE = Prepared(
    select(datasets.c.source, datasets.c.name, datasets.c.sender).where(
        among(datasets.c.name, "names"), datasets.c.sender.is_not(None)
    )
)
_SET_OF_LINEAGE = Prepared(
    update(datasets)
    .where(datasets.c.source == bindparam("its_source"), datasets.c.name == bindparam("its_name"))
    .values(sender=bindparam("new_sender"), revision=bindparam("now"))
)
_SENT_FOR = select(result_names.c.name, result_names.c.domain, result_names.c.dataset)
_OF_RESULTS = Prepared(_SENT_FOR.where(among(result_names.c.name, "names")))
_SET_OF_RESULTS = Prepared(
    update(result_names)
    .where(result_names.c.name == bindparam("its_name"))
    .values(domain=bindparam("new_domain"), dataset=bindparam("new_dataset"))
)


def of_lineage(db: Connection, names: Sequence[str]) -> dict[Key, Sender]:
    return {(source, name): sender for source, name, sender in _OF_LINEAGE.rows(db, names=names)} if names else {}


def set_of_lineage(db: Connection, changes: Mapping[Key, Sender | None]) -> None:
    if changes:
        now = next_structure(db, (name for _, name in changes))
        rows = [
            {"its_source": source, "its_name": name, "new_sender": sender, "now": now}
            for (source, name), sender in changes.items()
        ]
        _SET_OF_LINEAGE.run_each(db, rows)


def of_results(db: Connection, names: Sequence[str] | None = None) -> dict[str, SentFor | None]:
    """For each name that has results, or each of these."""
    rows = db.execute(_SENT_FOR).all() if names is None else _OF_RESULTS.rows(db, names=names) if names else ()
    return {name: SentFor(domain, dataset) if domain else None for name, domain, dataset in rows}


def set_of_results(db: Connection, changes: Mapping[str, SentFor | None]) -> None:
    if changes:
        next_structure(db, changes)
        rows = [
            {"its_name": name, "new_domain": one and one.domain, "new_dataset": one and one.dataset}
            for name, one in changes.items()
        ]
        _SET_OF_RESULTS.run_each(db, rows)
