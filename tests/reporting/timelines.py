"""Short ways to play a timeline in hours after START, with a scoring run after each step."""

from qss.documents import operations as op
from qss.reporting.markdown import markdown
from tests.world import hours

HOUR = 3_600


def result(world, hour, dataset, outcomes, **fields):
    world.now = hours(hour)
    world.result(dataset, outcomes, **{"time": world.now} | fields)
    world.score()


def decide(world, hour, operation, id_, **fields):
    world.now = hours(hour)
    decision = world.call(operation, id=str(id_), reason="as agreed", **fields)
    world.score()
    return decision


def ask(world, hour, *datasets, **question):
    world.now = hours(hour)
    return world.gate(*datasets, **question)


def report(world, hour, **query):
    world.now = hours(hour)
    return world.call(op.REPORT, **query)


def text(world, hour, **query):
    return markdown(report(world, hour, **query))
