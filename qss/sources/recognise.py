"""Tell a file's format from its content, and hand it to that format's reader."""

from collections.abc import Iterator, Mapping
from itertools import chain, islice, starmap
from typing import Any

from ge_actions.gx_results import is_gx
from qss.model.errors import InvalidInput, TooLarge
from qss.model.limits import MAX_FAULTS, MAX_UNREADABLE
from qss.model.sources.intake import Records
from qss.model.words import count
from qss.sources.atlas.entities import is_atlas, read_atlas
from qss.sources.atlas.export import read_export
from qss.sources.atlas.types import Types
from qss.sources.context import Context
from qss.sources.dbt.artifacts import is_dbt, read_dbt
from qss.sources.gx.results import read_gx
from qss.sources.odcs.contracts import is_contract, read_contract
from qss.sources.openlineage.reader import is_event, read_event
from qss.sources.plain.lineage import is_edge, read_csv, read_edges
from qss.sources.plain.results import is_plain_result, read_result, unused_times
from qss.sources.syntax import Parsed, decode, is_json, parse_json, refuse_repeats, refusing_deep_nesting, unpacked
from qss.sources.yaml_syntax import yaml_documents

_ZIP_START = (b"PK\x03\x04", b"PK\x05\x06")
_LIST_KEYS = ("edges", "lineage", "results", "events")
_EXPECTED = (
    "expected a GX result, a result with `dataset` and `checks`, `upstream` and `downstream`, Atlas entities, "
    "OpenLineage events, a dbt artifact or a data contract"
)


@refusing_deep_nesting()
def read(content: bytes, context: Context) -> Records:
    content = unpacked(content)
    if content.startswith(_ZIP_START):
        return read_export(content, context)
    text = decode(content)
    if not text or text.isspace():
        raise InvalidInput("it is empty")
    if is_json(text):
        return _read_documents(parse_json(text), "line", context)
    if (edges := read_csv(text)) is not None:
        return Records(edges=edges, source=context.source)
    return _read_documents(starmap(Parsed, _yaml(text)), "document", context)


def _read_documents(documents: Iterator[Parsed], unit: str, context: Context) -> Records:
    records, leading = Records(), list(islice(documents, 2))
    for number, document, has_repeats, error in chain(leading, documents):
        start = f"{unit} {number}: " if len(leading) > 1 else ""
        if isinstance(error, TooLarge):
            return _with_faults_settled(records, why_stopped=str(error))
        if error:
            records.errors.append(str(error))
            continue
        for place, item in _items(document, start):
            if len(records.errors) > MAX_UNREADABLE:
                cause = f"reading stops after {MAX_UNREADABLE:,} faults, so the rest was not read"
                return _with_faults_settled(records, why_stopped=f"{place.rstrip('.: ')}: {cause}")
            try:
                if has_repeats and not _is_event(item):  # Spark repeats keys in parts that we do not read
                    refuse_repeats(item, place.rstrip(".: ") or f"line {number}")
                _read_item(item, place, context, records)
            except TooLarge:
                raise
            except InvalidInput as fault:
                records.errors.append(str(fault))
    return _with_faults_settled(records)


def _with_faults_settled(records: Records, why_stopped: str | None = None) -> Records:
    """Decide what to keep of a faulty file. Results are kept; lineage alone is refused, as it would be partial."""
    if not records.errors:
        return records
    last = [why_stopped] if why_stopped else []
    if not (records.results or records.runs or records.invocations or records.manifests):
        raise InvalidInput("; ".join([*_first(records.errors, 1), *last]))
    records.errors = [*_first(records.errors, MAX_FAULTS), *last]
    records.source = None  # its edges may not be all of them, so they replace none
    return records


def _first(faults: list[str], most: int) -> list[str]:
    more = len(faults) - most
    return faults[:most] + [f"and {count(more, 'more fault')}"] * (more > 0)


def _yaml(text: str) -> list[tuple[int, Any]]:
    no_format = InvalidInput("line 1: not JSON, YAML, or CSV with the header `upstream,downstream`")
    if not any(mark in text for mark in (": ", ":\n", ":\r")):
        raise no_format
    documents = [document for document in yaml_documents(text) if document is not None]
    if not documents or isinstance(documents[0], str):
        raise no_format
    return list(enumerate(documents, start=1))


def _items(document: Any, place: str) -> Iterator[tuple[str, Any]]:
    """Yield a document's items with their places. It is one item, a list, or a list under its only key."""
    if isinstance(document, Mapping) and len(document) == 1:
        ((key, value),) = document.items()
        if str(key).lower() in _LIST_KEYS and isinstance(value, list):
            place, document = place + key, value
    if isinstance(document, list):
        yield from ((f"{place}[{index}].", item) for index, item in enumerate(document))
    else:
        yield place, document


def _read_item(item: Any, place: str, context: Context, records: Records) -> None:
    if is_dbt(item):
        read_dbt(item, place, context, records)
    elif is_gx(item):
        read_gx(item, place, context, records)
    elif _is_event(item):
        records.add(read_event(item, place, context))
    elif is_contract(item):
        records.contracts.append(read_contract(item, place, context))
    elif is_atlas(item) and "checks" not in item:
        read_atlas([(place, item)], Types((), context.ignored_types), context, records)
    elif isinstance(item, Mapping) and "checks" not in item and is_edge(item):
        records.edges += read_edges(item, place)
        records.source = context.source
    elif is_plain_result(item):
        records.results.append(result := read_result(item, place, context, records.errors))
        records.notices += unused_times(item) if result.undated else ()
    elif records.runs:
        raise InvalidInput(f"{place.rstrip('.: ')}: not an OpenLineage event")
    else:
        raise InvalidInput(f"{place.rstrip('.: ') or 'top level'}: {_what_it_is(item)}")


def _is_event(item: Any) -> bool:
    return is_event(item) and "checks" not in item and not is_edge(item)


def _what_it_is(item: Any) -> str:
    keys = item.keys() if isinstance(item, Mapping) else set()
    if keys & {"defaults", "domains"}:
        return "this is a policy; store it with `qss policy apply`"
    if "expectations" in keys:
        return "this is an expectation suite, not the result of running one"
    if "dataContractSpecification" in keys:
        return "this is the Data Contract Specification; `datacontract export --format odcs` converts it to ODCS v3"
    if "generated_at" in keys and keys & {"nodes", "results"}:
        return "this is from dbt 0.18 or older, whose files are not read"
    return _EXPECTED
