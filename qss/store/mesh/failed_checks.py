"""The checks that have failed on a dataset, in any result that is still stored."""

from collections.abc import Sequence

from sqlalchemy import Connection

from qss.model.records import Check
from qss.store.mesh.result_rows import SELECT, as_result
from qss.store.tables import results


def ever_failed(db: Connection, names: Sequence[str]) -> list[Check]:
    """Each of them once. One that errored saw no bad row, and is not among them."""
    rows = db.execute(SELECT.where(results.c.dataset.in_(names), ~results.c.spotless))
    checks = (check for row in rows for check in as_result(row).checks if check.status == "failed")
    return list({(check.name, check.columns): check for check in checks}.values())
