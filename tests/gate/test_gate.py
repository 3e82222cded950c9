import pytest

from qss.documents import operations as op
from qss.model.errors import Ambiguous, NotFound
from tests.events import column_checks, job
from tests.servers import eventually
from tests.world import checks, codes, hours


def test_a_hold_names_the_cause_its_owner_its_checks_and_the_way_out(world):
    world.edges("fx.rates > risk.exposure > aml.screening")
    world.policy("domains: {fx: {owners: fx@example.com}}")
    world.result("fx.rates", "pFf", suite="daily")
    (reason,) = world.gate("aml.screening").reasons
    assert (reason.code, reason.dataset, reason.cause) == ("blocked", "aml.screening", "fx.rates")
    assert (reason.owners, reason.checks) == (["fx@example.com"], ["c1"])
    assert reason.path == ["fx.rates", "risk.exposure", "aml.screening"]
    assert reason.release == "qss override fx.rates --check=c1 --reason=WHY"


def test_low_trust_names_both_the_upstream_and_the_own_cause(example):
    reasons = example.gate("aml.screening").reasons
    assert [(r.code, r.cause) for r in reasons] == [("low_trust", "risk.exposure"), ("low_trust", "aml.screening")]
    assert "58.67, below 60" in reasons[0].message


def test_the_gate_needs_no_scoring_run(example):
    assert not example.holds("sales.orders")
    example.result("sales.orders", "F")
    assert example.holds("sales.orders")
    example.result("sales.orders", "P")
    assert not example.holds("sales.orders")


def test_model_and_threshold_are_the_consumers(example):
    example.policy("domains: {aml: {model: blend, hold_below: 10}, strict: {hold_below: 70}, easy: {hold_below: 50}}")
    assert not example.holds("aml.screening")
    assert example.holds(inputs_of="reporting.report")
    assert not example.holds("aml.screening", consumer="easy")
    assert example.holds("risk.exposure", consumer="Strict")
    assert not example.holds("risk.exposure", consumer="strict", min_trust=66.67)
    assert example.holds("risk.exposure", min_trust=66.68)


def test_a_threshold_of_zero_does_not_lift_a_block(world):
    world.result("a", "F")
    assert world.holds("a", min_trust=0)


@pytest.mark.parametrize("upstream_policy", ["scoring: false", "enforce: false", "model: blend", "hold_below: 0"])
def test_no_upstream_policy_launders_a_hold(world, upstream_policy):
    world.edges("source.a > middle.b > consumer.c")
    world.result("source.a", "f")
    world.result("middle.b", "p")
    world.policy(f"domains: {{middle: {{{upstream_policy}}}}}")
    assert world.holds(inputs_of="consumer.c")


def test_a_producer_cannot_cut_the_edge_to_its_consumer(world):
    world.edges("source.a > consumer.b")
    world.result("source.a", "F")
    world.policy("domains: {source: {ignore_edges: [{upstream: source.a, downstream: consumer.b}]}}")
    assert world.holds("consumer.b")
    world.policy("domains: {consumer: {ignore_edges: [{upstream: 'source.*', downstream: consumer.b}]}}")
    assert (world.holds("consumer.b"), world.lineage()) == (False, set())


def test_inputs_of_ignores_the_datasets_own_failure(example):
    example.result("risk.exposure", "F")
    assert not example.holds(inputs_of="risk.exposure")


def test_a_cycle_forgives_only_the_repair(world):
    world.edges("outside > a > b > c > a", "b > b")
    world.result("b", "F")
    answer = world.gate(inputs_of="b")
    assert (answer.decision, {one.cause for one in answer.warnings if one.code == "cycle"}) == ("allow", {"b"})
    assert (world.holds(inputs_of="a"), world.holds(inputs_of="c")) == (True, True)
    assert (world.holds("a", inputs_of="b"), world.holds("b", inputs_of="b")) == (False, True)
    for other in ("c", "outside"):
        world.result(other, "F")
    assert {reason.cause for reason in world.gate(inputs_of="b").reasons} == {"c", "outside"}


def test_causes_come_furthest_upstream_first(world):
    world.edges(" > ".join("abcdefgh"))
    for name in "abcdefg":
        world.result(name, "F")
    assert [reason.cause for reason in world.gate("h").reasons] == list("abcde")
    assert world.show("h").blocked_by == list("gfedc")


