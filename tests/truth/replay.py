"""Feeds a recording to QSS, by its command line and over HTTP, and asks the gate after every step."""

import io
import json
import os
from collections.abc import Iterator
from contextlib import closing, redirect_stderr, redirect_stdout
from functools import cache
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import typer

from qss.cli.main import app
from qss.model.errors import QssError
from qss.server import serving_in_thread
from tests.truth.recording import Recording
from tests.world import Stores, World


class Answer(NamedTuple):
    held: bool
    reasons: list[str]


class Reply(NamedTuple):
    answers: dict[str, Answer]
    refusal: str | None
    """What `qss ingest` said, if it failed."""


class _Exit(NamedTuple):
    status: int
    output: str
    errors: str


def replay(recording: Recording, stores: Stores, policy: str | None = None) -> Iterator[Reply]:
    """A reply per step, from a fresh store whose clock shows the time at which that step ended."""
    with stores.new() as url:
        world = World(url)
        with (
            closing(world.service.store),
            serving_in_thread(world.service) as address,
            patch.dict(os.environ, QSS_URL=address),
        ):
            if policy:
                assert world.policy(policy).applied
            has_read = False
            for number, moment in enumerate(recording.moments, start=1):
                world.now, files = moment.time, recording.files(number)
                refusal = _ingest(files) if files.exists() else None
                has_read |= files.exists()
                ids = {name: id for name, id in recording.ids.items() if name in moment.bad_rows}
                yield Reply(_ask(ids) if has_read else {}, refusal)


def _ingest(files: Path) -> str | None:
    done = _qss("ingest", str(files))
    return done.errors.strip() if done.status else None


def _ask(ids: dict[str, str]) -> dict[str, Answer]:
    done = _qss("gate", *ids.values(), "--json")
    if done.status == 1 and len(ids) > 1:
        return {name: _ask({name: id})[name] for name, id in ids.items()}
    if done.status == 1:  # an error stops a pipeline as a hold does
        return dict.fromkeys(ids, Answer(True, [f"error: {done.errors.strip()}"]))
    answer = json.loads(done.output)
    assert len(answer["datasets"]) == len(ids), f"the gate did not judge {list(ids.values())}: {answer}"
    verdicts = {_table_of(verdict["dataset"]): verdict["held"] for verdict in answer["datasets"]}
    assert any(verdicts.values()) == (done.status == 3)
    said = [one for one in answer["reasons"] + answer["warnings"] if one["dataset"] and one["code"] != "unverified"]
    return {
        name: Answer(
            verdicts[name], [f"{one['code']}: {one['message']}" for one in said if _table_of(one["dataset"]) == name]
        )
        for name in ids
    }


def _table_of(dataset: str) -> str:
    """The gate answers under a dataset's id, which may be another of its names. Each ends in the table's."""
    return dataset.replace("/", ".").rpartition(".")[2]


def _qss(*arguments: str) -> _Exit:
    with redirect_stdout(io.TextIOWrapper(io.BytesIO())) as output, redirect_stderr(io.StringIO()) as errors:
        try:
            status = _command().main(arguments, prog_name="qss", standalone_mode=False) or 0
        except QssError as error:
            return _Exit(1, "", str(error))
    output.seek(0)
    return _Exit(status, output.read(), errors.getvalue())


@cache
def _command():
    return typer.main.get_command(app)
