"""Real PostgreSQL, Redis, nginx and Kafka on loopback, for the tests and the benchmarks."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

import psycopg
import redis
from confluent_kafka.admin import AdminClient, NewTopic

TOOLS = Path(__file__).parents[1] / ".tools"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition, seconds=30, tolerating=()):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if value := condition():
                return value
            assert time.monotonic() < deadline, f"still {value!r} after {seconds} s"
        except tolerating:
            if time.monotonic() > deadline:
                raise
        time.sleep(0.1)


class Server:
    user = None
    stop_signal = signal.SIGTERM

    def __init__(self):
        self.port, self.folder = free_port(), Path(tempfile.mkdtemp(prefix=f"qss-{type(self).__name__}-"))
        if self.user:
            shutil.chown(self.folder, self.user)

    def __enter__(self):
        self.prepare()
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def prepare(self):
        pass

    def run(self, *command):
        with (self.folder / "log").open("a") as log:
            return subprocess.Popen([*map(str, command)], cwd=self.folder, user=self.user, stdout=log, stderr=log)

    def start(self):
        self.process = self.run(*self.command())
        try:
            eventually(lambda: self.process.poll() is not None or self.answers(), 90, tolerating=Exception)
            assert self.process.poll() is None, (self.folder / "log").read_text()[-3000:]
        except BaseException:
            self.process.kill()
            raise

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait()


class Postgres(Server):
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    stop_signal = signal.SIGQUIT  # as a crash: it recovers from its log

    def __init__(self, durable=True):
        super().__init__()
        self._durable = durable

    def program(self, name):
        debians = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
        return debians[-1] if debians else name

    def prepare(self):
        assert self.run(self.program("initdb"), "data", "-Uqss", "--locale=C.UTF-8", "--no-sync").wait() == 0

    def command(self):
        settings = ["--unix_socket_directories=", "--max_connections=300", f"--fsync={self._durable}"]
        return [self.program("postgres"), "-Ddata", "-h127.0.0.1", f"-p{self.port}", *settings]

    def url(self, database):
        return f"postgresql://qss@127.0.0.1:{self.port}/{database}"

    def execute(self, statement):
        with psycopg.connect(self.url("postgres"), autocommit=True) as db:
            return db.execute(statement).statusmessage

    def answers(self):
        return self.execute("SELECT 1")

    def new_database(self, copy_of="template1"):
        name = f"test_{uuid.uuid4().hex}"
        self.execute(f"CREATE DATABASE {name} TEMPLATE {copy_of.rpartition('/')[2]}")
        return self.url(name)

    def drop(self, url):
        self.execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")


class Redis(Server):
    stop_signal = signal.SIGKILL

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    @property
    def client(self):
        return redis.Redis.from_url(self.url)

    def command(self):
        return ["redis-server", "--bind", "127.0.0.1", "--port", self.port, "--save", ""]

    def answers(self):
        return self.client.ping()


class Nginx(Server):
    def __init__(self, locations):
        super().__init__()
        folders = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        site = f"http {{ access_log off; {folders} server {{ listen 127.0.0.1:{self.port}; {locations} }} }}"
        (self.folder / "settings").write_text(f"daemon off; master_process off; pid pid; events {{}} {site}")

    def command(self):
        return [shutil.which("nginx") or "/usr/sbin/nginx", "-p", self.folder, "-c", "settings", "-e", "stderr"]

    def answers(self):
        socket.create_connection(("127.0.0.1", self.port)).close()
        return True


class Kafka(Server):
    stop_signal = signal.SIGKILL

    @property
    def address(self):
        return f"127.0.0.1:{self.port}"

    def java(self, *arguments):
        return ["java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-cp", TOOLS / "kafka" / "*", *arguments]

    def prepare(self):
        controller = f"127.0.0.1:{free_port()}"
        settings = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"PLAINTEXT://{self.address},CONTROLLER://{controller}",
            "log.dirs": self.folder / "data",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
        }
        (self.folder / "settings").write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        formatting = self.run(*self.java("kafka.tools.StorageTool", "format", "-t", "q" * 22, "-c", "settings"))
        assert formatting.wait() == 0, (self.folder / "log").read_text()

    def command(self):
        return self.java("kafka.Kafka", "settings")

    def answers(self):
        return AdminClient({"bootstrap.servers": self.address, "log_level": 0}).list_topics(timeout=2).brokers

    def new_topic(self, partitions=2):
        name, admin = f"test-{uuid.uuid4().hex}", AdminClient({"bootstrap.servers": self.address})
        admin.create_topics([NewTopic(name, partitions)])[name].result()
        return name
