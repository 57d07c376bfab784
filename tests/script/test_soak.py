"""`--soak` passes sound devices, and turns a rare failure into a short script that repeats it."""
import os
import re
import shlex
from pathlib import Path

import pytest

from support.process import run

LONG = os.environ.get("LINKRIG_LONG") == "1"
SECONDS = "30" if LONG else "0.5"
PLANTED = "resumes_a_write_wrongly_after_two_losses"
UNTIL_IT_FAILS = "--soak", "200"


def assert_passed(report):
    assert report["findings"] == []
    assert report["results"] == {"soak/random": "pass"}


def twin_that_says(linkrig, edit):
    agent = shlex.join([str(linkrig), "run", "--", str(linkrig), "agent"])
    return f"{agent} | sed -u {shlex.quote(edit)}"


def test_the_twin_passes_through_every_kind_of_fault(judge):
    report = judge("--soak", SECONDS, "--seed", "1")
    assert_passed(report)
    counts = re.findall(r"\d+", report["checks"][0]["summary"])
    assert len(counts) == 9 and "0" not in counts


@pytest.mark.parametrize("variety", ["like_connectx", "like_soft_roce", "fond_of_acks"])
def test_legal_variety_passes(judge, broken, variety):
    assert_passed(judge("--soak", SECONDS, "--seed", "2", "--agent", broken(variety)))


@pytest.mark.parametrize("edit", ["s/ can=[^ ]*/ can=rc,serve-write/",
                                  "s/ memory=[0-9]*/ memory=8192/"])
def test_a_small_device_is_asked_only_what_it_can_do(judge, linkrig, edit):
    agent = twin_that_says(linkrig, edit)
    hello = run("sh", "-c", f"echo 1 hello | {agent}").check().stdout
    assert edit.split("/")[2] in hello
    assert_passed(judge("--soak", SECONDS, "--seed", "3", "--agent", agent))


def test_it_goes_on_when_few_operations_fit(judge, linkrig):
    """Of this seed's first rounds, one draws 16 operations in a row that are too large."""
    agent = twin_that_says(linkrig, "s/ memory=[0-9]*/ memory=4096/")
    assert_passed(judge("--soak", SECONDS, "--seed", "40", "--agent", agent))


@pytest.mark.parametrize("seed", range(100 if LONG else 3))
def test_two_losses_in_one_message_shrink_to_a_short_script(judge, broken, seed):
    report = judge(*UNTIL_IT_FAILS, "--seed", str(seed), "--agent", broken(PLANTED))
    assert report["results"] == {"soak/random": "fail"}
    finding, = report["findings"]
    path = finding["where"]["file"]
    lines = Path(path).read_text().splitlines()
    assert len(lines) < 20
    assert sum(line.startswith("< NAK") for line in lines) == 2
    assert sum(line.startswith("< ACK") for line in lines) == 1
    assert lines[finding["where"]["line"] - 1].startswith("memory")
    assert all(line in "\n".join(finding["evidence"]) for line in lines)

    again = run("sh", "-c", finding["repeat"], env={"TMPDIR": str(Path(path).parent)}).check(1)
    assert f"{path}:{finding['where']['line']}" in again.stdout
    assert_passed(judge(path))


@pytest.mark.parametrize("seed", range(20 if LONG else 1))
def test_a_bug_that_needs_an_rnr_nak_and_two_requests_in_flight_is_found(judge, broken, seed):
    agent = broken("resends_later_messages_wrongly_after_an_rnr_nak")
    finding, = judge(*UNTIL_IT_FAILS, "--seed", str(seed), "--agent", agent)["findings"]
    lines = Path(finding["where"]["file"]).read_text().splitlines()
    assert sum(line.startswith("post") for line in lines) == 2
    assert sum(line.startswith("> RNR") for line in lines) == 1


def test_the_seed_that_is_named_repeats_the_run(judge, broken):
    def outcome(*options):
        report = judge(*UNTIL_IT_FAILS, "--agent", broken(PLANTED), *options)
        evidence = report["findings"][0]["evidence"]
        return (report["setup"]["soak"].split()[-1],
                [text for text in evidence if text.startswith(("found:", "script:"))])

    seed, story = outcome()
    assert len(story) == 2
    assert outcome("--seed", seed) == (seed, story)


def test_the_script_goes_with_the_report(judge, broken, tmp_path):
    folder = tmp_path / "it's here"
    report = judge(*UNTIL_IT_FAILS, "--seed", "1", "--agent", broken(PLANTED), "--report", folder)
    script = folder / "soak.random.check"
    assert script.is_file() and (folder / "soak.random.pcapng").is_file()
    assert shlex.split(report["findings"][0]["repeat"])[-1] == str(script)


def test_other_faults_make_it_skip(judge):
    report = judge("--soak", "1", "--fault", "duplicate=1%")
    assert report["verdict"] == "unknown"
    assert "--fault" in report["checks"][0]["summary"]


@pytest.mark.parametrize("options", [["0"], ["-1"], ["soon"], ["99999999"], ["1", "--list"],
                                     ["1", "--only", "link/"], ["1", "mine.check"]])
def test_wrong_usage_is_refused(linkrig, options):
    assert "--soak" in run(linkrig, "test", "--soak", *options).check(2).stderr
