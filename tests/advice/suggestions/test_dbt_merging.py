import pytest
import yaml

from qss.advice.suggestions.dbt_merging import merged
from qss.documents.suggestions import DbtEntry
from qss.model.errors import InvalidInput
from tests.advice.suggestions.orders import orders, profiled
from tests.world import qss

ORDERS = DbtEntry(section="models", name="orders")
NOT_NULL, UNIQUE, KEY = ({kind: {"name": name}} for kind, name in (("not_null", "n"), ("unique", "u"), ("unique", "k")))
TABLE = {
    "name": "orders",
    "data_tests": [KEY],
    "columns": [{"name": "id", "data_tests": [NOT_NULL]}, {"name": "no", "quote": True, "data_tests": [UNIQUE]}],
}
LAYOUTS = [
    "models:\n- name: orders",
    "models:\n  - name: orders  # the facts\n    columns:\n\n  # next\n  - name: other\n",
    "models:\n    -   name: orders\n        columns:\n            -   name: ID\n                tests:\n",
    "models:\n  - name: orders\n    columns:\n      - name: id\n        description: |\n          Key\n\n",
    "models:\r\n  - name: orders\r\n    columns:\r\n    - name: id\r\n      tests:\r\n      - unique  # é\r\n",
    "models:\n  - name: orders\n    tests: []\n    columns:\n      - {name: id, tests: [unique, ]}\n",
    "models: [{name: other}, {name: orders, columns: [{name: id}]}]",
    "models: [{name: orders, columns: [{name: id, tests: [unique]}]}]",
    "models:\n  - name: orders\n    columns:\n      -\n        name: id\n",
    "\ufeffmodels:\n  - name: orders\n    columns:\n      - name: 'no'\n      - name: id\n    config: {}\n",
]


def declared(owner):
    assert not {"tests", "data_tests"} <= owner.keys()
    return owner.get("tests") or owner["data_tests"]


@pytest.mark.parametrize("text", LAYOUTS)
def test_tests_are_inserted_in_any_layout_and_only_once(text):
    result = merged(text, ORDERS, TABLE)
    rest = iter(result.text)
    assert all(character in rest for character in text)
    models = {one["name"]: one for one in yaml.safe_load(result.text)["models"]}
    columns = {one["name"].lower(): one for one in models["orders"]["columns"]}
    assert [declared(one)[-1] for one in (models["orders"], columns["id"], columns["no"])] == [KEY, NOT_NULL, UNIQUE]
    assert columns["no"]["quote"]
    assert models.get("other") in (None, {"name": "other"})
    assert (result.added, merged(result.text, ORDERS, TABLE)) == (3, (result.text, 0))


def test_only_the_named_sources_table_is_edited():
    text = "sources:\n- name: a\n  tables: [{name: orders}]\n- name: b\n  tables: [{name: orders}]\n"
    result = merged(text, DbtEntry(section="sources", source="b", name="orders"), TABLE)
    assert [one["tables"] for one in yaml.safe_load(result.text)["sources"]] == [[{"name": "orders"}], [TABLE]]
    assert merged(text, ORDERS, TABLE) is None


def test_a_list_that_another_model_shares_is_not_edited():
    with pytest.raises(InvalidInput, match="line 3"):
        merged("models:\n- name: other\n  columns: &all [{name: id}]\n- name: orders\n  columns: *all\n", ORDERS, TABLE)


def test_into_writes_a_new_file_and_later_adds_to_it(world, tmp_path):
    profiled(world, orders(), by="day")
    for column in ("amount", "currency"):
        qss("suggest", "orders", "--column", column, "--into", tmp_path / "suggested.yml")
    (table,) = yaml.safe_load((tmp_path / "suggested.yml").read_text())["models"]
    assert [one["name"] for one in table["columns"]] == ["amount", "currency"]
