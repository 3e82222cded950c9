"""What the Kafka consumer does with messages, less the broker."""

import json

import pytest

from qss.service.producers.messages import Arrival, store_messages
from tests.world import checks, codes, hours


def message(offset, listed):
    content = json.dumps({"dataset": "a.t", "checks": listed}).encode()
    return Arrival(f"topic[0]@{offset}", b"a.t", content, hours(offset - 9), is_lineage=False)


@pytest.mark.parametrize("outcomes", ["FPF", "PFP"])
def test_of_results_with_no_time_the_newest_message_decides(world, outcomes):
    arrivals = [message(offset, checks(outcome)) for offset, outcome in enumerate(outcomes)]
    for arrival in (*arrivals, arrivals[1]):
        store_messages(world.service, [arrival])
    assert world.holds("a.t") == outcomes.endswith("F")


def test_the_gate_warns_of_an_unreadable_result_until_a_newer_one_comes(world):
    warned = []
    for offset, listed in enumerate([checks("p"), [{"status": "failed"}], checks("p")]):
        store_messages(world.service, [message(offset, listed)])
        warned.append("unreadable_result" in codes(world.gate("a.t").warnings))
    assert warned == [False, True, False]
