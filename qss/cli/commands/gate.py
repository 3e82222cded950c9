"""The commands that a pipeline runs before it reads or publishes."""

import time
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import Annotated

import typer

from ge_actions.client import answer_on_error
from qss.cli import render
from qss.cli.backend import Backend, call, connect, request_for
from qss.cli.commands.reading import DatasetId, present
from qss.cli.output import AsJson, note, working
from qss.documents.answers import GateAnswer
from qss.documents.operations import GATE, VALIDATE, VALIDATION
from qss.documents.requests import GateRequest
from qss.documents.stewardship import Named
from qss.model.errors import Unavailable
from qss.model.times import parse_duration

commands = typer.Typer()

HELD = 3
_POLL_SECONDS = 1
_PULL_POLL_SECONDS = 5


class OnError(StrEnum):
    HOLD = "hold"
    ALLOW = "allow"


@commands.command()
def gate(
    datasets: Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="What is read or published.")] = None,
    inputs_of: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Ask about this dataset's parents. Repeatable.")
    ] = None,
    consumer: Annotated[str | None, typer.Option(metavar="DOMAIN", help="Whose model and threshold apply.")] = None,
    min_trust: Annotated[float | None, typer.Option(help="Hold below this, whatever the policy says.")] = None,
    validated_since: Annotated[
        str | None, typer.Option(metavar="T", help="Hold on evidence older than this time, or this age (6h).")
    ] = None,
    pull: Annotated[bool, typer.Option("--pull", help="Read Atlas first, for what was just posted there.")] = False,
    wait: Annotated[str | None, typer.Option(metavar="DURATION", help="Wait this long for a hold to lift.")] = None,
    on_error: Annotated[OnError, typer.Option(help="The answer when none can be had.")] = OnError.HOLD,
    as_json: AsJson = False,
) -> None:
    """Ask whether a pipeline may go on. Exits 0 to allow, and 3 to hold.

    Example: qss gate --inputs-of reporting.capital && ./build_capital.sh
    """
    question = request_for(
        GATE,
        dataset=datasets,
        inputs_of=inputs_of,
        consumer=consumer,
        min_trust=min_trust,
        pull=pull,
        validated_since=validated_since and _time_or_age(validated_since),
    )
    try:
        patience = parse_duration(wait) if wait is not None else timedelta()
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--wait") from None
    answer = _ask(connect(), question, time.monotonic() + patience.total_seconds(), on_error)
    present(answer, as_json, render.gate)
    if answer.decision != "allow":
        raise typer.Exit(HELD)


def _time_or_age(text: str) -> datetime | str:
    try:
        return datetime.now(UTC) - parse_duration(text)
    except ValueError:
        return text


def _ask(backend: Backend, question: GateRequest, deadline: float, on_error: OnError) -> GateAnswer:
    held = None
    with working() as progress:
        while True:
            try:
                answer = backend.perform(GATE, question)
            except Unavailable as error:
                # An outage in the middle of a wait does not lift a hold that was already given.
                stand_in = answer_on_error(on_error.value, "unreachable", str(error), question.dataset)
                answer = held or GateAnswer.model_validate(stand_in)
            if answer.decision == "allow" or time.monotonic() >= deadline:
                return answer
            held = answer
            progress(f"Waiting: {answer.reasons[0].message}")
            time.sleep(max(min(_PULL_POLL_SECONDS if question.pull else _POLL_SECONDS, deadline - time.monotonic()), 0))


@commands.command()
def validate(dataset: DatasetId, as_json: AsJson = False) -> None:
    """Run the GX checkpoint that the operator has registered for a dataset, then score. Exits 0 even if checks fail.

    Example: qss validate risk.exposure && qss gate risk.exposure
    """
    backend = connect()
    job = call(backend, VALIDATE, id=dataset)
    with working() as progress:
        while job.state in ("queued", "running"):
            progress(f"It is {job.state}")
            time.sleep(_POLL_SECONDS)
            job = backend.perform(VALIDATION, Named(id=job.id))
    if job.error:
        raise Unavailable(f"{job.dataset} was not validated: {job.error}")
    note(f"Wrote to {backend.location}")
    present(job, as_json, render.validation)