def test_a_result_under_an_ambiguous_name_counts_by_its_own_columns_and_widens_no_other_failure(world):
    world.ingest([job(f"{side}.report", f"{side}.orders:x>x") for side in ("eu", "us")])
    world.result("eu.orders", column_checks("y:F x:P"))
    world.result("orders", "fppppppppp")
    world.result("orders", column_checks("z:F"), suite="columns")
    assert (world.holds(inputs_of="eu.report"), world.holds("us.orders")) == (False, True)
    world.result("orders", column_checks("x:F"), suite="columns")
    assert codes(world.gate(inputs_of="eu.report").reasons) == ["ambiguous_result"]


def test_an_ambiguous_result_does_not_add_to_a_datasets_own_losses(world):
    world.edges("eu.orders > a", "us.orders > a")
    for name in ("eu.orders", "orders"):
        world.result(name, "ppf")
    world.policy("defaults: {warn_below: 90}")
    assert not world.holds("eu.orders")
    world.result("orders", "pf")
    answer = world.gate("eu.orders")
    assert (answer.decision, answer.datasets[0].trust_score) == ("hold", 66.67)


def test_a_job_that_reads_its_own_table_is_not_held_for_old_evidence_on_it(world):
    world.edges("a > a")
    assert not world.holds(inputs_of="a", validated_since=hours(0))


def test_validated_since_holds_on_older_evidence_and_on_none(example):
    assert not example.holds("sales.orders", validated_since=hours(0))
    assert codes(example.gate("sales.orders", validated_since=hours(1)).reasons) == ["not_validated_since"]
    assert example.holds("reporting.report", validated_since=hours(-999))


@pytest.mark.parametrize("caution", ["unverified", "stale", "empty_batch", "unavailable"])
def test_cautions_warn_unless_the_consumer_holds_on_them(world, caution):
    world.edges(*(f"{name}.t > consumer.t" for name in ("unverified", "stale", "empty_batch", "unavailable")))
    world.policy("domains: {unavailable: {scoring: false}}")
    world.result("stale.t", "p", time=hours(-24 * 8))
    world.result("empty_batch.t", "p", empty_batch=True)
    answer = world.gate(f"{caution}.t", consumer="consumer")
    assert (answer.decision, codes(answer.warnings)) == ("allow", [caution])
    world.policy(f"domains: {{consumer: {{hold_on: [{caution}]}}}}")
    assert codes(world.gate(inputs_of="consumer.t").reasons) == [caution]


def test_a_name_that_matches_nothing_is_an_error(example):
    with pytest.raises(NotFound, match=r"nearest: risk\.exposure"):
        example.gate("sales.orders", "risk.exposur")
    with pytest.raises(NotFound, match="nowhere"):
        example.gate(inputs_of="nowhere")
    with pytest.raises(NotFound, match="did you mean 'reporting'"):
        example.gate("sales.orders", consumer="reportng")


def test_a_dataset_with_no_inputs_is_allowed_with_a_warning(example):
    assert codes(example.gate(inputs_of="sales.orders").warnings) == ["no_inputs"]


def test_a_holding_result_whose_name_fits_several_holds_each(world):
    world.edges("eu.orders > eu.report", "us.orders > us.report", "other.a > other.b")
    world.result("orders", "F")
    for dataset in ("eu.orders", "us.orders", "us.report"):
        assert [(reason.code, reason.cause) for reason in world.gate(dataset).reasons] == [
            ("ambiguous_result", "orders")
        ]
    assert not world.holds("other.b")
    assert world.show("eu.orders").cqs is None
    world.policy("defaults: {aliases: {eu.orders: orders}}")
    assert (world.holds("eu.orders"), world.holds("us.orders")) == (True, False)


def test_an_ambiguous_result_is_gating_if_policy_says_so_for_any_dataset_that_it_fits(world):
    world.edges("eu.orders > us.orders")
    world.policy("domains: {eu: {checks: [{dataset: eu.orders, check: c0, gating: true}]}}")
    world.result("orders", "fppppppppp")
    assert world.holds("eu.orders")


def test_a_passing_result_under_an_ambiguous_name_allows_nothing(world):
    world.edges("eu.orders > us.orders")
    world.result("orders", "p")
    with pytest.raises(Ambiguous):
        world.gate("orders")


def test_enforce_false_shows_what_would_be_held(example):
    example.policy("domains: {reporting: {enforce: false}}")
    answer = example.gate(inputs_of="reporting.report")
    assert (answer.decision, answer.reasons, answer.waived[0].cause) == ("allow", [], "risk.exposure")
    assert [hold.enforced for hold in example.call(op.HOLDS).items] == [False]


