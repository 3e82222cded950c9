"""A `ge_validation_result` entity becomes a result."""

import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from ge_actions.gx_checks import section
from ge_actions.identity import result_prefix
from qss.model.errors import InvalidInput
from qss.model.records import Result
from qss.sources.context import Context
from qss.sources.plain.results import read_result
from qss.sources.syntax import json_documents

RESULT_ATTRIBUTES = ("dataset_id", "suite_name", "validation_time", "checks", "details")

_OUR_NAME = re.compile(rf"(.+){result_prefix('')}([0-9a-f]{{32}})", re.DOTALL)


def claimed_identity(raw: Mapping[str, Any]) -> tuple[str, str] | None:
    """The id and the dataset in its qualifiedName, if that has the form which we write."""
    match = _OUR_NAME.fullmatch(str(section(raw, "attributes").get("qualifiedName")))
    return (match[2], match[1]) if match else None


def vouched_dataset(raw: Mapping[str, Any]) -> str | None:
    """A result entity's dataset, or None if its qualifiedName, on which Atlas checks who may write, disagrees."""
    attributes = section(raw, "attributes")
    dataset, name = attributes.get("dataset_id"), str(attributes.get("qualifiedName"))
    identity = claimed_identity(raw)
    if identity:
        return identity[1] if dataset in (None, identity[1]) else None
    return dataset if isinstance(dataset, str) and name.startswith(f"{dataset}:") else None


def read_atlas_result(raw: Mapping[str, Any], context: Context, faults: list[str]) -> Result:
    """Read a result entity. A check that cannot be read is named in `faults`, and the others count."""
    attributes = section(raw, "attributes")
    dataset = vouched_dataset(raw)
    if dataset is None:
        raise InvalidInput(f"its qualifiedName and its dataset, {str(attributes.get('dataset_id'))[:200]}, disagree")
    details = _json(attributes, "details") or {}
    if not isinstance(details, dict):
        raise InvalidInput("details: must be a JSON object")
    # Atlas stores a date that was left out as 0.
    time = (
        details.get("time")
        or attributes.get("validation_time")
        or raw.get("createTime")
        or attributes.get("__timestamp")
    )
    plain = {
        "dataset": dataset,
        "suite": attributes.get("suite_name"),
        "time": time,
        "checks": _json(attributes, "checks"),
    }
    # A time in the future counts as its arrival in Atlas, or it would outrank what came before this pull.
    created = raw.get("createTime") or attributes.get("__timestamp")
    arrived = datetime.fromtimestamp(created / 1000, UTC) if type(created) is int and 0 < created < 2**47 else None
    result = read_result(details | plain, "", replace(context, sent_at=arrived), faults)
    if identity := claimed_identity(raw):
        result.id = identity[0]  # one that was sent with no time has it only here
    return result


def _json(attributes: Mapping[str, Any], key: str) -> Any:
    try:
        documents = [document for _, document in json_documents(str(attributes.get(key) or "null"))]
    except InvalidInput as error:
        raise InvalidInput(f"{key}: {error}") from None
    if len(documents) != 1:
        raise InvalidInput(f"{key}: must be one JSON value")
    return documents[0]
