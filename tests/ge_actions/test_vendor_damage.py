"""Files that look whole and are not: rows inside a stray quote, and keys that a spreadsheet has changed."""

import csv
import io

import pandas as pd
import pytest

from ge_actions import gates
from ge_actions.gates.damage import damage
from ge_actions.gates.quarantine import screen_chunk
from tests.ge_actions.gate_cases import problems


@pytest.fixture
def read(tmp_path):
    def rows(text, columns="abc", **terms):
        (tmp_path / "v.csv").write_bytes(text.encode())
        contract = gates.IngestionContract(dict.fromkeys(columns, "text"), **terms)
        return contract.read(tmp_path / "v.csv").to_numpy().tolist()

    return rows


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('a,b,c\n1,"Ace,4\n2,Bolt,5\n\n4,Hose 12",7\n5,Cap,8', "line 2 opens a cell that runs to line 5"),
        ('Stock\r\n\r\na,b,c\r\n1,4,"Ace\r\n2,5,Hose 12"\r\n', "line 4 opens a cell that runs to line 5"),
        ('a,b,c\n"Ace,red,new\nHose 12",blue,old', "look like rows"),
        ('a,b,c\n1,Ace,4\n2,",5\n3,",6', "line 3 opens"),  # ditto marks
        ('a,b,c\n1,"Ace, long,4\n2,Hose 12",7', "look like rows"),
        ('a,b,c\n1,"Ace,4\n2,Bolt\n3,Hose 12",7', "look like rows"),
        ('a, b, c\n1, "Ace, 4\n2, Hose 12", 7', "look like rows"),
        ('a,b,c,\n1,Ace,"4,\n2,Hose 12",,', "look like rows"),
        ('a,b,c\n1,"Two\nlines",4\n2,"Ace,5\n3,Hose 12",6', "line 4 opens"),
        ('a,b,c\n1,"Ace,4\n2,Bolt,5"', "line 2"),
        ('a,b,c\n1,Ace,4\n2,"Bolt,5\n3,Nut,6', "line 3 has a quote that is never closed"),
        ('a,b,c,"\n1,2,3,\n4,5,6,"\n7,8,9,', "line 1 opens a cell that runs to line 3"),
        ('a,b,c\n1,"Ace,4\n2,"Bolt",5', "on line 2, and text follows the next one, on line 3"),
    ],
)
def test_a_stray_quote_never_swallows_rows(read, text, said, separator):
    with pytest.raises(gates.Unreadable, match=said):
        read(text.replace(",", separator))


@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize("others", [["1", "4"], ["red", "new"]])
@pytest.mark.parametrize(
    "cell",
    [
        "two\r\nlines",
        'says "hi"\n\nand goes',
        "12 Main St, Apt 4\nSpringfield, IL",
        "ACME, Inc., Sales\n12 Main St\nParis, 75001, France",
        '{\n  "a": [\n    1,\n    2\n  ],\n  "b": "x"\n}',
    ],
)
def test_a_real_cell_of_several_lines_is_read_whole(read, cell, others, place):
    rows = [[*others[:place], text, *others[place:]] for text in (cell, 'Hose 12"')]
    csv.writer(file := io.StringIO()).writerows([["a", "b", "c"], *rows])
    assert read(file.getvalue()) == rows


def test_multiline_settles_which_columns_hold_line_breaks(read, tmp_path):
    doubtful = 'a,b,c\n1,"x,4\n2,y",7'
    assert read(doubtful, multiline=["b"]) == [["1", "x,4\n2,y", "7"]]
    copy = pd.DataFrame({"a": [1], "b": ["x,4\n2,y"], "c": [7]})
    terms = {"producer": tmp_path / "v.csv", "key": ["a"]}
    assert "set multiline=['b']" in problems(copy, gates.ExpectTableToReconcileWithProducer(**terms))[0]
    assert problems(copy, gates.ExpectTableToReconcileWithProducer(multiline=["b"], **terms)) == []
    contract = gates.IngestionContract(dict.fromkeys("abc", "text"), multiline=["b"])
    assert problems(copy, *contract.file_checks(tmp_path / "v.csv")) == []
    with pytest.raises(gates.Unreadable, match="'b' is not among the multiline"):
        read('a,b,c\n1,"two\nlines",7', multiline=[])


