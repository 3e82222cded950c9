"""OpenLineage events, with dataset names in one namespace unless they give their own."""

from tests.world import hours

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


def edges(world):
    return {edge.replace(f"{DB}/", "") for edge in world.lineage()}
