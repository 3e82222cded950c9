import gzip

import pytest

from ge_actions import CannotProfile
from ge_actions.profiling.measuring import measure
from tests.ge_actions.profiling.engines import batches, columns_of

ROWS = [["day", "amount", "städte"], *([f"2026-03-{day}", f"1{day}0.5", "São Paulo"] for day in range(13, 19))]


def text(separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in ROWS)


CLEAN = text()
SAVED = {
    "semicolons and decimal commas": text(";").replace("0.5", "0,5"),
    "thousands": text(";").replace("0.5", "0,5").replace(";1", ";1."),
    "a currency's sign": CLEAN.replace(",1", ",$1"),
    "tabs in UTF-16": text("\t").encode("utf-16"),
    "a BOM and CRLF": text(end="\r\n").encode("utf-8-sig"),
    "CR": text(end="\r"),
    "Excel's hint": "sep=|\n" + text("|"),
    "titles": "Orders,,\nExported,2026-03-20\n\n" + CLEAN,
    "empty rows and totals": text(end="\n,,\n\n") + "Total,6933,\n",
    "trailing separators": text(end=",\n"),
    "trailing separators below the header": text(end=",\n").replace(",\n", "\n", 1),
    "spaces and quotes": text(", ").replace("São Paulo", '"São Paulo"'),
    "other dates": CLEAN.replace("2026-03-13", "13 Mar 2026").replace("2026-03-14", "14/03/2026"),
}


@pytest.fixture
def saved(tmp_path):
    def saved(content, name="orders.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return saved


def test_a_file_gives_the_same_profile_however_it_was_saved(saved):
    clean = batches(saved(CLEAN))
    assert [form for form, content in SAVED.items() if batches(saved(content)) != clean] == []
    assert batches(saved(gzip.compress(CLEAN.encode()), "orders.csv.gz")) == clean
    assert batches(saved(CLEAN.encode("cp1252")), encoding="cp1252") == clean


def test_a_loss_is_a_number_however_its_sign_is_written(saved):
    losses = ["-1200.5", "-$1,200.50", "$-1,200.50", "(1,200.50)", "($1,200.50)", "$ (1,200.50)"]
    kind, metrics = columns_of(saved("x\n" + "".join(f'"{loss}"\n' for loss in losses)))["x"]
    assert (kind, metrics["negative_share"], metrics["distinct_share"]) == ("number", 1, 1 / 6)


def test_what_was_left_out_is_counted(saved):
    assert measure(saved("Orders\n" + SAVED["empty rows and totals"]), "orders").notices == [
        "Left out 1 line above the header.",
        "Left out 7 empty rows.",
        "Left out the last row, which holds totals.",
    ]


def test_numbers_with_units_are_pointed_out(saved):
    assert "'amount' has a unit" in measure(saved(CLEAN.replace("0.5", "0.5 kg")), "orders").notices[0]


def test_a_stray_quote_that_joins_rows_is_pointed_out(saved):
    content = CLEAN.replace("1140.5,", '1140.5,"').replace("1170.5,São Paulo", '1170.5,São Paulo"')
    assert "first on line 3" in measure(saved(content), "orders").notices[0]


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (CLEAN + "2026-03-19,1", "line 8 has 2 cells, and the header 3"),
        (CLEAN + "2026-03-19,1,São Paulo, Brazil", "line 8 has 4 cells"),
        (CLEAN + '2026-03-19,1,"São', "line 8 has a quote that is never closed"),
        (CLEAN.replace("\n", "\n,EUR,\n", 1), "line 2 has words where the rows below have numbers"),
        (CLEAN.partition("\n")[2], "line 1 looks like a row"),
        (CLEAN.encode("cp1252"), "not UTF-8 text; if it is CSV, give its --encoding"),
        ("id;amount\n1;1.234\n", "column 'amount' could have decimals or thousands"),
    ],
)
def test_a_file_that_is_damaged_or_ambiguous_is_refused_with_the_cause(saved, content, problem):
    with pytest.raises(CannotProfile, match=f"orders.csv: .*{problem}"):
        batches(saved(content))


def test_options_settle_what_is_ambiguous(saved):
    assert columns_of(saved("id;x\n" + "1;1.230\n" * 5), decimal_mark=",")["x"][1]["level"] == 1_230
    assert list(columns_of(saved("land,2025\nSE,1\n"), header=True)) == ["land", "2025"]
    assert list(columns_of(saved("SE,1\n"), header=False)) == ["column 1", "column 2"]


def test_a_cell_that_is_no_number_shows(saved):
    cases = {
        "numbers": (["1"] * 10, "number", 0),
        "placeholders": (["1.5"] * 7 + ["N/A", "-", "NaN"], "number", 0.3),
        "error": (["1"] * 9 + ["#DIV/0!"], "number and text", 0.1),
        "code": (["1"] * 9 + ["01234"], "text", 0),
        "unknown": (["N/A"] * 10, "text", 0),
        "empty": ([""] * 10, "", 1),
    }
    rows = [cases, *zip(*(cells for cells, _, _ in cases.values()), strict=True)]
    found = columns_of(saved("".join(",".join(row) + "\n" for row in rows)))
    for name, (_, kind, nulls) in cases.items():
        assert (found[name][0], found[name][1]["null_share"]) == (kind, nulls), name


def test_unnamed_and_repeated_columns_are_kept(saved):
    assert list(columns_of(saved(",a,a (2),a\n0,1,2,3\n"))) == ["(no name)", "a", "a (2)", "a (3)"]
