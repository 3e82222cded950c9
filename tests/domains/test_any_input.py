"""Whatever the producer of `a` sends, and whenever, the other domains get the answers that they would without it.

TEST_HISTORIES sets how many histories there are.
"""

import os
import random

import pytest

from qss.documents import operations as op
from qss.model.errors import QssError
from qss.service.mesh.snapshots import build_snapshot
from qss.store.mesh import policies
from tests.domains.teams import POLICY, Producer, contract, dbt, result
from tests.events import DB, asserted, changed, dataset, event, linked
from tests.world import World, hours, new_process

SEEDS = range(int(os.environ.get("TEST_HISTORIES", 4)))
B, C = ["b.src", "b.mid", "b.rpt", "b.solo", "b.old", "b.dbt"], ["c.in", "c.out"]
JOBS, RUNS = ["load", "mid"], ["run 1", "run 2", None]
UNCLAIMED = "s3://lake/wh/t"
"""The policy gives no domain this path, or the names of projects and contracts, so they are for who comes first."""


def in_the_lake(table):
    """As Spark names it."""
    return linked("path", table) | {"namespace": "s3://lake", "name": table.replace(".", "/")}


def first_come():
    yield "b", event([linked(UNCLAIMED, "b.old")], ["b.dbt"], job="mid", at=-90), {}
    yield "b", dbt("b.dbt", ["b.old"], -89, "shop", "pass")[0], {}
    yield "b", [{"upstream": "b.old", "downstream": "b.dbt"}], {"source": "edges"}
    yield "b", event(["a.x", "b.mid"], ["b.below_both"], job="both", at=-90), {}
    yield "b", contract("k", "b.old"), {}


def of_the_others(chance, at):
    """What b or c would send, under its own token or through a shared scheduler."""
    one, other = sorted(chance.sample(B[:3], 2), key=B.index)
    read, outcome = chance.choice(B), chance.choice(["p", "F", "F", "pf"])
    has_token = chance.random() < 0.7
    said = {"job": chance.choice(JOBS), "run": chance.choice([RUNS[has_token], None]), "at": at}
    domain, documents = chance.choice(
        [
            ("b", [event([one], [other], **said)]),
            ("b", [event([one], [in_the_lake(other)], **said)]),
            ("b", [event([UNCLAIMED], [other], **said)]),
            ("b", [event([one], [other], "START", **said), event([], [other], **said)]),
            ("b", [[{"upstream": one, "downstream": other}]]),
            ("b", dbt("b.dbt", [one], at, "shop", chance.choice(["pass", "fail"]))),
            ("b", [result(read, outcome, at)]),
            ("b", [result(f"{DB}/{one}", outcome, at)]),
            (
                "c",
                [
                    event(
                        [chance.choice([read, f"pg://proxy/{read}", f"wh.{read}"]), "c.in"],
                        ["c.out"],
                        **said | {"job": "c"},
                    )
                ],
            ),
            ("c", [event([in_the_lake(one)], ["c.in"], **said | {"job": "c"})]),
            ("c", [[{"upstream": f"wh.{read}", "downstream": "c.out"}]]),
            ("c", [result("c.in", outcome, at)]),
        ]
    )
    return [(domain if has_token else None, document, {}) for document in documents]


