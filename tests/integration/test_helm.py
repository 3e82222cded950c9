"""The chart on a real API server. With no kubelet, the test runs each container as a process."""

import base64
import json
import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import pytest
import requests
import yaml

from ge_actions.kafka import KafkaSender
from qss.documents import operations as op
from qss.settings import read_settings
from qss.wiring import build_sign_on
from tests.integration.company import stop
from tests.integration.test_workers import stored
from tests.servers import TOOLS, Server, eventually, free_port
from tests.world import checks

pytestmark = pytest.mark.services

BIN, CHART = TOOLS / "kubernetes" / "bin", Path(__file__).parents[2] / "helm"
REQUIRED = ["--set", "image.repository=qss", "--set", "existingSecret=settings"]
TOKEN = "the first admin's token, made for this test"


class Etcd(Server):
    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def command(self):
        peer = f"http://127.0.0.1:{free_port()}"
        urls = [f"--{kind}-client-urls={self.url}" for kind in ("listen", "advertise")]
        urls += [f"--{kind}-peer-urls={peer}" for kind in ("listen", "initial-advertise")]
        return [BIN / "etcd", *urls, f"--initial-cluster=default={peer}"]

    def answers(self):
        return requests.get(f"{self.url}/health").ok


class Cluster(Server):
    stop_signal = 9

    def __init__(self, etcd):
        super().__init__()
        self._etcd = etcd

    def prepare(self):
        assert self.run("openssl", "genrsa", "-out", "key", 2048).wait() == 0
        (self.folder / "tokens").write_text("secret,admin,1,system:masters\n")
        server = {"server": f"https://127.0.0.1:{self.port}", "certificate-authority": "certs/apiserver.crt"}
        config = {
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "test", "user": {"token": "secret"}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        (self.folder / "config").write_text(json.dumps(config))

    def command(self):
        return [
            BIN / "kube-apiserver",
            *f"""--etcd-servers={self._etcd.url} --secure-port={self.port} --cert-dir=certs --token-auth-file=tokens
            --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --endpoint-reconciler-type=none
            --service-account-key-file=key --service-account-signing-key-file=key --service-account-issuer=test
            --service-cluster-ip-range=10.0.0.0/24 --disable-admission-plugins=ServiceAccount""".split(),
        ]

    def answers(self):
        return self.kubectl("get", "namespace", "default")

    def tool(self, name, *arguments):
        return [BIN / name, "--kubeconfig", self.folder / "config", *arguments]

    def kubectl(self, *arguments, given=None):
        command = self.tool("kubectl", "--cache-dir", self.folder / "cache", *arguments, "--output=json")
        return json.loads(subprocess.check_output(command, input=json.dumps(given), text=True))


class Kubelet:
    def __init__(self, cluster, company):
        self._cluster, self._company = cluster, company

    def start(self, pod):
        manifest = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "trial"}, "spec": pod["spec"]}
        self._cluster.kubectl("create", "--dry-run=server", "--filename=-", given=manifest)  # as `restricted` allows
        (container,) = pod["spec"]["containers"]
        assert container["command"] == ["qss"]
        assert container["securityContext"]["readOnlyRootFilesystem"]
        assert container["resources"]["limits"]["memory"]
        volumes = {volume["name"]: volume for volume in pod["spec"]["volumes"]}
        mounts = {mount["mountPath"]: self._mount(volumes[mount["name"]]) for mount in container["volumeMounts"]}

        def on_this_machine(text):
            return next((text.replace(path, str(mounts[path]), 1) for path in mounts if text.startswith(path)), text)

        secret = self._cluster.kubectl("get", "secret", container["envFrom"][0]["secretRef"]["name"])["data"]
        environment = {name: base64.b64decode(value).decode() for name, value in secret.items()}
        environment |= {one["name"]: on_this_machine(one["value"]) for one in container["env"]}
        process = self._company.start(*map(on_this_machine, container["args"]), **environment)
        process.container, process.environment = container, environment
        return process

    def passes(self, process, probe):
        if "exec" in probe:
            return subprocess.run(probe["exec"]["command"], env=os.environ | process.environment).returncode == 0
        (port,) = (
            one["containerPort"] for one in process.container["ports"] if one["name"] == probe["httpGet"]["port"]
        )
        return requests.get(f"http://127.0.0.1:{port}{probe['httpGet']['path']}").ok

    def run_hooks_of(self, helm):
        ran = []
        while helm.poll() is None:
            for job in self._cluster.kubectl("get", "jobs")["items"]:
                if not job["status"].get("succeeded"):
                    assert self.start(job["spec"]["template"]).wait() == 0
                    ran.append(job["metadata"]["name"])
                    time = job["metadata"]["creationTimestamp"]
                    conditions = [{"type": kind, "status": "True"} for kind in ("SuccessCriteriaMet", "Complete")]
                    status = {"succeeded": 1, "startTime": time, "completionTime": time, "conditions": conditions}
                    patch = json.dumps({"status": status})
                    self._cluster.kubectl("patch", "job", ran[-1], "--subresource=status", "--type=merge", "-p", patch)
        assert helm.returncode == 0
        return ran

    def _mount(self, volume):
        folder = Path(tempfile.mkdtemp(dir=self._company.folder))
        if "configMap" in volume:  # laid out as a kubelet does
            (folder / "..data").mkdir()
            for name, text in self._cluster.kubectl("get", "configmap", volume["configMap"]["name"])["data"].items():
                (folder / "..data" / name).write_text(text)
                (folder / name).symlink_to(f"..data/{name}")
        return folder


