import gc
import os

import pytest

from qss.server import serving_in_thread
from tests import commands, reuse
from tests.receivers import MailServer, Receiver
from tests.servers import Postgres
from tests.world import Stores, World

os.environ["GX_ANALYTICS_ENABLED"] = "false"
gc.set_threshold(50_000)  # at the default pace, the collector keeps walking objects that stay
reuse.remember_api_schemas()


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="Keep the stores in PostgreSQL, not in SQLite.")


def pytest_collection_finish():
    gc.freeze()  # the modules stay, and need not be searched for garbage again


@pytest.fixture(scope="session")
def postgres():
    with Postgres(durable=False) as server:
        yield server


@pytest.fixture(scope="session")
def stores(request, tmp_path_factory):
    on_postgres = request.config.getoption("postgres")
    return Stores(request.getfixturevalue("postgres") if on_postgres else None, tmp_path_factory.mktemp("stores"))


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch, tmp_path):
    """No test can reach a developer's own store, server or spool."""
    for name in [name for name in os.environ if name.startswith(("QSS_", "OPENLINEAGE"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("QSS_DATABASE_URL", f"sqlite:///{tmp_path}/qss.db")
    monkeypatch.setenv("QSS_SPOOL_DIR", str(tmp_path / "spool"))


@pytest.fixture(autouse=True)
def _commands_start_afresh_beside_services(request, monkeypatch):
    if request.node.get_closest_marker("services"):
        monkeypatch.setattr(commands, "run", commands.run_afresh)


@pytest.fixture
def world(stores, monkeypatch):
    with stores.new() as url:
        monkeypatch.setenv("QSS_DATABASE_URL", url)
        world = World(url)
        yield world
        world.service.store.close()


@pytest.fixture
def example(world):
    """The worked example of docs/reference/scoring.md."""
    world.edges("sales.orders > risk.exposure > aml.screening > reporting.report", "sales.orders > aml.screening")
    world.result("sales.orders", "pppp")
    world.result("risk.exposure", "ppf")
    world.result("aml.screening", "ppppf")
    return world


@pytest.fixture
def server(world, monkeypatch):
    """The world's API on a real port and the real clock, at QSS_URL."""
    world.now = None
    with serving_in_thread(world.service) as url:
        monkeypatch.setenv("QSS_URL", url)
        yield url


@pytest.fixture
def hooks():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def mail():
    with MailServer() as server:
        yield server
