"""The ready-made gates that judge files."""

import os
from datetime import date, datetime
from decimal import Decimal

import great_expectations as gx
import pandas as pd
import pytest

from ge_actions import AtlasValidationAction, gates
from ge_actions.gates.files import control_count
from ge_actions.gates.quarantine import screen_chunk

COLUMNS = {"id": "integer", "name": "text", "day": "date", "amount": "decimal"}
CONTRACT = gates.IngestionContract(COLUMNS, key=["id"], mandatory=["id"], control="{stem}.ctl")
CLEAN = 'id,name,day,amount\n1,"Müller, A",2026-01-31,1234.5\n2,,2026-02-01,-0.25\n'


def problems(expectations, data=None):
    return gates.Validated(gates.check(pd.DataFrame() if data is None else data, expectations), None).problems


@pytest.fixture
def file(tmp_path):
    def write(content, name="t.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r").encode("utf-16"),
        "\ufeffsep=;\nTrades; by id\n\n ID ;Name;DAY;Amount;\r\n"
        "1;Müller, A;31.01.2026;1.234,50;\r\n;;;;\r\n2;;1. 2. 26;-,25;",
        "amount\tday\tid\tname\n1,234.50\t1/31/2026\t1.0\tMüller, A\n\u22120.25\t2/1/2026\t2\t\n\n",
        "id|name|day|amount\n01|Müller, A|31 Jan 2026|1 234,5\n+2||20260201|-2,5e-1\n",
    ],
)
def test_a_file_as_people_save_it_gives_the_same_rows(file, content):
    file("2", "t.ctl")
    path = file(content)
    text = CONTRACT.read(path)
    assert problems([*CONTRACT.file_checks(path), *CONTRACT.table_checks(path)], text) == []
    assert screen_chunk(text, CONTRACT, mark=False).passed.to_numpy().tolist() == [
        [1, "Müller, A", date(2026, 1, 31), Decimal("1234.5")],
        [2, None, date(2026, 2, 1), Decimal("-0.25")],
    ]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("", "it is empty"),
        ("a,b\n1,2", "no line is a header"),
        (CLEAN.replace("name", "nme") + CLEAN, "line 4 is a header, and so"),
        (CLEAN[:-10], "line 3 has 3 cells"),
        (CLEAN + "3,a,b,2026-01-01,1", "line 4 has 5 cells"),
        (CLEAN + '3,"cut off', "unexpected end of data"),
        (CLEAN.encode("cp1252"), "line 2 is not UTF-8"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(file, content, said):
    (problem,) = problems(CONTRACT.file_checks(file(content)))
    assert said in problem


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ("id,name,day,amount", "is not empty"),
        ("id,name,day,amount\n1,a,,1\n2,a,,1", "it has 2 records, and its control file says 1"),
        ("id,day,amount\n1,,1", "missing: name"),
        ("id,name,day,amount,more\n1,a,,1,x", "unexpected: more"),
        ("id,name,day,amount,Name\n1,a,,1,b", "unexpected: name (2)"),
        ("id,name,day,amount\n ,a,,1", "not_be_null(id)"),
        ("id,name,day,amount\n1.5,a,,1", "'1.5' is not a valid integer"),
        ("id,name,day,amount\n1,a,2026-02-30,1", "is not a valid date"),
        ("id,name,day,amount\n1,a,2026-01-05 23:30 EST,1", "is not a valid date"),
        ("id,name,day,amount\n1,a,March,1", "is not a valid date"),
        ("id,name,day,amount\n1,a,,NaN", "is not a valid decimal"),
        ("id,name,day,amount\n1,a,01/02/2026,1", "two ways; set day_first"),
        ("id,name,day,amount\n1,a,,1.234", "two ways; set decimal_mark"),
    ],
)
def test_each_structural_fault_fails_its_own_check(file, rows, said):
    file(str(min(rows.count("\n"), 1)), "t.ctl")
    (problem,) = problems(CONTRACT.table_checks(path := file(rows)), CONTRACT.read(path))
    assert said in problem


