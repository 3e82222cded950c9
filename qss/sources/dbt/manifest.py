"""A dbt manifest becomes datasets, edges, and the tests that its results will name."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ge_actions.dimensions import dimension_of
from ge_actions.gx_checks import author_settings, reach_of_time_bounds
from ge_actions.identity import digest
from qss.catalog.names import maps_of_inputs
from qss.model.columns import WHOLE, Maps, packed
from qss.model.errors import InvalidInput, TooLarge
from qss.model.limits import MAX_EDGES_OF_A_RUN, MAX_STEPS_PER_NODE
from qss.model.records import Check, Dataset, Job
from qss.model.sources.dbt import SOURCE, DataTest, Manifest, Project
from qss.model.sources.dbt_models import name_in
from qss.model.sources.intake import Records
from qss.model.validation import checked_name, place_text
from qss.sources.context import Context
from qss.sources.dbt.columns import ModelMaps
from qss.sources.dbt.definitions import Definitions
from qss.sources.dbt.nodes import ManifestFile, Node, Owner, read_nodes, reads_no_rows
from qss.sources.dbt.selectors import selectors_of
from qss.sources.dbt.sketches import former_names, sketches
from qss.sources.syntax import storable

_TABLES = ("model", "seed", "snapshot", "source")
_MATERIALIZATIONS = ("", "table", "view", "incremental", "seed", "snapshot")
_NAMES_MORE_COLUMNS = re.compile(r"expression|condition|compare|group|partition|column_?(?!name$)[a-z]")
"""Matches the arguments of a generic test that may name further columns."""
_QUOTED = re.compile(r"""["']([^"']+)["']""")
_FRESHNESS = Check("source freshness", (), "skipped", "freshness", "timeliness")

Notice = Callable[[str], None]


def source_name(project: str) -> str:
    return f"{SOURCE}:{project.removeprefix(f'{SOURCE}:')}"


def read_manifest(document: Mapping[str, Any], place: str, context: Context, records: Records) -> Manifest:
    file = read_nodes(document, place, records.errors)
    metadata = file.metadata
    metadata.generated_at = context.check_time(metadata.generated_at, place_text(("metadata", "generated_at"), place))
    source = source_name(context.source or project_name(file))
    try:
        graph = _Graph(file, source)
        datasets, tests = graph.datasets(), graph.tests(records.notices.append)
    except ValueError as error:
        raise InvalidInput(f"{place}{error}") from None
    old = context.stored_project(source)
    queries, outlined, defined = (old.queries, old.outlined, old.definitions) if old else ({}, {}, {})
    models = ModelMaps(metadata.adapter_type, queries, context.reserve, outlined)
    models.read(graph.nodes, graph.names, graph.inputs)
    columns = {graph.names[id_]: query.columns for id_, query in models.queries.items()}
    # Until a model is parsed, no name counts as one of its columns, so none is taken for unread.
    columns |= {model.table: [WHOLE] for model in models.unparsed.values()}
    for dataset in datasets:
        dataset.columns = ",".join(columns.get(dataset.name, ())) or None
    configs = {id_: graph.nodes[id_].config for id_ in graph.names if not graph.nodes[id_].is_input}
    definitions = Definitions(graph.nodes, file.macros, metadata.adapter_type)
    with_code = (id_ for id_ in configs if graph.nodes[id_].resource_type in ("model", "snapshot"))
    selectors = selectors_of(file.nodes, configs.keys() & file.nodes.keys(), project_name(file))
    project = Project(
        source=source,
        generated_at=metadata.generated_at,
        invocation=metadata.invocation_id,
        adapter=metadata.adapter_type,
        on_no_rows=metadata.is_fusion and any(reads_no_rows(node.compiled_code) for node in graph.nodes.values()),
        tables={id_: graph.names[id_] for id_ in configs},
        tests=tests,
        files={id_: graph.nodes[id_].file for id_ in configs},
        selectors={id_: one for id_, one in selectors.items() if one != name_in(id_)},
        views=[id_ for id_, config in configs.items() if config.materialized == "view"],
        incremental={
            id_: config.full_refresh is None
            for id_, config in configs.items()
            if config.materialized == "incremental" and not config.full_refresh
        },
        custom=[id_ for id_, config in configs.items() if config.materialized not in _MATERIALIZATIONS],
        checksums={id_: node.checksum for id_ in graph.names if (node := graph.nodes[id_]).checksum},
        sketches=sketches({id_: graph.nodes[id_] for id_ in configs}, old),
        renamed_from=former_names({id_: graph.nodes[id_] for id_ in configs}),
        queries=models.queries,
        definitions={id_: definitions.of(id_, defined.get(id_)) for id_ in with_code},
        outlined={id_: key for id_, key in models.outlined.items() if id_ in configs},
        parser=models.parser,
        described=[id_ for id_ in configs if graph.nodes[id_].patch_path],
    )
    jobs = graph.jobs(models.maps)
    uncompiled = {id_ for id_ in graph.names if not graph.nodes[id_].compiled_code}
    named = context.source is not None
    return Manifest(
        project, datasets, jobs, named, uncompiled, models.reused, models.unparsed, models.versions, models.outlines
    )


def tables_of(file: ManifestFile) -> dict[str, Node]:
    """The nodes that are tables or views in the warehouse, by their datasets' ids."""
    return {
        _name(id_, node, SOURCE): node
        for id_, node in (file.sources | file.nodes).items()
        if node.config.enabled and node.resource_type in _TABLES and _is_dataset(node)
    }


