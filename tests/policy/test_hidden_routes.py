"""`(hidden)` under `notify`, which keeps a stored route when a policy is applied."""

from dataclasses import replace

import pytest

from qss.documents import operations as op
from qss.model.access import Caller
from qss.model.errors import Forbidden, InvalidInput
from tests.world import qss


@pytest.fixture
def routed(world):
    world.policy("""
        defaults: {notify: ['${ALL}']}
        domains: {a: {notify: ['${A1}', {webhook: '${A2}', events: [hold]}]}, b: {notify: ['${B}']}}
    """)
    return world


def policy(world):
    return world.service.snapshot().mesh.policy


def test_what_is_shown_can_be_applied_and_changes_nothing(routed):
    assert routed.policy(qss("policy", "show").stdout).changes == []


def test_a_steward_keeps_only_the_routes_of_the_section_that_it_writes(routed):
    before = policy(routed)
    routed.service = replace(routed.service, caller=Caller("ann", "steward", ("a", "c"), over_api=True))
    routed.policy("domains: {a: {notify: [(hidden), (hidden)], hold_below: 70}}")
    assert policy(routed).domains["a"].notify == before.domains["a"].notify
    for text in (
        "domains: {b: {notify: (hidden)}}",
        "domains: {B: {notify: (hidden)}}",
        "defaults: {notify: (hidden)}",
    ):
        with pytest.raises(Forbidden):
            routed.policy(text)
    with pytest.raises(InvalidInput, match="it has none, not 1; write out each new one"):
        routed.policy("domains: {c: {notify: (hidden)}}")  # though `c` is told on the default routes
    assert "${" not in routed.call(op.POLICY).model_dump_json()


@pytest.mark.parametrize(
    ("routes", "error"),
    [
        ("(hidden)", "domains.a.notify: .* it has 2, not 1; to remove a route, write out the others"),
        ("(hidden), (hidden), (hidden)", "it has 2, not 3; write out each new one"),
        ("{webhook: (hidden)}", "must be an http:// or https:// URL"),
    ],
)
def test_it_is_refused_where_it_does_not_stand_for_each_stored_route(routed, routes, error):
    with pytest.raises(InvalidInput, match=error):
        routed.policy(f"domains: {{a: {{notify: [{routes}]}}}}")
