import pytest

from qss.model.outbox import Alerting
from qss.web.app import create_app


def client(world, public_url):
    world.service.alerting = Alerting(public_url)
    return create_app(world.service).test_client()


def test_links_have_the_public_path_whether_or_not_the_request_had_it(world):
    site = client(world, "https://example.com/data/qu%C3%A9/")
    for path in ("/", "/ui", "/data/qué", "/data/qué/", "/data/qué/ui"):
        assert site.get(path).location == "/data/qu%C3%A9/ui/"
    assert [site.get(f"{path}/healthz").status_code for path in ("", "/data/qué", "/data")] == [200, 200, 404]


@pytest.mark.parametrize("path", ["/gate", "/g/gate"])
def test_only_whole_parts_of_a_path_are_the_prefix(world, path):
    world.result("a.t", "F")
    assert client(world, "https://example.com/g").get(f"{path}?dataset=a.t").json["decision"] == "hold"


def test_a_script_name_that_the_server_was_given_wins(world):
    reply = client(world, "https://example.com/qss").get("/", base_url="http://localhost/other")
    assert reply.location == "/other/ui/"


@pytest.mark.parametrize("prefix", ["/ui", "/api", "/gate"])
def test_a_path_that_begins_a_route_is_left_to_the_proxy(world, prefix):
    world.result("a.t", "F")
    site = client(world, f"https://example.com{prefix}")
    assert site.get("/").location == f"{prefix}/ui/"
    assert [site.get(path).status_code for path in ("/ui/", "/gate?dataset=a.t", "/api/v1/lineage")] == [200, 200, 405]


@pytest.mark.parametrize("public_url", ["qss.example.com", "qss.example.com:8000", "https://qss.example.com/"])
def test_a_host_is_never_taken_for_a_path(world, public_url):
    assert client(world, public_url).get("/").location == "/ui/"
