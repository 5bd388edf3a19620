"""TLS, client certificates and basic auth, with a real Prometheus among the clients."""

import base64
import contextlib
import http.client
import socket
import ssl
import subprocess
from pathlib import Path

import pytest
import yaml

from harness import Prometheus

SECRET_HASH = "$2y$04$7AQ/4T/ojVMLyz1u5.rIaed2nsML7e5oBOWHS3KNJZw0q78wV4FPK"  # Of "secret".
USERS = {"basic_auth_users": {"alice": SECRET_HASH}}
TLS = {"cert_file": "server.crt", "key_file": "server.key"}
MUTUAL_TLS = TLS | {"client_auth_type": "RequireAndVerifyClientCert", "client_ca_file": "ca.crt"}


class Keys:
    """Makes NAME.crt and NAME.key in the folder of the web configs."""

    def __init__(self, folder: Path):
        self.folder = folder
        self.issue("ca")
        self.issue("other-ca")
        self.issue("server", by="ca", names="IP:127.0.0.1")
        self.issue("client", by="ca", names="DNS:prometheus.test,IP:2001:db8::1,URI:spiffe://test/a")
        self.issue("stranger", by="other-ca", names="DNS:prometheus.test")

    def issue(self, name, by=None, names=None):
        command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc",
                   "-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.crt"]
        if by:
            command += ["-CA", f"{by}.crt", "-CAkey", f"{by}.key"]
        if names:
            command += ["-addext", f"subjectAltName={names}", "-addext", "basicConstraints=CA:false"]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True)

    def path(self, name):
        return str(self.folder / name)

    def read(self, name):
        return (self.folder / name).read_text()

    def replace(self, name, text):
        (self.folder / "new").write_text(text)
        (self.folder / "new").replace(self.folder / name)

    def flag(self, settings):
        path = self.folder / f"web-{len(list(self.folder.glob('web-*')))}.yml"
        path.write_text(yaml.safe_dump(settings))
        return f"--web.config.file={path}"

    def client(self, ca="ca", identity=None):
        context = ssl.create_default_context(cafile=self.path(f"{ca}.crt"))
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if identity:
            context.load_cert_chain(self.path(f"{identity}.crt"), self.path(f"{identity}.key"))
        return context


@pytest.fixture
def keys(tmp_path):
    return Keys(tmp_path)


@pytest.fixture
def serve(pmu, keys):
    def start(tls=None, **settings):
        flag = keys.flag({"tls_server_config": tls, **settings})
        return pmu.on("skylakex-2s", threads=1).serve("--groups=core", flag, interval="1s")

    return start


def fetch(exporter, context, path="/metrics"):
    """The body, or None if TLS fails."""
    connection = http.client.HTTPSConnection("127.0.0.1", exporter.port, context=context, timeout=60)
    with contextlib.closing(connection), contextlib.suppress(ssl.SSLError, ConnectionError):
        connection.request("GET", path)
        response = connection.getresponse()
        assert response.status == 200
        return response.read().decode()
    return None


def test_prometheus_is_served_or_refused(serve, keys, prometheus):
    plain, tls, mutual, guarded = serve(), serve(TLS), serve(MUTUAL_TLS), serve(TLS, **USERS)

    def https(name, exporter, ca="ca", identity=None, **settings):
        tls_config = {"ca_file": keys.path(f"{ca}.crt")}
        if identity:
            tls_config |= {"cert_file": keys.path(f"{identity}.crt"), "key_file": keys.path(f"{identity}.key")}
        return Prometheus.job(name, exporter, scheme="https", tls_config=tls_config, **settings)

    served = [
        Prometheus.job("plain", plain),
        https("tls", tls),
        https("mutual", mutual, identity="client"),
        https("password", guarded, basic_auth={"username": "alice", "password": "secret"}),
    ]
    refused = [
        (Prometheus.job("plain to tls", tls), "400"),
        (https("wrong ca", tls, ca="other-ca"), "unknown authority"),
        (https("no certificate", mutual), "tls"),
        (https("foreign certificate", mutual, identity="stranger"), "tls"),
        (https("no password", guarded), "401"),
        (https("wrong password", guarded, basic_auth={"username": "alice", "password": "wrong"}), "401"),
    ]
    server = prometheus(*served, *(job for job, _ in refused))
    targets = server.scraped_targets()
    for job, cause in refused:
        target = targets[job["job_name"]]
        assert target["health"] == "down" and cause in target["lastError"], target
    for job in served:
        samples = server.wait_for(f'pmu_instructions_per_cycle{{job="{job["job_name"]}"}} > 0')
        assert sorted(sample.labels["socket"] for sample in samples) == ["0", "1"]


def test_probes_need_no_password(serve):
    exporter = serve(**USERS)
    exporter.wait_until_ready()
    assert exporter.get("/-/healthy").text == "Healthy.\n"
    assert exporter.get("/").status == exporter.get("/metrics").status == 401
    authorization = {"Authorization": "Basic " + base64.b64encode(b"alice:secret").decode()}
    assert "pmu_exporter_build_info" in exporter.get("/metrics", authorization).text


