"""The outbox's own rules, with a channel that fails on demand."""

import pytest

from qss.documents import operations as op
from qss.model.errors import Unavailable
from qss.model.outbox import Failure, Message
from qss.service.scheduler.deliver import MAX_ATTEMPTS, backoff, drain
from qss.store.outcomes import outbox


class Channel:
    batch_size = 2

    def __init__(self, react=lambda message: None):
        self.react, self.tried = react, []

    def send(self, messages):
        self.tried += [message.payload["n"] for message in messages]
        return {message.id: failure for message in messages if (failure := self.react(message))}


def write(world, *keys, replacing=None):
    messages = [Message("out", "test", key, {"n": replacing or number}) for number, key in enumerate(keys)]
    with world.service.store.write() as db:
        if replacing:
            outbox.add_or_replace(db, "out", messages, lambda _, newer: newer, world.now)
        else:
            outbox.add(db, messages, world.now)


def totals(world):
    (one,) = world.call(op.OUTBOX).destinations
    assert one.written == one.delivered + one.pending + one.dead
    return one.delivered, one.pending, one.dead


def run(world, channel):
    drain(world.service, "out", channel)
    return channel.tried


def down(_):
    raise Unavailable("down")


def test_a_failing_message_delays_only_later_ones_of_its_key(world):
    write(world, "a", "b", "a", "c")
    assert run(world, Channel(lambda message: message.payload["n"] == 0 and Failure("busy", False))) == [0, 1, 3]
    assert (run(world, Channel()), totals(world)) == ([], (2, 2, 0))
    world.wait("10s")
    assert (run(world, Channel()), totals(world)) == ([0, 2], (4, 0, 0))


@pytest.mark.parametrize(("permanent", "tries"), [(True, 1), (False, MAX_ATTEMPTS)])
def test_what_cannot_succeed_is_dead_lettered(world, permanent, tries):
    write(world, "a")
    channel = Channel(lambda _: Failure("no", permanent))
    for _ in range(20):
        run(world, channel)
        world.wait("10m")
    assert (len(channel.tried), totals(world)) == (tries, (0, 0, 1))
    assert world.findings("dead_letters")
    with world.service.store.write() as db:
        outbox.retry(db, [], None, world.now)
    assert (run(world, Channel()), totals(world)) == ([0], (1, 0, 0))


def test_a_destination_that_is_down_is_probed_not_flooded_and_loses_nothing(world):
    write(world, *"abcde")
    channel = Channel(down)
    for _ in range(360):
        run(world, channel)
        world.wait("10s")
    assert (set(channel.tried), len(channel.tried) < 40, totals(world)) == ({0, 1}, True, (0, 5, 0))
    world.wait("10m")
    assert run(world, Channel()) == [0, 1, 2, 3, 4]


def test_waits_double_with_jitter_up_to_a_limit():
    for failures, longest in ((0, 10), (1, 20), (3, 80), (999, 600)):
        waits = {backoff(failures).total_seconds() for _ in range(20)}
        assert longest / 2 <= min(waits) < max(waits) <= longest


def test_a_newer_message_replaces_an_unsent_one_even_while_that_is_being_sent(world):
    write(world, "a")
    write(world, "a", replacing=1)
    channel = Channel(lambda message: message.payload["n"] == 1 and write(world, "a", replacing=2))
    assert (run(world, channel), totals(world)) == ([1, 2], (1, 0, 0))


def test_one_sender_has_a_destination_until_its_lease_ends(world):
    write(world, "a")
    seen = []

    def stall(_):
        seen.append(run(world, Channel()))
        world.wait("3m")
        seen.append(run(world, Channel()))

    run(world, Channel(stall))
    assert (seen, totals(world)) == ([[], [0]], (1, 0, 0))
