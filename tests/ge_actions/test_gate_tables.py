"""The ready-made gates that judge tables: in pandas, and in the database that the tests run on."""

import random
import uuid
from collections import Counter

import great_expectations as gx
import pandas as pd
import pytest
import sqlalchemy

from ge_actions import gates
from qss.documents import operations as op
from qss.web.app import create_app
from tests.ge_actions.gate_cases import BY_MONTH, CASES, ledger, problems
from tests.world import qss


@pytest.fixture
def in_sql(world):
    url = world.url.replace("postgresql:", "postgresql+psycopg:")
    engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
    source = gx.get_context(mode="ephemeral").data_sources.add_sql("db", connection_string=url)

    def load(frame, name=None):
        frame.to_sql(name := name or f"t{uuid.uuid4().hex}", engine, index=False)
        return source.add_table_asset(name, table_name=name).add_batch_definition_whole_table("all").get_batch()

    load.engine = engine
    return load


@pytest.mark.parametrize("case", CASES)
def test_in_pandas(case):
    case(lambda frame: frame)


@pytest.mark.parametrize("case", CASES)
def test_in_sql(case, in_sql):
    case(in_sql)


def test_a_reference_by_its_assets_name_and_a_quarantine_as_a_query(in_sql):
    batch = in_sql(ledger("DE 1 1, DE 1 2, FR 1 1"), "books")
    named = gates.ExpectTableTotalsToMatchReference(reference={"data_source": "db", "asset": "books"}, **BY_MONTH)
    assert problems(ledger("DE 1 3, FR 1 2"), named) == ["FR, 2026-01: 2 here, and 1 in the reference"]
    screening = gates.screen(batch, ["entity"])
    with in_sql.engine.connect() as db:
        assert [row.entity for row in db.execute(screening.passed)] == ["FR"]
        assert {row.quarantine_reason for row in db.execute(screening.quarantined)} == {
            "shares its key with a different row"
        }


def test_what_cannot_be_compared_does_not_pass(tmp_path):
    data = ledger("DE 1 1")
    reference = gates.ExpectTableTotalsToMatchReference
    assert "No such file" in problems(data, reference(reference=tmp_path / "typo.csv", **BY_MONTH))[0]
    assert "no column 'entity'" in problems(data, reference(reference=data[["day", "amount"]], **BY_MONTH))[0]
    assert "neither" in problems(data, reference(reference=data, **BY_MONTH | {"years": 1, "as_of": "2030-01-01"}))[0]
    counts = reference(
        reference=pd.DataFrame({"entity": ["DE"], "n": [300]}), metric="count", column="n", by=["entity"]
    )
    assert problems(data, counts) == ["DE: 1 here, and 300 in the reference"]
    twice = gates.ExpectTableToReconcileWithProducer(producer=ledger("DE 1 1, DE 2 1"), key=["entity"])
    assert "DE is there twice" in problems(data, twice)[0]
    assert problems(data, *gates.against_last_good_load(lambda: None, **BY_MONTH)) == []


@pytest.mark.parametrize("seed", range(25))
def test_records_and_the_quarantine_agree_with_a_plain_reading(seed):
    chance = random.Random(seed)
    keys = [(number, letter) for number in range(4) for letter in ("a", "b", None)]
    sent = {key: chance.choice([1.0, 2.0, None]) for key in chance.sample(keys, chance.randrange(10))}
    held = [
        (key, chance.choice([1.0, sent.get(key), sent.get(key)]))
        for key in chance.choices(keys, k=chance.randrange(14))
    ]
    ours, theirs = (pd.DataFrame([(*key, v) for key, v in side], columns=[*"klv"]) for side in (sent.items(), held))

    def issue(key):
        values = [value for other, value in held if other == key]
        if not values or key not in sent:
            return "unexpected" if values else "missing"
        return "duplicated" if len(values) > 1 else "altered" if values != [sent[key]] else None

    found = gates.reconcile(ours, theirs, key=[*"kl"])
    assert found.checked == len(held) + len(sent.keys() - dict(held).keys())
    assert Counter(found.issues["issue"]) == Counter(filter(None, map(issue, {*sent, *dict(held)})))
    screening = gates.screen(theirs, [*"kl"])
    alone = [key for key, rows in Counter(key for key, _ in set(held)).items() if rows == 1 and key[1]]
    sizes = len(screening.passed), len(held) - len(set(held)), len(screening.quarantined)
    assert (screening.counts[1:4], sizes[0], sum(sizes)) == (sizes, len(alone), len(held))


def test_issues_stay_open_until_a_run_finds_them_right(world, server, tmp_path):
    asked, resend = [], tmp_path / "resend.csv"

    def night(sent, held, send_again):
        sent, held = (pd.DataFrame({"id": list(ids)}) for ids in (sent, held))
        check = gates.ExpectTableToReconcileWithProducer(
            producer=sent, key=["id"], send_again=send_again, ledger=tmp_path / "open.db", max_error_percent=25
        )
        gates.validate(held, [check], "risk.trades", "reconciliation")

    night("=abc", "a", resend)
    assert (resend.read_text("utf-8-sig").split(), world.holds("risk.trades")) == (["id", "'=", "b", "c"], True)
    night("defg", "def", lambda keys: asked.extend(keys["id"]))
    night("=bg", "=bg", resend)
    assert (asked, resend.read_text("utf-8-sig").split()) == (["g"], ["id"])
    rows = world.call(op.RECONCILIATIONS, id="trades").items[::-1]
    assert [(one.status, one.checked, one.issues, one.open, one.fixed) for one in rows] == [
        ("failed", 4, 3, 3, 0),
        ("passed", 4, 1, 4, 0),
        ("passed", 3, 0, 1, 3),
    ]
    assert qss("reconciliations", "trades").stdout.count("reconcile_with_producer") == 3
    assert 'aria-label="Reconciliations"' in create_app(world.service).test_client().get("/ui/dataset?id=trades").text
