from qss.documents import operations as op
from tests.events import DB, column_checks, job
from tests.world import hours


def test_an_incident_opens_worsens_and_clears_after_a_delay(world):
    world.result("a", "pf")
    assert world.incidents() == {"a": []}
    for outcomes in ("pf", "ff", "pf", "ff", "pp"):
        world.result("a", outcomes)
        world.score()
    assert world.call(op.INCIDENT, id="a").state == "clearing"
    world.wait("5m")
    assert (world.incidents(), world.timeline("1")) == ({}, ["opened", "worsened", "cleared"])
    world.result("a", "pf")
    world.score()
    assert [one.state for one in world.call(op.INCIDENTS, cleared=True).items] == ["open", "cleared"]


def test_echoes_are_grouped_under_the_root_and_ranked(world):
    world.edges("z.root > b.middle > a.end", "y.apart > x.other")
    for name in ("z.root", "b.middle", "y.apart", "a.end"):
        world.result(name, "f")
        world.score()
    assert world.incidents() == {"z.root": ["a.end", "b.middle"], "y.apart": []}
    assert [one.dataset for one in world.call(op.INCIDENT, id="a.end").causes] == ["z.root", "b.middle", "a.end"]
    assert list(world.incidents(domain="a")) == ["z.root"]


def test_an_ancestor_that_has_long_been_failing_hides_nothing_until_it_worsens(world):
    world.edges("up > one", "up > two")
    world.result("up", "pf")
    world.score()
    world.wait("25h")
    world.result("up", "pf")
    world.result("one", "f")
    assert world.incidents() == {"up": [], "one": []}
    world.result("up", "ff")
    world.result("two", "f")
    assert world.incidents() == {"up": ["two"], "one": []}


def test_an_old_failure_that_is_read_today_hides_nothing(world):
    world.edges("up > down")
    world.result("up", "pf", time=hours(-24 * 60))
    world.result("down", "f")
    assert world.incidents() == {"up": [], "down": []}


def test_causes_rank_by_furthest_upstream_then_earliest_then_widest(world):
    world.edges("far > via > x", "near > x", "late > y", "soon > y", "narrow > z", "wide > z", "wide > elsewhere")
    for name, hour in {
        "far": -1,
        "near": -2,
        "late": -1,
        "soon": -2,
        "narrow": -1,
        "wide": -1,
        "x": 0,
        "y": 0,
        "z": 0,
    }.items():
        world.result(name, "f", time=hours(hour))
    assert {root: echoes for root, echoes in world.incidents().items() if echoes} == {
        "far": ["x"],
        "soon": ["y"],
        "wide": ["z"],
    }


def test_on_a_cycle_the_earliest_is_the_root_and_ties_go_by_id(world):
    world.edges("c > b > a > c", "p > q > p")
    for name, hour in {"a": 0, "b": 0, "c": 0, "p": 0, "q": -1}.items():
        world.result(name, "f", time=hours(hour))
    assert world.incidents() == {"a": ["b", "c"], "q": ["p"]}


def test_an_echo_that_outlives_its_root_becomes_one(world):
    world.edges("a > b > c")
    for name in "abc":
        world.result(name, "f")
    world.score()
    world.result("a", "p")
    world.score()
    world.wait("5m")
    assert (world.incidents(), world.timeline("b")) == ({"b": ["c"]}, ["opened", "ungrouped"])


def test_an_incident_follows_its_dataset_when_lineage_adopts_it(world):
    world.result("ledger", "f")
    world.score()
    world.edges("finance.ledger@prod > report")
    assert (world.incidents(), world.timeline("1")) == ({"finance.ledger@prod": []}, ["opened"])


def test_many_incidents_are_grouped_as_few_are(world):
    """An even root fails on the column that is read, and an odd one on another."""
    world.ingest([job(f"d.t{number:03}", f"u.t{number:03}:x>x") for number in range(140)])
    failed = {f"u.t{number:03}": "xy"[number % 2] for number in range(140)} | {f"d.t{n:03}": "x" for n in range(140)}
    world.ingest(
        [{"dataset": name, "checks": column_checks(f"{on}:F"), "time": hours(0)} for name, on in failed.items()]
    )
    groups = {root: echoes for root, echoes in world.incidents(limit=1_000).items() if echoes}
    assert groups == {f"{DB}/u.t{number:03}": [f"{DB}/d.t{number:03}"] for number in range(0, 140, 2)}


def test_an_echo_of_an_echo_is_grouped_though_the_roots_failure_stops_short_of_it(world):
    world.policy("defaults: {max_hops: 1}")
    world.edges("a > b > c", "other > c")
    for name in "cba":
        world.result(name, "f", time=hours(0))
    assert world.incidents() == {"a": ["b", "c"]}
    world.edges("c > d")
    world.result("d", "f")
    assert world.incidents() == {"a": ["b", "c", "d"]}


def test_on_a_cycle_too_long_for_any_one_failure_the_earliest_stays_the_root(world):
    world.policy("defaults: {max_hops: 1}")
    world.edges("a > b > c > d > a")
    for name, hour in {"a": -4, "b": -2, "c": -3, "d": -1}.items():
        world.result(name, "f", time=hours(hour))
    assert world.incidents() == {"a": ["b", "c", "d"]}
