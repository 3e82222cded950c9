"""A steward's "this is normal". It is kept with the batch, so that it holds whenever the series is judged again."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection

from qss.checks.judging import CurrentCheck
from qss.documents.monitors import AcceptRequest
from qss.model.errors import InvalidInput, NotFound
from qss.monitors.series import Acceptance
from qss.scoring.mesh import Mesh
from qss.service.intake.profiles import judge_again
from qss.store.monitors import profiles


def chosen_anomalies(mesh: Mesh, node: int, request: AcceptRequest) -> list[CurrentCheck]:
    dataset, anomalies = mesh.catalog[node].id, mesh.qualities[node].anomalies
    if not anomalies:
        raise InvalidInput(f"{dataset} has no open anomaly; `qss show` names those upstream")
    chosen = [
        one
        for one in anomalies
        if one.anomaly
        and request.metric in (None, one.anomaly.metric)
        and (request.column is None or request.column.casefold() == (one.anomaly.column or "").casefold())
    ]
    if not chosen:
        raise NotFound(f"no open anomaly of {dataset} fits; it has: {', '.join(one.label for one in anomalies[:10])}")
    return chosen


def store_acceptance(
    db: Connection, names: Sequence[str], chosen: Sequence[CurrentCheck], decision: int, now: datetime
) -> None:
    anomalies = [one.anomaly for one in chosen if one.anomaly]
    for monitor in (one for some in profiles.monitors_of(db, names).values() for one in some):
        accepted = [
            Acceptance(one.metric, one.column, one.value, decision)
            for one in anomalies
            if one.series == monitor.series and (one.time == monitor.time or one.metric == "lateness")
        ]
        if accepted:
            (batch,) = profiles.batches_from(db, (monitor.dataset, monitor.series), monitor.time)
            judge_again(db, batch._replace(accepted=[*batch.accepted, *accepted]), now)


def withdraw_acceptance(db: Connection, names: Sequence[str], decision: int, now: datetime) -> None:
    for batch in profiles.accepted_batches(db, names):
        if len(kept := [one for one in batch.accepted if one.decision != decision]) < len(batch.accepted):
            judge_again(db, batch._replace(accepted=kept), now)
