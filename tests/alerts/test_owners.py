"""Mail to owners, as timelines against a real SMTP server."""

import pytest

from qss.documents import operations as op
from qss.model.addresses import address_of
from qss.model.outbox import Alerting
from tests.artifacts import Project, data_test, manifest, model, node
from tests.events import column_checks, job
from tests.world import closed_port, new_process, qss


def board(name, owner, *parents):
    owner = {"email": owner} if isinstance(owner, str) else owner
    return node(f"exposure.p.{name}", *(f"model.p.{one}" for one in parents or ["mart"]), owner=owner)


def project(world, *boards, at=-10):
    """`stg` and `other` feed `mart`. Ann's group has `stg`, and Bob's `mart`."""
    models = model("stg", group="staging"), model("other"), model("mart", "table", "stg", "other", group="marts")
    owners = {"staging": "ann@example.com", "marts": "bob@example.com"}
    groups = {name: {"name": name, "owner": {"email": address}} for name, address in owners.items()}
    world.ingest(manifest(*models, at=at, groups=groups, exposures={one["unique_id"]: one for one in boards}))


@pytest.fixture
def shop(world, mail):
    world.service.alerting = Alerting(mail_url=mail.url)
    project(world, board("sales", "Cy@Example.com"), board("costs", "cy@example.COM"))
    return world


def after(world, mail, dataset=None, outcomes=None, wait=None):
    if dataset:
        world.result(dataset, outcomes)
        world.score()
    if wait:
        world.wait(wait)
    world.score()
    return sorted(f"{one['To'].partition('@')[0]}: {one['Subject'].removeprefix('[QSS] ')}" for one in mail.take())


def names(subjects):
    return [one.partition(":")[0] for one in subjects]


def test_each_owner_hears_once_of_an_incident_and_once_that_it_has_cleared(shop, mail):
    assert after(shop, mail, "stg", "Fp") == [
        "ann: db.main.stg is failing",
        "bob: db.main.mart is critical because of db.main.stg",
        "cy: 2 datasets of yours fell because of db.main.stg",
    ]
    assert after(shop, mail, "stg", "Ff") == []
    assert after(shop, mail, "mart", "F") == []  # an echo
    restarted = new_process(shop)
    restarted.service.alerting = shop.service.alerting
    project(restarted, *(board(name, f"{owner}@example.com") for name, owner in (("new", "CY"), ("too", "di"))), at=-9)
    assert names(after(restarted, mail, wait="1d")) == ["di"]
    assert len(restarted.call(op.INCIDENT, id="1").mailed) == 4
    restarted.result("mart", "P")
    assert after(restarted, mail, "stg", "Pp", wait="5m") == [
        f"{name}: db.main.stg has cleared" for name in ("ann", "bob", "cy", "di")
    ]
    assert names(after(restarted, mail, "stg", "Fp")) == ["ann", "bob", "cy", "di"]


def test_nobody_gets_the_all_clear_while_another_incident_holds_their_dataset(shop, mail):
    after(shop, mail, "stg", "F")
    assert names(after(shop, mail, "other", "F")) == ["bob", "cy"]
    assert after(shop, mail, "stg", "P", wait="5m") == ["ann: db.main.stg has cleared"]
    assert names(after(shop, mail, "other", "P", wait="5m")) == ["bob", "cy"]


def test_an_echo_that_outlasts_its_root_is_news_only_to_its_owner(shop, mail):
    after(shop, mail, "stg", "F")
    after(shop, mail, "mart", "Fp")
    assert after(shop, mail, "stg", "P", wait="5m") == ["ann: db.main.stg has cleared", "bob: db.main.mart is failing"]
    assert after(shop, mail, "mart", "Ff") == []
    assert names(after(shop, mail, "mart", "Pp", wait="5m")) == ["bob", "cy"]


def test_a_renamed_model_is_not_news_again(world, mail):
    def build(name, status):
        dbt.nodes[1:] = model(name, meta={"owner": "ann@example.com", "renamed_from": "old"}), data_test("t", name)
        dbt("build", f"{name}:success t:{status}")
        return after(world, mail, wait="5m")

    world.service.alerting, dbt = Alerting(mail_url=mail.url), Project(world)
    assert build("old", "fail") == ["ann: db.main.old is failing"]
    assert build("new", "fail") == []
    assert build("new", "pass") == ["ann: db.main.new has cleared"]


def test_warnings_alone_mail_nobody(shop, mail):
    shop.policy("defaults: {warn_below: 95}")
    assert after(shop, mail, "stg", [{"name": "w", "status": "failed", "severity": "warning"}]) == []
    assert shop.show("mart").status == "degraded"


