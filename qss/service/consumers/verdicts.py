"""Whether one batch may go on. The gate speaks of a dataset as a whole, which an earlier batch may still block."""

from qss.checks.quality import judged
from qss.documents.pipelines import ResultVerdict, VerdictQuery
from qss.gate.reasons import Reasons
from qss.model.errors import NotFound
from qss.service.core import Service
from qss.store.mesh import decisions, first_passes, results


def verdict(service: Service, query: VerdictQuery) -> ResultVerdict:
    with service.reading() as (db, snapshot):
        mesh, node = snapshot.mesh, snapshot.mesh.find_any(query.id)
        result = results.by_id(db, query.result, mesh.catalog[node].names)
        if result is None:
            raise NotFound(f"{mesh.catalog[node].id} has no result with the id {query.result!r}")
        overrides, passes = snapshot.history.overrides.get(node, ()), first_passes.of(db, mesh.catalog[node].names)
        checks = judged(mesh.catalog, node, result, overrides, [*passes.values()], mesh.policy, snapshot.now)
        blocking = [one for one in checks if one.blocking] if mesh.rules(node).enforce else []
        rejections = decisions.standing(db, "reject", snapshot.now)
        rejection = next((one for one in rejections if any(f.result == result.id for f in one.covers)), None)
        say = Reasons(service.gate_context(db, snapshot))
        reasons = [say.rejected(node, rejection)] if rejection else [say.batch(node, blocking)] if blocking else []
    return ResultVerdict(
        decision="hold" if reasons else "allow",
        rejected=rejection is not None,
        current=any(one.result == result.id for one in mesh.qualities[node].failures),
        reasons=reasons,
    )
