"""A proxy that makes Atlas 2.1.0 as strict as the later releases, which have no published binaries to test with.

From 2.2 on, a user without the privilege `type-read` gets empty lists of types. From 2.3 on, a search for an attribute
that its type lacks is refused. Everything else passes through unchanged.
"""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import requests

POLICY = json.loads((Path(__file__).parent / "atlas/conf/policy.json").read_text())
_PER_CONNECTION = {"connection", "content-length", "content-encoding", "transfer-encoding", "host"}


class StrictAtlas:
    def __init__(self, atlas):
        self._atlas, self._known = atlas, {}
        proxy = self

        class Handler(BaseHTTPRequestHandler):
            def relay(self):
                body = self.rfile.read(int(self.headers["Content-Length"] or 0))
                status, headers, content = proxy._answer(self.command, self.path, self.headers, body)
                self.send_response_only(status)
                for name, value in (_forwarded(headers) | {"Content-Length": len(content)}).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

            do_GET = do_POST = do_PUT = do_DELETE = relay  # noqa: N815 (the standard library's names)

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, method, path, headers, body):
        route = path.partition("?")[0].rstrip("/")
        if route.endswith("/search/basic") and (refusal := self._refusal(json.loads(body))):
            return 400, {"Content-Type": "application/json"}, json.dumps(refusal).encode()
        reply = requests.request(
            method, self._atlas + path, headers=_forwarded(headers), data=body, allow_redirects=False
        )
        if reply.ok and method == "GET" and route.endswith("/types/typedefs") and not _may_read_types(headers):
            return 200, reply.headers, json.dumps({category: [] for category in reply.json()}).encode()
        return reply.status_code, reply.headers, reply.content

    def _refusal(self, search):
        kind = search["typeName"]
        asked = {name for name in search.get("attributes", ()) if not name.startswith("__")}
        if not asked <= self._known.get(kind, set()):  # a type can gain attributes, and never loses one
            self._known[kind] = self._attributes_of(kind)
        if unknown := sorted(asked - self._known[kind]):
            message = f"Attribute {unknown[0]} not found for type {kind}"
            return {"errorCode": "ATLAS-400-00-023", "errorMessage": message}
        return None

    def _attributes_of(self, kind):
        found = requests.get(f"{self._atlas}/api/atlas/v2/types/entitydef/name/{kind}", auth=("admin", "admin")).json()
        names = {one["name"] for key in ("attributeDefs", "relationshipAttributeDefs") for one in found.get(key, ())}
        for group, attributes in found.get("businessAttributeDefs", {}).items():
            names |= {f"{group}.{one['name']}" for one in attributes}
        return names.union(*map(self._attributes_of, found.get("superTypes", ())))


def _forwarded(headers):
    return {name: value for name, value in headers.items() if name.lower() not in _PER_CONNECTION}


def _may_read_types(headers):
    user = base64.b64decode(headers["Authorization"].split()[1]).decode().partition(":")[0]
    return any(POLICY["roles"][role].get("typePermissions") for role in POLICY["userRoles"][user])