def test_the_owner_of_what_reads_no_failed_column_hears_nothing(world, mail):
    world.service.alerting = Alerting(mail_url=mail.url)
    world.policy("domains: {xs: {owners: x@example.com}, ys: {owners: y@example.com}}")
    world.ingest([job("xs.t", "a.src:x>x", run="1"), job("ys.t", "a.src:y>y", run="2")])
    assert names(after(world, mail, "a.src", column_checks("x:F"))) == ["x"]


def test_a_recipient_of_a_route_is_not_mailed_besides(shop, mail):
    shop.policy(f"domains: {{staging: {{notify: {mail.route('CY')}}}, idle: {{notify: {mail.route('bob')}}}}}")
    assert names(after(shop, mail, "stg", "F")) == ["CY", "ann", "bob"]
    project(shop, board("new", "cy@example.com"), at=-9)
    assert after(shop, mail) == []
    assert names(after(shop, mail, "stg", "P", wait="5m")) == ["CY", "ann", "bob"]


def test_a_default_route_mails_no_owner_and_doctor_says_so(shop, mail):
    assert shop.findings("owners_not_told") == []
    shop.service.alerting = Alerting()
    shop.policy(f"defaults: {{notify: {mail.route('ann')}}}")
    assert set(names(after(shop, mail, "stg", "F"))) == {"ann"}
    (finding,) = shop.findings("owners_not_told")
    assert "2 owners of an incident: bob@example.com and cy@example.com. Set QSS_MAIL_URL" in finding.message


@pytest.mark.parametrize(
    "owner",
    [
        "a@example.com, b@example.com",
        "a@example.com\nBcc: b@example.com",
        "a@example.com&cc=b@example.com",
        "a@example.com?to=b",
        "a%example.org@example.com",
        "b@example.com <a@example.com>",
        '"a b"@example.com',
        "\u212a@example.com",
        "a@localhost",
        "a" * 250 + "@example.com",
    ],
)
def test_only_one_plain_address_is_an_address(owner):
    assert address_of(owner) is None


def test_owners_who_cannot_be_mailed_are_skipped_and_reported(shop, mail):
    shop.service.alerting = Alerting(mail_url=mail.url, mail_domains=("Example.com",))
    owners = [{"name": "Finance"}, "e@example.com&cc=f@example.com", "g@example.org", "Di <O'Di+bi@example.com>"]
    project(shop, *(board(f"b{number}", owner) for number, owner in enumerate(owners)), at=-9)
    after(shop, mail, "stg", "F")
    assert mail.recipients == ["ann@example.com", "bob@example.com", "o'di+bi@example.com"]
    assert [one.message.partition(" of ")[2] for one in shop.findings("owner_not_mailed")] == [
        "exposure.p.b0 is not one mail address, and so is not mailed",
        "exposure.p.b1 is not one mail address, and so is not mailed",
        "exposure.p.b2 is outside QSS_MAIL_DOMAINS, and so is not mailed",
    ]


def test_a_mailbox_that_is_refused_or_deferred_delays_no_other(shop, mail):
    mail.refusals = {"ann@example.com": "550 no such user", "bob@example.com": "451 try later"}
    assert names(after(shop, mail, "stg", "F")) == ["cy"]
    (dead,) = shop.call(op.MESSAGES, dead=True).items
    assert dead.error == "the mail to ann@example.com was refused (SMTP 550)"
    mail.refusals = {}
    assert names(after(shop, mail, wait="1m")) == ["bob"]
    shop.call(op.RETRY)
    assert names(after(shop, mail)) == ["ann"]


def test_mail_waits_while_the_server_is_down_or_the_setting_is_wrong(shop, mail):
    down = closed_port().replace("http", "mailto") + "?from=qss@example.com"
    shop.result("stg", "F")
    for url, problem in ((down, "did not take"), (f"{mail.url}&cc=x@example.com", "recipient"), ("no", "not a URL")):
        shop.service.alerting = Alerting(mail_url=url)
        assert problem in shop.score().errors[0]
        assert len(shop.findings("mail_unusable")) == (url != down)
        shop.wait("10m")
    shop.service.alerting = Alerting(mail_url=mail.url)
    assert names(after(shop, mail)) == ["ann", "bob", "cy"]


def test_the_setting_can_be_tried(mail, monkeypatch):
    assert "set QSS_MAIL_URL" in qss("notify", "test", "--mail", "ann@example.com", status=1).stderr
    monkeypatch.setenv("QSS_MAIL_URL", mail.url)
    monkeypatch.setenv("QSS_MAIL_DOMAINS", "example.com, *.example.com")
    assert qss("notify", "test", "--mail", "Ann@eu.example.com").stdout == "(owners)/mail: sent\n"
    assert "QSS_MAIL_DOMAINS" in qss("notify", "test", "--mail", "ann@example.org", status=1).stderr
    assert mail.recipients == ["ann@eu.example.com"]
