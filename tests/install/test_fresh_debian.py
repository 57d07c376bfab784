"""On a Debian that has nothing, the README's commands pass and the package installs."""
import os
import platform
import re
import shlex

import pytest
from sources import clone

from support.commands import USES, furnish
from support.needs import ROOT, long_only, missing, need
from support.process import run

pytestmark = long_only
HOURS = 3600
README = re.search(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1].splitlines()


def in_fresh_debian(release, folder, command):
    need("debootstrap")
    if os.geteuid():
        missing("debootstrap needs root")
    return run(ROOT / "tests/install/fresh-debian", release, folder, command, timeout=3 * HOURS)


@pytest.mark.parametrize("release", ["bookworm", "trixie"])
def test_the_first_command(tmp_path, release):
    result = in_fresh_debian(release, clone(tmp_path), README[0]).check()
    print(result.stdout)
    assert result.stdout.startswith("PASS")


def test_the_second_command(tmp_path):
    result = in_fresh_debian("bookworm", clone(tmp_path), README[1]).check()
    print(result.stdout)
    assert re.fullmatch(r"[1-9]\d+ passed, 0 failed", result.stdout.splitlines()[-1])
    # It installs every program that it needs, but for the one that Debian does not have.
    assert set(re.findall(r"\((\S+) is not installed\)", result.stdout)) <= {"micromamba"}


def test_the_package(packages):
    script = ["sudo apt-get -qq install --no-install-recommends ./*.deb ibverbs-utils >&2"]
    script += [f"linkrig {words} </dev/null | grep -F {shlex.quote(expected)}"
               for words, expected in USES.values()]
    release = platform.freedesktop_os_release()["VERSION_CODENAME"]
    in_fresh_debian(release, furnish(packages), "\n".join(script)).check()