def project_name(file: ManifestFile) -> str:
    """The project's name. Before dbt 1.6 the metadata has only its hash, so it is found among the packages."""
    packages = Counter(node.package_name for node in (*file.nodes.values(), *file.sources.values()))
    hashes = {hashlib.md5(name.encode(), usedforsecurity=False).hexdigest(): name for name in packages}
    commonest = max(packages, key=packages.__getitem__, default="project")
    return file.metadata.project_name or hashes.get(file.metadata.project_id or "", commonest)


def group_owners(file: ManifestFile) -> dict[str, Owner]:
    return {group.name: group.owner for group in file.groups.values()}


def owners_of(id_: str, node: Node, groups: Mapping[str, Owner]) -> tuple[str, ...]:
    owner = node.owner or groups.get(node.group or node.config.group or "")
    return tuple(dict.fromkeys(_words(id_, owner and owner.contacts) + _words(id_, node.all_meta.get("owner"))))


def table_name(node: Node) -> str:
    parts = (part.strip('"`') for part in (node.database, node.schema_name, node.table or node.name))
    return ".".join(filter(None, parts))


class _Graph:
    def __init__(self, file: ManifestFile, source: str) -> None:
        self._source, self._generated_at = source, file.metadata.generated_at
        every = file.sources | file.nodes | file.exposures
        every |= file.metrics | file.semantic_models | file.saved_queries | file.functions
        self.nodes = {id_: node for id_, node in every.items() if node.config.enabled}
        self.names = {id_: _name(id_, node, source) for id_, node in self.nodes.items() if _is_dataset(node)}
        self._groups = group_owners(file)
        self._steps_left = MAX_STEPS_PER_NODE * len(self.nodes)
        self._indirect_edges = 0
        self._children = defaultdict(list)
        for id_, node in self.nodes.items():
            for parent in node.parents:
                self._children[parent].append(id_)
        self.inputs = {
            id_: sorted(self._nearest(self._parents(id_), self._parents) - {name}) for id_, name in self.names.items()
        }

    def datasets(self) -> list[Dataset]:
        # Where a source names a table that the project also builds, the model comes later and wins.
        return list({name: self._dataset(id_) for id_, name in self.names.items()}.values())

    def jobs(self, maps: Mapping[str, Maps]) -> list[Job]:
        return [
            Job(self._source, id_, inputs, [self.names[id_]], columns=packed(maps_of_inputs(maps.get(id_, {}), inputs)))
            for id_, inputs in self.inputs.items()
            if inputs and not self.nodes[id_].is_input
        ]

    def tests(self, notice: Notice) -> dict[str, DataTest]:
        tests = {}
        for id_, node in self.nodes.items():
            if node.resource_type == "source":
                limits = (node.freshness.warn_after, node.freshness.error_after) if node.freshness else ()
                declared = any(limit.get("count") is not None for limit in limits)
                tests[id_] = DataTest(_FRESHNESS, (self.names[id_],), declared=declared, file=node.file)
            elif node.resource_type == "test":
                tests[id_] = self._test(id_, node, notice)
        return _with_twins_apart(tests)

    def _test(self, id_: str, node: Node, notice: Notice) -> DataTest:
        settings = author_settings({"meta": meta}, node.name, notice) if (meta := node.all_meta) else {}
        about = self._tested(node)
        check, read = _check(id_, node, settings), {self.names[one] for one in node.parents if one in self.names}
        read |= self._nearest([one for one in node.parents if one not in about], self._parents)
        # An ephemeral model's rows exist only in the tables that are built from it, perhaps under other names.
        tested = self._nearest(about, self._children.__getitem__)
        if any(one not in self.names for one in about):
            check = check._replace(concerns="inputs")
        if also_reads := read - tested if len(tested) == 1 else read:
            check = check._replace(also_reads=tuple(sorted(also_reads)))
        return DataTest(
            check,
            tuple(sorted(tested)),
            node.config.counts_every_row,
            states_gating="gating" in settings,
            allowed=node.test_metadata.allowed if node.test_metadata else None,
            file=node.file,
            counted=node.config.counted,
        )

    def _dataset(self, id_: str) -> Dataset:
        node = self.nodes[id_]
        meta, group = node.all_meta, node.group or node.config.group
        domain = group or next(iter(_words(id_, meta.get("domain"))), None)
        return Dataset(
            self._source,
            self.names[id_],
            domain=domain or (node.package_name if node.resource_type == "exposure" else None),
            owners=owners_of(id_, node, self._groups),
            tags=tuple(node.tags),
            written_at=None if node.is_input else self._generated_at,
            folder=None if node.is_input else storable(f"{node.package_name}/{node.folder}".rstrip("/")),
        )

    def _parents(self, id_: str) -> list[str]:
        return self.nodes[id_].parents

    def _nearest(self, ids: list[str], onward: Callable[[str], list[str]]) -> set[str]:
        """The nearest datasets from these nodes, looking through ephemeral models, metrics and the like."""
        if all(map(self.names.__contains__, ids)):
            return {self.names[id_] for id_ in ids}
        seen = self._walk(ids, lambda id_: [] if id_ in self.names else onward(id_))
        nearest = {self.names[id_] for id_ in seen if id_ in self.names}
        self._indirect_edges += len(nearest)
        if self._indirect_edges > MAX_EDGES_OF_A_RUN:
            raise TooLarge(f"its ephemeral models stand for more than {MAX_EDGES_OF_A_RUN:,} edges")
        return nearest

    def _walk(self, ids: Iterable[str], onward: Callable[[str], list[str]]) -> set[str]:
        seen, waiting = set(), list(ids)
        while waiting:
            id_ = waiting.pop()
            self._steps_left -= 1
            if id_ in self.nodes and id_ not in seen:
                seen.add(id_)
                waiting += onward(id_)
        if self._steps_left < 0:
            raise TooLarge(
                f"its ephemeral models and tests take more than {MAX_STEPS_PER_NODE:,} steps a node to trace"
            )
        return seen

    def _tested(self, test: Node) -> list[str]:
        """The nodes that a test is about: one parent for a generic test, the most downstream for a singular one. A
        failure upstream would hold the very job that can mend the difference."""
        if test.attached_node:
            return [test.attached_node]
        words = _QUOTED.findall(str(test.test_metadata.arguments.get("model"))) if test.test_metadata else []
        parents = [(id_, self.nodes[id_]) for id_ in test.parents if id_ in self.nodes]
        named = [
            id_ for id_, node in parents if words in ([node.name], [node.source_name or node.package_name, node.name])
        ]
        upstream = (
            self._walk((above for id_, node in parents for above in node.parents), self._parents)
            if not named and len(parents) > 1
            else set()
        )
        return named or [id_ for id_ in test.parents if id_ not in upstream]


