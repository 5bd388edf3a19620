"""Plain HTTP: the protocol, the listen addresses, slow clients and stale windows."""

import contextlib
import ctypes
import gzip
import http.client
import os
import re
import resource
import socket
import subprocess
import time
from pathlib import Path

import pytest

from harness import check_metrics, wait_until

IPC = "pmu_instructions_per_cycle"
REQUEST = b"GET /metrics HTTP/1.1\r\nHost: test\r\n\r\n"


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


def status_of(host, port, path):
    with contextlib.closing(http.client.HTTPConnection(host, port, timeout=60)) as connection:
        connection.request("GET", path)
        return connection.getresponse().status


def threads(exporter):
    tasks = Path(f"/proc/{exporter.pid}/task").iterdir()
    return {int(task.name): (task / "comm").read_text().strip() for task in tasks}


@contextlib.contextmanager
def sampler_starved(exporter):
    """Stops every thread of the exporter but the server's, as a debugger would."""
    seize, interrupt, detach, wait_for_threads = 0x4206, 0x4207, 17, 0x40000000
    ptrace = ctypes.CDLL(None, use_errno=True).ptrace
    with contextlib.ExitStack() as stopped:
        for thread in (thread for thread, name in threads(exporter).items() if name != "pmu-web"):
            if ptrace(seize, thread, None, None) != 0:
                pytest.skip(f"needs ptrace: {os.strerror(ctypes.get_errno())}")
            stopped.callback(ptrace, detach, thread, None, None)
            ptrace(interrupt, thread, None, None)
            os.waitpid(thread, wait_for_threads)
        yield


@pytest.fixture
def sky(pmu):
    return pmu.on("skylakex-2s", threads=1)


def test_one_connection_serves_plain_gzip_and_head(sky):
    exporter = sky.serve("--groups=core,topdown,TopdownL2,transaction", interval="1h")
    exporter.wait_for(IPC, socket="0")
    connection = http.client.HTTPConnection("127.0.0.1", exporter.port, timeout=60)

    def ask(method, encoding):
        connection.request(method, "/metrics?x=1", headers={"Accept-Encoding": encoding})
        response = connection.getresponse()
        assert response.status == 200 and not response.will_close
        return response.headers, response.read()

    headers, plain = ask("GET", "gzip;q=0")
    assert headers["Content-Type"] == "text/plain; version=0.0.4; charset=utf-8"
    check_metrics(plain.decode())
    headers, compressed = ask("GET", "br, gzip")
    assert headers["Content-Encoding"] == "gzip" and gzip.decompress(compressed) == plain
    headers, body = ask("HEAD", "identity")
    assert int(headers["Content-Length"]) == len(plain) and body == b""
    connection.close()

    curl = ["curl", "--silent", "--fail", "--noproxy", "*", "--compressed", "--http2", f"{exporter.address}/metrics"]
    assert subprocess.run(curl, capture_output=True, check=True).stdout == plain


def test_process_series_agree_with_proc(sky):
    before = time.time()
    exporter = sky.serve("--groups=core")
    scrape = exporter.next_window()
    assert before - 2 < scrape.value("process_start_time_seconds") < time.time() + 2
    assert scrape.value("process_resident_memory_bytes") == pytest.approx(exporter.resident_bytes(), rel=0.5)
    assert scrape.value("process_max_fds") == resource.prlimit(exporter.pid, resource.RLIMIT_NOFILE)[0]
    # The scrape's own connection is one more.
    exporter.scrape_until(lambda later: later.value("process_open_fds") == exporter.descriptors() + 1)


@pytest.mark.skipif(not has_ipv6(), reason="needs IPv6")
def test_several_addresses_and_another_path(sky):
    addresses = [f"--web.listen-address={address}" for address in ("localhost:0", "[::1]:0", ":0")]
    exporter = sky.serve("--groups=core", "--web.telemetry-path=/pmu", *addresses)
    exporter.wait_for_log(r"listening on \[::\]:\d+\n")
    named, ipv6, everywhere = map(int, re.findall(r"listening on \S+:(\d+)", exporter.log()))
    for host, port in (("127.0.0.1", named), ("::1", ipv6), ("127.0.0.1", everywhere), ("::1", everywhere)):
        assert status_of(host, port, "/pmu") == 200
        assert status_of(host, port, "/metrics") == 404


def test_a_bad_address_is_a_usage_error_and_a_taken_one_a_failure(sky):
    assert "no colon and port" in sky.run("serve", "--web.listen-address=10120", status=2).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        assert f"cannot listen on {address}" in sky.run("serve", f"--web.listen-address={address}", status=1).stderr


@pytest.mark.skipif(resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 2048, reason="needs 2,048 descriptors")
def test_idle_connections_and_stalled_readers_give_way_to_a_scrape(sky):
    hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
    exporter = sky.serve("--groups=core,TopdownL1", "--scope=cpu", interval="1h")
    exporter.wait_for(IPC, cpu="0")
    at_rest = exporter.descriptors()

    with contextlib.ExitStack() as clients:
        def connect():
            client = clients.enter_context(socket.socket())
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            client.connect(("127.0.0.1", exporter.port))
            return client

        for _ in range(1000):
            connect()
        for _ in range(50):
            connect().sendall(REQUEST * 1000)
        assert IPC in exporter.scrape()
        # Had the scrape waited for their deadlines, the idle ones would be gone by now.
        assert 100 < exporter.descriptors() - at_rest <= 160
    wait_until(lambda: exporter.descriptors() <= at_rest, "the connections to be closed")


def test_the_server_sleeps_between_scrapes(sky):
    exporter = sky.serve("--groups=core", interval="100ms")
    exporter.wait_for(IPC)
    [server] = [thread for thread, name in threads(exporter).items() if name == "pmu-web"]

    def slept_through_some_windows():
        status = Path(f"/proc/{exporter.pid}/task/{server}/status")
        before = re.findall(r"ctxt_switches:\s*(\d+)", status.read_text())
        time.sleep(0.5)
        return re.findall(r"ctxt_switches:\s*(\d+)", status.read_text()) == before

    wait_until(slept_through_some_windows, "the server's thread to stay asleep")


def test_a_stale_window_is_not_served(sky):
    exporter = sky.serve("--groups=core", interval="100ms")
    exporter.wait_for(IPC)
    with sampler_starved(exporter):
        scrape = exporter.scrape_until(lambda scrape: scrape.value("pmu_exporter_window_stale") == 1)
        assert IPC not in scrape and "pmu_cycles_total" not in scrape
        check_metrics(scrape.text)
        ready = exporter.get("/-/ready")
        assert ready.status == 503 and "older than three intervals" in ready.text
        assert exporter.get("/-/healthy").status == 200
    exporter.wait_until_ready()
    exporter.wait_for(IPC)
