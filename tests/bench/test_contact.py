"""Agents that are absent, odd or stuck, and devices that do not answer."""
import json
import os
import pty
import shlex
import signal
import sys
from pathlib import Path

import pytest

from support.process import Process, run

LIMIT_S = 15
RELAY = """
import os, select, sys
line = int(sys.argv[1])
while data := os.read(source := select.select([0, line], [], [])[0][0], 4096):
    os.write(1 if source else line, data)
"""


def running(pid_file):
    return Path("/proc", pid_file.read_text().strip()).exists()


def stubborn(pid_file):
    """A command whose grandchild leaves the session and ignores polite signals."""
    inner = (f"trap '' INT TERM HUP; echo $$ >{pid_file}.new; mv {pid_file}.new {pid_file}; "
             "exec sleep 60")
    return f"setsid sh -c {shlex.quote(inner)} & sleep 60"


def test_a_missing_agent_is_named_with_the_words_of_the_shell(bench):
    report = bench("--agent", "/nonexistent/agent", status=3, timeout=LIMIT_S)
    assert "status 127 before it answered 'hello'" in report.cause
    assert "/nonexistent/agent" in report.finding("no-agent")["evidence"][-1]
    assert not report.ids("pass") and not report.figures


@pytest.mark.parametrize("agent", ["yes", "yes >&2", "cat", "cat /dev/urandom", "cat /dev/zero",
                                   b"printf '\xff\xfe'; exec >&- 2>&-; sleep 60".decode(
                                       errors="surrogateescape")])
def test_rubbish_is_no_answer(bench, agent):
    assert "'hello'" in bench("--agent", agent, "--timeout", 0.5, status=3, timeout=LIMIT_S).cause


def test_a_hanging_agent_ends_by_default_and_leaves_no_process(bench, scratch):
    report = bench("--agent", stubborn(scratch / "pid"), status=3, timeout=LIMIT_S)
    assert "did not answer 'hello' within 10 s" in report.cause
    assert not running(scratch / "pid")


def test_an_agent_that_hangs_later_is_named_with_the_step(bench, flawed):
    report = bench("--agent", flawed("hangs_at_its_first_read"),
                   "--timeout", 3, "--only", "data/rc-*",
                   status=3)
    assert "did not answer 'post' within 3 s, in data/rc-read/requester" in report.cause
    assert "data/rc-read/responder" in report.ids("pass")


def test_an_agent_that_hangs_in_a_timed_loop_ends_in_time(bench, flawed):
    report = bench("--agent", flawed("hangs_in_a_stream"),
                   "--only", "perf/goodput-reverse", status=3,
                   timeout=LIMIT_S)
    assert "did not answer 'stream'" in report.cause


def test_a_reply_without_its_result_is_not_a_pass(bench, flawed):
    report = bench("--agent", flawed("forgets_to_say_what_was_wrong"), status=3)
    assert "bad reply to 'verify': wrong= is missing" in report.cause and not report.ids("pass")


def test_a_newer_protocol_is_refused(bench):
    agent = 'while read tag rest; do echo "@lr $tag ok version=2"; done'
    assert "version 2" in bench("--agent", agent, status=3).cause


@pytest.mark.parametrize("fault, advice", [("drop=100%,rx:drop=100%", "can ping each other"),
                                           ("drop=100%", "none come back"),
                                           ("corrupt=100%", "wrong ICRC")])
def test_a_device_that_drops_everything_is_no_contact(bench, twin, fault, advice):
    report = bench("--agent", twin("--fault", fault), status=3, timeout=LIMIT_S)
    assert "link/reach" in report.cause and not report.ids("pass")
    assert advice in report.finding("unreachable")["next"]


def test_a_console_may_echo_log_and_prompt(bench, flawed):
    assert len(bench("--agent", flawed("chatters"), "--only", "data/rc-send").ids("pass")) == 2


def test_a_board_may_lose_our_first_words_while_it_boots(bench, twin):
    agent = f"echo booting; read lost; read lost; {twin()} | sed -u 1d"
    assert bench("--agent", agent, "--only", "link/reach").ids("pass") == ["link/reach"]


def test_an_agent_on_a_serial_line_serves_one_run_after_another(bench, twin):
    line, board = pty.openpty()  # It echoes, and turns LF into CR LF.
    cable = shlex.join([sys.executable, "-c", RELAY, str(line)])
    with Process("sh", "-c", twin(), stdin=board, stdout=board):
        os.write(line, b"3 crea")
        for _ in range(2):
            assert bench("--agent", cable, "--only", "data/rc-read", pass_fds=[line]).ids("pass")
    os.close(line), os.close(board)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_no_process(linkrig, scratch, number):
    with Process(linkrig, "test", "--agent", stubborn(scratch / "pid")) as process:
        process.wait_until((scratch / "pid").exists, "the agent to start")
        process.popen.send_signal(number)
        assert process.wait(LIMIT_S).check(-number).stdout.startswith("UNKNOWN: interrupted")
        assert not running(scratch / "pid")


@pytest.mark.parametrize("check", ["perf/loss", "perf/goodput", "perf/goodput-read"])
def test_what_ctrl_c_breaks_is_not_the_devices_fault(linkrig, flawed, check):
    result = run(linkrig, "test", "--json", "--agent", flawed("gets_ctrl_c_in_a_stream"),
                 "--only", check)
    report = json.loads(result.check(-signal.SIGINT).stdout)
    assert (report["verdict"], report["cause"]) == ("unknown", f"interrupted, in {check}")
    assert [finding["id"] for finding in report["findings"]] == ["interrupted"]
    assert [(each["id"], each["result"]) for each in report["checks"]] == [(check, "skip")]


def test_typing_a_password_does_not_count_as_waiting(linkrig, twin):
    agent = ("stty -echo </dev/tty; echo password >/dev/tty; read word </dev/tty; sleep 3; "
             f"stty echo </dev/tty; {twin()}")
    screen, terminal = pty.openpty()
    with Process("setsid", "--ctty", "--wait", linkrig, "test", "--agent", agent, "--timeout", 2,
                 "--only", "link/reach", stdin=terminal) as process:
        assert b"password" in os.read(screen, 100)
        os.write(screen, b"secret\n")
        assert process.wait().check().stdout.startswith("PASS")
    os.close(screen), os.close(terminal)
