"""Devices that break no rule pass every check, without a warning."""
import contextlib
import os
import shlex
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.process import Process

SCRIPTED = "--only", "responder/", "--only", "requester/", "--only", "cm/"
LONG = os.environ.get("LINKRIG_LONG") == "1"
VARIETIES = "like_connectx", "like_soft_roce", "fond_of_acks", "with_its_qp_as_source_port"


def assert_spotless(report):
    assert [finding["summary"] for finding in report["findings"]] == []
    assert set(report["results"].values()) == {"pass"}


def twin(linkrig, *options):
    return shlex.join([str(linkrig), "run", *options, "--", str(linkrig), "agent"])


def test_legal_variety_passes(judge, broken):
    with ThreadPoolExecutor(2) as pool:
        for report in pool.map(lambda name: judge("--agent", broken(name), *SCRIPTED), VARIETIES):
            assert_spotless(report)


def test_a_round_trip_of_10_ms_passes(judge, linkrig):
    checks = SCRIPTED if LONG else ("--only", "*/gap-*", "--only", "requester/timeout-*",
                                    "--only", "requester/cnps-slow-it")
    assert_spotless(judge("--agent", twin(linkrig, "--fault", "delay=5ms,rx:delay=5ms"), *checks))


def test_the_twin_passes_while_every_core_is_busy(judge):
    spin = "import time\nend = time.time() + 600\nwhile time.time() < end: pass"
    with contextlib.ExitStack() as stack:
        for core in sorted(os.sched_getaffinity(0))[:4]:
            stack.enter_context(Process("taskset", "-c", core, sys.executable, "-c", spin))
        for _ in range(20 if LONG else 1):
            assert_spotless(judge(*SCRIPTED))


@pytest.mark.parametrize("option", ["--near", "--fault"])
def test_without_a_clean_raw_port_the_checks_skip(judge, linkrig, option):
    value = twin(linkrig) if option == "--near" else "duplicate=1%"
    report = judge(option, value, *SCRIPTED)
    assert report["verdict"] == "unknown"
    assert all(check["result"] == "skip" and option in check["summary"]
               for check in report["checks"])


@pytest.mark.skipif(not LONG, reason="it sends 33 million messages; set LINKRIG_LONG=1")
def test_the_twin_passes_the_wrap_of_the_msn(judge):
    assert_spotless(judge("--only", "long/"))
