"""One dataset's bad record stops the scoring of no other."""

import secrets
from unittest.mock import patch

import pytest
from sqlalchemy import update

from qss.documents import operations as op
from qss.service.consumers import holds
from qss.store import tables
from tests.events import DB, event
from tests.world import codes, new_process

WITH_HOLD_EVENTS = "defaults: {notify: {webhook: '${UNSET}', events: [hold, incident]}}"


def spoil(world, table, name, **values):
    """No input is known to store such a row, so the test writes it. Returns a process that will read it."""
    with world.service.store.write() as db:
        db.execute(update(table).where(table.c.dataset == name).values(**values))
    return new_process(world)


@pytest.fixture
def spoilt(example):
    example.policy(WITH_HOLD_EVENTS)
    example.result("other.t", "pf")
    return spoil(
        example, tables.results, "risk.exposure", checks=[["c0", [], "failed", None, "validity", "unheard of"]]
    )


def test_a_dataset_whose_results_cannot_be_judged_is_held_and_named(spoilt, caplog):
    assert spoilt.score().datasets == 5
    assert spoilt.trust()["other.t"] == 50
    assert spoilt.held("sales.orders", "risk.exposure", "aml.screening") == {"risk.exposure", "aml.screening"}
    assert [finding.datasets for finding in spoilt.findings("set_aside")] == [["risk.exposure"]]
    assert "set aside: the results of risk.exposure" in caplog.text


@pytest.mark.parametrize(
    "mend",
    [
        lambda world: world.result("risk.exposure", "ppp"),
        lambda world: world.call(op.OVERRIDE, id="risk.exposure", reason="looked at the table"),
        lambda world: world.retire("risk.exposure"),
    ],
    ids=["a new run", "an override", "retiring it"],
)
def test_its_hold_can_be_cleared(spoilt, mend):
    spoilt.score()
    mend(spoilt)
    spoilt.score()
    assert not spoilt.holds("risk.exposure")


@pytest.fixture
def mended(world):
    world.result("a.src", "F")
    world.wait("2h")
    world.ingest([event(["a.src"], ["a.out"], at=1), event(["a.src"], ["b.out"], at=1, job="b")])
    world.result("a.src", "P")
    return world


def test_all_below_a_past_failure_that_cannot_be_traced_is_held_until_it_is_closed(mended):
    mended.score()
    with patch("qss.service.mesh.tracer.Trace", side_effect=OverflowError):
        world = new_process(mended)
        world.score()
        assert world.held("a.src", "a.out", "b.out") == {"a.out", "b.out"}
        assert [finding.datasets for finding in world.findings("set_aside")] == [[f"{DB}/a.src"]]
        world.call(op.CLOSE, id="a.src", reason="looked at the tables")
        assert not world.holds("b.out")


def test_all_below_a_past_failure_that_cannot_be_read_is_warned_of(mended):
    with mended.service.store.write() as db:
        db.execute(update(tables.results).where(~tables.results.c.needed).values(checks=[[]]))
    world = new_process(mended)
    world.score()
    assert "assumed_unexposed" in codes(world.gate(inputs_of="b.out").warnings)
    assert [finding.datasets for finding in world.findings("set_aside")] == [[f"{DB}/a.src"]]


def test_a_hold_that_cannot_be_reviewed_stays_and_the_others_are(world):
    for name in ("a.t", "b.t"):
        world.result(name, "F")
        world.gate(name)
        world.result(name, "P")

    def answer(question, *arguments, real=holds.answer, **options):
        return {"b.t": real}[question.dataset[0]](question, *arguments, **options)

    with patch.object(holds, "answer", answer):
        world.score()
    assert [hold.datasets for hold in world.call(op.HOLDS).items] == [["a.t"]]


def test_an_alert_that_cannot_be_worded_is_sent_as_its_link(world, hooks):
    world.policy(f"defaults: {{notify: {{webhook: '{hooks.url}'}}}}")
    world.result("a.t", "F")
    with patch("qss.alerts.text.body", side_effect=KeyError):
        world.score()
    assert [message["text"].rpartition("/ui/")[2] for message in hooks.take()] == ["incidents/1"]


def test_the_longest_names_are_scored_held_told_of_and_asked_about_by_id(world):
    world.policy(WITH_HOLD_EVENTS)
    name = f"{'x' * 990}://{'y' * 5}/a.{secrets.token_hex(499)}"
    domain = "".join(chr(0x4E00 + secrets.randbelow(20_000)) for _ in range(862))
    world.ingest(event(["a.src"], [name]))
    world.edges(f"a.src > {domain}.t")
    world.result("a.src", "F")
    world.score()
    assert world.held(name, f"{domain}.t") == {name, f"{domain}.t"}
    world.call(op.RELEASE, id="a.src", consumer="a", duration="1h", reason="why")
    world.score()
    assert world.show(name).dataset == name
    assert not world.holds(inputs_of=name)
