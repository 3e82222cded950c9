"""What the action does, whichever GX calls it: name the results, send them, ask the gate."""

from __future__ import annotations

import copy
import logging
import os
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import datetime, timezone
from functools import cache
from numbers import Integral
from pathlib import Path
from typing import Any

from ge_actions.atlas import AtlasClient
from ge_actions.atlas_results import post_result
from ge_actions.client import OnError, ServiceClient, answer_on_error
from ge_actions.errors import DeliveryError, Hold, MalformedResult, QualityWarning, Unreachable
from ge_actions.gx_checks import RESULT_KEYS
from ge_actions.gx_results import Validation, read_validations
from ge_actions.identity import iso_time, local_user, result_id
from ge_actions.kafka import TOPIC, KafkaSender
from ge_actions.spool import Spool, default_folder

log = logging.getLogger("ge_actions")
_collected: ContextVar[list[dict[str, Any]] | None] = ContextVar("collected", default=None)


@dataclass(frozen=True)
class Options:
    """The action's arguments, as docs/reference/pipelines.md describes them."""

    dataset: str | None = None
    datasets: Mapping[str, str] = field(default_factory=dict)
    partition: str | None = None
    stage: str | None = None
    partial: bool = False
    url: str | None = None
    token_env: str = "QSS_TOKEN"
    atlas_url: str | None = None
    atlas_user: str | None = None
    atlas_password_env: str = "QSS_ATLAS_PASSWORD"
    kafka_servers: str | None = None
    kafka_topic: str | None = None
    timeout: float = 10
    spool_dir: str | None = None
    raise_on_error: bool = False
    gate: bool = False
    rebuilds: bool = False
    consumer: str | None = None
    min_trust: float | None = None
    on_error: OnError = "hold"

    def __post_init__(self) -> None:
        # GX saves these in plain text, so a secret given by mistake is refused, and not repeated in the message.
        for option in ("token_env", "atlas_password_env"):
            if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", getattr(self, option)):
                raise ValueError(f"{option} takes the name of an environment variable, in capitals, not its value")
        if any("@" in (url or "") for url in (self.url, self.atlas_url)):
            raise ValueError("a URL must not hold a user or a password; see token_env and atlas_password_env")
        if self.rebuilds and not self.dataset:
            raise ValueError("rebuilds needs the dataset that is being built")
        if self.on_error not in ("hold", "allow"):
            raise ValueError("on_error must be 'hold' or 'allow'")

    @property
    def spool(self) -> Path:
        return Path(self.spool_dir) if self.spool_dir else default_folder()

    @property
    def question(self) -> dict[str, Any]:
        terms = {"consumer": self.consumer, "min_trust": self.min_trust, "on_error": self.on_error}
        return {**terms, "inputs_of": self.dataset if self.rebuilds else None}


def warn(message: str) -> None:
    log.warning(message)
    with suppress(QualityWarning):  # where warnings are errors, one must still not keep a result from being sent
        warnings.warn(message, QualityWarning, stacklevel=2)


@contextmanager
def collecting() -> Iterator[list[dict[str, Any]]]:
    """Meanwhile results go into this list, and nothing is sent or asked."""
    results: list[dict[str, Any]] = []
    token = _collected.set(results)
    try:
        yield results
    finally:
        _collected.reset(token)


def publish(suite_results: Sequence[Any], options: Options, lost: int = 0) -> dict[str, Any]:
    """`lost` counts the validations that GX ran and did not hand over. Returns a summary that is plain JSON."""
    results, problems = _plain_results(suite_results, options)
    if lost:
        problems.append(
            f"GX dropped {lost} of this checkpoint's {lost + len(suite_results)} validations, and may have hidden a "
            "failure: it keeps one result per suite and asset. Give each batch definition its own asset or suite"
        )
    if (collected := _collected.get()) is not None:
        if problems:
            raise DeliveryError("; ".join(problems))
        collected += results
        return {}
    # Atlas goes first: the service would otherwise write the same result there at the same moment.
    atlas_url = options.atlas_url or os.environ.get("QSS_ATLAS_URL")
    elsewhere = _send_to_atlas(atlas_url, results, options) if atlas_url else []
    if kafka_servers := options.kafka_servers or os.environ.get("QSS_KAFKA_SERVERS"):
        elsewhere += _send_to_kafka(kafka_servers, results, options)
    client = None
    if options.url or os.environ.get("QSS_URL") or options.gate or not (atlas_url or kafka_servers):
        try:
            client = ServiceClient(options.url, options.token_env, options.timeout)
        except ValueError as error:
            problems.append(f"nothing was sent to the service: {error}")
        else:
            problems += _send_to_service(client, results, options)
    for problem in elsewhere + problems:
        warn(problem)
    if (elsewhere or problems) and options.raise_on_error:
        raise DeliveryError("; ".join(elsewhere + problems))

    datasets = sorted({result["dataset"] for result in results})
    summary: dict[str, Any] = {
        "datasets": datasets,
        "results": [*map(result_id, results)],
        "problems": elsewhere + problems,
    }
    if options.gate:
        summary["decision"] = _ask_gate(client, datasets, problems, options)
    return summary


