"""The parts of an OpenLineage event that we read."""

import re
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import (
    AliasChoices,
    AliasPath,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)
from pydantic.alias_generators import to_camel

from qss.model.columns import column_key
from qss.model.fields import AnyCase, Name, Time
from qss.model.limits import MAX_CHECKS, MAX_SQL
from qss.model.paths import split_partition
from qss.model.validation import Foreign

_LOGIN = re.compile(r"(?<=://)[^/@:]*:[^/]*@")

_OptionalName = Annotated[Name | None, BeforeValidator(lambda text: None if text == "" else text)]


def _none_if_malformed(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(value)
    except ValidationError:
        return None


_Aside = WrapValidator(_none_if_malformed)
"""Reads a malformed descriptive facet as None, so that the event's edges and checks are not lost."""


class _Part(Foreign):
    model_config = ConfigDict(alias_generator=to_camel)


class Identifier(_Part):
    namespace: Name
    name: Name

    @property
    def id(self) -> str:
        return self.id_and_partition[0]

    @cached_property
    def id_and_partition(self) -> tuple[str, str | None]:
        """The dataset's id and its partition, if any. A partition's folder is not a dataset of its own."""
        return split_partition(f"{_LOGIN.sub('', self.namespace)}/{self.name}")


class _Facet(_Part):
    deleted: bool = Field(default=False, alias="_deleted")


class Assertion(_Part):
    assertion: Name = Field(validation_alias=AliasChoices("assertion", "expectationType"))
    success: bool | None = None
    status: Annotated[str, AnyCase] = ""
    name: _OptionalName = None
    column: _OptionalName = Field(default=None, validation_alias=AliasChoices("column", "columnId"))
    severity: str = ""


class Assertions(_Facet):
    assertions: Annotated[list[Any], Field(max_length=MAX_CHECKS)] = []
    """The raw assertions. Each is validated separately, so that a faulty one does not lose the others."""


class Symlinks(_Facet):
    identifiers: list[Identifier] = []


class Lifecycle(_Facet):
    lifecycle_state_change: Annotated[str, AnyCase] = ""
    previous_identifier: Identifier | None = None


class Owner(_Part):
    name: _OptionalName = None


class Ownership(_Facet):
    owners: list[Owner] = []


class Tag(_Part):
    key: _OptionalName = None
    value: Annotated[_OptionalName, BeforeValidator(str)] = None
    field: str = ""


class Tags(_Facet):
    tags: list[Tag] = []


class Partition(_Part):
    identifier: _OptionalName = None
    dimensions: dict[str, Any] = {}


class Condition(_Part):
    partitions: list[Partition] = []
    locations: list[str] = []

    @property
    def names(self) -> set[str]:
        """The names of its partitions."""
        folders = (split_partition(f"file:/{location}")[1] for location in self.locations)
        named = (
            one.identifier or ",".join(f"{key}={value}" for key, value in sorted(one.dimensions.items()))
            for one in self.partitions
        )
        return {*named, *filter(None, folders)}


class Subset(_Part):
    condition: Condition | None = Field(
        default=None, validation_alias=AliasChoices("inputCondition", "outputCondition")
    )


class Metrics(_Part):
    row_count: Any = None
    column_metrics: Any = None


class Source(_Part):
    """In a `lineage` facet: a dataset, or a job, which may go without a name."""

    type: Annotated[Literal["dataset", "job"], AnyCase] = "dataset"
    namespace: Name | None = None
    name: Name | None = None

    @property
    def dataset(self) -> Identifier | None:
        if self.type == "dataset" and self.namespace and self.name:
            return Identifier(namespace=self.namespace, name=self.name)
        return None


class FieldLineage(_Part):
    inputs: list[Source] = []


class Lineage(_Facet):
    inputs: list[Source] | None = None
    fields: dict[str, FieldLineage] = {}


class LineageEntry(Lineage, Source): ...


class JobLineage(_Facet):
    entries: list[LineageEntry] = []


class Transformation(_Part):
    type: Annotated[str, AnyCase] = ""
    subtype: Annotated[str, AnyCase] = ""


class InputField(Identifier):
    field: Name
    transformations: list[Transformation] = []


class OutputField(_Part):
    input_fields: list[InputField] = []


class ColumnLineage(_Facet):
    fields: dict[str, OutputField] = {}
    dataset: list[InputField] = []


class SchemaField(_Part):
    name: Name


class Schema(_Facet):
    fields: list[SchemaField] = []


class DatasetType(_Part):
    dataset_type: Annotated[str, AnyCase] = ""
    sub_type: Annotated[str, AnyCase] = ""


class DatasetFacets(_Part):
    data_quality_assertions: Assertions | None = None
    gx_assertions: Assertions | None = Field(default=None, alias="greatExpectations_assertions")
    data_quality_metrics: Annotated[Metrics | None, _Aside] = None
    output_statistics: Any = None
    materialized: Any = Field(default=None, validation_alias=AliasPath("dbt_model", "config", "materialized"))
    symlinks: Symlinks | None = None
    lifecycle_state_change: Lifecycle | None = None
    ownership: Annotated[Ownership | None, _Aside] = None
    tags: Annotated[Tags | None, _Aside] = None
    subset: Subset | None = None
    lineage: Lineage | None = None
    column_lineage: Annotated[ColumnLineage | None, _Aside] = None
    dataset_type: Annotated[DatasetType | None, _Aside] = None
    schema_facet: Any = Field(default=None, alias="schema")
    """The raw schema facet. It is most of a typical event, so it is validated only when needed."""

    @cached_property
    def columns(self) -> set[str]:
        """The keys of all its columns; none if it does not list them."""
        try:
            schema = Schema.model_validate(self.schema_facet or {})
        except ValidationError:
            return set()
        return set() if schema.deleted else {column_key(field.name) for field in schema.fields}

    @property
    def is_view(self) -> bool:
        return bool((kind := self.dataset_type) and kind.dataset_type == "view" and kind.sub_type != "materialized")


class EventDataset(Identifier):
    facets: DatasetFacets = Field(default_factory=DatasetFacets)
    input_facets: DatasetFacets | None = None
    output_facets: DatasetFacets | None = None

    @property
    def all_facets(self) -> list[DatasetFacets]:
        return list(filter(None, [self.facets, self.input_facets, self.output_facets]))

    @property
    def lifecycle(self) -> str:
        facet = self.facets.lifecycle_state_change
        return facet.lifecycle_state_change if facet and not facet.deleted else ""

    @property
    def is_checked(self) -> bool:
        return any(
            one.data_quality_assertions or one.gx_assertions or one.data_quality_metrics for one in self.all_facets
        )

    @property
    def partitions(self) -> set[str]:
        conditions = (facets.subset.condition for facets in self.all_facets if facets.subset)
        return {name for one in conditions if one for name in one.names} or {*filter(None, self.id_and_partition[1:])}


class RunTest(_Part):
    name: Name
    status: Annotated[Literal["pass", "fail", "skip", "skipped", "warn", "error"], AnyCase]
    type: _OptionalName = None
    severity: str = ""


class RunTests(_Part):
    tests: Annotated[list[Any], Field(max_length=MAX_CHECKS)] = []


class ExtractionError(_Part):
    failed_tasks: int = 1


class ParentRun(_Part):
    run_id: Name = Field(validation_alias=AliasPath("run", "runId"))


class SparkProperties(_Part):
    properties: dict[str, Any] = {}


class RunFacets(_Part):
    parent: Annotated[ParentRun | None, _Aside] = Field(None, validation_alias=AliasChoices("parent", "parentRun"))
    spark_properties: Annotated[SparkProperties | None, _Aside] = Field(default=None, alias="spark_properties")
    full_refresh: Any = Field(default=None, validation_alias=AliasPath("dbt_run", "full_refresh"))
    test: RunTests | None = None
    extraction_error: ExtractionError | None = None


class EventRun(_Part):
    run_id: Name
    facets: RunFacets = Field(default_factory=RunFacets)


class JobType(_Part):
    processing_type: Annotated[str, AnyCase] = "batch"
    integration: Annotated[str, AnyCase] = ""
    job_type: Annotated[str, AnyCase] = ""


class Sql(_Part):
    query: str = ""
    dialect: Annotated[str, AnyCase] = ""


class JobFacets(_Part):
    job_type: JobType = Field(default_factory=JobType)
    lineage: JobLineage | None = None
    sql: Annotated[Sql | None, _Aside] = None


class EventJob(Identifier):
    facets: JobFacets = Field(default_factory=JobFacets)

    @property
    def id(self) -> str:
        return f"{_LOGIN.sub('', self.namespace)}/{self.name}"


class Event(_Part):
    event_time: Time
    event_type: Annotated[Literal["start", "running", "complete", "abort", "fail", "other"], AnyCase] = "other"
    producer: str = ""
    run: EventRun | None = None
    job: EventJob | None = None
    inputs: list[EventDataset] = []
    outputs: list[EventDataset] = []
    dataset: EventDataset | None = None

    @property
    def whole_sql(self) -> str:
        return self.job.facets.sql.query if self.job and self.job.facets.sql else ""

    @property
    def sql(self) -> str:
        return self.whole_sql[:MAX_SQL]

    def comes_from(self, tool: str) -> bool:
        return f"integration/{tool}" in self.producer or bool(self.job and self.job.facets.job_type.integration == tool)
