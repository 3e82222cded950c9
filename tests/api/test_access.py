import json

import pytest

from qss.documents import operations as op
from qss.model.outbox import Alerting
from qss.service.dispatch import USE_CASES
from qss.web.app import create_app
from tests.world import checks

EVERYONE = "reader producer steward admin"
# Written out here, not read from the code, so that a change to either shows.
ALLOWED = {
    EVERYONE: """GET /gate, GET /holds, GET /datasets, GET /datasets/{id}/quality, GET /datasets/{id}/history,
        GET /datasets/{id}/graph, GET /datasets/{id}/impact, GET /datasets/{id}/monitor,
        GET /datasets/{id}/why, GET /datasets/{id}/suggestions, GET /coverage, GET /report,
        GET /dbt/held, GET /dbt/rebuild,
        GET /datasets/{id}/trend,
        GET /lineage, GET /domains, GET /policy, GET /policy/history, GET /doctor, GET /outbox, GET /outbox/messages,
        GET /incidents, GET /incidents/{id}, GET /incidents/{id}/recovery, GET /decisions, GET /audit,
        POST /dbt/diff,
        GET /datasets/{id}/verdict, GET /datasets/{id}/reconciliations, GET /validations/{id},
        GET /scores/jobs/{id}, GET /anomalies, POST /contracts/check""",
    "producer admin": "POST /results, POST /profiles, POST /ingest, POST /api/v1/lineage, POST /api/v1/lineage/batch",
    "producer steward admin": "POST /scores/calculate, POST /atlas/pull, POST /validate/{id}",
    "steward admin": """POST /datasets/{id}/retire, POST /datasets/{id}/override, POST /datasets/{id}/reject,
        POST /incidents/{id}/ack, POST /incidents/{id}/release, POST /decisions/{id}/revoke, POST /policy/check,
        POST /datasets/{id}/accept, POST /incidents/{id}/close, POST /policy/apply, POST /domains/{id}/notify-test""",
    "admin": """POST /atlas/setup, POST /atlas/prune, POST /outbox/retry, GET /tokens, POST /tokens/create,
        POST /tokens/{id}/revoke, POST /mail-test""",
}
ROUTES = {route.strip(): roles.split() for roles, routes in ALLOWED.items() for route in routes.split(",")}


@pytest.fixture
def api(example):
    client = create_app(example.service).test_client()
    tokens = {"wrong": "qss_wrong"}
    for role in EVERYONE.split():
        domains = ["Risk"] if role in ("producer", "steward") else []
        tokens[role] = example.call(op.CREATE_TOKEN, name=f"the {role}", role=role, domains=domains).token

    def call(role, route, body=None):
        method, path = route.split()
        headers = {"Authorization": f"Bearer {tokens[role]}"} if role else {}
        return client.open(
            path, method=method, headers=headers, data=body if isinstance(body, str) else json.dumps(body or {})
        )

    call.tokens, call.client = tokens, client
    return call


def policy(api, role, text):
    return api(role, "POST /policy/apply", {"files": [{"name": "p.yaml", "text": text}]})


def test_every_route_with_every_role(api):
    assert set(ROUTES) == {f"{operation.method} {operation.path}" for operation in USE_CASES}
    wrong = []
    for route, roles in ROUTES.items():
        for role in (None, "wrong", *EVERYONE.split()):
            status = api(role, route.replace("{id}", "nothing")).status_code
            expected = {401} if role in (None, "wrong") else {200, 400, 404} if role in roles else {403}
            wrong += [(route, role, status)] * (status not in expected)
    assert wrong == []
    assert api(None, "GET /healthz").status_code == 200


def test_tokens_are_stored_hashed_and_revoking_them_all_leaves_the_server_closed(api, example):
    with example.service.store.read() as db:
        assert api.tokens["admin"] not in str(db.exec_driver_sql("SELECT * FROM tokens, audit").all())
    assert api("admin", "POST /tokens/create", {"name": "THE admin", "role": "admin"}).status_code == 400
    assert api("admin", "POST /tokens/create", {"name": "x", "role": "steward"}).status_code == 400
    for role in EVERYONE.split():
        assert api("admin", f"POST /tokens/the%20{role}/revoke").status_code == 200
    assert [api(role, "GET /datasets").status_code for role in (None, "admin")] == [401, 401]


def result(dataset):
    return {"dataset": dataset, "checks": checks("p")}


def edge(upstream, downstream):
    return {"upstream": upstream, "downstream": downstream}


