"""What alerts add to a scoring run, when one incident reaches every dataset: python -m benchmarks.alerts [DATASETS]

Each dataset has an owner. Nothing is sent: the messages stay in the outbox.
"""

import statistics
import sys
import tempfile
from contextlib import closing

from benchmarks.timing import REPEATS, machine, seconds
from qss.model.outbox import Alerting
from qss.model.records import Dataset, Job
from qss.service.scheduler.score import score
from qss.store.outcomes import outbox
from tests.world import World

DOMAINS, OWNERS, CHILDREN = 40, 1_000, 8
MAIL = "mailto://127.0.0.1?from=qss@example.com"
ROUTE = "defaults: {notify: [{webhook: 'http://127.0.0.1/', events: [incident]}]}"


def measure(world: World, size: int) -> tuple[float, float, float, int]:
    """The seconds of the run that opens the incident, of one with no news, and of the one that clears it; and the
    messages that the first wrote."""
    names = [f"d{number % DOMAINS}.t{number}" for number in range(size)]
    world.store(
        datasets=[Dataset("s", name, owners=(f"o{at % OWNERS}@example.com",)) for at, name in enumerate(names)],
        jobs=[Job("s", name, [names[(at - 1) // CHILDREN]], [name]) for at, name in enumerate(names) if at],
    )

    def run(dataset: str, outcomes: str) -> float:
        world.result(dataset, outcomes)
        return seconds(lambda: score(world.service))

    run(names[0], "P")
    opening = run(names[0], "F")
    with world.service.store.read() as db:
        messages = sum(one.written for one in outbox.totals(db))
    quiet = statistics.median(run(names[-1], "P") for _ in range(3 * REPEATS))
    run(names[0], "P")
    world.wait("5m")
    return opening, quiet, run(names[-1], "P"), messages


def main(size: int) -> None:
    print(f"{size:,} datasets in {DOMAINS} domains, with {OWNERS:,} owners; {machine()}\n")
    print("| who is told | it opens | no news | it clears | messages when it opens |\n|---|---|---|---|---|")
    for who, policy, mail in (("nobody", None, None), ("domains", ROUTE, None), ("owners", None, MAIL)):
        with (
            tempfile.TemporaryDirectory() as folder,
            closing((world := World(f"sqlite:///{folder}/q.db")).service.store),
        ):
            world.service.alerting = Alerting(mail_url=mail) if mail else Alerting()
            if policy:
                world.policy(policy)
            opening, quiet, clearing, messages = measure(world, size)
        print(f"| {who} | {opening:.2f} s | {1000 * quiet:.0f} ms | {clearing:.2f} s | {messages:,} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 30_000)