def _send_to_service(client: ServiceClient, results: list[dict[str, Any]], options: Options) -> list[str]:
    outranked = []

    def send(result: dict[str, Any]) -> None:
        if client.send_result(result).get("outranked") and result in results:
            outranked.append(
                f"{result['dataset']}: this run's failures do not count, because a result with a later time stands; "
                "give a backfill its own partition"
            )

    return Spool(options.spool / "service", send).deliver(results, warn) + outranked


def _send_to_atlas(url: str, results: list[dict[str, Any]], options: Options) -> list[str]:
    def send(result: dict[str, Any]) -> None:
        post_result(connect(), result)

    @cache
    def connect() -> AtlasClient:
        try:
            return AtlasClient.from_environment(url, options.atlas_user, options.atlas_password_env, options.timeout)
        except ValueError as error:
            raise Unreachable(str(error)) from None  # a setting can be mended, so the result waits

    return Spool(options.spool / "atlas", send).deliver(results, warn)


def _send_to_kafka(servers: str, results: list[dict[str, Any]], options: Options) -> list[str]:
    topic = options.kafka_topic or os.environ.get("QSS_KAFKA_TOPIC") or TOPIC
    connect = cache(lambda: KafkaSender(servers, options.timeout))
    return Spool(options.spool / "kafka", lambda result: connect().send_result(topic, result)).deliver(results, warn)


def _ask_gate(client: ServiceClient | None, datasets: list[str], problems: list[str], options: Options) -> str:
    # If the gate has not seen all of this run, its "allow" would be about older data.
    answer = answer_on_error(options.on_error, "not_delivered", "; ".join(problems), datasets)
    if client and not problems:
        answer = client.gate(*datasets, **options.question)
    elif client and answer["decision"] == "allow":
        with suppress(DeliveryError):  # what did arrive can still hold
            answer = client.gate(*datasets, **options.question)
    for warning in (*answer.get("waived", ()), *answer["warnings"]):
        log.warning(warning["message"])
    if answer["decision"] != "allow":
        raise Hold(answer)
    return "allow"


def _plain_results(suite_results: Sequence[Any], options: Options) -> tuple[list[dict[str, Any]], list[str]]:
    results, problems = [], []
    defaulted = set()
    for suite_result in suite_results:
        try:
            (validation,) = read_validations(_as_json(suite_result), warn)
            results.append(_complete(validation, options))
        except MalformedResult as error:
            problems.append(f"a result was not sent: {error}")
        except Exception as error:  # GX's own serialiser can raise anything, and its text can quote rows
            problems.append(f"a result was not sent: GX could not serialise it ({type(error).__name__})")
        else:
            if options.dataset and not validation.mapped(options.datasets):
                defaulted.add(validation.table or validation.asset)
    if len(defaulted) > 1:
        warn(f"{len(defaulted)} assets were all reported as {options.dataset}; name each one with datasets=")
    return results, problems


def _as_json(suite_result: Any) -> dict[str, Any]:
    """Serialise a result without its sample values: they are never sent, and GX fails on some kinds."""
    slim = copy.copy(suite_result)
    slim.results = [copy.copy(outcome) for outcome in suite_result.results]
    for outcome in slim.results:
        values = outcome.result or {}
        outcome.result = {key: values[key] for key in RESULT_KEYS if key in values}
        if isinstance(values.get("observed_value"), Integral):  # a row count shows an empty batch
            outcome.result["observed_value"] = values["observed_value"]
    return dict(slim.to_json_dict())


def _complete(validation: Validation, options: Options) -> dict[str, Any]:
    dataset = validation.mapped(options.datasets) or options.dataset
    if dataset is None:
        dataset = validation.table or validation.asset or validation.fallback or "default"
        if options.datasets or not (validation.table or validation.asset):
            warn(f"the action was given no id for {dataset!r}, so its result goes under that name")
    return {
        **validation.result,
        "dataset": dataset.strip(),
        "time": validation.result["time"] or iso_time(datetime.now(timezone.utc)),
        "partition": _partition(validation, options.partition),
        "partial": options.partial,
        "stage": options.stage,
        "run_by": os.environ.get("QSS_RUN_BY") or local_user(),
    }


def _partition(validation: Validation, template: str | None) -> str | None:
    try:
        return template and template.format_map(validation.batch_values)
    except (LookupError, ValueError, AttributeError):
        known = ", ".join(sorted(validation.batch_values))
        warn(f"partition {template!r} cannot be filled from this batch ({known}), so its result names no partition")
        return None
