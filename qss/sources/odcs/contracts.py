"""Data contracts in the Open Data Contract Standard, version 3."""

from collections.abc import Iterator, Mapping
from typing import Any

from qss.model.errors import InvalidInput, TooLarge
from qss.model.limits import MAX_PROMISES
from qss.model.sources.contracts import Contract, Subject
from qss.model.validation import place_text, refuse_too_many_parts, validated
from qss.sources.context import Context
from qss.sources.odcs.parts import ContractFile, Member, Server, Table, Team
from qss.sources.odcs.terms import service_levels, terms_of


def is_contract(document: Any) -> bool:
    if not isinstance(document, Mapping):
        return False
    return str(document.get("kind")).lower() == "datacontract" or {"apiVersion", "id"} <= document.keys()


def read_contract(document: Mapping[str, Any], place: str, context: Context) -> Contract:
    version = str(document.get("apiVersion") or "v3")
    if version.lower().removeprefix("v").partition(".")[0] != "3":
        raise InvalidInput(f"{place_text(('apiVersion',), place)}: only ODCS v3 is read, not {version[:40]!r}")
    refuse_too_many_parts(document, "a contract", place)
    file = validated(ContractFile, document, place)
    tables = file.tables or [Table(name=file.name or file.id)]
    if context.dataset and len(tables) > 1:
        raise InvalidInput(f"the contract covers {len(tables)} tables, so name their datasets with --map NAME=ID")
    try:
        subjects = _subjects(tables, file, context)
    except ValueError as error:
        raise InvalidInput(f"{place}{error}") from None
    return Contract(
        id=file.id,
        version=file.version,
        retired=file.status == "retired",
        draft=file.status in ("draft", "proposed"),
        domain=file.domain,
        owners=tuple(dict.fromkeys(_owners(file.team))),
        subjects=tuple(subjects),
    )


def _subjects(tables: list[Table], file: ContractFile, context: Context) -> list[Subject]:
    too_large = TooLarge(f"a contract is limited to {MAX_PROMISES:,} promises, over all its tables and servers")
    for_every_table = max(len(file.servers), len(file.sla_properties), len(file.custom_properties), len(file.tags))
    if len(tables) * for_every_table > MAX_PROMISES:
        raise too_large
    subjects, promises, levels = list[Subject](), 0, service_levels(file)
    for table in tables:
        terms, copies = terms_of(table, file, levels), _copies(table, file, context)
        if (promises := promises + len(terms) * len(copies)) > MAX_PROMISES:
            raise too_large
        columns = tuple(column.spellings for column in table.properties)
        subjects += [Subject(names=names, terms=terms, columns=columns) for names in copies]
    return subjects


def _copies(table: Table, file: ContractFile, context: Context) -> list[tuple[str, ...]]:
    """The copies of a table that the contract covers, each as its possible names. Each must match a dataset."""
    if given := next((context.datasets[n] for n in table.spellings if n in context.datasets), context.dataset):
        return [(given,)]
    name = table.physical_name or table.name
    # A promise is about production, on every server. A test copy that keeps it proves nothing.
    if production := dict.fromkeys(_qualified(name, server) for server in file.servers if server.is_production):
        return [(one,) for one in production]
    return [tuple(dict.fromkeys(_qualified(name, server) for server in file.servers)) or (name,)]


def _qualified(name: str, server: Server) -> str:
    """A table's name with the server's database and schema in front, unless it has them already."""
    leading = [part for part in (server.database, server.schema_name) if part]
    return ".".join([*leading[: max(len(leading) - name.count("."), 0)], name])


def _owners(team: Team) -> Iterator[str]:
    present = [member for member in team.members if not member.date_out]
    owners: list[Member] = [member for member in present if "owner" in member.role]
    if team.name and not owners:
        yield team.name
    else:
        yield from filter(None, (member.username or member.name for member in owners or present))
