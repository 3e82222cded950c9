"""Real servers.

The tests start Atlas 2.1.0, unless TEST_ATLAS_URL names a server that is running; see docs/reference/atlas.md.
With KEEP_ATLAS=1, the one that they start is left running, with its data, for the next time.
"""

import json
import os
import subprocess
import uuid
from importlib.resources import files
from pathlib import Path

import pytest
import requests

from qss.documents import operations as op
from qss.settings import read_settings
from qss.wiring import build_atlas
from tests.browser import chromium
from tests.integration.company import Company
from tests.integration.hook import Hook
from tests.integration.strict_atlas import StrictAtlas
from tests.servers import Certificates, Kafka, Redis

PORT = os.environ.get("ATLAS_PORT", "21100")
GIVEN_URL = os.environ.get("TEST_ATLAS_URL", "").rstrip("/")
URL = GIVEN_URL or f"http://127.0.0.1:{PORT}"
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
OWN_WEBAPP = Path(os.environ.get("ATLAS_HOME", CACHE / "qss/atlas-2.1.0")) / "webapp"
WEBAPP = os.environ.get("TEST_ATLAS_WEBAPP") if GIVEN_URL else OWN_WEBAPP
TYPES = json.loads(files("atlas_typedefs").joinpath("qss.json").read_bytes())


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker takes all that share the one Atlas, in order. Other files go whole, so their servers start once."""
    for item in items:
        if item.get_closest_marker("services"):
            item.add_marker(
                pytest.mark.xdist_group("atlas" if "running_atlas" in item.fixturenames else item.path.stem)
            )


def atlas_server(command, **environment):
    script = Path(__file__).parent / "atlas" / "server"
    subprocess.run([script, command], env=os.environ | {"ATLAS_PORT": PORT} | environment, check=True)


@pytest.fixture(scope="session")
def running_atlas():
    """Its release, such as (2, 1)."""
    keep = GIVEN_URL or os.environ.get("KEEP_ATLAS")
    if not keep:
        atlas_server("wipe")
    if not GIVEN_URL:
        atlas_server("start")
    version = requests.get(f"{URL}/api/atlas/admin/version", auth=("admin", "admin")).json()["Version"]
    yield tuple(map(int, version.split(".")[:2]))
    if not keep:
        atlas_server("stop")


@pytest.fixture(scope="session")
def strict_atlas(running_atlas):
    """The address that QSS is given. An old release is behind a proxy that refuses what later ones do."""
    if running_atlas >= (2, 3):
        yield URL
    else:
        with StrictAtlas(URL) as proxy:
            yield proxy.url


@pytest.fixture
def connect(strict_atlas, world, monkeypatch):
    """Point the world, and any process that the test starts, at Atlas. Each test sees only a cluster of its own."""
    cluster = f"@{uuid.uuid4().hex[:8]}"

    def connect(user="admin", **settings):
        given = {"url": strict_atlas, "user": user, "password": user, "scope": f"*{cluster}"} | settings
        for name, value in given.items():
            monkeypatch.setenv(f"QSS_ATLAS_{name.upper()}", str(value))
        world.now, world.service.atlas = None, build_atlas(read_settings())
        return Hook(URL, cluster)

    return connect


@pytest.fixture
def hook(connect, world):
    """The service runs with the least privileges that the manual lists, on types that an admin has installed."""
    connect()
    world.call(op.ATLAS_SETUP)
    return connect("service")


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    return Certificates(tmp_path_factory.mktemp("certificates"))


@pytest.fixture(scope="session")
def wrong_ca(tmp_path_factory):
    return Certificates(tmp_path_factory.mktemp("other-certificates")).ca


@pytest.fixture(scope="session")
def kafka(certificates):
    with Kafka(certificates) as server:
        yield server


@pytest.fixture
def redis():
    with Redis() as server:
        yield server


@pytest.fixture
def company(postgres, redis, monkeypatch, tmp_path):
    url = postgres.new_database()
    settings = {"DATABASE_URL": url, "REDIS_URL": redis.url, "LOG_FORMAT": "json", "LOG_LEVEL": "info"}
    for name, value in settings.items():
        monkeypatch.setenv(f"QSS_{name}", value)
    company = Company(tmp_path, url)
    yield company
    company.close()


@pytest.fixture
def topic(kafka, monkeypatch):
    name = kafka.new_topic()
    settings = {"SERVERS": kafka.address, "TOPIC": name, "GROUP": name}
    for key, value in (settings | {"OPTION_SESSION_TIMEOUT_MS": "3000", "OPTION_HEARTBEAT_INTERVAL_MS": "500"}).items():
        monkeypatch.setenv(f"QSS_KAFKA_{key}", value)
    return name
