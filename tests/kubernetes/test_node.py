"""The chart's pods under a real kubelet and containerd, in a guest with Debian's kernel and no hardware PMU."""

import shutil

import pytest

from cluster import output
from debian_guest import PATIENCE_SECONDS, SHIPPING, DebianGuest
from harness import Scrape, wait_until

NAMESPACE = "monitoring"
SWITCHES = "pmu_context_switches_total"
BASE = {"image": {"repository": "localhost/pmu-exporter", "tag": "test", "pullPolicy": "Never"}, "scrapeInterval": "2s"}


@pytest.fixture(scope="module")
def node(cluster, tmp_path_factory):
    shutil.copy(cluster.kubeconfig, SHIPPING / "node")
    guest = DebianGuest(SHIPPING / "node", tmp_path_factory.mktemp("guest"), network="user,model=virtio-net-pci")
    try:
        guest.read_answer()
        cluster.start_controllers()
        guest.run("/payload/start-node")
        yield guest
    finally:
        guest.close()


@pytest.fixture(autouse=True)
def show_logs(cluster, node):
    yield
    # pytest shows these only after a failure.
    print(cluster.kubectl("get", "events", "--all-namespaces"))
    print(node.run("journalctl -u kubelet -n 20 --no-pager; tail /var/log/containers/* || true"))


def roll_out(cluster, **values):
    """The exporter's pod, once it is ready."""
    cluster.install(NAMESPACE, BASE | values)
    cluster.kubectl("rollout", "status", f"--namespace={NAMESPACE}", "daemonset/pmu-exporter",
                    f"--timeout={PATIENCE_SECONDS}s")
    pods = wait_until(lambda: [pod for pod in cluster.get(NAMESPACE, "pods")["items"]
                               if pod["status"]["phase"] == "Running" and "deletionTimestamp" not in pod["metadata"]
                               and pod["status"]["containerStatuses"][0]["ready"]], "a ready pod", PATIENCE_SECONDS)
    assert [pod["status"]["containerStatuses"][0]["restartCount"] for pod in pods] == [0]
    return pods[0]


def wait_for(node, pod, text, curl="curl -sf http://{}:10120/metrics"):
    command = curl.format(pod["status"]["podIP"])
    node.wait_for(f"{command} | grep -F '{text}'")
    return Scrape(node.run(command))


def log(node, pod):
    return node.run(f"cat /var/log/containers/{pod['metadata']['name']}_*")


@pytest.mark.parametrize("mode", ["bpf", "kernel"])
def test_another_pod_is_counted_under_its_name(cluster, node, mode):
    node.run("sysctl kernel.perf_event_paranoid=2")
    pod = roll_out(cluster, perPod={"enabled": True, "bpf": mode == "bpf"})
    cluster.apply({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web-0", "namespace": "default"},
                   "spec": {"automountServiceAccountToken": False, "tolerations": [{"operator": "Exists"}],
                            "containers": [{"name": "app", "image": "localhost/nap:test"}]}})
    series = "pmu_cgroup_context_switches_total"
    labels = {"namespace": "default", "pod": "web-0", "container": "app"}
    wait_until(lambda: any(sample.value > 0 for sample in wait_for(node, pod, 'pod="web-0"').find(series, **labels)),
               "the pod's context switches", PATIENCE_SECONDS)
    assert wait_for(node, pod, "pmu_exporter_cgroup_mode_info").find("pmu_exporter_cgroup_mode_info", mode=mode)


def test_a_node_that_refuses_to_count_does_not_block_the_rollout_and_sys_admin_mends_it(cluster, node):
    node.run("sysctl kernel.perf_event_paranoid=3")
    pod = roll_out(cluster)
    assert SWITCHES not in wait_for(node, pod, 'reason="permission"')
    assert "sysAdmin=true" in log(node, pod)

    pod = roll_out(cluster, sysAdmin=True)
    assert wait_for(node, pod, SWITCHES + "{").total(SWITCHES) > 0


def test_perfmon_alone_counts_and_the_config_and_the_pause_folder_are_followed(cluster, node):
    node.run("sysctl kernel.perf_event_paranoid=2")
    pod = roll_out(cluster)
    assert wait_for(node, pod, SWITCHES + "{").total(SWITCHES) > 0
    assert "capabilities kept: CAP_PERFMON\n" in log(node, pod)

    assert roll_out(cluster, config={"scope": "cpu"})["metadata"]["uid"] == pod["metadata"]["uid"]
    assert wait_for(node, pod, 'cpu="0"').find(SWITCHES, cpu="0")
    node.run("touch /run/pmu-exporter/pause/job")
    wait_for(node, pod, "pmu_exporter_paused 1")
    node.run("rm /run/pmu-exporter/pause/job")


@pytest.mark.parametrize("mutual", [False, True])
def test_tls(cluster, node, tmp_path, mutual):
    """One self-signed certificate is the authority, the server's and the client's."""
    output("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc",
           "-subj", "/CN=pmu-exporter", "-keyout", tmp_path / "key", "-out", tmp_path / "crt")
    certificate, key = (tmp_path / "crt").read_text(), (tmp_path / "key").read_text()
    node.run(f"echo '{certificate}{key}' > both.pem")
    secret = f"tls-{int(mutual)}"
    cluster.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}})
    cluster.apply({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": secret, "namespace": NAMESPACE},
                   "stringData": {"tls.crt": certificate, "tls.key": key, "ca.crt": certificate}})
    pod = roll_out(cluster, tls={"secretName": secret, "requireClientCertificate": mutual})
    curl = "curl -sf --cacert both.pem --resolve pmu-exporter:10120:{} https://pmu-exporter:10120/metrics"
    wait_for(node, pod, "pmu_exporter_build_info", curl + " --cert both.pem")
    assert node.succeeds(curl.format(pod["status"]["podIP"])) != mutual
