"""Real servers on loopback, for the tests and the benchmarks."""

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
import requests
from confluent_kafka.admin import AclBinding, AdminClient, NewTopic

TOOLS = Path(__file__).parents[1] / ".tools"
PASSWORD = "hunter2"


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


class Certificates:
    """A certificate for 127.0.0.1, from a CA that nothing trusts by default."""

    def __init__(self, folder):
        self.ca, self.certificate, self.key = (str(folder / f"{name}.pem") for name in ("ca", "certificate", "key"))
        new = "openssl req -x509 -days 2 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1"
        for options in (
            "-subj /CN=CA -keyout ca.key -out ca.pem -addext keyUsage=keyCertSign",
            "-subj /CN=server -keyout key.pem -out certificate.pem -CA ca.pem -CAkey ca.key"
            " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:false",
        ):
            subprocess.run(f"{new} {options}".split(), cwd=folder, check=True, capture_output=True)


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

    def answers(self):
        socket.create_connection(("127.0.0.1", self.port)).close()
        return True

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


class PgBouncer(Server):
    """In transaction mode. It deals its server connections out in turn, so that no client keeps one by luck."""

    user = Postgres.user
    stop_signal = signal.SIGKILL

    def __init__(self, postgres, pool_size):
        super().__init__()
        self._postgres = postgres
        self._settings = {
            "listen_addr": "127.0.0.1",
            "listen_port": self.port,
            "unix_socket_dir": "",
            "auth_type": "any",
            "pool_mode": "transaction",
            "default_pool_size": pool_size,
            "max_client_conn": 300,
            "server_round_robin": 1,
        }

    def program(self):
        return shutil.which("pgbouncer") or "/usr/sbin/pgbouncer"

    def prepare(self):
        version = subprocess.check_output([self.program(), "--version"], text=True).split()[1]
        if tuple(map(int, version.split(".")[:2])) >= (1, 21):  # earlier ones never track prepared statements
            self._settings["max_prepared_statements"] = 0
        databases = f"[databases]\n* = host=127.0.0.1 port={self._postgres.port} user=qss\n"
        (self.folder / "settings").write_text(f"{databases}[pgbouncer]\n{_properties(self._settings)}")

    def command(self):
        return [self.program(), "settings"]

    def url(self, direct_url):
        return direct_url.replace(f":{self._postgres.port}/", f":{self.port}/")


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


class TlsRedis(Redis):
    """It speaks only TLS, and wants a password."""

    def __init__(self, certificates):
        super().__init__()
        self._certificates = certificates

    @property
    def url(self):
        return f"rediss://:{PASSWORD}@127.0.0.1:{self.port}/0?ssl_ca_certs={self._certificates.ca}"

    def command(self):
        files = ["--tls-cert-file", self._certificates.certificate, "--tls-key-file", self._certificates.key]
        ports = ["--port", 0, "--tls-port", self.port]
        return [*super().command(), *ports, *files, "--tls-auth-clients", "no", "--requirepass", PASSWORD]


class Nginx(Server):
    def __init__(self, directives, tls=False):
        super().__init__()
        folders = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        listen = f"listen 127.0.0.1:{self.port}{' ssl' * tls};"
        site = f"http {{ access_log off; {folders} server {{ {listen} {directives} }} }}"
        (self.folder / "settings").write_text(f"daemon off; master_process off; pid pid; events {{}} {site}")

    def command(self):
        return [shutil.which("nginx") or "/usr/sbin/nginx", "-p", self.folder, "-c", "settings", "-e", "stderr"]


class Prometheus(Server):
    stop_signal = signal.SIGKILL

    def __init__(self, settings):
        super().__init__()
        (self.folder / "settings").write_text(f"global: {{scrape_interval: 2s}}\n{settings}")

    def command(self):
        program = TOOLS / "prometheus" / "bin" / "prometheus"
        return [program, "--config.file=settings", f"--web.listen-address=127.0.0.1:{self.port}"]

    def answers(self):
        return requests.get(f"http://127.0.0.1:{self.port}/-/ready").ok

    def query(self, expression):
        """The labels and value of each series."""
        answer = requests.get(f"http://127.0.0.1:{self.port}/api/v1/query", {"query": expression}).json()
        return [(series["metric"], float(series["value"][1])) for series in answer["data"]["result"]]


class OpenIdProvider(Server):
    """The certified `oidc-provider`, with one client. Its accounts are in tests/integration/provider.mjs."""

    stop_signal = signal.SIGKILL

    def __init__(self):
        super().__init__()
        self.url = f"http://localhost:{self.port}"  # to a browser, another site than 127.0.0.1
        self.callbacks = []

    def prepare(self):
        shutil.copy(Path(__file__).parent / "integration" / "provider.mjs", self.folder)
        (self.folder / "node_modules").symlink_to(TOOLS / "oidc" / "node_modules")

    def command(self):
        return ["node", "provider.mjs", self.port, PASSWORD, *self.callbacks]


class Kafka(Server):
    """Anybody may do anything at `address`. At `secure_address` it takes TLS, and the user `qss` by SCRAM or PLAIN."""

    stop_signal = signal.SIGKILL

    def __init__(self, certificates):
        super().__init__()
        self._certificates, self.secure_address = certificates, f"127.0.0.1:{free_port()}"

    @property
    def address(self):
        return f"127.0.0.1:{self.port}"

    def java(self, *arguments):
        return ["java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-cp", TOOLS / "kafka" / "*", *arguments]

    def prepare(self):
        controller, keystore = f"127.0.0.1:{free_port()}", self.folder / "keystore.pem"
        keystore.write_text(Path(self._certificates.key).read_text() + Path(self._certificates.certificate).read_text())
        logins = "org.apache.kafka.common.security"
        settings = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"PLAINTEXT://{self.address},SASL_SSL://{self.secure_address},CONTROLLER://{controller}",
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": keystore,
            "sasl.enabled.mechanisms": "SCRAM-SHA-512,PLAIN",
            "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": f"{logins}.scram.ScramLoginModule required;",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": (
                f'{logins}.plain.PlainLoginModule required user_qss="{PASSWORD}";'
            ),
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS",
            "allow.everyone.if.no.acl.found": "true",
            "log.dirs": self.folder / "data",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
        }
        (self.folder / "settings").write_text(_properties(settings))
        options = ["-t", "q" * 22, "-c", "settings", "--add-scram", f"SCRAM-SHA-512=[name=qss,password={PASSWORD}]"]
        formatting = self.run(*self.java("kafka.tools.StorageTool", "format", *options))
        assert formatting.wait() == 0, (self.folder / "log").read_text()

    def command(self):
        return self.java("kafka.Kafka", "settings")

    def answers(self):
        return AdminClient({"bootstrap.servers": self.address, "log_level": 0}).list_topics(timeout=2).brokers

    def new_topic(self, partitions=2):
        name, admin = f"test-{uuid.uuid4().hex}", AdminClient({"bootstrap.servers": self.address})
        admin.create_topics([NewTopic(name, partitions)])[name].result()
        return name

    def forbid(self, kind, name):
        """Keep the user `qss` from a topic or a group, and return its name."""
        admin = AdminClient({"bootstrap.servers": self.address})
        rule = AclBinding(kind, name, "literal", "User:qss", "*", "all", "deny")
        admin.create_acls([rule])[rule].result()
        return name


def _properties(settings):
    return "".join(f"{key}={value}\n" for key, value in settings.items())
