"""Kubernetes's control plane on loopback. The suite has a network of its own, so the ports are the usual ones."""

import base64
import json
import secrets
import subprocess
from pathlib import Path
from typing import Any

from harness import REPOSITORY, wait_until
from harness.process import Server

MANIFESTS = REPOSITORY / "config/kubernetes"
CHART = MANIFESTS / "chart"

Json = dict[str, Any]


def output(*command: str | Path, stdin: str = "") -> str:
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, f"{command}:\n{done.stdout}{done.stderr}"
    return done.stdout


class Cluster:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.kubeconfig = folder / "kubeconfig"
        self.servers: list[Server] = []

    def start(self, program: str, *flags: str) -> None:
        self.servers.append(Server([program, *flags], self.folder / f"{program}.log"))

    def start_api(self) -> None:
        token = secrets.token_hex()
        key = self.folder / "accounts.key"
        output("openssl", "genrsa", "-out", key, "2048")
        (self.folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
        self.start("etcd", f"--data-dir={self.folder}/etcd", "--unsafe-no-fsync")
        self.start("kube-apiserver", "--etcd-servers=http://127.0.0.1:2379", "--bind-address=127.0.0.1",
                   "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", f"--cert-dir={self.folder}",
                   f"--token-auth-file={self.folder}/tokens.csv", "--authorization-mode=RBAC",
                   f"--service-account-key-file={key}", f"--service-account-signing-key-file={key}",
                   "--service-account-issuer=https://127.0.0.1:6443", "--service-cluster-ip-range=10.96.0.0/24")
        self.servers[-1].wait_for_log("Serving securely")
        authority = base64.b64encode((self.folder / "apiserver.crt").read_bytes()).decode()
        server = {"server": "https://127.0.0.1:6443", "tls-server-name": "kubernetes",
                  "certificate-authority-data": authority}
        self.kubeconfig.touch(0o600)
        self.kubeconfig.write_text(json.dumps({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "clusters": [{"name": "test", "cluster": server}], "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}]}))
        ready = ["kubectl", f"--kubeconfig={self.kubeconfig}", "get", "--raw=/readyz"]
        wait_until(lambda: subprocess.run(ready, capture_output=True).returncode == 0, "the API server", 300)

    def start_controllers(self) -> None:
        flags = (f"--kubeconfig={self.kubeconfig}", "--secure-port=0", "--leader-elect=false")
        self.start("kube-controller-manager", *flags, "--controllers=daemonset,serviceaccount")
        self.start("kube-scheduler", *flags)

    def stop(self) -> None:
        for server in self.servers:
            server.process.kill()
            server.process.wait()

    def kubectl(self, *arguments: str | Path, stdin: str = "") -> str:
        return output("kubectl", f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.folder}/cache", *arguments,
                      stdin=stdin)

    def get(self, namespace: str, *what: str) -> Json:
        found: Json = json.loads(self.kubectl("get", f"--namespace={namespace}", "--output=json", *what))
        return found

    def apply(self, thing: Json) -> None:
        self.kubectl("apply", "--filename=-", stdin=json.dumps(thing))

    def install(self, namespace: str, values: Json) -> None:
        output("helm", f"--kubeconfig={self.kubeconfig}", "upgrade", "--install", "pmu-exporter", CHART,
               f"--namespace={namespace}", "--create-namespace", "--values=-", stdin=json.dumps(values))
