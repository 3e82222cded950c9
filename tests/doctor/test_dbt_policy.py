"""The policy that `qss doctor` offers for dbt projects, and the `dbt_folders` that it is written in."""

from dataclasses import replace

import pytest
import yaml

from qss.documents import operations as op
from qss.model.access import Caller
from qss.model.errors import Forbidden, InvalidInput
from qss.store.sources import dbt
from tests.artifacts import manifest, node
from tests.domains.teams import Producer
from tests.world import qss, qss_json

HOOK = "http://127.0.0.1:9/secret"


def at(path, *parents, kind="model", package="shop", **fields):
    """A node that is named after its file."""
    return node(f"{kind}.{package}.{path.rpartition('/')[2]}", *parents, original_file_path=f"{path}.sql", **fields)


def source(name, folder="models"):
    id_ = f"source.shop.{name}"
    return node(id_, original_file_path=f"{folder}/sources.yml", identifier=name.partition(".")[2], schema="raw")


def send(world, *nodes, **sections):
    world.wait("1h")
    document = manifest(*nodes, **sections)
    document["metadata"]["generated_at"] = world.service.clock()
    return world.ingest(document)


def domains(world):
    return {name.rpartition(".")[2]: row.domain for name, row in world.listed().items()}


def accept(world):
    """Apply the offer, after which there must be no other, and no warning that was not there."""
    (offer,) = world.findings("dbt_domains")
    assert world.policy(offer.fix).notices == []
    assert world.findings("dbt_domains") + world.findings("idle_pattern") + world.findings("double_claim") == []
    return yaml.safe_load(offer.fix)["domains"]


def test_each_table_goes_where_its_folder_or_its_neighbours_are(world):
    send(
        world,
        source("stripe.charges"),
        source("app.users", "models/staging/app"),
        source("misc.rates"),
        source("misc.unread"),
        at("models/staging/stripe/base/payments", "source.shop.stripe.charges"),
        at("models/02_intermediate/Finance/joined", "source.shop.misc.rates", "seed.shop.codes"),
        at("models/marts/finance/revenue", "model.shop.joined"),
        at("models/ads/staging/clicks", "seed.shop.countries"),
        at("models/marts/overview", "seed.shop.countries"),
        at("seeds/codes", kind="seed"),
        at("seeds/countries", kind="seed"),
        at("seeds/ads/channels", kind="seed"),
        at("models/staging/tickets", package="zendesk"),
        at("models/board", "model.shop.revenue", kind="exposure"),
        at("models/ads/campaigns", "model.shop.revenue", kind="exposure"),
        at("models/everything", "model.shop.revenue", "model.shop.clicks", kind="exposure"),
    )
    accept(world)
    expected = {
        "stripe": "charges payments",
        "app": "users",
        "finance": "rates joined revenue codes board",
        "ads": "clicks channels campaigns",
        "marts": "overview",
        "zendesk": "tickets",
        "shop": "unread countries everything",
    }
    assert domains(world) == {name: domain for domain, names in expected.items() for name in names.split()}


def test_a_new_model_joins_its_folder_and_a_new_folder_gets_an_offer(world):
    first = [at("models/marts/finance/revenue"), at("models/marts/overview"), at("models/flat")]
    send(world, *first)
    accept(world)
    send(world, *first, at("models/marts/finance/tax/vat"), at("models/marts/more"), at("models/marts/hr/staff"))
    assert [domains(world)[name] for name in ("vat", "more", "flat", "staff")] == ["finance", "marts", "shop", "db"]
    assert accept(world) == {"hr": {"dbt_folders": ["shop/models/marts/hr"]}}

    send(world, *first)
    assert "'shop/models/marts/hr' holds no model" in world.findings("idle_pattern")[0].message


def test_the_reader_of_one_seed_is_not_given_the_later_ones(world):
    first = [at("seeds/rates", kind="seed"), at("models/finance/revenue", "seed.shop.rates")]
    send(world, *first)
    accept(world)
    send(world, *first, at("seeds/channels", kind="seed"), at("models/ads/clicks", "seed.shop.channels"))
    accept(world)
    assert domains(world) == {"rates": "finance", "revenue": "finance", "channels": "ads", "clicks": "ads"}


def test_a_group_keeps_its_models_and_gives_its_name_and_owner_to_their_folder(world):
    groups = {"group.shop.finance_team": {"name": "finance_team", "owner": {"email": "finance@example.com"}}}
    grouped = [at(f"models/{path}", group="finance_team") for path in ("finance/a", "marts/b", "marts/c", "ads/d")]
    others = map(at, ("models/finance/e", "models/marts/f", "models/ads/g"))
    send(world, *grouped, *others, groups=groups)
    assert accept(world)["finance_team"]["owners"] == ["finance@example.com"]
    assert domains(world) == dict.fromkeys("abcde", "finance_team") | {"f": "marts", "g": "ads"}


def test_two_projects_share_a_subject_but_no_layer_and_a_source_stays_with_its_builder(world):
    send(world, at("models/staging/a", package="ads"), at("models/finance/b", package="ads"))
    send(world, source("ads.a", "models/finance") | {"schema": "main"}, at("models/staging/c"), at("models/finance/d"))
    accept(world)
    assert domains(world) == {"a": "ads_staging", "b": "finance", "c": "shop_staging", "d": "finance"}


