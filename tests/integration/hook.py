"""What a warehouse's hook and a person at Atlas's page would do, over plain HTTP and without our client."""

from datetime import UTC, datetime
from itertools import pairwise

import requests

from ge_actions.atlas import AtlasClient
from ge_actions.atlas_results import post_result
from qss.sources.context import Context
from qss.sources.plain.results import as_plain, read_result
from tests.world import checks


class Hook:
    def __init__(self, url, cluster):
        self.url, self.cluster, self.guids = url, cluster, {}
        self.session = requests.Session()
        self.session.auth = ("admin", "admin")

    def __call__(self, name):
        return name + self.cluster

    def call(self, method, path, **options):
        response = self.session.request(method, f"{self.url}/api/atlas/v2{path}", **options)
        assert response.ok, response.text
        return response.json() if response.content else None

    def put(self, kind, name, entity=None, **attributes):
        attributes = {"qualifiedName": self(name), "name": name} | attributes
        body = {"typeName": kind, "guid": "-1", "attributes": attributes} | (entity or {})
        reply = self.call("POST", "/entity/bulk", json={"entities": [body]})
        self.guids[name] = reply.get("guidAssignments", {}).get("-1", body["guid"])

    def tables(self, *names):
        for name in names:
            self.put("hive_table", name)

    def job(self, name, inputs, outputs):
        ends = [
            [{"typeName": "DataSet", "guid": self.guids[one]} for one in side.split()] for side in (inputs, outputs)
        ]
        self.put("Process", name, inputs=ends[0], outputs=ends[1])

    def chain(self, *names):
        self.tables(*names)
        for upstream, downstream in pairwise(names):
            self.job(f"{downstream}:load", upstream, downstream)

    def drop(self, name):
        self.call("DELETE", f"/entity/guid/{self.guids[name]}")

    def purge(self, *names):
        guids = [self.guids[name] for name in names]
        self.session.put(f"{self.url}/api/atlas/admin/purge", json=guids).raise_for_status()

    def result(self, name, outcomes, user="admin", **fields):
        now = datetime.now(UTC)
        document = {"dataset": self(name), "checks": checks(outcomes), "time": now} | fields
        plain = as_plain(read_result(document, "", Context(now)))
        post_result(AtlasClient(self.url, (user, user)), plain)
        return plain

    def entity(self, name):
        return self.call("GET", f"/entity/guid/{self.guids[name]}")["entity"]

    def scores(self, name):
        return self.entity(name).get("businessAttributes", {}).get("qss", {})

    def search(self, kind, *criteria, attributes=()):
        ours = {"attributeName": "qualifiedName", "operator": "contains", "attributeValue": self.cluster[1:]}
        query = {"typeName": kind, "excludeDeletedEntities": True, "limit": 1000, "attributes": list(attributes)}
        query["entityFilters"] = {"condition": "AND", "criterion": [ours, *criteria]}
        return self.call("POST", "/search/basic", json=query).get("entities", [])

    def short(self, names):
        """Without the cluster, for assertions."""
        return {name.replace(self.cluster, "") for name in names}


def watch(world):
    """The requests that the service makes from now on, as (method, path)."""
    made = []
    hooks = world.service.atlas.client.session.hooks["response"]
    hooks.append(lambda reply, **_: made.append((reply.request.method, reply.request.path_url.split("?")[0])))
    return made


def writes(made):
    return [path for method, path in made if method != "GET" and not path.endswith("/search/basic")]
