"""Ctrl-C, a closed pipe and a full disk say what happened, and leave nothing behind."""
import fcntl
import json
import os
import pty
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.commands import USES, furnish, options_of
from support.process import Process, group_members, poll, status_of

# `run` becomes its program, whose endings are its own.
OURS = [command for command in USES if command != "run"]

# Each goes on until it is stopped. Its standard input stays open.
ENDLESS = {
    "test": "test --soak 600 --report out",
    "agent": USES["agent"][0],
    "doctor": "doctor - --report out",
    "cxl train": "cxl train --flits 1000000000 --evidence out --vcd out/all.vcd --report out",
    "cxl decode": "cxl decode - --report out",
    "hca boot": "hca boot --rounds 1000000 --report out",
    "hca serve": "hca serve out/card.sock --report out",
}
# These keep a core busy. The others wait, and some say when they begin to.
BUSY, BUSY_S = {"test", "cxl train", "hca boot"}, 0.3
READY = {"agent": "@lr", "hca serve": "waiting"}
# These finish their report first.
REPORTERS = ["test", "hca boot", "hca serve"]

# $0 is a folder to see as /dev/shm. The other words are the command.
OWN_SHARED_MEMORY = 'mount --bind "$0" /dev/shm && exec "$@"'
# disk/ has room for one page. What is left in it is listed after the command's own output.
SMALL_DISK = """mkdir -p disk && mount -t tmpfs -o size=4k none disk && "$@" >&2
status=$?; find disk -type f -printf '%P\\n'; exit $status"""


@pytest.fixture
def start(linkrig, scratch):
    """Starts `linkrig WORDS`, through a script if one is given. Checks that it leaves nothing."""
    memory = furnish(scratch) / "shm"
    memory.mkdir()
    started = []

    def start(words, script='exec "$@"', **options):
        started.append(Process(
            "unshare", "--map-root-user", "--mount", "sh", "-c", OWN_SHARED_MEMORY, memory,
            "sh", "-c", script, "sh", "linkrig", *words.split(), cwd=scratch,
            env={"PATH": f"{linkrig.parent}:{os.environ['PATH']}"}, **options))
        return started[-1]

    yield start
    for process in started:
        with process:
            poll(lambda: not group_members(process.popen.pid), 5)
            assert group_members(process.popen.pid) == [] and list(memory.iterdir()) == []


def cpu_seconds(folder):
    user, system = (folder / "stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def is_at_work(process, command):
    """Stays true once it is, and is never true of a command that soon ends by itself."""
    folder, so_far = Path(f"/proc/{process.popen.pid}"), process.result()
    own = status_of(folder)
    if own.get("Name") != "linkrig" or not int(own["SigCgt"], 16) >> (signal.SIGINT - 1) & 1:
        return False
    if command in BUSY:
        return cpu_seconds(folder) >= BUSY_S
    return READY.get(command, "") in so_far.stdout + so_far.stderr


def at_work(start, command):
    process = start(ENDLESS[command], stdin=subprocess.PIPE)
    process.wait_until(lambda: is_at_work(process, command), "the work to begin")
    return process


def check_the_ending(process, scratch, command, number):
    assert "linkrig: interrupted" in process.wait().check(-number).stderr
    left = {path.name for path in scratch.glob("out/*") if not path.is_dir()}
    if command in REPORTERS:
        assert left == {"report.html", "report.json", "junit.xml"}
        assert json.loads((scratch / "out/report.json").read_text())["verdict"] == "unknown"
    else:
        assert left == set()


@pytest.mark.parametrize("command", ENDLESS)
def test_ctrl_c(start, scratch, command):
    process = at_work(start, command)
    os.killpg(process.popen.pid, signal.SIGINT)
    check_the_ending(process, scratch, command, signal.SIGINT)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("command", REPORTERS)
def test_a_signal_that_a_program_repeats_costs_no_report(start, scratch, command, number):
    """timeout(1) signals its child, and then its whole group."""
    process = at_work(start, command)
    for _ in range(100):
        process.popen.send_signal(number)
        time.sleep(1e-5)  # or they would merge into one
    check_the_ending(process, scratch, command, number)


def test_a_second_ctrl_c_ends_it_at_once(start, scratch):
    (keyboard, terminal), (unread, full) = pty.openpty(), os.pipe()
    os.write(full, bytes(fcntl.fcntl(full, fcntl.F_GETPIPE_SZ)))
    try:
        process = start(ENDLESS["hca serve"], 'exec setsid --ctty --wait "$@"', stdin=terminal,
                        stdout=full)
        process.wait_for(READY["hca serve"])
        os.write(keyboard, b"\x03")
        process.wait_until((scratch / "out/report.json").exists, "the report")
        os.write(keyboard, b"\x03")
        stderr = process.wait().stderr
    finally:
        for fd in keyboard, terminal, unread, full:
            os.close(fd)
    assert "linkrig: interrupted" in stderr and "cannot write" not in stderr


def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    return os.fdopen(writer, "w")


@pytest.mark.parametrize("command", OURS)
@pytest.mark.parametrize("output, cause", [(closed_pipe, "Broken pipe"),
                                           (lambda: open("/dev/full", "w"), "No space left")],
                         ids=["closed pipe", "full disk"])
def test_output_that_cannot_be_written(linkrig, start, scratch, command, output, cause):
    reports = "--report" in options_of(linkrig, command)
    words = USES[command][0]
    for variant in [f"{command} --help", words, *reports * [f"{words} --json --report out"]]:
        with output() as stdout:
            assert cause in start(variant, stdout=stdout).wait().check(2).stderr
    assert not reports or json.loads((scratch / "out/report.json").read_text())["verdict"]


def test_a_mistake_goes_to_stderr_if_its_json_cannot_be_written(start):
    with closed_pipe() as stdout:
        assert "--odd" in start("doctor --odd --json", stdout=stdout).wait().check(2).stderr


def test_a_report_that_fills_the_disk(linkrig, start):
    for command in OURS:
        if "--report" in options_of(linkrig, command):
            result = start(f"{USES[command][0]} --report disk", SMALL_DISK).wait().check(2)
            assert "cannot write disk/report.html: No space left" in result.stderr
            assert result.stdout == ""


@pytest.mark.parametrize("words", ["cxl train --evidence disk",
                                   "cxl train --fault hot-reset@20ms/20ms --vcd disk/all.vcd",
                                   "doctor --collect disk"])
def test_other_files_that_fill_the_disk(start, words):
    result = start(words, SMALL_DISK).wait().check(2)
    unwritten = re.search(r"cannot write disk/(\S+): No space left", result.stderr)[1]
    assert unwritten not in result.stdout and "~" not in result.stdout


def test_a_capture_that_fills_the_disk_is_told_of(start):
    result = start("test --only data/rc-write --pcap disk/all.pcapng", SMALL_DISK).wait()
    assert "No space left" in result.stderr