def test_a_password_check_that_takes_days_holds_up_neither_probes_nor_the_exit(serve):
    exporter = serve(basic_auth_users={"alice": SECRET_HASH.replace("$04$", "$31$")})
    with socket.create_connection(("127.0.0.1", exporter.port)) as client:
        client.sendall(b"GET / HTTP/1.1\r\nAuthorization: Basic " + base64.b64encode(b"alice:secret") + b"\r\n\r\n")
        assert exporter.get("/-/healthy").status == 200
        assert exporter.stop() == 0


@pytest.mark.parametrize("settings, admitted", [
    ({"client_auth_type": "RequestClientCert"}, {None, "client", "stranger"}),
    ({"client_auth_type": "RequireAnyClientCert", "client_ca_file": ""}, {"client", "stranger"}),
    ({"client_auth_type": "VerifyClientCertIfGiven"}, {None, "client"}),
    ({"client_allowed_sans": ["prometheus.test"]}, {"client"}),
    ({"client_allowed_sans": ["other.test", "2001:db8::1"]}, {"client"}),
    ({"client_allowed_sans": ["spiffe://test/a"], "max_version": "TLS12"}, {"client"}),
    ({"client_allowed_sans": ["client", "test"]}, set()),
])
def test_which_clients_are_admitted(serve, keys, settings, admitted):
    exporter = serve(MUTUAL_TLS | settings)
    identities = (None, "client", "stranger")
    assert {identity for identity in identities if fetch(exporter, keys.client(identity=identity))} == admitted


def test_versions_and_suites_are_honoured_with_inline_keys_and_a_chain(serve, keys):
    keys.issue("middle", by="ca")
    keys.issue("leaf", by="middle", names="IP:127.0.0.1")
    inline = {"cert": keys.read("leaf.crt") + keys.read("middle.crt"), "key": keys.read("leaf.key")}
    old_client = keys.client()
    old_client.maximum_version = ssl.TLSVersion.TLSv1_2

    modern = serve(inline | {"min_version": "TLS13"})
    assert fetch(modern, keys.client()) and not fetch(modern, old_client)

    suites = ["TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256"]
    chosen = serve(inline | {"max_version": "TLS12", "cipher_suites": suites})
    with socket.create_connection(("127.0.0.1", chosen.port)) as raw:
        with keys.client().wrap_socket(raw, server_hostname="127.0.0.1") as client:
            assert client.cipher()[0] == "ECDHE-ECDSA-CHACHA20-POLY1305"


def test_rotated_certificates_are_picked_up_once_they_match(serve, keys):
    exporter = serve(MUTUAL_TLS)
    reloaded = "\npmu_exporter_web_config_last_reload_successful"
    keys.issue("next", by="other-ca", names="IP:127.0.0.1")

    keys.replace("server.crt", keys.read("next.crt"))
    assert f"{reloaded} 0\n" in fetch(exporter, keys.client("ca", "client"))
    exporter.wait_for_log("keeping the previous web config: .*the key does not belong to the certificate")

    keys.replace("server.key", keys.read("next.key"))
    assert f"{reloaded} 1\n" in fetch(exporter, keys.client("other-ca", "client"))
    assert not fetch(exporter, keys.client("ca", "client"))

    kept = http.client.HTTPSConnection("127.0.0.1", exporter.port, context=keys.client("other-ca", "client"))
    with contextlib.closing(kept):
        kept.request("GET", "/-/healthy")
        kept.getresponse().read()
        keys.replace("ca.crt", keys.read("other-ca.crt"))
        kept.request("GET", "/-/healthy")
        assert kept.getresponse().will_close
    assert not fetch(exporter, keys.client("other-ca", "client"))
    assert fetch(exporter, keys.client("other-ca", "stranger"))


def test_files_that_cannot_be_used_stop_the_start(pmu, keys):
    keys.replace("cut.crt", keys.read("ca.crt") + keys.read("other-ca.crt")[:200])
    subprocess.run(["openssl", "pkey", "-in", "server.key", "-out", "locked.key", "-aes256", "-passout", "pass:test"],
                   cwd=keys.folder, check=True)
    for settings, cause in [
        ({"cert_file": "absent.crt"}, "absent.crt: No such file"),
        ({"cert_file": "server.key"}, "server.key: it holds no PEM certificate"),
        ({"key_file": "client.key"}, "does not belong to the certificate"),
        ({"key_file": "locked.key"}, "without a passphrase"),
        ({"client_ca_file": "cut.crt"}, "cut.crt: a certificate is damaged"),
        ({"client_ca_file": "/dev/null"}, "must be a regular file"),
    ]:
        flag = keys.flag({"tls_server_config": MUTUAL_TLS | settings})
        assert cause in pmu.run("check-config", flag, status=2).stderr
    assert "regular file" in pmu.run("serve", flag, "--web.listen-address=127.0.0.1:0", status=2).stderr
