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
