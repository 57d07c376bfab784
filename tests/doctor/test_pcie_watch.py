"""`doctor --watch` on a made-up sysfs, which a mount namespace puts in place of this host's."""
import contextlib
import signal

from pcie_machines import DEVICE, ENDPOINT, PORT, ROOT, TRAINING, space

from support.hosts import AM_ROOT
from support.needs import missing
from support.process import Process, run

EMPTY_PORT = "0000:00:02.0"
UNSHARE = ["unshare", "--mount", *["--map-root-user"] * (not AM_ROOT)]


def put(folder, address, config):
    """Whole, so that no poll reads half of it."""
    (folder / address).mkdir(exist_ok=True)
    (folder / address / "next").write_bytes(config)
    (folder / address / "next").rename(folder / address / "config")


def port(runs="16x16", **registers):
    return space(ROOT, "16x16", runs, below=1, **registers)


def empty_port(status):
    return space(ROOT, "16x16", "2.5x0", below=2, status=status, sltsta=0)


@contextlib.contextmanager
def watching(linkrig, folder):
    mount = ["sh", "-c", 'mount --bind "$0" /sys/bus/pci/devices && exec "$@"', folder]
    trial = run(*UNSHARE, *mount, "true")
    if trial.status:
        missing(f"cannot stand in for sysfs: {trial.stderr}")
    put(folder, PORT, port())
    put(folder, DEVICE, space(ENDPOINT, "16x16"))
    put(folder, EMPTY_PORT, empty_port(0))
    with Process(*UNSHARE, *mount, linkrig, "doctor", "--watch") as watch:
        watch.wait_for("watching 3 functions")
        yield watch


def finish(watch):
    watch.popen.send_signal(signal.SIGINT)
    result = watch.wait().check(1)
    return " ".join((result.stdout + result.stderr).split())


def test_a_link_that_loses_lanes(linkrig, tmp_path):
    with watching(linkrig, tmp_path) as watch:
        put(tmp_path, EMPTY_PORT, empty_port(TRAINING))
        put(tmp_path, PORT, port("16x8", lanes=1 << 11))
        watch.wait_for(f"{PORT}: the link retrained to 16 GT/s x8")
        output = finish(watch)
    assert f"{PORT}: error on lane 11" in output
    assert "has lost lanes" in output and "changed its rate or width once" in output
    assert EMPTY_PORT not in output


def test_a_link_that_drops_and_returns(linkrig, tmp_path):
    with watching(linkrig, tmp_path) as watch:
        put(tmp_path, PORT, port("2.5x0", status=0))
        watch.wait_for(f"{PORT}: the link is down")
        put(tmp_path, PORT, port())
        watch.wait_for(f"{PORT}: the link is up at 16 GT/s x16")
        assert "went down once; it came back" in finish(watch)
