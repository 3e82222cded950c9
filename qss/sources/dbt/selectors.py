"""Selectors that make dbt take one node and no other.

A name is not always one. It also selects a folder or a package that is called the same, and dbt splits a selector at
spaces and commas, and reads `+`, `@`, `:` and `*` as operators.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from graphlib import TopologicalSorter
from itertools import accumulate

from qss.model.sources.dbt_models import name_in
from qss.sources.dbt.nodes import Node

_PLAIN_NAME = re.compile(r"\w[\w.-]*(?<!\.sql)(?<!\.csv)(?<!\.py)")
_SPECIAL = re.compile(r"[^\w./-]")
_HOLD_SEVERAL = (".yml", ".yaml")


def selectors_of(nodes: Mapping[str, Node], wanted: Iterable[str], project: str) -> dict[str, str]:
    """The selector of each wanted node, by unique_id. `nodes` are all that a selector could take by mistake."""
    selected = defaultdict(set)
    for id_, node in nodes.items():
        for name in _names_that_select(id_, node):
            selected[name].add(id_)

    selectors = {}
    for id_ in wanted:
        node = nodes[id_]
        name = _name(id_, node)
        is_plain = _PLAIN_NAME.fullmatch(name) and id_ in selected[name]
        if is_plain and len(selected[name]) == 1:
            selectors[id_] = name
        elif is_plain or node.file.endswith(_HOLD_SEVERAL):
            by_name = name if is_plain else f"fqn:*.{_as_pattern(name)}"
            selectors[id_] = f"{by_name},{_by_file(node, project)}"
        else:
            selectors[id_] = _by_file(node, project)
    return selectors


def _name(id_: str, node: Node) -> str:
    """With its version, if it is a model that has one."""
    return name_in(id_) if node.resource_type == "model" else node.name


def _names_that_select(id_: str, node: Node) -> Iterator[str]:
    yield node.name
    version = _name(id_, node).removeprefix(node.name).removeprefix(".")
    if version and "." not in version:
        yield from (f"{node.name}.{version}", f"{node.name}_{version}")
    for path in (node.fqn, node.fqn[1:]):
        yield from accumulate(".".join(path).split("."), "{}.{}".format)


def _by_file(node: Node, project: str) -> str:
    """Two models cannot share a file's name, so only that has to be told from its look-alikes."""
    file = _as_pattern(node.file[len(node.folder) :].lstrip("/\\") or node.name)
    if node.package_name == project:
        return "path:" + posixpath.join(_SPECIAL.sub("?", node.folder), file)
    return f"package:{_SPECIAL.sub('?', node.package_name)},file:{file}"


def _as_pattern(text: str) -> str:
    """dbt cannot quote a character. An operator can stand in brackets; a space, a comma or a shell's sign cannot."""
    return _SPECIAL.sub(lambda found: f"[{found[0]}]" if found[0] in "+@*?:" else "[!-.0-9A-Z_a-z]", text)


def shortened(nodes: Mapping[str, Node], selectors: Mapping[str, str]) -> list[str]:
    """Fewer selectors for the same tables: `orders+` where every table below `orders` is among them."""
    order = [*TopologicalSorter({id_: node.parents for id_, node in nodes.items()}).static_order()]
    order = [id_ for id_ in order if id_ in nodes]
    above_others: set[str] = set()
    for id_ in reversed(order):
        if id_ in above_others or (nodes[id_].is_built and id_ not in selectors):
            above_others.update(nodes[id_].parents)

    short, covered = [one for id_, one in selectors.items() if id_ not in nodes], set[str]()
    for id_ in order:
        if not covered.isdisjoint(nodes[id_].parents):
            covered.add(id_)
        elif id_ in selectors and id_ not in above_others and _PLAIN_NAME.fullmatch(selectors[id_]):
            covered.add(id_)
            short.append(f"{selectors[id_]}+")
        elif id_ in selectors:
            short.append(selectors[id_])
    return short
