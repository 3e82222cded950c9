"""A plain result as Atlas entities: its suite and itself. The action and the service write them alike."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from ge_actions.atlas import Absent, AtlasClient, NotAllowed
from ge_actions.identity import RESULT_TYPE, SUITE_TYPE, result_id, result_prefix

_DETAILS = (
    "time",
    "partition",
    "partial",
    "run",
    "batch",
    "empty_batch",
    "stage",
    "run_by",
    "data_source",
    "sampled",
    "drops_checks",
    "counts",
)
_EXPECTATION_KEYS = ("name", "type", "columns", "dimension", "severity", "weight", "gating")

Plain = Mapping[str, Any]


def post_result(client: AtlasClient, result: Plain) -> None:
    """Sending it again changes nothing. If the dataset cannot be linked now, the service links it later."""
    by_name = {"typeName": "DataSet", "uniqueAttributes": {"qualifiedName": result["dataset"]}}
    try:
        post_results(client, [(result, by_name)])
    except (Absent, NotAllowed):
        post_results(client, [(result, None)])


def post_results(client: AtlasClient, results: Sequence[tuple[Plain, Plain | None]]) -> None:
    """All or nothing. Each result comes with the reference to its dataset, if Atlas has that."""
    suites: dict[str, dict[str, Any]] = {}
    entities = []
    for result, dataset in sorted(results, key=lambda pair: _milliseconds(pair[0])):
        name = f"{result['dataset']}::suite::{result['suite']}"
        attributes = {"qualifiedName": name, "name": result["suite"], "dataset_id": result["dataset"]}
        # A negative guid refers to an entity of the same request.
        suite = suites.setdefault(
            name, {"typeName": SUITE_TYPE, "guid": f"-{len(suites) + 1}", "attributes": attributes}
        )
        if not result.get("partial"):
            expectations = [{key: check.get(key) for key in _EXPECTATION_KEYS} for check in result["checks"]]
            suite["attributes"]["expectations"] = json.dumps(expectations)
        if dataset:
            suite["relationshipAttributes"] = {"dataset": dataset}
        entities.append(_result_entity(result, {"typeName": SUITE_TYPE, "guid": suite["guid"]}))
    client.entity.create_entities({"entities": [*suites.values(), *entities]})


def _milliseconds(result: Plain) -> int:
    return round(datetime.fromisoformat(result["time"].replace("Z", "+00:00")).timestamp() * 1000)


def _result_entity(result: Plain, suite: Plain) -> dict[str, Any]:
    id_ = result.get("id") or result_id(result)
    statuses = [check["status"] for check in result["checks"] if check["status"] != "skipped"]
    attributes = {
        "qualifiedName": result_prefix(result["dataset"]) + id_,
        # A suite lists its results by this name alone, so it ends with the id: known ones need not be read.
        "name": f"{result['suite']} {result['time'][:19]} {id_}",
        "dataset_id": result["dataset"],
        "suite_name": result["suite"],
        "validation_time": _milliseconds(result),
        "success_percent": 100 * statuses.count("passed") / (len(statuses) or 1),
        "checks": json.dumps(result["checks"]),
        "details": json.dumps({key: result[key] for key in _DETAILS if result.get(key) is not None}),
    }
    return {"typeName": RESULT_TYPE, "attributes": attributes, "relationshipAttributes": {"suite": suite}}