def of_a(chance, at):
    """Anything that the formats allow, with names that are, or look like, the others'."""

    def foreign():
        name = chance.choice(B + C)
        paths = [f"s3://lake/b/{name[2:]}", f"s3a://lake/b/{name[2:]}/dt=1", UNCLAIMED]
        others = [name.upper(), f"pg://proxy/{name}", f"aaa://x/{name}", f"{name}@prod", name[2:], f"x.{name}"]
        return chance.choice([name, name, f"{DB}/{name}", "sandbox.x", *others, chance.choice(paths)])

    def own():
        name = chance.choice(B + C)
        return chance.choice(
            ["a.x", "a.y", f"a.{name}", f"a.wh.{name}", f"a.{name[2:]}", f"pg://a/{name}", "s3://lake/a/t"]
        )

    def any_name():
        return chance.choice([own, foreign])()

    def described(name):
        ways = [
            lambda: name,
            lambda: linked(name, any_name()),
            lambda: dataset(name, symlinks={"_deleted": True}, tags={"tags": [{"key": "critical"}]}),
            lambda: changed(name, chance.choice(["DROP", "CREATE", "RENAME"]), any_name()),
            lambda: asserted(name, chance.random() < 0.5),
        ]
        return chance.choice(ways)()

    def run(**changes):
        outputs = [described(chance.choice([own, own, own, foreign])()) for _ in range(chance.randint(0, 2))]
        inputs = [described(any_name()) for _ in range(chance.randint(0, 3))]
        kind, job = chance.choice(["START", "COMPLETE", "COMPLETE", "FAIL"]), chance.choice([*JOBS, "c"])
        return [event(inputs, outputs, kind, at, job, chance.choice(RUNS)) | changes]

    def bare(name):
        return name.rpartition("/")[2]

    project, meta = chance.choice(["shop", "own"]), {"domain": chance.choice("aab")}
    at = chance.choice([at, 0, -99])
    ways = [
        *[run] * 3,
        lambda: run(run=None),
        lambda: [{"eventTime": hours(at), "dataset": dataset(described(any_name()))}],
        lambda: [[{"upstream": any_name(), "downstream": own()} for _ in range(2)]],
        lambda: [result(any_name(), chance.choice("pF"), at)],
        lambda: [result(own(), chance.choice("pF"), at)],
        lambda: dbt(bare(any_name()), [bare(foreign())], at, project, chance.choice(["pass", "fail"]), meta=meta),
        lambda: [contract(chance.choice("kl"), any_name(), domain=chance.choice("aab"))],
    ]
    options = {"source": chance.choice([None, None, "edges", "shop", "own"])}
    return [("a", document, options) for document in chance.choice(ways)()]


def outcome(call, **arguments):
    try:
        return call(**arguments)
    except QssError as error:
        return type(error).__name__


def send(world, sender, document, options):
    report = outcome((Producer(world, sender) if sender else world).ingest, content=document, **options)
    return report if isinstance(report, str) else (report.results, report.errors)


def verdicts(world, names):
    def verdict(**question):
        answer = world.call(op.GATE, **question)
        reasons = [(one.code, one.dataset, one.cause, one.checks) for one in answer.reasons]
        scores = {one.dataset: one.trust_score for one in answer.datasets if one.trust_score is not None}
        return answer.decision, sorted(reasons), scores, len(answer.datasets)

    questions = [question for name in names for question in ({"dataset": [name]}, {"inputs_of": name})]
    return {str(question): outcome(verdict, **question) for question in questions}


@pytest.mark.parametrize("seed", SEEDS)
def test_nothing_that_one_domain_sends_changes_another_s_verdicts(world, stores, seed):
    chance, accepted = random.Random(seed), 0
    with stores.new() as url:
        alone = World(url)
        for each in (world, alone):
            each.policy(POLICY)
            assert not any(isinstance(send(each, *one), str) for one in first_come())
        for at in range(-80, -66):
            for one in (one for _ in range(3) for one in of_a(chance, at)):
                accepted += not isinstance(send(world, *one), str)
            for one in of_the_others(chance, at):
                assert send(world, *one) == send(alone, *one), one
            if chance.random() < 0.2:
                world.score()
        # Once a reads a table that nobody else has named, it exists.
        expected = {question: answer for question, answer in verdicts(alone, B + C).items() if answer != "NotFound"}
        assert world.holds(inputs_of="b.below_both") or not alone.holds(inputs_of="b.below_both")
        alone.service.store.close()

    found = verdicts(world, B + C)
    assert accepted >= 5
    assert {question: found[question] for question in expected} == expected

    fresh = new_process(world)
    with fresh.service.store.read() as db:
        fresh.service.shared.snapshot = build_snapshot(db, policies.current(db), world.now)
    assert (world.lineage(), world.listed()) == (fresh.lineage(), fresh.listed())