def _is_dataset(node: Node) -> bool:
    is_ephemeral = node.config.materialized == "ephemeral" and node.resource_type != "source"
    return node.resource_type in (*_TABLES, "exposure") and not is_ephemeral


def _name(id_: str, node: Node, source: str) -> str:
    if node.resource_type == "exposure":  # by source, so that two targets do not share one
        return _checked(id_, f"exposure.{source.partition(':')[2]}.{node.name}")
    return _checked(id_, table_name(node))


def _check(id_: str, node: Node, by_author: Mapping[str, object]) -> Check:
    generic = node.test_metadata
    column = node.column_name or (generic and generic.arguments.get("column_name"))
    column = column or (generic and generic.arguments.get("combination_of_columns"))
    settings: dict[str, Any] = {
        "name": node.name,
        "type": generic and generic.name,
        "dimension": dimension_of(generic.name if generic else node.name),
        "severity": "warning" if node.config.severity == "warn" else "critical",
        **(reach_of_time_bounds(generic.name, generic.arguments) if generic else {}),
        **({"concerns": "rows"} if generic and any(map(_NAMES_MORE_COLUMNS.search, generic.arguments)) else {}),
        **by_author,
    }
    return Check(columns=tuple(name.strip('"`') for name in _words(id_, column)), status="skipped", **settings)


def _with_twins_apart(tests: dict[str, DataTest]) -> dict[str, DataTest]:
    """Add a suffix to tests that share a name on one dataset, or one's pass would clear the other's failure."""
    counts = Counter((test.check[:2], dataset) for test in tests.values() for dataset in test.datasets)
    for id_, test in tests.items():
        if any(counts[test.check[:2], dataset] > 1 for dataset in test.datasets):
            tests[id_] = test._replace(check=test.check._replace(name=f"{test.check.name} with {digest(id_, 8)}"))
    return tests


def _words(id_: str, value: object) -> list[str]:
    """The text in a free-form value, which may be one or a list."""
    values = value if isinstance(value, list) else [value]
    return [_checked(id_, text) for text in values if isinstance(text, str) and text.strip()]


def _checked(id_: str, name: str) -> str:
    try:
        return checked_name(name)
    except ValueError as error:
        raise ValueError(f"{id_[:200]}: a name in it {error}") from None
