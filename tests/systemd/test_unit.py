"""The .deb, the tarball and the unit, on Debian's kernel under a real systemd."""

import re

import pytest

from debian_guest import SHIPPING, DebianGuest
from harness import Scrape

CONFIG = "/etc/pmu-exporter/pmu-exporter.yaml"
SWITCHES = "pmu_context_switches_total"
METRICS = "curl -sf http://127.0.0.1:10120/metrics"
APT = "DEBIAN_FRONTEND=noninteractive apt-get -qq -y"
WARNING = "CANNOT COUNT YET"


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    guest = DebianGuest(SHIPPING / "packages", tmp_path_factory.mktemp("guest"))
    try:
        guest.read_answer()
        assert level(guest) == 3, "Debian's default"
        guest.run(f"""
            echo force-unsafe-io > /etc/dpkg/dpkg.cfg.d/quick
            rm -f /etc/apt/sources.list.d/*
            echo 'deb [trusted=yes] file:/payload/repository ./' > /etc/apt/sources.list
            {APT} update""")
        yield guest
    finally:
        guest.close()


@pytest.fixture(autouse=True)
def clean_up(guest):
    yield
    print(guest.run("journalctl -u pmu-exporter -n 30 --no-pager"))  # pytest shows it only after a failure.
    guest.run("""
        systemctl disable --now pmu-exporter || true
        dpkg --purge pmu-exporter
        find /etc /usr/local -name 'pmu-exporter*' -prune -exec rm -r {} +
        systemctl daemon-reload
        sysctl kernel.perf_event_paranoid=3""")


def level(guest):
    return int(guest.run("sysctl -n kernel.perf_event_paranoid"))


def show(guest, name):
    return guest.run(f"systemctl show --value --property={name} pmu-exporter").strip()


def log(guest):
    return guest.run(f"journalctl --sync; journalctl -o cat _SYSTEMD_INVOCATION_ID={show(guest, 'InvocationID')}")


def install(guest, paranoid):
    return guest.run(f"sysctl kernel.perf_event_paranoid={paranoid}; {APT} install /payload/pmu-exporter_*.deb 2>&1")


def wait_for(guest, text):
    guest.wait_for(f"{METRICS} | grep -F '{text}'")
    return Scrape(guest.run(METRICS))


def assert_counts(guest, capabilities):
    assert wait_for(guest, SWITCHES + "{").total(SWITCHES) > 0
    assert f"capabilities kept: {capabilities}\n" in log(guest)
    assert guest.run(f"ps -o uid= {show(guest, 'MainPID')}").strip() != "0"


def assert_reloads_upgrades_and_purges(guest, capabilities):
    first = show(guest, "MainPID")
    guest.run(f"sed -i 's/^interval: .*/interval: 20s/' {CONFIG}; systemctl reload pmu-exporter")
    guest.wait_for("systemctl show --property=WatchdogUSec pmu-exporter | grep '=1min 10s'")
    assert show(guest, "MainPID") == first

    assert WARNING not in guest.run(f"{APT} install pmu-exporter 2>&1")
    assert guest.run("dpkg-query -W -f '${Version}' pmu-exporter").endswith("+later")
    assert show(guest, "MainPID") != first
    assert_counts(guest, capabilities)
    assert "a window of 20s" in log(guest)

    guest.run(f"{APT} purge pmu-exporter")
    assert not guest.succeeds("pgrep -x pmu-exporter")
    assert guest.run("find /etc /usr /run /var/lib/systemd -name '*pmu-exporter*'") == ""


def test_the_tarball_installs_without_its_libraries_and_an_upgrade_keeps_the_config(guest):
    assert not guest.succeeds("ls /usr/lib/*/libspdlog*")
    guest.run("tar -C /tmp -xf /payload/*.tar.gz")
    assert WARNING in guest.run("/tmp/pmu-exporter-*/install")
    guest.run(f"echo 'interval: 2s' > /usr/local{CONFIG}; pmu-exporter-access sys-admin")
    assert WARNING not in guest.run("/tmp/pmu-exporter-*/install")
    assert_counts(guest, "CAP_PERFMON, CAP_SYS_ADMIN")
    assert "a window of 2s" in log(guest)
    assert "vendor tables;" not in log(guest)
    guest.run("""
        systemctl reload pmu-exporter
        sysctl kernel.perf_event_paranoid=2
        setcap cap_perfmon=p /usr/local/bin/pmu-exporter
        setpriv --reuid=65534 pmu-exporter once --groups=scheduler --interval=100ms""")

    guest.run("""
        systemctl disable --now pmu-exporter && pmu-exporter-access undo
        cd /usr/local && rm -r {bin,etc,etc/default,lib,lib/systemd/system,share,share/doc,share/man/man1}/pmu-exporter*
        """)
    assert guest.run("find /etc /usr/local -name '*pmu-exporter*'") == "", "the removal that docs/install.md gives"


