"""OpenLineage events, with dataset names in one namespace unless they give their own."""

from tests.world import checks, hours

DB = "postgres://db"


def dataset(name, **facets):
    if not isinstance(name, str):
        return name
    namespace, _, local = name.rpartition("/")
    return {"namespace": namespace or DB, "name": local, "facets": facets}


def event(inputs=(), outputs=(), kind="COMPLETE", at=-10, job="load", run=None, **run_facets):
    return {
        "eventType": kind,
        "eventTime": hours(at).isoformat(),
        "run": {"runId": run or f"run at {at}", "facets": run_facets},
        "job": {"namespace": "etl", "name": job},
        "inputs": list(map(dataset, inputs)),
        "outputs": list(map(dataset, outputs)),
    }


def linked(name, other):
    return dataset(name, symlinks={"identifiers": [dataset(other) | {"type": "TABLE"}]})


def changed(name, change, previous=None):
    facet = {"lifecycleStateChange": change, "previousIdentifier": previous and dataset(previous)}
    return dataset(name, lifecycleStateChange=facet)


def asserted(name, success, where="facets"):
    facet = {"assertions": [{"assertion": "not_null", "column": "id", "success": success}]}
    return dataset(name) | {where: {"dataQualityAssertions": facet}}


def measured(name, rows, **columns):
    return dataset(name) | {"inputFacets": {"dataQualityMetrics": {"rowCount": rows, "columnMetrics": columns}}}


def edges(world):
    return {edge.replace(f"{DB}/", "") for edge in world.lineage()}


def mapped(output, *feeds, indirect=True):
    """Each of `feeds` is like `a.t:x>y`, or `a.t:x>*` for a filter."""
    facet = {"fields": {}, "dataset": []}
    for feed in feeds:
        source, _, pair = feed.partition(":")
        column, target = pair.split(">")
        kinds = [{"type": "DIRECT"}, *[{"type": "INDIRECT", "subtype": "CONDITIONAL"}] * indirect]
        field = dataset(source) | {"field": column, "transformations": kinds}
        (
            facet["dataset"]
            if target == "*"
            else facet["fields"].setdefault(target, {"inputFields": []})["inputFields"]
        ).append(field)
    facet["fields"] = facet["fields"] or {"copy": {"inputFields": facet["dataset"][:1]}}
    return dataset(output, columnLineage=facet, schema=schema(*facet["fields"]))


def schema(*columns):
    return {"fields": [{"name": column} for column in columns]}


def job(output, *feeds, **options):
    """Each input has the columns that are read of it, and x, y, z and `unread`."""
    columns = {}
    for source, _, pair in (feed.partition(":") for feed in feeds):
        columns.setdefault(source, {"x", "y", "z", "unread"}).add(pair.partition(">")[0])
    inputs = [dataset(name, schema=schema(*sorted(its))) for name, its in sorted(columns.items())]
    return event(inputs, [mapped(output, *feeds)], **{"job": output} | options)


def column_checks(text):
    """`x:F y:p` is a gating failure on x and a pass on y; `*:f` fails on the table."""
    pairs = [part.split(":") for part in text.split()]
    return [
        checks(letter)[0] | {"name": f"check {n}", "columns": [*filter("*".__ne__, column.split(","))]}
        for n, (column, letter) in enumerate(pairs)
    ]
