"""Pull and write-back on a real Atlas, each beside its baseline: python -m benchmarks.atlas URL [TABLES]

It loads a mesh into that Atlas and writes to it as admin/admin, so give it a test server of its own.
"""

import os
import subprocess
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import requests

from benchmarks.atlas_mesh import ensure_loaded
from benchmarks.timing import seconds
from ge_actions.atlas import AtlasClient
from ge_actions.atlas_results import post_result
from qss.atlas.publish import AtlasChannel
from qss.atlas.server import DATASET_HEADER, Atlas
from qss.documents.requests import ScoreRequest, SetupRequest
from qss.model.outbox import ATLAS, Message
from qss.service.core import Service
from qss.service.operators import atlas_admin
from qss.service.scheduler import deliver, pull, score
from qss.sources.context import Context
from qss.sources.plain.results import as_plain, read_result
from qss.store.database import Store
from qss.store.outcomes import outbox

ADMIN = ("admin", "admin")
WRITES = 2_000


class Bench:
    def __init__(self, url: str, folder: Path) -> None:
        self.url, self.folder = url, folder
        self.atlas = Atlas(AtlasClient(url, ADMIN, timeout=600))
        self.service = Service(Store(f"sqlite:///{folder}/bench.db"), atlas=self.atlas)
        self.sent: list[requests.PreparedRequest] = []
        self.atlas.client.session.hooks["response"].append(lambda reply, **_: self.sent.append(reply.request))

    def first_pull(self) -> str:
        self.sent.clear()
        pull.catch_up(self.service)  # records the requests, and warms the server for both sides
        recorded = list(self.sent)
        with requests.Session() as session:
            bare = seconds(lambda: [len(session.send(request).content) for request in recorded])
        settings = {"QSS_DATABASE_URL": f"sqlite:///{self.folder}/first.db", "QSS_ATLAS_URL": self.url}
        settings |= {"QSS_ATLAS_USER": ADMIN[0], "QSS_ATLAS_PASSWORD": ADMIN[1]}
        # The process reports its own peak: getrusage would count what it inherits from this one.
        measure = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read())); import qss.__main__"
        printed: list[str] = []
        command = [sys.executable, "-c", measure, "atlas", "pull"]
        ours = seconds(lambda: printed.append(subprocess.check_output(command, env=os.environ | settings, text=True)))
        peak = int(printed[0].partition("VmHWM:")[2].split()[0]) / 1024
        return (
            f"| first pull, the whole `qss atlas pull` process | {ours:.1f} s, {len(recorded)} requests, {peak:.0f} MB "
            f"| {bare:.1f} s for the same requests sent bare, one at a time | {ours / bare:.2f} times |"
        )

    def nothing_new(self) -> str:
        score.run(self.service, ScoreRequest())
        self.sent.clear()
        elapsed = seconds(lambda: score.run(self.service, ScoreRequest()))
        writes = sum(request.method != "GET" and "/search/" not in request.path_url for request in self.sent)
        return f"| a run with nothing new | {len(self.sent)} requests, {writes} writes, {elapsed:.1f} s | | |"

    def one_failure(self) -> str:
        before = self._scores_in_atlas()
        healthy = sorted(name for name, (_, values) in before.items() if values.get("qss.cqs") == 100)
        dataset = healthy[len(healthy) // 2]
        self._post(dataset, "failed")
        delivery = score.run(self.service, ScoreRequest()).delivery
        after = self._scores_in_atlas()
        self._post(dataset, "passed")
        differ = sum(before[name] != after[name] for name in before)
        written = delivery.delivered if delivery else 0
        return f"| one new failure | {written} datasets written | {differ} of {len(after):,} differ in Atlas | |"

    def write_scores(self) -> str:
        tables = list(self._scores_in_atlas().items())[:WRITES]

        def values(number: float) -> dict[str, Any]:
            scores = dict.fromkeys(("cqs", "upstream_score", "trust_score"), number)
            return scores | {"status": f"at {number}", "top_risk": f"at {number}", "changed_at": int(number)}

        def through_outbox() -> None:
            common = {"type": "hive_table", "has_namesake": False, "values": values(1), "remove": []}
            messages = [
                Message(ATLAS, "scores", guid, common | {"guid": guid, "name": name}) for name, (guid, _) in tables
            ]
            with self.service.store.write() as db:
                outbox.add(db, messages, self.service.clock())
            if deliver.drain(self.service, ATLAS, AtlasChannel(self.atlas)).delivered != len(tables):
                raise SystemExit("not every score was written")

        write = self.atlas.client.entity.add_or_update_business_attributes
        singly = seconds(lambda: [write(guid, False, {"qss": values(2)}) for _, (guid, _) in tables])
        ours = seconds(through_outbox)
        return (
            f"| writing {len(tables):,} datasets' scores | {ours:.1f} s | {singly:.1f} s with a request for each "
            f"| {singly / ours:.1f} times faster |"
        )

    def _post(self, dataset: str, status: str) -> None:
        now = datetime.now(UTC)
        check = {"name": "probe", "status": status, "gating": True}
        document = {"dataset": dataset, "suite": "benchmark", "time": now, "checks": [check]}
        post_result(self.atlas.client, as_plain(read_result(document, "", Context(now))))

    def _scores_in_atlas(self) -> dict[str, tuple[str, dict[str, Any]]]:
        pages = self.atlas.search([self.atlas.query("hive_table", DATASET_HEADER)])
        return {
            one["attributes"]["qualifiedName"]: (one["guid"], {k: v for k, v in one["attributes"].items() if "." in k})
            for page in pages
            for one in page
        }


def main(url: str, size: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(url, Path(folder))
        atlas_admin.setup(bench.service, SetupRequest())
        ensure_loaded(bench.atlas.client, size, bench.atlas.overlap)
        print(f"{size:,} tables, {size * 12:,} edges, {bench.atlas.workers} requests at a time\n")
        print("| work | QSS | baseline | ratio |\n|---|---|---|---|")
        for measure in (bench.first_pull, bench.nothing_new, bench.one_failure, bench.write_scores):
            print(measure(), flush=True)
        bench.service.store.close()


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 10_000)