@pytest.mark.parametrize(
    "text",
    [
        "1234\r\n",
        "Control file\n\n1,234",
        "date=20260105\nRECORD_COUNT = 1234\nsum=17",
        '{"file": "t.csv", "rowCount": 1234, "bytes": 9}',
        "Number of records: 1.234",
        "other.csv|7\nt.csv|1234",
        "1234 t.csv",
        '{"rows": 1234.0}',
        "file,rows\nt.csv,1234.00",
        "Delivery 17\nFile;Record Count;Bytes\nother.csv;7;9\nT.CSV;1234;9",
        "date,rows,sum\n20260105,1234,17",
    ],
)
def test_control_files(file, text):
    assert control_count(file(text), "t.csv") == 1234


@pytest.mark.parametrize("text", ["", "12\n13", "20260105,12", "count=1.5", "file,rows\nother.csv,7", "account=12"])
def test_a_control_file_is_never_guessed_at(file, text):
    with pytest.raises(gates.Unreadable, match="record count"):
        control_count(file(text), "t.csv")


@pytest.mark.parametrize(
    ("window", "arrived", "started", "said"),
    [
        (("9 pm", "11 pm"), "01-05T23:00+01:00", "01-06T02:00", None),
        (("21:00", "23:00"), "01-05T22:01Z", "01-06T02:00", "arrived at 2026-01-05 23:01:00 CET, after"),
        (("21:00", "23:00"), "01-04T22:00+01:00", "01-05T23:30", "before its window opened"),
        (("23:00", "01:00"), "01-06T00:30+01:00", "01-06T00:45", None),
        (("23:00", "03:30"), "03-29T01:45Z", "03-29T06:00", "after 2026-03-29 03:30:00 CEST"),
        (None, "01-05T05:59+01:00", "01-05T06:00", None),
        (None, "01-05T06:01+01:00", "01-05T06:00", "after 2026-01-05 06:00"),
    ],
)
def test_delivery(file, tmp_path, window, arrived, started, said):
    contract = gates.IngestionContract(COLUMNS, files=["t*.csv"], window=window, time_zone="Europe/Berlin")
    os.utime(file(CLEAN), (datetime.fromisoformat(f"2026-{arrived}").timestamp(),) * 2)
    found = problems(contract.delivery(tmp_path, started_at=datetime.fromisoformat(f"2026-{started}")))
    assert [said in problem for problem in found] == [True] * bool(said)


def test_in_a_saved_checkpoint_a_manual_run_lifts_the_hold_of_a_missing_file(world, server, tmp_path):
    context = gx.get_context(mode="file", project_root_dir=tmp_path)
    due = gates.ExpectFilesToHaveArrived(folder=tmp_path, files=["t_{day:%Y%m%d}.csv"], manual={"$PARAMETER": "manual"})
    batch = context.data_sources.add_pandas("p").add_dataframe_asset("a").add_batch_definition_whole_dataframe("b")
    suite = context.suites.add(gx.ExpectationSuite(name="delivery", expectations=[due]))
    definition = context.validation_definitions.add(gx.ValidationDefinition(name="v", data=batch, suite=suite))
    action = AtlasValidationAction(dataset="vendor.t")
    context.checkpoints.add(gx.Checkpoint(name="c", validation_definitions=[definition], actions=[action]))

    saved = gx.get_context(mode="file", project_root_dir=tmp_path).checkpoints.get("c")
    saved.run({"dataframe": pd.DataFrame({"a": [1]})}, {"manual": False})
    assert [(one.status, one.dimension, one.gating) for one in world.show("vendor.t").checks] == [
        ("failed", "timeliness", True)
    ]
    saved.run({"dataframe": pd.DataFrame({"a": [1]})}, {"manual": True})
    assert (world.show("vendor.t").checks, world.holds("vendor.t")) == ([], False)