def test_each_function_that_reads_a_file_takes_multiline(tmp_path):
    (file := tmp_path / "v.csv").write_text('note\n"two\nlines"\n')
    assert gates.screen(file, ["note"], multiline=["note"]).counts.passed == 1
    assert gates.reconcile(file, pd.DataFrame({"note": ["two\nlines"]}), key=["note"], multiline=["note"]).counts == {}


def test_a_file_that_quotes_every_row_has_no_stray_quote(read):
    assert read('"a","b"\n"Ann","x\ny,z"\n"Bob","Nut"', "ab") == [["Ann", "x\ny,z"], ["Bob", "Nut"]]


def test_a_quote_may_follow_a_space_and_a_name_may_have_two_lines(read):
    assert read('a, b, "c\nd"\n1, "x, y", 3', multiline=[]) == [["1", "x, y", "3"]]


def test_a_column_without_a_name_is_kept_only_if_it_has_a_value(read):
    assert read("a,b,c,,,\n1,2,3\n4,5,6,,7\n") == [["1", "2", "3", None], ["4", "5", "6", "7"]]


@pytest.mark.parametrize("quote", ['"', ""])
def test_a_cell_has_no_limit_and_the_csv_module_keeps_its_own(read, quote):
    cell = "x" * (csv.field_size_limit() + 1)
    assert read(f"a,b\n1,{quote}{cell}{quote}\n", "ab") == [["1", cell]]
    assert csv.field_size_limit() < len(cell)


@pytest.mark.parametrize(
    ("value", "meaning"),
    [
        *((text, None) for text in ("4.00638E+12", "4,00638E+12", "4e12", "1.23E+05", 2.0**53)),
        *(("4.006381333931E+12", 4006381333931), ("1e+05", 100_000), ("0.00E+00", 0), (4e12, 4 * 10**12)),
        ("1.5E+3", 1_500),  # as Python writes a Decimal
    ],
)
def test_an_integer_has_all_of_its_digits(value, meaning):
    assert gates.Spelling().convert([value], "integer", "n").get(value) == meaning


LONG = [f"41111111111{n}1230" for n in range(6)]


@pytest.mark.parametrize(
    ("damaged", "whole"),
    [
        (["4.00638E+12", "4,00638E+12", "2.31E+13", "1e+05", 2.0**60], ["12E3", "E+12", "4.006381333931E+12", 2**60]),
        ([], ["12E345", "1.2E3", "1E+5", "MAR1"]),
        (["#N/A", "#NAME?", "#####", "Err:502"], ["#12", "N/A"]),
        (["1-Mar", "Sep-02"], ["MARCH2", "SEPT3", "10-MAR"]),
        ([], ["Jan-26", "Feb-26", "total"]),
        (LONG, ["96385074"]),
        ([], [*LONG, "4111111111111231"]),
        ([], LONG[:1]),
        ([], ["1000000000000000000000", "1767571200123000000"]),
    ],
)
def test_what_a_spreadsheet_did_to_a_code_is_told_from_what_it_always_was(damaged, whole):
    assert damage([*damaged, *whole]).keys() == set(damaged)


@pytest.mark.parametrize(
    ("codes", "found"),
    [(None, ["'4.00638E+12' is a rounded number"]), (["phone"], ["'#NAME?' is a spreadsheet's error"]), ([], [])],
)
def test_a_contract_checks_its_codes_for_damage_and_by_default_its_key(codes, found):
    contract = gates.IngestionContract(dict.fromkeys(["sku", "phone", "size"], "text"), key=["sku"], codes=codes)
    rows = pd.DataFrame([["4.00638E+12", "#NAME?", "1.5E+09"], ["A", None, "2"]], columns=list(contract.columns))
    assert problems(rows, *contract.table_checks()) == found


@pytest.mark.parametrize(("kind", "found"), [("integer", []), ("text", ["'1e+05' is a rounded number"])])
def test_an_exponent_that_loses_no_digit_harms_only_a_key_of_text(kind, found):
    contract = gates.IngestionContract({"id": kind}, key=["id"])
    assert problems(pd.DataFrame({"id": ["99999", "1e+05"]}), *contract.table_checks()) == found


def test_a_rounded_integer_is_set_aside_even_after_an_override():
    contract = gates.IngestionContract({"barcode": "integer"}, key=["barcode"])
    screening = screen_chunk(pd.DataFrame({"barcode": ["4.00638E+12", "96385074"]}), contract, mark=False)
    assert (list(screening.passed["barcode"]), len(screening.quarantined)) == ([96385074], 1)