@pytest.fixture
def cluster():
    with Etcd() as etcd, Cluster(etcd) as cluster:
        cluster.kubectl("label", "namespace", "default", "pod-security.kubernetes.io/enforce=restricted")
        yield cluster


def test_install_run_and_upgrade(cluster, company, kafka, topic, tmp_path, monkeypatch):
    settings = {name: os.environ[name] for name in os.environ if name.startswith("QSS_") and "SPOOL" not in name}
    for name in settings:  # the containers get only what the chart gives them
        monkeypatch.delenv(name)
    secret = {name: settings[name] for name in ("QSS_DATABASE_URL", "QSS_REDIS_URL")} | {"QSS_ADMIN_TOKEN": TOKEN}
    cluster.kubectl("create", "secret", "generic", "settings", *(f"--from-literal={k}={v}" for k, v in secret.items()))
    kubelet, port = Kubelet(cluster, company), free_port()

    def release(hold_below):
        values = {
            "api": {"host": "127.0.0.1", "port": port},
            "env": {name: value for name, value in settings.items() if "KAFKA" in name},
            "consumer": {"enabled": True},
            "ingress": {"enabled": True, "host": "qss.example.com", "tlsSecret": "certificate"},
            "policy": {"files": {"policy.yaml": f"defaults:\n  hold_below: {hold_below}\n"}},
        }
        (tmp_path / "values.json").write_text(json.dumps(values))
        upgrade = ["upgrade", "--install", "trial", CHART, *REQUIRED, "--values", tmp_path / "values.json"]
        with subprocess.Popen(cluster.tool("helm", *upgrade, "--timeout=90s")) as helm:
            assert kubelet.run_hooks_of(helm) == ["trial-qss-migrate", "trial-qss-policy"]

    def gate():
        headers = {"Authorization": f"Bearer {TOKEN}"}
        return requests.get(f"http://127.0.0.1:{port}/gate?dataset=a.t", headers=headers).json()["decision"]

    release(hold_below=40)
    pods = {one["metadata"]["name"]: one["spec"]["template"] for one in cluster.kubectl("get", "deployments")["items"]}
    assert set(pods) == {"trial-qss-api", "trial-qss-worker", "trial-qss-consumer"}
    backend = cluster.kubectl("get", "ingress", "trial-qss-api")["spec"]["rules"][0]["http"]["paths"][0]["backend"]
    selector = cluster.kubectl("get", "service", backend["service"]["name"])["spec"]["selector"]
    assert [name for name, pod in pods.items() if selector.items() <= pod["metadata"]["labels"].items()] == [
        "trial-qss-api"
    ]

    processes = list(map(kubelet.start, pods.values()))
    for process in processes:
        for probe in (probe for name, probe in process.container.items() if name.endswith("Probe")):
            eventually(partial(kubelet.passes, process, probe), tolerating=requests.ConnectionError)
    KafkaSender(kafka.address, 10).send_result(topic, {"dataset": "a.t", "checks": checks("pf")})
    eventually(lambda: stored(company.world) == {"a.t": 50})
    assert gate() == "allow"

    hourly = cluster.kubectl("get", "cronjob", "trial-qss-scoring")["spec"]
    assert (hourly["schedule"], hourly["concurrencyPolicy"]) == ("0 * * * *", "Forbid")
    assert kubelet.start(hourly["jobTemplate"]["spec"]["template"]).wait() == 0
    release(hold_below=70)
    assert gate() == "hold"
    assert company.world.call(op.TOKENS).total == 1

    assert list(map(stop, processes)) == [0, 0, 0]
    worker = processes[-1]
    os.utime(worker.environment["QSS_HEARTBEAT_FILE"], (0, 0))
    assert not kubelet.passes(worker, worker.container["livenessProbe"])


@pytest.mark.parametrize(
    ("value", "named"),
    [
        ("existingSecret=", "existingSecret"),
        ("api.replica=3", "replica"),
        ("env.QSS_ATLAS_PASSWORD=hunter2", "QSS_ATLAS_PASSWORD"),
        ("ingress.enabled=true", "host"),
    ],
)
def test_the_schema_refuses_a_wrong_value(value, named):
    done = subprocess.run([BIN / "helm", "template", CHART, *REQUIRED, "--set", value], capture_output=True, text=True)
    assert done.returncode == 1
    assert named in done.stderr


def test_the_charts_sign_on_values_become_settings_that_the_server_reads(monkeypatch):
    values = {
        "ingress": {"enabled": True, "host": "qss.example.com", "tlsSecret": "tls"},
        "signOn": {
            "issuer": "https://id.example.com",
            "clientId": "1234",
            "groups": {'/risk, "EU"': {"role": "steward", "domains": ["risk"]}},
        },
    }
    command = [BIN / "helm", "template", CHART, *REQUIRED, "--values=-", "--show-only=templates/api.yaml"]
    manifests = yaml.safe_load_all(subprocess.check_output(command, input=json.dumps(values), text=True))
    [pod] = [one["spec"]["template"] for one in manifests if one["kind"] == "Deployment"]
    for variable in [*pod["spec"]["containers"][0]["env"], {"name": "QSS_SESSION_SECRET", "value": TOKEN}]:
        monkeypatch.setenv(variable["name"], variable["value"])
    sign_on = build_sign_on(read_settings())
    assert (sign_on.client_id, sign_on.caller("one", values["signOn"]["groups"]).domains) == ("1234", ("risk",))
