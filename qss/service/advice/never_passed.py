"""The checks that have never passed: known debt, or wrong checks."""

from collections.abc import Iterable

from sqlalchemy import Connection

from qss.checks.first_passes import has_passed
from qss.checks.judging import CurrentCheck
from qss.documents.coverage import NeverPassed
from qss.scoring.mesh import Mesh
from qss.service.mesh.bad_records import setting_aside
from qss.service.mesh.snapshots import Snapshot
from qss.store.mesh import first_passes, past_passes


def never_passed(db: Connection, snapshot: Snapshot, node: int, checks: Iterable[CurrentCheck]) -> list[CurrentCheck]:
    """Of a dataset's current checks. A first pass of GX's is remembered after its result has been pruned."""
    entry, left = snapshot.mesh.catalog[node], [one for one in checks if one.check.status != "passed"]
    if not left:
        return []
    passes = first_passes.of(db, entry.names).values()
    left = [one for one in left if not has_passed(passes, one.check, one.suite, snapshot.now)]
    with setting_aside(f"the past results of {entry.id}"):
        never = past_passes.without_a_pass(db, entry.names, (one.identity for one in left))
        return sorted((one for one in left if one.identity in never), key=lambda one: one.identity)
    return []


def never_passed_view(mesh: Mesh, node: int, current: CurrentCheck) -> NeverPassed:
    return NeverPassed(
        dataset=mesh.catalog[node].id,
        domain=mesh.catalog[node].domain,
        suite=current.suite,
        check=current.check.name,
        columns=current.check.columns,
        status=current.check.status,
        time=current.time,
    )
