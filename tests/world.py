"""A real store with a clock that the test moves, and short ways to put things in and ask."""

import json
import shutil
import uuid
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from qss.documents import operations as op
from qss.model.sources.intake import LineageDelta
from qss.model.times import parse_duration
from qss.service.core import Service
from qss.service.dispatch import perform
from qss.service.intake.lineage import store_lineage
from qss.service.intake.results import store_results
from qss.store.database import Store
from tests import commands, reuse
from tests.servers import free_port

START = datetime(2026, 1, 5, 6, tzinfo=UTC)

_STATUSES = {"p": "passed", "f": "failed", "e": "errored", "s": "skipped"}


def checks(letters):
    """A check per letter, named c0, c1...: passed, failed, errored or skipped; a capital is gating, a dot left out."""
    return [
        {"name": f"c{number}", "status": _STATUSES[letter.lower()], "gating": letter.isupper()}
        for number, letter in enumerate(letters)
        if letter != "."
    ]


def hours(number):
    return START + timedelta(hours=number)


class Stores:
    """Empty stores, copied from one that has been migrated."""

    def __init__(self, postgres, folder):
        self._postgres, self._folder = postgres, folder
        self._empty = postgres.new_database() if postgres else f"sqlite:///{folder}/empty.db"
        store = Store(self._empty)
        store.migrate()
        store.close()

    @contextmanager
    def new(self):
        if self._postgres:
            yield (url := self._postgres.new_database(copy_of=self._empty))
            self._postgres.drop(url)
        else:
            yield f"sqlite:///{shutil.copy(self._folder / 'empty.db', self._folder / uuid.uuid4().hex)}"


class World:
    def __init__(self, url):
        self.url, self.now = url, START
        self.service = Service(Store(url), clock=lambda: self.now or datetime.now(UTC))
        reuse.speed_up(self.service.store)

    def call(self, operation, /, **arguments):
        return perform(self.service, operation, operation.request(**arguments))

    def wait(self, duration):
        self.now += parse_duration(duration)

    def ingest(self, content, **options):
        if not isinstance(content, str | bytes):
            content = json.dumps(content, default=str)
        return self.call(op.INGEST, content=content, filename="file", **options)

    def store(self, results=(), datasets=(), jobs=()):
        """Records of one source, as no file could bring them."""
        with self.service.store.write() as db:
            for source in {record.source for record in (*datasets, *jobs)}:
                store_lineage(db, LineageDelta(source, datasets, jobs))
            return store_results(db, list(results))

    def edges(self, *chains):
        pairs = [pair for chain in chains for pair in pairwise(chain.split(" > "))]
        return self.ingest([{"upstream": upstream, "downstream": downstream} for upstream, downstream in pairs])

    def result(self, dataset, outcomes, **fields):
        """Without a `time`, it is a second newer than the last one."""
        if "time" not in fields:
            if self.now:
                self.wait("1s")
            fields["time"] = self.service.clock()
        listed = checks(outcomes) if isinstance(outcomes, str) else outcomes
        return self.ingest({"dataset": dataset, "checks": listed, **fields})

    def policy(self, text):
        return self.call(op.APPLY_POLICY, files=[{"name": "policy.yaml", "text": text}])

    def show(self, dataset, **options):
        return self.call(op.QUALITY, id=dataset, **options)

    def listed(self, **query):
        return {row.dataset: row for row in self.call(op.DATASETS, limit=10_000, **query).items}

    def trust(self):
        return {dataset: row.trust_score for dataset, row in self.listed().items()}

    def statuses(self, dataset):
        return {check.name: check.status for check in self.show(dataset).checks}

    def lineage(self, **query):
        return {f"{edge.upstream} > {edge.downstream}" for edge in self.call(op.LINEAGE, limit=10_000, **query).items}

    def gate(self, *datasets, **question):
        return self.call(op.GATE, dataset=list(datasets), **question)

    def holds(self, *datasets, **question):
        return self.gate(*datasets, **question).decision == "hold"

    def held(self, *datasets):
        return {name for name in datasets if self.holds(name)}

    def retire(self, dataset, **scope):
        return self.call(op.RETIRE, id=dataset, **scope)

    def score(self):
        return self.call(op.SCORE).report

    def incidents(self, **query):
        """The root causes, each with its echoes."""
        self.score()
        return {one.dataset: one.echoes for one in self.call(op.INCIDENTS, **query).items}

    def timeline(self, incident):
        return [event.kind for event in self.call(op.INCIDENT, id=incident).timeline]

    def findings(self, code):
        return [finding for finding in self.call(op.DOCTOR).findings if finding.code == code]


def codes(reasons):
    return [reason.code for reason in reasons]


def qss(*arguments, status=0, **options):
    """Run the command in a process of its own."""
    done = commands.run(list(map(str, arguments)), **options)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def qss_json(*arguments, **options):
    return json.loads(qss(*arguments, "--json", **options).stdout)


def closed_port():
    """A loopback address that nothing listens on."""
    return f"http://127.0.0.1:{free_port()}"


def new_process(world):
    """Another on the same store, with no mesh yet."""
    process = World(world.url)
    process.now, process.service.store = world.now, world.service.store
    return process
