"""The policy that `qss doctor` offers for dbt projects whose tables are in a domain named after their database."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from qss.catalog.folders import covering, folder_key
from qss.doctor.dbt_domains import DbtTable, Reading, choose_domains, read_folder
from qss.doctor.wording import MAX_OF_A_KIND, some
from qss.documents.reports import OFFERED_POLICY, Finding
from qss.model.limits import MAX_NAME
from qss.model.words import count
from qss.policy.rules import HIDDEN_ROUTE, Domain
from qss.scoring.mesh import Mesh

_HEADER = """\
# Domains from the folders and groups of your dbt projects. Edit it, and try it with `qss policy check`.
# A token that sends a whole project needs all of that project's domains.
"""
_ON_ROUTES = f"# {HIDDEN_ROUTE} keeps a route that is stored.\n"

_Claims = dict[str, dict[str, list[str]]]
"""By domain: what to add to its `dbt_folders` and its `datasets`."""


def offered_policy(mesh: Mesh, tables: Sequence[DbtTable]) -> Iterator[Finding]:
    among_several = len({table.project for table in tables}) > 1
    readings = {table.node: read_folder(table, among_several) for table in tables}
    chosen = choose_domains(mesh, tables, readings)
    # Nothing is moved to where its failures would stop counting.
    moves = {n: to for n, to in chosen.items() if to != mesh.catalog[n].domain and _holds_and_scores(mesh, to)}
    claims, moved = _claims(mesh, tables, readings, moves)
    if moved:
        ids, now = mesh.catalog.ids(mesh.catalog.by_id(moved)), sorted({mesh.catalog[node].domain for node in moved})
        message = (
            f"{count(len(ids), 'dataset')} of dbt, such as {ids[0]}, {'is' if len(ids) == 1 else 'are'} in "
            f"{some(now)} only by name. Folders and groups suggest {some(sorted(claims))}; "
            "`qss doctor --policy > dbt-domains.yaml` saves a policy for that"
        )
        text = _as_yaml(_sections(mesh, tables, claims))
        yield Finding(code=OFFERED_POLICY, level="note", message=message, datasets=ids[:MAX_OF_A_KIND], fix=text)

    kept = (one.node for one in tables if one.placed_by == "settings" and one.kind == "model")
    for domain in sorted(
        {mesh.catalog[n].domain for n in kept if readings[n].name != mesh.catalog[n].domain.casefold()}
    ):
        message = (
            f"dbt models are in {domain} only by name, and would lose its settings if they left. To be offered domains "
            f"from their folders, move the settings to `defaults`; to keep them, list domains.{domain}.dbt_folders"
        )
        yield Finding(code="dbt_domains_kept", level="note", message=message)


def idle_folders(mesh: Mesh, folders: Iterable[str]) -> Iterator[Finding]:
    """The entries of `dbt_folders` that cover none of these. A folder that was renamed has left its domain."""
    used = {key for folder in set(folders) for key in covering(folder)}
    for name, section in mesh.policy.domains.items():
        for folder in (one for one in section.dbt_folders if folder_key(one) not in used):
            message = f"domains.{name}.dbt_folders: {folder!r} holds no model, seed or snapshot of a stored manifest"
            yield Finding(code="idle_pattern", level="warning", message=message)


def _holds_and_scores(mesh: Mesh, domain: str) -> bool:
    rules, usual = mesh.policy.rules(domain), mesh.policy.rules(None)
    return all(getattr(rules, key) >= getattr(usual, key) for key in ("scoring", "enforce", "auto_block"))


def _claims(
    mesh: Mesh, tables: Sequence[DbtTable], readings: dict[int, Reading], moves: dict[int, str]
) -> tuple[_Claims, list[int]]:
    """What makes these moves, and the datasets that it moves. A folder is listed if all that it would move agree."""
    wanted = defaultdict(set)
    for table in (one for one in tables if one.is_built and one.placed_by not in ("group", "policy")):
        wanted[readings[table.node].folder].add(moves.get(table.node, mesh.catalog[table.node].domain))

    claims: _Claims = defaultdict(lambda: defaultdict(list))
    moved = []
    for table in (one for one in tables if one.node in moves):
        folder, domain = readings[table.node].folder, moves[table.node]
        # A team that reads today's seeds is not given those that others add to `seeds` later.
        follows_folder = table.kind == "model" or readings[table.node].is_subject
        by_readers = not follows_folder and domain.casefold() != table.project.casefold()
        if table.is_built and not by_readers and wanted[folder] == {domain} and _can_be_written(folder):
            claims[domain]["dbt_folders"].append(folder)
        elif pattern := _pattern_of(mesh, table.node):
            claims[domain]["datasets"].append(pattern)
        else:
            continue
        moved.append(table.node)
    return claims, moved


def _pattern_of(mesh: Mesh, node: int) -> str | None:
    """One that matches this dataset and no other. A pattern cannot escape a `*`, so `?` stands in for it."""
    pattern = mesh.catalog[node].id.replace("*", "?")
    return pattern if _can_be_written(pattern) and mesh.catalog.matching(pattern) == [node] else None


def _can_be_written(text: str) -> bool:
    return len(text) <= MAX_NAME and text == text.strip() and "\0" not in text


def _sections(mesh: Mesh, tables: Sequence[DbtTable], claims: _Claims) -> dict[str, dict[str, Any]]:
    """Applying a section replaces it, so each starts as it is stored. A group with none gets one, with its owners."""
    owners: dict[str, list[str]] = {}
    for entry in (mesh.catalog[table.node] for table in tables if table.placed_by == "group"):
        if entry.domain not in mesh.policy.domains:
            owners[entry.domain] = [one for one in owners.get(entry.domain, entry.owners) if one in entry.owners]

    sections = {}
    for name in sorted({*claims, *(name for name in owners if owners[name])}):
        section = mesh.policy.domains.get(name, Domain()).model_dump(mode="json", exclude_unset=True)
        for key, more in sorted(claims.get(name, {}).items(), reverse=True):
            section[key] = [*section.get(key, ()), *sorted(set(more))]
        if owners.get(name):
            section["owners"] = owners[name]
        if "notify" in section:  # these addresses hold passwords and tokens
            section["notify"] = [HIDDEN_ROUTE] * len(section["notify"])
        sections[name] = section
    return sections


def _as_yaml(sections: dict[str, dict[str, Any]]) -> str:
    import yaml

    header = _HEADER + _ON_ROUTES * any(section.get("notify") for section in sections.values())
    is_printable = json.dumps(sections, ensure_ascii=False).isprintable()  # else a name could steer a terminal
    return header + yaml.safe_dump({"domains": sections}, allow_unicode=is_printable, sort_keys=False, width=2**30)
