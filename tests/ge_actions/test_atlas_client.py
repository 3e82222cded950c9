"""What the real server will not do on demand: time out, fail over, or reply as Atlas 2.5 does."""

import json

import pytest
import requests
import responses

from ge_actions import Unreachable
from ge_actions.atlas import AtlasClient, ServerFault, make_auth
from qss.atlas.publish import AtlasChannel
from qss.atlas.server import Atlas
from qss.model.outbox import Message
from tests.world import qss

ONE, TWO = "http://127.0.0.1:1/gateway/atlas", "http://127.0.0.1:2"
SEARCH = "/api/atlas/v2/search/basic"


def client(urls=f"{ONE},{TWO}", **options):
    made = AtlasClient(urls, **options)
    made.waits = []
    made.sleep = made.waits.append
    return made


@responses.activate
@pytest.mark.parametrize(
    "passive",
    [
        {"status": 302, "headers": {"Location": "http://127.0.0.1:3/"}},
        {"status": 503},
        {"body": requests.ReadTimeout()},
    ],
)
def test_it_finds_the_active_server_of_a_pair_and_stays_with_it(passive):
    first, second = responses.post(ONE + SEARCH, **passive), responses.post(TWO + SEARCH, json={"new": "key"})
    atlas = client()
    assert [atlas.discovery.faceted_search({}) for _ in range(2)] == [{"new": "key"}] * 2
    assert (first.call_count, second.call_count) == (1, 2)


@responses.activate
def test_it_waits_out_a_change_over_and_gives_up_on_a_fault():
    for status in (503, 503, 200):
        responses.post(ONE + SEARCH, status=status, json={})
    assert client(ONE).discovery.faceted_search({}) == {}
    responses.post(TWO + SEARCH, status=500, body="There was an error")
    with pytest.raises(ServerFault):
        (atlas := client(TWO)).discovery.faceted_search({})
    assert (len(atlas.waits), atlas.waits[-1] > 4 * atlas.waits[0]) == (5, True)


@responses.activate
def test_every_request_carries_the_timeout_the_bundle_and_the_auth():
    def signed(request):
        request.headers["X-Signed"] = "yes"
        return request

    responses.post(ONE + SEARCH, body=requests.ReadTimeout("user:hunter2"))
    with pytest.raises(Unreachable, match=r"\(ReadTimeout\)$"):
        client(ONE, auth=signed, ca_bundle="ours.pem", timeout=30).discovery.faceted_search({})
    request = responses.calls[0].request
    assert request.headers["X-Signed"] == "yes"
    assert (request.req_kwargs["timeout"], request.req_kwargs["verify"]) == ((10, 30), "ours.pem")


def test_any_auth_can_be_named_in_the_environment():
    assert isinstance(make_auth("user", "password", "requests.auth:AuthBase"), requests.auth.AuthBase)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("AUTH", "nowhere:Auth"),
        ("AUTH", "os:getcwd"),
        ("URL", "atlas:21000"),
        ("WORKERS", "0"),
        ("CA_BUNDLE", "missing.pem"),
    ],
)
def test_a_wrong_setting_is_one_line_that_names_it(monkeypatch, name, value):
    monkeypatch.setenv("QSS_ATLAS_URL", TWO)
    monkeypatch.setenv(f"QSS_ATLAS_{name}", value)
    (line,) = qss("score", status=1).stderr.splitlines()
    assert f"QSS_ATLAS_{name}" in line


def scores(number):
    payload = {"guid": f"g{number}", "type": "hive_table", "name": f"t{number}", "has_namesake": False}
    return Message("atlas", "scores", f"g{number}", payload | {"values": {"cqs": 1.0}, "remove": []}, id=number)


@responses.activate
@pytest.mark.parametrize(
    ("confirmed", "failed", "sent_singly"),
    [
        ("012", None, ""),  # 2.5 leaves an empty list out
        ("", None, "012"),
        ("02", "Line #3: no hive_table entity found with qualifiedName=t1", "1"),
        ("012", "Line #4: invalid business-metadata 'qss.cqs' for entity type 'hive_table'", "012"),
    ],
)
def test_only_what_an_import_confirms_counts_as_written(confirmed, failed, sent_singly):
    reply = {"successImportInfoList": [{"parentObjectName": f"g{number}"} for number in confirmed]}
    reply |= {"failedImportInfoList": [{"remarks": failed}]} if failed else {}
    responses.post(f"{TWO}/api/atlas/v2/entity/businessmetadata/import", json=reply)
    singles = [responses.post(f"{TWO}/api/atlas/v2/entity/guid/g{n}/businessmetadata", status=204) for n in range(3)]
    assert AtlasChannel(Atlas(client(TWO))).send([scores(number) for number in range(3)]) == {}
    assert "".join(str(number) for number, single in enumerate(singles) if single.call_count) == sent_singly


@responses.activate
def test_our_own_writes_do_not_come_back_as_changes_where_they_move_the_timestamp(world):
    definitions = [{"name": "DataSet"}, {"name": "Process"}, {"name": "ge_validation_result"}]
    responses.get(f"{TWO}/api/atlas/v2/types/typedefs/", json={"entityDefs": definitions})
    written = responses.post(f"{TWO}/api/atlas/v2/entity/guid/g/businessmetadata", status=204)

    def search(request):
        query = json.loads(request.body)
        attributes = {"qualifiedName": "t", "__modificationTimestamp": 1000 + written.call_count}
        found = query["typeName"] in ("DataSet", "Asset") and not query["offset"]
        return (
            200,
            {},
            json.dumps({"entities": [{"typeName": "DataSet", "guid": "g", "attributes": attributes}] * found}),
        )

    responses.add_callback("POST", TWO + SEARCH, search)
    world.service.atlas = Atlas(client(TWO), publish=True)
    assert [world.score().pull.entities for _ in range(3)] == [1, 0, 0]
    assert written.call_count == 1
