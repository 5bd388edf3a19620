"""The chart and the plain manifests, against a real API server."""

import json
import subprocess

import pytest
import yaml

from cluster import CHART, MANIFESTS, output
from harness import Prometheus
from harness.process import Server

MUTUAL_TLS = {"secretName": "server", "requireClientCertificate": True}
# Each switch, with the capabilities and the objects that it should bring.
SWITCHES = {
    "defaults": ({}, [], []),
    "per-pod": ({"perPod": {"enabled": True}}, ["BPF"], []),
    "per-pod-without-bpf": ({"perPod": {"enabled": True, "bpf": False, "limit": 100000}}, [], []),
    "sys-admin": ({"sysAdmin": True}, ["SYS_ADMIN"], []),
    "tls": ({"tls": {"secretName": "server"}, "podMonitor": {"enabled": True}}, [], ["PodMonitor"]),
    "mutual-tls": ({"tls": MUTUAL_TLS, "podMonitor": {"enabled": True, "clientSecretName": "client"}},
                   [], ["PodMonitor"]),
    "network-policy": ({"networkPolicy": {"enabled": True}}, [], ["NetworkPolicy"]),
    "host-network": ({"hostNetwork": True, "port": 9999, "pauseFolder": False}, [], []),
    "the-rest": ({"config": {"groups": ["core", {"name": "cache", "scope": "cpu"}], "exclude_cpus": "2-3"},
                  "extraArgs": ["--log.format=json"], "image": {"digest": "sha256:" + "0" * 64},
                  "imagePullSecrets": [{"name": "pull"}], "priorityClassName": "system-node-critical",
                  "podLabels": {"a": "1"}, "podAnnotations": {"b": "2"}, "updateStrategy": {"type": "OnDelete"},
                  "resources": None, "tolerations": [],
                  "podMonitor": {"enabled": True, "labels": {"release": "x"},
                                 "metricRelabelings": [{"action": "labeldrop", "regex": "x"}]}}, [], ["PodMonitor"]),
}


@pytest.fixture(scope="module")
def api(cluster):
    """With a stand-in for the operator's definition of a PodMonitor, which takes any field."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    cluster.apply({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
                   "metadata": {"name": "podmonitors.monitoring.coreos.com"},
                   "spec": {"group": "monitoring.coreos.com", "scope": "Namespaced",
                            "names": {"kind": "PodMonitor", "plural": "podmonitors"},
                            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}]}})
    cluster.kubectl("wait", "--for=condition=Established", "crd", "--all")
    return cluster


def render(values):
    return subprocess.run(["helm", "template", "pmu-exporter", CHART, "--values=-"], input=json.dumps(values),
                          capture_output=True, text=True)


def test_the_plain_manifests_are_the_charts_and_are_accepted(api, tmp_path):
    output("helm", "lint", "--strict", CHART)
    output(MANIFESTS / "generate", tmp_path)
    for name in ["pmu-exporter.yaml", "podmonitor.yaml"]:
        assert (tmp_path / name).read_text() == (MANIFESTS / name).read_text()
        api.kubectl("apply", "--validate=strict", "--filename", MANIFESTS / name)


@pytest.mark.parametrize("switch", SWITCHES)
def test_each_switch_is_accepted(api, switch):
    values, capabilities, kinds = SWITCHES[switch]
    api.kubectl("create", "--dry-run=server", "--validate=strict", "--filename=-", stdin=render(values).stdout)
    api.install(switch, values)
    items = api.get(switch, "daemonsets,configmaps,networkpolicies,podmonitors")["items"]
    made = {item["kind"]: item for item in items}
    assert set(made) == {"DaemonSet", "ConfigMap", *kinds}
    (container,) = made["DaemonSet"]["spec"]["template"]["spec"]["containers"]
    assert container["securityContext"]["capabilities"] == {"drop": ["ALL"], "add": ["PERFMON", *capabilities]}


def test_the_window_follows_the_scrape_interval():
    rendered = render({"scrapeInterval": "1m30s", "podMonitor": {"enabled": True}}).stdout
    made = {item["kind"]: item for item in yaml.safe_load_all(rendered)}
    assert yaml.safe_load(made["ConfigMap"]["data"]["pmu-exporter.yaml"]) == {"interval": "1m30s"}
    assert made["PodMonitor"]["spec"]["podMetricsEndpoints"][0]["interval"] == "1m30s"


@pytest.mark.parametrize("values, cause", [
    ({"sysadmin": True}, "sysadmin"),
    ({"scrapeInterval": 15}, "scrapeInterval"),
    ({"config": {"interval": "1s"}}, "interval"),
    ({"networkPolicy": {"enabled": True, "from": []}}, "from"),
    ({"networkPolicy": {"enabled": True}, "hostNetwork": True}, "no effect with hostNetwork"),
    ({"tls": {"requireClientCertificate": True}}, "needs tls.secretName"),
    ({"tls": MUTUAL_TLS, "podMonitor": {"enabled": True}}, "needs podMonitor.clientSecretName"),
])
def test_a_mistake_is_refused_by_name(values, cause):
    done = render(values)
    assert done.returncode != 0 and cause in done.stderr, done.stderr


def test_the_pod_monitor_bills_nothing_to_the_exporters_pod(tmp_path):
    """Its rules in a real Prometheus, on a target with the labels that the operator gives."""
    (endpoint,) = yaml.safe_load((MANIFESTS / "podmonitor.yaml").read_text())["spec"]["podMetricsEndpoints"]
    names = {"targetLabel": "target_label", "sourceLabels": "source_labels"}
    rules = [{names.get(key, key): value for key, value in rule.items()} for rule in endpoint["relabelings"]]
    labels = {"namespace": "pmu-exporter", "pod": "pmu-exporter-x", "container": "pmu-exporter",
              "__meta_kubernetes_pod_node_name": "n1"}
    (tmp_path / "metrics").write_text('used{cgroup="/a"} 1\nused{namespace="shop",pod="web",container="app"} 2\n')
    target = Server(["python3", "-m", "http.server", "--bind=127.0.0.1", f"--directory={tmp_path}", "10120"],
                    tmp_path / "target.log")
    job = {"job_name": "podMonitor", "honor_labels": endpoint["honorLabels"], "relabel_configs": rules,
           "static_configs": [{"targets": ["127.0.0.1:10120"], "labels": labels}]}
    server = Prometheus(tmp_path, [job])
    try:
        server.wait_until_ready()
        found = {sample.value: sample.labels for sample in server.wait_for("used")}
    finally:
        server.stop()
        target.stop()
    node = {"job": "pmu", "instance": "n1", "node": "n1"}
    assert found == {1: {**node, "cgroup": "/a"}, 2: {**node, "namespace": "shop", "pod": "web", "container": "app"}}