def test_at_level_2_it_counts_at_once(guest):
    assert WARNING not in install(guest, paranoid=2)
    assert show(guest, "UnitFileState") == "enabled"
    assert_counts(guest, "CAP_PERFMON")
    guest.run("systemd-analyze verify --man=no --recursive-errors=no pmu-exporter.service")
    verdict = guest.run("systemd-analyze security --threshold=20 pmu-exporter.service")
    print(re.search("Overall exposure.*", verdict)[0])
    assert_reloads_upgrades_and_purges(guest, "CAP_PERFMON")


def test_at_level_3_it_says_so_and_takes_nothing_until_asked(guest):
    said = install(guest, paranoid=3)
    assert WARNING in said and "pmu-exporter-access paranoid-2" in said and "pmu-exporter-access sys-admin" in said
    assert wait_for(guest, 'reason="permission"').reasons("pmu_context_switches_per_second") == {"permission"}
    assert "perf_event_paranoid is 3" in log(guest) and "pmu-exporter-access" in log(guest)
    assert (level(guest), show(guest, "CapabilityBoundingSet")) == (3, "cap_perfmon")

    guest.run("pmu-exporter-access paranoid-2; sysctl kernel.perf_event_paranoid=3; systemctl restart systemd-sysctl")
    assert level(guest) == 2, "as after a boot"
    guest.run("pmu-exporter-access undo; sysctl kernel.perf_event_paranoid=3; systemctl restart systemd-sysctl")
    assert not guest.succeeds("pmu-exporter-access")
    guest.run("pmu-exporter-access paranoid-2")
    assert_counts(guest, "CAP_PERFMON")

    guest.run("sysctl kernel.perf_event_paranoid=3; pmu-exporter-access sys-admin; pmu-exporter-access check")
    assert_counts(guest, "CAP_PERFMON, CAP_SYS_ADMIN")
    assert level(guest) == 3
    assert_reloads_upgrades_and_purges(guest, "CAP_PERFMON, CAP_SYS_ADMIN")


def test_the_sandbox_lets_the_features_work(guest):
    install(guest, paranoid=2)
    guest.run("touch /run/pmu-exporter/pause/job; systemctl restart pmu-exporter")
    wait_for(guest, "pmu_exporter_paused 1")
    guest.run("rm /run/pmu-exporter/pause/job")
    wait_for(guest, "pmu_exporter_paused 0")

    guest.run(f"echo 'intervall: 1s' > {CONFIG}")
    assert not guest.succeeds("systemctl reload pmu-exporter")
    assert show(guest, "ActiveState") == "active"

    own = 'pmu_cgroup_context_switches_total{cgroup="/system.slice/pmu-exporter.service"}'
    guest.run(f"echo '{{interval: 1s, cgroups: {{match: system.slice/*.service}}}}' > {CONFIG}")
    assert wait_for(guest, own).find("pmu_exporter_cgroup_mode_info", mode="kernel", reason="permission")
    guest.run("pmu-exporter-access bpf")
    assert wait_for(guest, own).find("pmu_exporter_cgroup_mode_info", mode="bpf")

    guest.run("""
        printf '%s\\n' tls_server_config: '  cert_file: /etc/ssl/certs/ssl-cert-snakeoil.pem' \
            '  key_file: /etc/ssl/private/ssl-cert-snakeoil.key' > /etc/pmu-exporter/web.yaml
        echo 'ARGS="--web.config.file=/etc/pmu-exporter/web.yaml --web.listen-address=localhost:9443"' \
            > /etc/default/pmu-exporter
        printf '%s\\n' [Service] SupplementaryGroups=ssl-cert > /etc/systemd/system/pmu-exporter.service.d/tls.conf
        systemctl daemon-reload
        systemctl restart pmu-exporter
        systemctl reload pmu-exporter
        curl -sfk https://127.0.0.1:9443/-/healthy""")


def test_the_watchdog_restarts_only_an_exporter_that_hangs(guest):
    install(guest, paranoid=2)
    guest.run(f"echo 'interval: 1s' > {CONFIG}; systemctl restart pmu-exporter")
    assert show(guest, "WatchdogUSec") == "30s"
    fed = show(guest, "WatchdogTimestampMonotonic")
    guest.wait_for(f"! systemctl show --property=WatchdogTimestampMonotonic pmu-exporter | grep ={fed}")
    assert show(guest, "NRestarts") == "0"
    guest.run(f"kill -STOP {show(guest, 'MainPID')}")
    guest.wait_for("systemctl show --property=NRestarts pmu-exporter | grep =1")
    assert_counts(guest, "CAP_PERFMON")
