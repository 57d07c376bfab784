"""`linkrig test --report`, as Chromium and an XML parser read it."""
import json
import os
import shlex
import xml.etree.ElementTree as ElementTree

import pytest

from support.hosts import AM_ROOT
from support.needs import missing
from support.page import Page
from support.process import run

FILES = {"report.html", "report.json", "junit.xml"}
NAME = """<script>document.title='run'</script><img/src="x">&amp;]]>"""
WRONG_SCRIPT = """
check mine/wrong
rule An <b>ACK</b> names the next PSN.
> WRITE_ONLY psn=0 ack
must < ACK psn=1
"""


@pytest.fixture
def report(linkrig, scratch):
    """Runs the bench; gives the JSON and the XML, having seen that they agree."""
    def write(*options, status=0):
        folder = scratch / "new/out"
        printed = run(linkrig, "test", "--json", "--report", folder, *options).check(status).stdout
        assert (folder / "report.json").read_text() == printed
        assert {file.name for file in folder.iterdir() if file.suffix != ".pcapng"} == FILES
        checks, xml = json.loads(printed)["checks"], ElementTree.parse(folder / "junit.xml")
        for result, element, total in [("fail", "failure", "failures"),
                                       ("skip", "skipped", "skipped")]:
            ids = [check["id"] for check in checks if check["result"] == result]
            assert [case.get("name") for case in xml.iterfind(f".//{element}/..")] == ids
            assert sum(int(suite.get(total)) for suite in xml.iter("testsuite")) == len(ids)
        return json.loads(printed), xml, folder / "report.html"

    return write


def heights(polyline):
    return [float(point.split(",")[1]) for point in polyline["points"].split()]


def test_the_page_plots_the_figures(report, net, scratch):
    data, xml, file = report("--only", "perf/goodput", "--only", "perf/latency")
    page, points = Page(net, file, scratch), data["series"][0]["points"]
    assert page.text(tag="h1") == "pass" and not xml.findall(".//error")
    assert len(page.find(class_="check pass")) == len(xml.findall(".//testcase")) == 2

    goodput, latency = map(heights, page.find(tag="polyline", class_="value"))
    ceiling = heights(page.find(tag="polyline", class_="ceiling")[0])
    values = [point[key] for key in ("value", "ceiling") for point in points]
    by_value = [y for _, y in sorted(zip(values, goodput + ceiling, strict=True))]
    assert by_value == sorted(by_value, reverse=True) and by_value[0] > by_value[-1]
    assert len(latency) == 5 and latency == sorted(latency, reverse=True)
    assert "measured" in page.text(id="plot-latency")
    assert "ceiling, modelled" in page.text(id="plot-goodput-by-size")
    assert not page.find(src=".+") and not page.find(href="[^#].*")


def test_a_failure_shows_its_timeline_and_a_name_stays_text(report, linkrig, net, scratch):
    (scratch / "mine.check").write_text(WRONG_SCRIPT)
    rename = "s|name=.*|name=" + NAME.replace("&", r"\&") + "|"
    agent = shlex.join(map(str, [linkrig, "run", "--", linkrig, "agent"]))
    agent += f" | sed -u {shlex.quote(rename)} # \x01 \udcff"
    data, xml, file = report("--agent", agent, scratch / "mine.check", status=1)
    page, finding = Page(net, file, scratch), data["findings"][0]

    assert page.text(tag="h1") == "fail" and page.text(id="cause") == data["cause"]
    rows = page.find(tag="tr", class_="(sent|received|agent|silence)( wrong)?")
    assert [row["class"].split()[0] for row in rows] == [m["kind"] for m in finding["timeline"]]
    assert "ACK psn=0" in page.text(class_="received")
    assert "nothing in" in page.text(class_="silence wrong")
    assert "An <b>ACK</b> names" in page.text(id="mine/wrong")
    assert "An <b>ACK</b> names" in xml.find(".//failure").text
    assert os.path.samefile(finding["capture"], file.with_name("mine.wrong.pcapng"))

    assert page.text(tag="title") == "linkrig: fail" and not page.find(tag="script|img")
    for text in page.text(id="setup"), xml.find(".//property[@name='device']").get("value"):
        assert f"{NAME} at " in text and r"# \x01 \xff" in text


def test_no_contact_is_an_error_in_junit(report):
    data, xml, _ = report("--agent", "false", status=3)
    assert [error.get("message") for error in xml.iter("error")] == [data["cause"]]


def test_a_folder_that_cannot_be_made_stops_the_run(linkrig, scratch):
    (scratch / "file").touch()
    result = run(linkrig, "test", "--report", scratch / "file/out",
                 "--agent", f"touch {scratch}/started").check(2)
    assert f"{scratch}/file/out" in result.stderr and not (scratch / "started").exists()


def test_a_full_disk_leaves_no_part_of_a_file_and_no_old_verdict(linkrig, scratch):
    result = run("unshare", "--mount", *["--map-root-user"] * (not AM_ROOT), "sh", "-c",
                 'mount -t tmpfs -o size=4k none "$1" && cd "$1" && touch junit.xml || exit 77\n'
                 '"$0" test --only link/ --report . >/dev/null; echo "status $?"; ls -A',
                 linkrig, scratch)
    if result.status:
        missing(f"cannot mount a small disk: {result.stderr}")
    assert result.stdout == "status 2\n"
    assert "report.html: No space left on device" in result.stderr
