"""Profiles of a made-up table that has about 10,000 rows a day."""

from datetime import timedelta

from qss.documents import operations as op

LEARNED_IN = 28


def batch(time=None, rows=10_000, **columns):
    """Each keyword gives a column's share of nulls."""
    shares = {"x": 0.0, "y": 0.0} | columns
    listed = [{"name": name, "type": "number", "metrics": {"null_share": share}} for name, share in shares.items()]
    return {"time": time, "rows": rows, "columns": listed}


def usual_rows(day):
    return 10_000 + day * 7_919 % 400


def teach(world, *datasets, by=None):
    """Four weeks of normal batches, the last of them yesterday."""
    batches = [batch(world.now - timedelta(days=day), usual_rows(day)) for day in range(LEARNED_IN, 0, -1)]
    for dataset in datasets:
        world.call(op.PROFILE, dataset=dataset, by=by, batches=batches)


def profile(world, dataset, by=None, **numbers):
    """The next batch, a moment after whatever came before."""
    world.wait("1s")
    return world.call(op.PROFILE, dataset=dataset, by=by, batches=[batch(**numbers)])


def anomalies(world, **query):
    return [(one.dataset, one.metric, one.column) for one in world.call(op.ANOMALIES, **query).items]
