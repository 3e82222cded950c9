"""A renamed table takes its results along, since its former name may be written again and pass."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from sqlalchemy import Connection

from qss.catalog.names import stem
from qss.model.sources.intake import Rename
from qss.service.intake.results import store_results
from qss.service.mesh.name_index import NameIndex
from qss.store.mesh import renames, results


def carry_over(db: Connection, arrived: list[Rename], reported: set[str], index: Callable[[], NameIndex]) -> None:
    """For the renames that have just arrived, and for the names of results, which may have come after their rename."""
    if arrived:
        renames.save(db, arrived)
    due = {*arrived, *_renamed_before(db, reported)}
    while due:
        due.remove(rename := min(due))
        (name_index := index()).learn(db)
        catalog = name_index.catalog(db, [rename.old])
        old_names = [name for node in catalog.fits(rename.old) for name in catalog[node].names if name != rename.new]
        retired = [one for some in results.retirements_by_name(db, old_names).values() for one in some]
        earlier = results.not_yet_under(db, rename.new, old_names, until=rename.time)
        if carried := [one for one in earlier if not any(retirement.covers(one) for retirement in retired)]:
            store_results(db, [replace(result, dataset=rename.new) for result in carried])
            # What they exposed is followed from the old name, which knows when each batch was published.
            results.mark_settled(db, [(result.id, rename.new) for result in carried])
            due.update(renames.like(db, [rename.new]))


def _renamed_before(db: Connection, reported: set[str]) -> list[Rename]:
    """The renames whose old table one of these names may mean, other than its new name in another schema."""
    if not (alike := renames.like(db, reported) if reported else []):
        return []
    counts = Counter(map(stem, reported))
    return [one for one in alike if counts[stem(one.old)] > (one.new in reported and stem(one.new) == stem(one.old))]