@pytest.mark.parametrize(
    ("content", "status"),
    [
        (result("risk.exposure"), 200),
        (result("exposure"), 200),
        (result("risk.new"), 200),
        (edge("sales.orders", "risk.new"), 200),
        (edge("vendor.feed", "risk.exposure"), 200),
        (result("aml.screening"), 403),
        (result("risk.aml.screening"), 403),
        (result("risk.claimed"), 403),
        (result("unknown"), 403),
        ([result("risk.new"), result("aml.new")], 403),
        (edge("risk.exposure", "aml.screening"), 403),
        (edge("report", "risk.exposure"), 200),
        (edge("sales.orders", "risk.report"), 403),
        ({"typeName": "hive_table", "attributes": {"qualifiedName": "risk.t"}}, 403),
    ],
    ids=str,
)
def test_a_producer_writes_only_its_own_results_and_lineage_into_its_own_datasets(api, example, content, status):
    example.policy("domains: {aml: {datasets: [risk.claimed]}}")
    example.result("report", "F")
    before = example.listed(), example.lineage()
    assert api("producer", "POST /ingest", content).status_code == status
    assert status == 200 or (example.listed(), example.lineage()) == before


def test_a_steward_decides_only_for_their_own_domain_and_under_their_tokens_name(api, example):
    why = {"reason": "known"}
    theirs = example.call(op.OVERRIDE, id="aml.screening", **why).id
    for route, body in {
        "POST /datasets/aml.screening/override": why,
        "POST /datasets/aml.screening/reject": why,
        "POST /datasets/aml.screening/retire": why,
        "POST /incidents/aml.screening/ack": why,
        "POST /incidents/risk.exposure/release": why | {"consumer": "aml", "duration": "1h"},
        f"POST /decisions/{theirs}/revoke": why,
        "POST /domains/aml/notify-test": {},
    }.items():
        assert api("steward", route, body).status_code == 403, route
    assert api("steward", "POST /datasets/risk.exposure/override", why | {"actor": "another"}).status_code == 400
    assert api("steward", "POST /datasets/risk.exposure/override", why).json["actor"] == "the steward"
    assert example.call(op.AUDIT).items[0].actor == "the steward"


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("domains: {risk: {datasets: [risk.*], hold_below: 70}}", 200),
        ("domains: {risk: {hold_below: 70}}", 403),
        ("domains: {risk: {datasets: [risk.*, aml.*]}}", 403),
        ("domains: {risk: {datasets: [risk.*], aliases: {risk.x: aml.screening}}}", 403),
        ("domains: {aml: {}}", 403),
        ("defaults: {}", 403),
    ],
)
def test_a_steward_changes_only_their_own_section_and_not_what_it_claims(api, example, text, status):
    example.policy("domains: {risk: {datasets: [risk.*]}}")
    assert policy(api, "steward", text).status_code == status


# Storing a policy sends nothing, and no test here scores, so none of these addresses is ever called.
@pytest.mark.parametrize(
    ("route", "status"),
    [
        ("{webhook: 'https://hooks.example.com/a', secret_env: TEAM_SECRET}", 200),
        ("{webhook: '${TEAM_URL}'}", 200),
        ("'mailto://smtp.example.com?from=a@example.com&to=b@example.com'", 200),
        ("'slack://T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ/#data'", 200),
        ("{webhook: 'https://other.example.org/'}", 403),
        ("{webhook: 'https://hooks.example.com@other.example.org/'}", 403),
        ("{webhook: 'https://other.example.org/.example.com'}", 403),
        ("{webhook: 'https://hooks.example.com/', secret_env: QSS_ATLAS_PASSWORD}", 403),
        ("{webhook: 'https://hooks.example.com/${QSS_DATABASE_URL}'}", 403),
        ("{webhook: 'https://${TEAM_HOST}/'}", 403),
        ("'json://other.example.org/'", 403),
        ("'json://hooks.example.com/?redirect=yes'", 403),
        ("'mailtos://u:p@smtp.example.com?smtp=other.example.org'", 403),
        ("'workflows://hooks.example.com/a/b?template=/tmp/x'", 403),
        ("'ntfy://hooks.example.com/topic'", 403),
    ],
)
def test_a_policy_over_the_api_stays_within_the_hosts_and_variables_that_the_operator_offers(
    api, example, route, status
):
    example.service.alerting = Alerting(
        hosts=("*.example.com", "slack://"), variables=("TEAM_*",), environment={"TEAM_HOST": "other.example.org"}
    )
    assert policy(api, "admin", f"domains: {{risk: {{notify: [{route}]}}}}").status_code == status


def test_a_route_that_the_operator_stored_stays_when_the_team_changes_other_keys(api, example):
    section = "domains: {risk: {notify: {webhook: 'https://hooks.example.com/'}, hold_below: %d}}"
    assert policy(api, "steward", section % 70).status_code == 403
    example.policy(section % 60)
    assert policy(api, "steward", section % 70).status_code == 200
