"""Small dbt artifacts, for what a real project cannot be made to write on demand."""

from tests.world import hours


def metadata(kind, at, **more):
    version = f"https://schemas.getdbt.com/dbt/{kind}/v1.json"
    return {"dbt_schema_version": version, "generated_at": hours(at).isoformat(), "invocation_id": f"at {at}", **more}


def node(unique_id, *parents, **fields):
    kind, package, name = unique_id.split(".")[:3]
    placed = {"database": "db", "schema": "main", "depends_on": {"nodes": list(parents)}}
    return {"unique_id": unique_id, "resource_type": kind, "package_name": package, "name": name, **placed, **fields}


def manifest(*nodes, at=-10, **sections):
    said = metadata("manifest", at, project_name=nodes[-1]["package_name"])
    return {"metadata": said, "nodes": {one["unique_id"]: one for one in nodes}, **sections}


def run_results(statuses, at=-10, kind="run-results", **fields):
    rows = [{"unique_id": unique_id, "status": status, **fields} for unique_id, status in statuses.items()]
    return {"metadata": metadata(kind, at), "results": rows}


def model(name, kind="table", *parents, **config):
    """A parent called `raw` is the source."""
    ids = ["source.p.raw" if parent == "raw" else f"model.p.{parent}" for parent in parents]
    resource = "snapshot" if kind == "snapshot" else "model"
    return node(f"{resource}.p.{name}", *ids, config={"materialized": kind, **config})


def data_test(name, on, *also, kind="not_null", column="id", arguments=None, **config):
    ids = ["source.p.raw" if one == "raw" else f"model.p.{one}" for one in (*also, on)]
    generic = {"name": kind, "kwargs": arguments or {}}
    return node(f"test.p.{name}", *ids, attached_node=ids[-1], column_name=column, test_metadata=generic, config=config)


class Project:
    """A dbt project whose commands follow each other on a world's clock."""

    def __init__(self, world, *nodes, version="1.11.0"):
        self.world, self.nodes, self.version = world, [node("source.p.raw"), *nodes], version

    def __call__(self, command, steps="", after="1h", row=None, **arguments):
        """`steps` is like `stg:success t:fail`, and each takes a second. Returns the report on its results."""
        self.world.wait(after)
        began, ids, rows = self.world.now, {one["name"]: one["unique_id"] for one in self.nodes}, []
        for name, status in (step.split(":") for step in steps.split()):
            started_at = self.world.now
            self.world.wait("1s")
            timing = [{"name": "execute", "started_at": started_at, "completed_at": self.world.now}]
            self.world.wait("0.1s")
            rows.append({"unique_id": ids[name], "status": status, "timing": timing, **(row or {})})
        said = {"invocation_id": str(began), "dbt_version": self.version, "adapter_type": "duckdb"}
        project = manifest(*self.nodes)
        project["metadata"] |= said | {"generated_at": began, "project_name": "p"}
        self.world.ingest(project)
        kind = "sources" if command == "freshness" else "run-results"
        results = {"metadata": metadata(kind, 0) | said | {"generated_at": self.world.now}, "results": rows}
        self.results = results | ({} if kind == "sources" else {"args": {"which": command, **arguments}})
        return self.world.ingest(self.results)
