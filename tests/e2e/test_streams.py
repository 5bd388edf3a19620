"""Standard streams and --output when they are full, stalled or closed."""

import contextlib
import fcntl
import json
import os
import pty
import re
import select
import socket
import stat
import subprocess

import pytest

from harness import Report, needs_capability, needs_root

DROPPED = "pmu_exporter_log_lines_dropped_total"
ONCE = ("once", "--groups=core", "--interval=100ms", "--format=json")
CHANNELS = {
    "pipe": os.pipe,
    "socket": lambda: [end.detach() for end in socket.socketpair()],
    "terminal": pty.openpty,
}


@pytest.fixture
def sky(pmu):
    return pmu.on("skylakex-2s", threads=1)


def redirected(program, redirection):
    return program.under("sh", "-c", f'exec "$@" {redirection}', "sh")


def fill(writer):
    """With line feeds, until it takes no more."""
    os.set_blocking(writer, False)
    while select.select([], [writer], [], 0.2)[1]:
        with contextlib.suppress(BlockingIOError):
            while True:
                os.write(writer, b"\n" * 512)
    os.set_blocking(writer, True)


class Stderr:
    """A channel that is read only when the test says so."""

    def __init__(self, kind):
        self.reader, self.writer = CHANNELS[kind]()
        self.received = b""

    def read_until(self, pattern):
        while not (match := re.search(pattern, self.received)):
            assert select.select([self.reader], [], [], 60)[0], f"no {pattern} in {self.received.strip()}"
            self.received += os.read(self.reader, 65536)
        return match

    def drain(self):
        while select.select([self.reader], [], [], 0.2)[0]:
            self.received += os.read(self.reader, 65536)


@pytest.fixture(params=CHANNELS)
def stderr(request):
    channel = Stderr(request.param)
    yield channel
    os.close(channel.reader)
    os.close(channel.writer)


def test_a_full_stderr_costs_the_service_only_log_lines(sky, stderr):
    exporter = sky.serve("--log.format=json", config="groups: core", stderr=stderr.writer)
    exporter.address = stderr.read_until(rb'listening on (\S+)"')[1].decode()
    exporter.wait_for("pmu_cycles_per_second")
    fill(stderr.writer)
    exporter.config_path.write_text("groups: [branch, cpi_breakdown]")
    exporter.wait_for("pmu_branches_per_second")
    exporter.scrape_until(lambda scrape: scrape.value(DROPPED) >= 2, "the main thread's and the sampler's line")
    exporter.next_window()
    assert not fcntl.fcntl(stderr.writer, fcntl.F_GETFL) & os.O_NONBLOCK

    stderr.drain()
    exporter.config_path.write_text("groups: coer")
    stderr.read_until(b"old settings stay")
    fill(stderr.writer)
    assert exporter.stop() == 0


def test_a_line_that_is_longer_than_the_room_arrives_whole_later(sky):
    stderr = Stderr("pipe")
    fcntl.fcntl(stderr.writer, fcntl.F_SETPIPE_SZ, 4096)
    exporter = sky.serve("--log.format=json", config="groups: core", stderr=stderr.writer)
    exporter.address = stderr.read_until(rb'listening on (\S+)"')[1].decode()
    exporter.wait_until_ready()
    exporter.next_window()
    stderr.drain()
    exporter.config_path.write_text("scope: " + "\u00e9" * 1000)  # JSON takes six bytes for each.
    exporter.scrape_until(lambda scrape: scrape.value("pmu_exporter_config_last_reload_successful") == 0)
    stderr.read_until(b"old settings stay")
    exporter.config_path.write_text("groups: branch")
    stderr.read_until(rb"old settings stay.*\n")
    assert all(json.loads(line) for line in stderr.received.split(b"\n")[:-1])


@pytest.mark.parametrize("command", ["serve", "once"])
def test_the_last_error_waits_for_room(sky, stderr, command):
    fill(stderr.writer)
    with subprocess.Popen([sky.binary, command, "--groups=coer", *sky.flags], env=sky.env,
                          stderr=stderr.writer) as process:
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(1)
        stderr.read_until(b"did you mean")
    assert process.returncode == 2


@pytest.mark.parametrize("closed", ["2>&-", "<&- 2>&-", "<&- >&- 2>&-"])
def test_no_message_lands_in_the_output_when_stderr_is_closed(sky, tmp_path, closed):
    output = tmp_path / "output"
    output.write_text("old\n")
    program = redirected(sky, closed)
    program.run("explain", "coer", "--output", output, status=2)
    program.run("once", "--output", output, "--", tmp_path / "absent", status=127)
    assert output.read_text() == "old\n"
    program.run("once", "--groups=", "--interval=100ms", "--format=json", "--output", output, status=1)
    assert not Report(output.read_text()).metrics


def test_a_closed_stream_stays_closed_for_the_result_and_for_a_command(sky):
    assert "Bad file descriptor" in redirected(sky, ">&-").run(*ONCE, status=1).stderr
    redirected(sky, "<&-").run(*ONCE, "--", "test", "!", "-e", "/proc/self/fd/0")


@pytest.mark.parametrize("old", ["old\n", "old\n" * 10_000], ids=["shorter", "longer"])
def test_a_limit_on_the_file_size_leaves_the_old_output(sky, tmp_path, old):
    output = tmp_path / "output"
    output.write_text(old)
    done = sky.under("prlimit", "--fsize=100").run(*ONCE, "--output", output, status=None)
    assert output.read_text() == old
    assert done.returncode == 1 and "too large" in done.stderr


@needs_capability("sys_admin")
def test_a_full_disk_leaves_the_old_output(sky, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    script = f"""mount -t tmpfs -o size=1 full {disk} && echo old >{disk}/output || exit 99
                 "$@"; status=$?; cat {disk}/output; exit $status"""
    done = sky.under("unshare", "--mount", "sh", "-c", script, "sh").run("list", "--output", disk / "output", status=1)
    assert "No space left" in done.stderr and done.stdout == "old\n"


@needs_root
def test_the_output_keeps_its_links_mode_and_owner_in_a_folder_that_is_read_only(sky, tmp_path):
    file, link = tmp_path / "locked/file", tmp_path / "link"
    file.parent.mkdir()
    file.write_text("old\n")
    os.chown(file, 12345, 12345)
    file.chmod(0o622)
    file.parent.chmod(0o555)
    link.symlink_to(file)
    sky.under("setpriv", "--bounding-set=-dac_override,-dac_read_search").run(*ONCE, "--output", link)
    assert Report(file.read_text()).metrics and link.is_symlink()
    assert (stat.S_IMODE(file.stat().st_mode), file.stat().st_uid) == (0o622, 12345)


def test_the_output_may_be_a_pipe_or_a_device(sky):
    assert Report(sky.run(*ONCE, "--output=/dev/stderr", "--log.level=error").stderr).metrics
    assert "No space left" in sky.run(*ONCE, "--output=/dev/full", status=1).stderr
