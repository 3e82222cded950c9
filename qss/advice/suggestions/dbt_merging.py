"""Adds tests to a table's entry in a dbt properties file. Text is only inserted, so comments and layout stay."""

import json
from collections.abc import Iterator
from textwrap import indent
from typing import Any, NamedTuple

import yaml

from qss.advice.suggestions.dbt_tests import as_yaml
from qss.advice.suggestions.rules import Merged
from qss.catalog.names import folded
from qss.documents.suggestions import DbtEntry
from qss.model.errors import InvalidInput

_TEST_KEYS = ("data_tests", "tests")
_NARROWING_KEYS = ("column_name", "where", "limit", "fail_calc", "warn_if", "error_if")


class _Insertion(NamedTuple):
    at: int
    text: str


def merged(text: str, entry: DbtEntry, table: dict[str, Any]) -> Merged | None:
    """The file with the tests of `table` that its entry lacks. None if the file has no such entry."""
    newline, text = "\r\n" if "\r\n" in text else "\n", text.replace("\r\n", "\n")
    root = yaml.compose(text, yaml.SafeLoader)
    section = _value(root, entry.section)
    lists = [_value(source, "tables") for source in _named(section, entry.source)] if entry.source else [section]
    node = next((one for tables in lists for one in _named(tables, entry.name)), None)
    if root is None or node is None:
        return None
    editor = _Editor(text if text.endswith("\n") else text + "\n", root)
    editor.add_to_table(node, table)
    return Merged(editor.result().replace("\n", newline), editor.added)


class _Editor:
    def __init__(self, text: str, root: yaml.Node) -> None:
        self._text, self._insertions = text, list[_Insertion]()
        self._shared = _shared_nodes(root)
        self.added = 0

    def add_to_table(self, node: yaml.MappingNode, table: dict[str, Any]) -> None:
        columns, new = _value(node, "columns"), []
        for column in table.get("columns", ()):
            if existing := next(_named(columns, column["name"]), None):
                self._add_tests(existing, column)
                # Quotes would change the tests that it has, and those show that it needs none.
                is_settled = any(_value(existing, key) for key in ("quote", *_TEST_KEYS))
                if column.get("quote") and not is_settled and _text(existing, "name") == column["name"]:
                    self._append(existing, {"quote": True})
            else:
                new.append(column)
                self.added += len(_tests_of(column)[1])
        self._extend(node, "columns", new)
        self._add_tests(node, table)

    def result(self) -> str:
        text = self._text
        # Of those at one place, the innermost has to come first.
        order = sorted(self._insertions, key=lambda one: (one.at, len(one.text.lstrip(" ")) - len(one.text)))
        for at, insertion in reversed(order):
            text = text[:at] + insertion + text[at:]
        yaml.compose(text, yaml.SafeLoader)
        return text

    def _add_tests(self, node: yaml.MappingNode, owner: dict[str, Any]) -> None:
        """dbt refuses an entry that has both keys for tests, so they go under the one that it has."""
        key, tests = _tests_of(owner)
        key = next((one for one in _TEST_KEYS if _value(node, one)), key)
        present = {name for one in _items(_value(node, key)) for name in _names_of_test(one)}
        new = [test for test in tests for kind, body in test.items() if not {kind, body["name"]} & present]
        self.added += len(new)
        self._extend(node, key, new)

    def _extend(self, node: yaml.MappingNode, key: str, items: list[Any]) -> None:
        if not items:
            return
        listed = _value(node, key)
        if id(node) in self._shared or (listed is None and _value(node, "<<")):
            raise _unsafe(node)
        if listed is None:
            self._append(node, {key: items})
        elif isinstance(listed, yaml.SequenceNode):
            self._append(listed, items)
        elif listed.value == "" and not node.flow_style:  # a key with nothing after it
            self._insert_lines(listed.end_mark.index, as_yaml(items), node.value[0][0].start_mark.column + 2)
        else:
            raise _unsafe(listed)

    def _append(self, node: yaml.CollectionNode, more: list[Any] | dict[str, Any]) -> None:
        if id(node) in self._shared:
            raise _unsafe(node)
        if node.flow_style:
            inner = json.dumps(more, ensure_ascii=False)[1:-1]
            at = _children(node)[-1].end_mark.index if node.value else node.end_mark.index - 1
            self._insertions.append(_Insertion(at, f", {inner}" if node.value else inner))
            return
        first, last = _children(node)[0].start_mark, _children(node)[-1]
        column = first.column
        if isinstance(node, yaml.SequenceNode):
            dash = self._text.rfind("-", 0, first.index)
            column = dash - self._text.rfind("\n", 0, dash) - 1
        while isinstance(last, yaml.CollectionNode) and not last.flow_style and id(last) not in self._shared:
            last = _children(last)[-1]
        if id(last) in self._shared:  # an alias has the place of its anchor
            raise _unsafe(node)
        self._insert_lines(last.end_mark.index, as_yaml(more), column)

    def _insert_lines(self, after: int, lines: str, column: int) -> None:
        self._insertions.append(_Insertion(self._text.index("\n", after - 1) + 1, indent(lines, " " * column)))


def _unsafe(node: yaml.Node) -> InvalidInput:
    return InvalidInput(f"line {node.start_mark.line + 1} is shared by an anchor, or is no list; add the tests by hand")


def _tests_of(owner: dict[str, Any]) -> tuple[str, list[dict[str, Any]]]:
    return next(((key, owner[key]) for key in _TEST_KEYS if key in owner), ("", []))


def _names_of_test(test: yaml.Node) -> list[str | None]:
    """Its own name; and its type, if that says all that it does."""
    if isinstance(test, yaml.MappingNode) and len(test.value) == 1:
        kind, body = test.value[0]
        parts = body, _value(body, "arguments"), _value(body, "config")
        is_narrowed = any(_value(part, key) for part in parts for key in _NARROWING_KEYS)
        is_whole = kind.value in ("not_null", "unique") and not is_narrowed
        return [_text(body, "name"), kind.value if is_whole else None]
    return [test.value if isinstance(test, yaml.ScalarNode) else _text(test, "name")]


def _shared_nodes(root: yaml.Node) -> set[int]:
    """The `id()` of each node that an alias repeats, or that lies within one."""
    seen, shared, waiting = set[int](), set[int](), [root]
    while waiting:
        node = waiting.pop()
        if id(node) not in shared:
            (shared if id(node) in seen else seen).add(id(node))
            waiting += _children(node)
    return shared


def _children(node: yaml.Node) -> list[yaml.Node]:
    return [part for pair in node.value for part in pair] if isinstance(node, yaml.MappingNode) else _items(node)


def _items(node: yaml.Node | None) -> list[yaml.Node]:
    return node.value if isinstance(node, yaml.SequenceNode) else []


def _value(node: yaml.Node | None, key: str) -> yaml.Node | None:
    pairs = node.value if isinstance(node, yaml.MappingNode) else ()
    return next((value for name, value in pairs if name.value == key), None)


def _text(node: yaml.Node, key: str) -> str | None:
    value = _value(node, key)
    return value.value if isinstance(value, yaml.ScalarNode) else None


def _named(entries: yaml.Node | None, name: str) -> Iterator[yaml.MappingNode]:
    for one in _items(entries):
        if isinstance(one, yaml.MappingNode) and folded(_text(one, "name") or "") == folded(name):
            yield one
