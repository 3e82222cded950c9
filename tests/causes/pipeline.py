"""A small company's nights: each table is built in turn, and then checked and profiled as the test says."""

from datetime import timedelta

from qss.documents import operations as op
from tests.batches import profile, teach
from tests.events import DB, job

JOBS = {
    "a.raw": ["z.landing:x>x", "z.landing:y>y"],
    "b.stg": ["a.raw:x>x", "a.raw:y>y"],
    "b.int": ["b.stg:x>amount", "b.stg:y>y"],
    "c.mart": ["b.int:amount>amount", "b.int:y>y"],
    "d.reads_x": ["a.raw:x>x"],
    "d.reads_y": ["a.raw:y>y"],
    "d.beside": ["b.stg:x>x"],
}


def full(name):
    return f"{DB}/{name}"


def short(names):
    return [name.removeprefix(f"{DB}/") for name in names]


def check(kind, column, status="passed", **fields):
    return {"name": f"{kind} {column}", "type": kind, "columns": [column], "status": status, "gating": True} | fields


def not_null(column, status="passed", **fields):
    return check("not_null", column, status, **fields)


def mart(nulls="passed", in_range="passed", **fields):
    return [not_null("amount", nulls, **fields), check("in_range", "amount", in_range, **fields)]


class Pipeline:
    def __init__(self, world, jobs=JOBS, profiled=()):
        """It has had two good nights, on which only the mart was checked."""
        self.world, self.jobs, self._profiled = world, jobs, profiled
        teach(world, *map(full, profiled))
        self._due = world.now
        self.night()
        self.night()

    def night(self, checks=None, profiles=None, skip=()):
        """`profiles` gives the numbers that differ from the usual. A table in `skip` is not built or looked at."""
        world, checks = self.world, {"c.mart": mart()} | (checks or {})
        world.now, self._due = self._due, self._due + timedelta(days=1)
        for name in (one for one in ("z.landing", *self.jobs) if one not in skip):
            world.wait("1m")
            if name in self.jobs:
                event = job(name, *self.jobs[name], run=f"{name} {world.now}")
                world.ingest(event | {"eventTime": world.now.isoformat()})
            if name in self._profiled:
                profile(world, full(name), **(profiles or {}).get(name, {}))
            if name in checks:
                world.result(full(name), checks[name])
        world.score()
        return self

    def why(self, name="c.mart", **options):
        return self.world.call(op.WHY, id=full(name), **options)

    def causes(self, name="c.mart", **options):
        return short(one.dataset for one in self.why(name, **options).causes)

    def suspects(self):
        self.world.score()
        return set(short(name for name, row in self.world.listed().items() if row.suspect))