def test_a_stored_section_keeps_its_routes_its_rules_and_its_datasets(world):
    world.policy(f"""
        defaults: {{hold_below: 50}}
        domains:
          Finance: {{datasets: [db.main.old], notify: [{{webhook: "{HOOK}"}}], freshness: 6h, hold_below: 70}}
          audit: {{datasets: [db.main.audited]}}
          lab: {{scoring: false}}
    """)
    before = world.service.snapshot().mesh.policy
    send(world, *(at(f"models/finance/{name}") for name in ("old", "new", "audited")), at("models/lab/trial"))
    assert "secret" not in str(accept(world))
    assert domains(world) == {"old": "Finance", "new": "Finance", "audited": "audit", "trial": "db"}
    after = world.service.snapshot().mesh.policy
    assert after.domains["Finance"].model_copy(update={"dbt_folders": []}) == before.domains["Finance"]
    assert after.defaults == before.defaults


def test_models_stay_in_a_domain_whose_settings_they_would_lose(world):
    world.policy("domains: {db: {hold_below: 90}}")
    send(world, at("models/finance/a"))
    assert world.findings("dbt_domains") == []
    assert "would lose its settings" in world.findings("dbt_domains_kept")[0].message
    world.policy("domains: {db: {hold_below: 90, dbt_folders: shop}}")
    assert world.findings("dbt_domains_kept") == []


def test_names_stay_text(world):
    odd = ["a*", "no", "null", "2024.10", "x: [y] #z", "it's", "données", "\x1b[31m"]
    models = [at(f"models/{folder}/m{number}") for number, folder in enumerate(odd)]
    send(world, source("s.t*", "models/no"), source("s.two", "models/null"), at("models/ab/other"), *models)
    assert "\x1b" not in world.findings("dbt_domains")[0].fix
    accept(world)
    expected = {"t*": "no", "two": "null", "other": "ab"}
    assert domains(world) == expected | {f"m{number}": folder for number, folder in enumerate(odd)}


def test_only_an_admin_assigns_a_folder_and_no_producer_moves_another_domains_model(world):
    world.policy("domains: {finance: {dbt_folders: shop/models/finance}, ads: {dbt_folders: ads}}")
    steward = replace(world.service, caller=Caller("ads", "steward", ("ads",), over_api=True))
    with pytest.raises(InvalidInput, match="also listed by"):
        world.policy("domains: {hr: {dbt_folders: Shop/models/finance/}}")

    revenue, clicks = at("models/finance/revenue"), at("models/clicks", package="ads")
    for domain, nodes in (("finance", [revenue]), ("finance", [revenue, at("models/finance/tax")]), ("ads", [clicks])):
        send(Producer(world, domain), *nodes)
    for domain, nodes in (
        ("ads", [clicks, at("models/revenue", package="ads")]),
        ("ads", [at("models/finance/planted"), clicks]),
        ("finance", [at("models/elsewhere/revenue")]),
    ):
        with pytest.raises(Forbidden):
            send(Producer(world, domain), *nodes)
    assert domains(world) == {"revenue": "finance", "tax": "finance", "clicks": "ads"}

    world.service = steward
    with pytest.raises(Forbidden, match=r"only an admin changes domains\.ads\.dbt_folders"):
        world.policy("domains: {ads: {dbt_folders: [ads, shop]}}")


def test_a_producer_takes_no_model_by_reading_it_or_by_sharing_its_project(world):
    world.policy("domains: {finance: {dbt_folders: shop/models/finance}, ads: {dbt_folders: [ads, shop/models/ads]}}")
    revenue, clicks = at("models/finance/revenue"), at("models/ads/clicks")
    send(world, revenue, clicks)
    read = node("source.ads.s.revenue", identifier="revenue", original_file_path="models/s.yml", meta={"domain": "ads"})
    send(Producer(world, "ads"), read, at("models/spend", "source.ads.s.revenue", package="ads"))
    for nodes in ([clicks], [at("models/ads/revenue"), clicks], [revenue | {"group": "ads"}, clicks]):
        with pytest.raises(Forbidden):
            send(Producer(world, "ads"), *nodes)
    assert domains(world) == {"revenue": "finance", "clicks": "ads", "spend": "ads"}


def test_a_project_of_the_last_release_is_asked_for_again(world):
    send(world, at("models/finance/a"))
    with world.service.store.write() as db:
        dbt.save(db, dbt.projects(db)[0].model_copy(update={"files": {}}))
    assert [(one.code, one.level) for one in world.call(op.DOCTOR).findings] == [("dbt_folders_unknown", "note")]
    assert "ingest manifest.json again" in qss("doctor", "--policy").stderr


def test_the_offer_is_saved_as_printed_and_changes_no_exit_status(world, tmp_path):
    send(world, at("models/finance/a"))
    assert "shop/models/finance" in qss("doctor", "--strict").stdout
    (file := tmp_path / "policy.yaml").write_text(qss("doctor", "--policy", "--strict").stdout)
    assert [one["fix"] for one in qss_json("doctor")["findings"]] == [file.read_text()]
    assert "in finance" in qss("policy", "check", file).stdout