def test_a_hold_is_recorded_once_and_ends_with_the_next_allow(example):
    placed = example.now
    example.gate(inputs_of="reporting.report")
    example.result("sales.orders", "F")
    example.gate(inputs_of="reporting.report")
    (hold,) = example.call(op.HOLDS).items
    assert (hold.consumer, hold.placed_at, hold.reasons[0].cause) == ("reporting", placed, "sales.orders")

    example.result("sales.orders", "P")
    example.result("risk.exposure", "ppp")
    assert not example.holds(inputs_of="reporting.report")
    assert example.call(op.HOLDS).items == []
    assert example.call(op.HOLDS, released=True).items[0].released_at == example.now


def test_the_gate_holds_while_another_writer_has_the_store_and_records_that_afterwards(example):
    with example.service.store.write():
        assert example.holds("aml.screening")
        assert example.call(op.HOLDS).items == []
    (hold,) = eventually(lambda: example.call(op.HOLDS).items)
    assert hold.datasets == ["aml.screening"]


def test_every_one_of_many_failing_parents_is_reported(world):
    world.edges(*(f"p{number} > child" for number in range(300)))
    world.ingest([{"dataset": f"p{number}", "checks": checks("F")} for number in range(300)])
    assert len({reason.dataset for reason in world.gate(inputs_of="child").reasons}) == 300


def test_once_the_worst_risk_is_excused_the_next_counts(world):
    world.edges("a.worst > b.in > c.out", "a.next > b.in", "a.mild > b.in")
    for name, outcomes in {"a.worst": "f", "a.mild": "pppf", "a.next": "pff"}.items():
        world.result(name, outcomes)
    world.call(op.RELEASE, id="a.worst", consumer="c", duration="1h", reason="why")
    assert [(one.code, one.cause) for one in world.gate(inputs_of="c.out").reasons] == [("low_trust", "a.next")]
    world.call(op.RELEASE, id="a.next", consumer="c", duration="1h", reason="why")
    assert codes(world.gate(inputs_of="c.out").warnings) == ["released", "unverified"]


def test_an_input_is_scored_by_what_is_read_whether_or_not_the_whole_mesh_has_been(world):
    world.ingest([job("b.of_x", "a.src:x>x"), job("b.of_y", "a.src:y>y")])
    world.result("a.src", column_checks("x:f y:p"))
    for _ in range(2):
        assert [world.gate(inputs_of=name).datasets[0].trust_score for name in ("b.of_x", "b.of_y")] == [50, 100]
        world.listed()


def test_a_block_on_a_column_has_no_depth_limit_and_its_risk_has(world):
    world.policy("defaults: {max_hops: 1}")
    world.ingest([job(f"a.t{number + 1}", f"a.t{number}:x>x") for number in range(3)])
    world.result("a.t0", column_checks("x:F"))
    answer = world.gate("a.t3")
    assert (codes(answer.reasons), answer.datasets[0].trust_score) == (["blocked"], None)


def test_several_jobs_are_allowed_if_each_is(world):
    world.edges("a > b", "a > c")
    assert not world.holds(inputs_of=["b", "c"])


def test_with_no_consumer_a_stale_pull_is_judged_by_each_datasets_domain(world):
    world.edges("strict.t > easy.t")
    world.policy("domains: {strict: {hold_on: [stale_pull]}, trial: {hold_on: [stale_pull], enforce: false}}")
    world.service.atlas = "one that has never been read"
    assert (codes(world.gate("easy.t", "strict.t").reasons), world.holds("easy.t")) == (["stale_pull"], False)
    assert codes(world.gate("easy.t", consumer="trial").waived) == ["stale_pull"]


def test_a_failure_under_an_ambiguous_name_holds_whatever_was_built_when(world):
    world.policy("defaults: {hold_unexposed: false}")
    world.ingest([job(f"{side}.report", f"{side}.orders:x>x") for side in ("eu", "us")])
    for outcome in "PF":
        world.result("eu.orders", outcome, stage="pre_stage")
    assert not world.holds("eu.report")
    world.result("orders", "F")
    assert world.holds("eu.report")


def test_the_warning_about_a_column_map_names_a_failure_upstream(world):
    world.ingest([job(f"{domain}.out", f"{domain}.src:x>x") for domain in "ab"])
    for domain in "ab":
        world.result(f"{domain}.src", column_checks("y:F"))
    warnings = world.gate(inputs_of="b.out").warnings
    assert [one.cause[-5:] for one in warnings if one.code == "assumed_unread"] == ["b.src"]
